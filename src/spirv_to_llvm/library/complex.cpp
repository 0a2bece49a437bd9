#include "spirv_to_llvm/library/complex.hpp"

#include "spirv_to_llvm/families.hpp"

#include <cmath>

namespace specfold::spirv_to_llvm {
namespace {

Complex each_part(Complex z, llvm::function_ref<Value*(Value*)> function) {
  return {function(z.real), function(z.imaginary)};
}

Complex choose(Builder& b, Value* condition, Complex on_true, Complex on_false) {
  return {b.CreateSelect(condition, on_true.real, on_false.real),
          b.CreateSelect(condition, on_true.imaginary, on_false.imaginary)};
}

Complex plain_product(Builder& b, Complex x, Complex y) {
  const Complex by_real = each_part(y, [&](Value* part) { return b.CreateFMul(x.real, part); });
  const Complex by_imaginary =
      each_part(y, [&](Value* part) { return b.CreateFMul(x.imaginary, part); });
  return {b.CreateFSub(by_real.real, by_imaginary.imaginary),
          b.CreateFAdd(by_real.imaginary, by_imaginary.real)};
}

Complex times(Builder& b, Complex z, double factor) {
  return each_part(z, [&](Value* part) { return b.CreateFMul(part, real(part, factor)); });
}

Value* part_is_infinite(Builder& b, Value* part) {
  return b.CreateFCmpOEQ(magnitude(b, part), real(part, HUGE_VAL));
}

Value* is_infinite(Builder& b, Complex z) {
  const Complex tests = each_part(z, [&](Value* part) { return part_is_infinite(b, part); });
  return b.CreateOr(tests.real, tests.imaginary);
}

Value* is_all_nan(Builder& b, Complex z) {
  const Complex tests = each_part(z, [&](Value* part) { return b.CreateFCmpUNO(part, part); });
  return b.CreateAnd(tests.real, tests.imaginary);
}

/// An infinite number as its direction, in ones and zeros. Any other stays as it is.
Complex bounded(Builder& b, Complex z) {
  const Complex direction = each_part(z, [&](Value* part) {
    return b.CreateCopySign(b.CreateUIToFP(part_is_infinite(b, part), part->getType()), part);
  });
  return choose(b, is_infinite(b, z), direction, z);
}

} // namespace

Complex complex_product(Builder& b, Complex left, Complex right) {
  const auto tamed = [&](Complex z) {
    return each_part(bounded(b, z), [&](Value* part) {
      return b.CreateSelect(b.CreateFCmpUNO(part, part), real(part, 0), part);
    });
  };
  const Complex plain = plain_product(b, left, right);
  const Complex tame_left = tamed(left);
  const Complex recovered = times(b, plain_product(b, tame_left, tamed(right)), HUGE_VAL);
  Value* infinite = b.CreateOr({is_infinite(b, left), is_infinite(b, right)});
  return choose(b, b.CreateAnd(is_all_nan(b, plain), infinite), recovered, plain);
}

/// The divisor is scaled to about one, so that its square neither overflows nor vanishes.
Complex complex_quotient(Builder& b, Complex left, Complex right) {
  const Complex sizes = each_part(right, [&](Value* part) { return magnitude(b, part); });
  Value* exponent = b.CreateNeg(exponent_of(b, b.CreateMaxNum(sizes.real, sizes.imaginary)));
  const auto scaled = [&](Value* part) { return scale_by_power_of_two(b, part, exponent); };
  const Complex conjugate = each_part({right.real, b.CreateFNeg(right.imaginary)}, scaled);
  Value* square = multiply_add(b, conjugate.real, conjugate.real,
                               b.CreateFMul(conjugate.imaginary, conjugate.imaginary));
  const Complex plain = each_part(plain_product(b, left, conjugate),
                                  [&](Value* part) { return scaled(b.CreateFDiv(part, square)); });

  Value* left_infinite = is_infinite(b, left);
  Value* right_infinite = is_infinite(b, right);
  const Complex bounded_left = bounded(b, left);
  const Complex direction = plain_product(b, bounded_left, bounded(b, conjugate));
  const Complex large = times(b, direction, HUGE_VAL);
  Complex special = choose(b, left_infinite, large, times(b, direction, 0));
  special = choose(b, b.CreateXor(left_infinite, right_infinite), special, plain);
  const Complex pole = each_part(left, [&](Value* part) { return b.CreateFDiv(part, right.real); });
  special = choose(b, b.CreateFCmpOEQ(square, real(square, 0)), pole, special);
  return choose(b, is_all_nan(b, plain), special, plain);
}

} // namespace specfold::spirv_to_llvm
