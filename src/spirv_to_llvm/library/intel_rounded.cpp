// Intel's arithmetic with a rounding mode in its name. Each result is rounded to nearest first, and
// moved by one step if the exact result lies on the wrong side of it.

#include "spirv_to_llvm/library/library.hpp"
#include "spirv_to_llvm/library/real.hpp"

namespace specfold::spirv_to_llvm {
namespace {

/// The rounded sum, and what rounding lost.
std::pair<Real, Real> exact_sum(Real x, Real y) {
  const Real sum = x + y;
  const Real from_y = sum - x;
  return {sum, (x - (sum - from_y)) + (y - from_y)};
}

/// Has the sign of the exact sum: the largest part of its expansion in floats that do not overlap.
Real sign_of_sum(std::array<Real, 4> parts) {
  for (std::size_t next = 1; next < parts.size(); ++next)
    for (std::size_t index = 0; index < next; ++index)
      std::tie(parts[next], parts[index]) = exact_sum(parts[next], parts[index]);
  Real largest = parts[0];
  for (const Real& part : llvm::drop_begin(parts)) largest = choose(part == 0, largest, part);
  return largest;
}

/// Has the sign of the exact x * y + z - w, of finite numbers of which w is about x * y + z or
/// zero. All are scaled so that the larger term is near one. A term that is far smaller matters
/// only by its sign, so it is kept from underflowing.
Real residue(Real x, Real y, Real z, Real w) {
  Builder& b = x.builder();
  const auto exponent = [&](Real number) {
    return b.CreateSelect((number == 0).value, b.getInt32(-5000), exponent_of(b, number.value()));
  };
  const auto larger = [&](Value* left, Value* right) {
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, left, right);
  };
  Value* of_product = b.CreateAdd(exponent(x), exponent(y));
  Value* top = larger(of_product, exponent(z));
  const auto scaled = [&](Real number, Value* of_term) {
    Value* wanted = larger(b.CreateSub(of_term, top), b.getInt32(x.is_double() ? -120 : -60));
    return ldexp(number, b.CreateSub(wanted, exponent(number)));
  };
  const Real left = scaled(x, top);
  const Real right = scaled(y, of_product);
  const Real product = left * right;
  return sign_of_sum(
      {fma(left, right, -product), product, scaled(z, exponent(z)), -ldexp(w, b.CreateNeg(top))});
}

/// `error` has the sign of the exact result less `nearest`. It means nothing unless `is_ordinary`:
/// the operands are finite, and so is the exact result.
Value* round_directed(Real nearest, Real error, Condition is_ordinary, spv::FPRoundingMode mode) {
  error = choose(is_ordinary, choose(is_infinite(nearest), -nearest, error), 0);
  return redirect_rounding(nearest.builder(), nearest.value(), (error < 0).value, (error > 0).value,
                           mode);
}

Value* rounded_fma(Real x, Real y, Real z, spv::FPRoundingMode mode) {
  // An exact sum of zero is negative when rounding down.
  const Real nearest = mode == spv::FPRoundingMode::RTN ? -fma(-x, y, -z) : fma(x, y, z);
  return round_directed(nearest, residue(x, y, z, nearest),
                        is_finite(x) & is_finite(y) & is_finite(z), mode);
}

Value* rounded_quotient(Real x, Real y, spv::FPRoundingMode mode) {
  const Real nearest = x / y;
  const Real error = residue(-nearest, y, x, Real(0).like(x)) * copysign(1, y);
  return round_directed(nearest, error, is_finite(x) & is_finite(y) & !(y == 0), mode);
}

} // namespace

std::optional<spv::FPRoundingMode> take_intel_rounding(llvm::StringRef& name) {
  using enum spv::FPRoundingMode;
  for (const auto& [suffix, mode] :
       {std::pair{"_rn", RTE}, {"_rz", RTZ}, {"_ru", RTP}, {"_rd", RTN}})
    if (name.consume_back(suffix)) return mode;
  return std::nullopt;
}

Outcome import_intel_rounded(const Operation& op, llvm::StringRef name) {
  const std::optional<spv::FPRoundingMode> mode = take_intel_rounding(name);
  if (!mode) return std::nullopt;
  const auto x = [&](std::size_t index) { return real_argument(op, index, op.type); };
  const auto number = [&](double value) { return Real(value).like(x(0)); };

  if (name == "fma" || name == "fmaf") return rounded_fma(x(0), x(1), x(2), *mode);
  if (name == "sqrt" || name == "sqrtf") {
    const Real root = sqrt(x(0));
    return round_directed(root, residue(-root, root, x(0), number(0)), is_finite(root), *mode);
  }
  if (!name.consume_front("f") && !name.consume_front("d")) return std::nullopt;
  if (name == "add") return rounded_fma(x(0), number(1), x(1), *mode);
  if (name == "sub") return rounded_fma(x(0), number(1), -x(1), *mode);
  if (name == "div") return rounded_quotient(x(0), x(1), *mode);
  if (name == "rcp") return rounded_quotient(number(1), x(0), *mode);
  if (name != "mul") return std::nullopt;
  // The zero that changes no product's sign.
  return rounded_fma(x(0), x(1), number(*mode == spv::FPRoundingMode::RTN ? 0.0 : -0.0), *mode);
}

} // namespace specfold::spirv_to_llvm
