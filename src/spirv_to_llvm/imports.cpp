// The functions that SYCL compilers leave for a device library: assertions, C's maths and a little
// of the rest of C's library. Also the few of OpenCL C's that LLVM's SPIR-V back end leaves.

#include "spirv/grammar.hpp"
#include "spirv_to_llvm/complex.hpp"
#include "spirv_to_llvm/families.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringSwitch.h>

namespace specfold::spirv_to_llvm {
namespace {

/// The arguments of an assertion handler come in the order that `positions` gives.
Value* fail_assertion(const Operation& op, std::array<std::size_t, 4> positions) {
  Builder& b = op.builder;
  const auto [expression, file, line, function] = positions;
  const auto text = [&](std::size_t index) {
    return cast_pointer(b, op.pointer(index), generic_space);
  };
  call_builtin(b, Builtin::assertion_failed, b.getVoidTy(),
               {text(expression), text(file), op.unsigned_integer(line, 32), text(function)});
  b.CreateRetVoid();
  b.SetInsertPoint(create_block(b));
  return nullptr;
}

Value* compare_memory(const Operation& op) {
  Builder& b = op.builder;
  const auto byte = [&](std::size_t operand, Value* index) {
    Value* address = b.CreateInBoundsGEP(b.getInt8Ty(), op.pointer(operand), index);
    return b.CreateZExt(b.CreateLoad(b.getInt8Ty(), address), b.getInt32Ty());
  };
  return emit_loop(b, b.getInt64(0), op.unsigned_integer(2, 64), b.getInt64(1), b.getInt32(0),
                   [&](Value* index, Value* order) {
                     Value* left = byte(0, index);
                     Value* difference = b.CreateSub(left, byte(1, index));
                     return b.CreateSelect(b.CreateIsNull(order), difference, order);
                   });
}

Outcome string_function(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  if (name == "memcmp") return compare_memory(op);
  if (name == "memcpy")
    b.CreateMemCpy(op.pointer(0), {}, op.pointer(1), {}, op.unsigned_integer(2, 64));
  else if (name == "memmove")
    b.CreateMemMove(op.pointer(0), {}, op.pointer(1), {}, op.unsigned_integer(2, 64));
  else if (name == "memset")
    b.CreateMemSet(op.pointer(0), op.unsigned_integer(1, 8), op.unsigned_integer(2, 64), {});
  else
    return std::nullopt;
  return op.value(0);
}

/// `div` and its wider forms return their struct through a pointer.
Value* divide_with_remainder(const Operation& op) {
  Builder& b = op.builder;
  Value* dividend = op.integer(1);
  Value* divisor = op.value(2, dividend->getType());
  Value* result = op.pointer(0);
  b.CreateStore(divide_integers(b, llvm::Instruction::SDiv, dividend, divisor), result);
  Value* second = b.CreateConstInBoundsGEP1_32(dividend->getType(), result, 1);
  return b.CreateStore(divide_integers(b, llvm::Instruction::SRem, dividend, divisor), second);
}

/// `name` is that of the function for doubles.
Outcome c_maths(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  if (name == "cabs" || name == "carg") {
    op.require(op.type->isFloatingPointTy(), "its result must be a scalar float");
    Value* x = b.CreateLoad(op.type, op.pointer(0));
    Value* y = b.CreateLoad(op.type, b.CreateConstInBoundsGEP1_32(op.type, op.pointer(0), 1));
    return math(b, name == "cabs" ? "hypot" : "atan2", {y, x});
  }
  if (name == "scalbln") {
    Value* exponent = op.value(1, b.getInt64Ty());
    exponent = b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, exponent, whole(exponent, INT16_MIN));
    exponent = b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, exponent, whole(exponent, INT16_MAX));
    op.require(op.type->isFloatingPointTy(), "its result must be a scalar float");
    return scale_by_power_of_two(b, op.like_result(0), b.CreateTrunc(exponent, b.getInt32Ty()));
  }
  if (name == "lrint" || name == "llrint" || name == "lround" || name == "llround") {
    op.require(op.type->isIntegerTy() && op.floats(0)->getType()->isFloatingPointTy(),
               "it must turn a float into an integer");
    const auto rounding = name.ends_with("rint") ? llvm::Intrinsic::rint : llvm::Intrinsic::round;
    return truncate_float(b, b.CreateUnaryIntrinsic(rounding, op.value(0)), op.type,
                          /*is_signed=*/true);
  }
  const std::string_view standard = llvm::StringSwitch<llvm::StringRef>(name)
                                        .Case("scalbn", "ldexp")
                                        .Case("nearbyint", "rint")
                                        .Default(name);
  for (Word code = OpenCLLIB::Acos; code <= OpenCLLIB::Trunc; ++code)
    if (spirv::find_opencl_syntax(code)->name == standard)
      return translate_opencl(op, static_cast<OpenClFunction>(code));
  return std::nullopt;
}

/// `__mulsc3` and its kin take the parts of two complex numbers, and return through a pointer.
Outcome complex_function(const Operation& op, llvm::StringRef name) {
  const bool multiplies = name == "__mulsc3" || name == "__muldc3";
  if (!multiplies && name != "__divsc3" && name != "__divdc3") return std::nullopt;
  Builder& b = op.builder;
  Type* type = name.ends_with("sc3") ? b.getFloatTy() : b.getDoubleTy();
  const Complex left{op.value(1, type), op.value(2, type)};
  const Complex right{op.value(3, type), op.value(4, type)};
  const Complex result =
      multiplies ? complex_product(b, left, right) : complex_quotient(b, left, right);
  b.CreateStore(result.real, op.pointer(0));
  return b.CreateStore(result.imaginary, b.CreateConstInBoundsGEP1_32(type, op.pointer(0), 1));
}

/// Both take their argument by reference.
Outcome convert_bfloat(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  if (name == "ConvertFToBF16INTEL")
    return float_to_bfloat(b, b.CreateLoad(b.getFloatTy(), op.pointer(0)));
  if (name == "ConvertBF16ToFINTEL")
    return bfloat_to_float(b, b.CreateLoad(b.getInt16Ty(), op.pointer(0)));
  return std::nullopt;
}

Outcome leftover_atomic(const Operation& op, llvm::StringRef name, bool is_signed) {
  using Update = llvm::AtomicRMWInst;
  if (name == "inc" || name == "dec")
    return relaxed_update(op, name == "inc" ? Update::Add : Update::Sub,
                          llvm::ConstantInt::get(op.yields_integers(), 1));
  if (name == "xchg") return relaxed_update(op, Update::Xchg, op.numbers(1));
  if (name == "min")
    return relaxed_update(op, is_signed ? Update::Min : Update::UMin, op.integer(1));
  if (name == "max")
    return relaxed_update(op, is_signed ? Update::Max : Update::UMax, op.integer(1));
  return std::nullopt;
}

Value* leftover_conversion(const Operation& op, llvm::StringRef name, bool is_signed) {
  using enum spv::FPRoundingMode;
  const auto mode = llvm::StringSwitch<spv::FPRoundingMode>(name)
                        .EndsWith("_rtz", RTZ)
                        .EndsWith("_rtp", RTP)
                        .EndsWith("_rtn", RTN)
                        .Default(RTE);
  Value* value = op.numbers(0);
  op.require(same_shape(value->getType(), op.yields_floats()),
             "its operand and its result differ in length");
  if (value->getType()->isFPOrFPVectorTy()) return convert_float(op.builder, value, op.type, mode);
  return convert_integer(op.builder, value, is_signed, op.type, mode);
}

/// The last letter of a mangled name tells whether these functions' integers have a sign.
Outcome leftover_opencl_c(const Operation& op, llvm::StringRef symbol) {
  std::size_t length = 0;
  if (!symbol.consume_front("_Z") || symbol.consumeInteger(10, length)) return std::nullopt;
  llvm::StringRef name = symbol.take_front(length);
  const bool is_signed = symbol.take_back().find_first_of("htjm") != 0;
  if (name.consume_front("atomic_") || name.consume_front("atom_"))
    return leftover_atomic(op, name, is_signed);
  if (name.starts_with("convert_half") || name.starts_with("convert_double"))
    return leftover_conversion(op, name, is_signed);
  return std::nullopt;
}

} // namespace

Value* translate_import(const Operation& op, std::string_view full_name) {
  op.require(op.type->getScalarSizeInBits() <= 64, "its result is too wide");
  llvm::StringRef name = full_name;
  name.consume_front("__devicelib_");
  if (name == "__assert_fail" || name == "assert_fail") return fail_assertion(op, {0, 1, 2, 3});
  if (name == "_ZSt21__glibcxx_assert_failPKciS0_S0_") return fail_assertion(op, {3, 0, 1, 2});
  // Hooks for a profiler.
  if (name.starts_with("__itt_")) return nullptr;
  if (name == "abs" || name == "labs" || name == "llabs")
    return translate_opencl(op, OpenCLLIB::SAbs);
  if (name == "div" || name == "ldiv" || name == "lldiv") return divide_with_remainder(op);

  for (const auto family :
       {string_function, complex_function, convert_bfloat, c_maths, leftover_opencl_c})
    if (const Outcome outcome = family(op, name)) return *outcome;
  if (name.consume_back("f"))
    if (const Outcome outcome = c_maths(op, name)) return *outcome;
  refuse(fmt::format("the undefined function '{}'", full_name));
}

} // namespace specfold::spirv_to_llvm
