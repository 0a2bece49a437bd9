// Intel's maths functions on floats, halves and bfloat16. Most are C's.

#include "spirv_to_llvm/library/library.hpp"
#include "spirv_to_llvm/library/special_functions.hpp"

#include <llvm/ADT/StringSwitch.h>

#include <numbers>

namespace specfold::spirv_to_llvm {
namespace {

Outcome bfloat_maths(const Operation& op, llvm::StringRef name) {
  namespace intrinsic = llvm::Intrinsic;
  Builder& b = op.builder;
  const auto [id, count] = llvm::StringSwitch<std::pair<intrinsic::ID, std::size_t>>(name)
                               .Case("ceil", {intrinsic::ceil, 1})
                               .Case("floor", {intrinsic::floor, 1})
                               .Case("trunc", {intrinsic::trunc, 1})
                               .Case("rint", {intrinsic::rint, 1})
                               .Case("fabs", {intrinsic::fabs, 1})
                               .Cases({"sqrt", "rsqrt"}, {intrinsic::sqrt, 1})
                               .Case("copysign", {intrinsic::copysign, 2})
                               .Case("fmax", {intrinsic::maxnum, 2})
                               .Case("fmin", {intrinsic::minnum, 2})
                               .Case("fma", {intrinsic::fma, 3})
                               .Default({intrinsic::not_intrinsic, 0});
  if (count == 0) return std::nullopt;
  llvm::SmallVector<Value*, 3> arguments;
  for (std::size_t index = 0; index < count; ++index)
    arguments.push_back(bfloat_to_float(b, op.value(index, b.getInt16Ty())));
  const Real result(b, b.CreateIntrinsic(id, b.getFloatTy(), arguments));
  return float_to_bfloat(b, (name == "rsqrt" ? 1 / result : result).value());
}

/// These work in doubles whatever their type.
Outcome special_function(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  const auto x = [&](std::size_t index = 0) {
    return Real(b, b.CreateFPExt(real_argument(op, index, op.type).value(), b.getDoubleTy()));
  };
  const auto give = [&](Real result) { return b.CreateFPTrunc(result.value(), op.type); };
  if (name == "erfcx") return give(scaled_erfc(x()));
  if (name == "erfinv") return give(inverse_erf(x()));
  if (name == "erfcinv") return give(inverse_erfc(x()));
  if (name == "cdfnorm") return give(normal_distribution(x()));
  if (name == "cdfnorminv") return give(0 - std::numbers::sqrt2 * inverse_erfc(2 * x()));
  if (name == "i0" || name == "i1") return give(bessel_i(name[1] - '0', x()));
  if (name == "j0" || name == "j1") return give(bessel_j(b.getInt32(name[1] - '0'), x()));
  if (name == "y0" || name == "y1") return give(bessel_y(b.getInt32(name[1] - '0'), x()));
  if (name == "jn") return give(bessel_j(op.value(0, b.getInt32Ty()), x(1)));
  if (name == "yn") return give(bessel_y(op.value(0, b.getInt32Ty()), x(1)));
  return std::nullopt;
}

/// The length of a vector, given as arguments or as a count and a pointer.
std::optional<Real> euclidean_norm(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  if (name == "norm") {
    Value* count = op.value(0, b.getInt32Ty());
    const auto add = [&](Value* index, Value* sum) {
      Value* address = b.CreateInBoundsGEP(op.type, op.pointer(1), index);
      return math(b, "hypot", {sum, b.CreateLoad(op.type, address)});
    };
    return Real(b, emit_loop(b, b.getInt32(0),
                             b.CreateSelect(b.CreateIsNeg(count), b.getInt32(0), count),
                             b.getInt32(1), llvm::Constant::getNullValue(op.yields_floats()), add));
  }
  if (name != "hypot" && name != "norm3d" && name != "norm4d") return std::nullopt;
  Real length = real_argument(op, 0, op.type);
  for (std::size_t index = 1; index < op.size(); ++index)
    length = math("hypot", length, real_argument(op, index, op.type));
  return length;
}

Outcome classify_float(const Operation& op, llvm::StringRef name) {
  const auto give = [&](Value* truth) {
    return op.builder.CreateZExt(truth, op.builder.getInt32Ty());
  };
  const auto x = [&] { return real_argument(op, 0); };
  if (name == "isnan") return give(is_nan(x()).value);
  if (name == "isinf") return give(is_infinite(x()).value);
  if (name == "isfinite") return give(is_finite(x()).value);
  if (name == "signbit") return give(sign_bit(op.builder, x().value()));
  return std::nullopt;
}

Outcome extra_maths(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  const auto x = [&] { return Real(b, op.floats(0)); };
  if (name == "inv") return (1 / x()).value();
  if (name == "rcbrt") return (1 / math("cbrt", x())).value();
  if (name == "saturate") return choose(x() > 0, choose(x() < 1, x(), 1), 0).value();
  if (name == "sincos" || name == "sincospi") {
    const bool in_half_turns = name.ends_with("pi");
    b.CreateStore(math(in_half_turns ? "sinpi" : "sin", x()).value(), op.pointer(1));
    return b.CreateStore(math(in_half_turns ? "cospi" : "cos", x()).value(), op.pointer(2));
  }
  if (name == "rcp64h") {
    // The upper word of the reciprocal of the upper word.
    const auto upper = [&](Value* value) {
      return b.CreateBitCast(b.CreateAnd(bits_of(b, value), ~0ULL << 32), b.getDoubleTy());
    };
    return upper((1 / Real(b, upper(op.value(0, b.getDoubleTy())))).value());
  }
  const bool is_reciprocal = name.consume_front("r");
  if (const std::optional<Real> length = euclidean_norm(op, name))
    return (is_reciprocal ? 1 / *length : *length).value();
  return std::nullopt;
}

} // namespace

Outcome import_intel_maths(const Operation& op, llvm::StringRef name) {
  if (name.consume_back("bf16")) return bfloat_maths(op, name);
  if (name == "fast_fdividef") return translate_opencl(op, OpenCLLIB::Native_divide);
  // Each of the levels of accuracy gets OpenCL's.
  name.consume_front("fast_");
  for (const llvm::StringRef level : {"_ha", "_la", "_ep"}) name.consume_back(level);
  name.consume_back("f16");
  do {
    for (const auto family : {extra_maths, classify_float, special_function, import_c_maths})
      if (const Outcome outcome = family(op, name)) return outcome;
  } while (name.consume_back("f"));
  return std::nullopt;
}

} // namespace specfold::spirv_to_llvm
