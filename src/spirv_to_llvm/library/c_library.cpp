// Assertions, C's maths and a little of the rest of C's library.

#include "spirv/grammar.hpp"
#include "spirv_to_llvm/library/library.hpp"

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

/// Each work-item has its own, which holds the seed less one, and so starts as zero.
Value* random_state(Reader& reader) {
  if (reader.random_state == nullptr) {
    Builder& b = reader.builder;
    auto* state = llvm::cast<llvm::AllocaInst>(reader.allocate_private(b.getInt64Ty()));
    (new llvm::StoreInst(b.getInt64(0), state, false, state->getAlign()))->insertAfter(state);
    reader.random_state = state;
  }
  return reader.random_state;
}

/// The top 31 bits of SplitMix64, whose sequences from neighbouring seeds are unrelated.
Value* next_random(Reader& reader) {
  Builder& b = reader.builder;
  Value* bits = b.CreateLoad(b.getInt64Ty(), random_state(reader));
  bits = b.CreateAdd(bits, b.getInt64(0x9E3779B97F4A7C15));
  b.CreateStore(bits, random_state(reader));
  bits = b.CreateMul(b.CreateXor(bits, b.CreateLShr(bits, 30)), b.getInt64(0xBF58476D1CE4E5B9));
  bits = b.CreateMul(b.CreateXor(bits, b.CreateLShr(bits, 27)), b.getInt64(0x94D049BB133111EB));
  return b.CreateTrunc(b.CreateLShr(bits, 33), b.getInt32Ty());
}

} // namespace

Outcome import_c_library(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  if (name == "__assert_fail" || name == "assert_fail") return fail_assertion(op, {0, 1, 2, 3});
  if (name == "_ZSt21__glibcxx_assert_failPKciS0_S0_") return fail_assertion(op, {3, 0, 1, 2});
  if (name == "abs" || name == "labs" || name == "llabs")
    return translate_opencl(op, OpenCLLIB::SAbs);
  if (name == "div" || name == "ldiv" || name == "lldiv") return divide_with_remainder(op);
  if (name == "rand") return next_random(op.reader);
  if (name != "srand") return string_function(op, name);
  Value* state = b.CreateSub(op.unsigned_integer(0, 64), b.getInt64(1));
  return b.CreateStore(state, random_state(op.reader));
}

Outcome import_c_maths(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  // The argument would choose among NaNs.
  if (name == "nan") return llvm::ConstantFP::getNaN(op.yields_floats());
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

} // namespace specfold::spirv_to_llvm
