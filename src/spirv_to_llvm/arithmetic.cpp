// Arithmetic and bit instructions.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

using BinaryOps = llvm::Instruction::BinaryOps;

// Newer than the oldest spirv-headers that we build with.
constexpr auto OpFmaKHR = static_cast<spv::Op>(4427);
constexpr auto OpArithmeticFenceEXT = static_cast<spv::Op>(6145);
constexpr auto OpBitwiseFunctionINTEL = static_cast<spv::Op>(6242);

Value* with_wrap_flags(const Operation& op, Value* result) {
  if (auto* instruction = llvm::dyn_cast<llvm::BinaryOperator>(result)) {
    instruction->setHasNoSignedWrap(op.decoration(spv::Decoration::NoSignedWrap) != nullptr);
    instruction->setHasNoUnsignedWrap(op.decoration(spv::Decoration::NoUnsignedWrap) != nullptr);
  }
  return result;
}

Value* integer_binary(const Operation& op, BinaryOps opcode) {
  op.yields_integers();
  Value* left = op.like_result(0);
  return op.builder.CreateBinOp(opcode, left, op.like_result(1));
}

Value* divide(const Operation& op, BinaryOps opcode) {
  op.yields_integers();
  Value* dividend = op.like_result(0);
  return divide_integers(op.builder, opcode, dividend, op.like_result(1));
}

Value* float_binary(const Operation& op, BinaryOps opcode) {
  op.yields_floats();
  if (op.rounding().value_or(spv::FPRoundingMode::RTE) != spv::FPRoundingMode::RTE)
    refuse("arithmetic with directed rounding");
  Value* left = op.like_result(0);
  Value* right = op.like_result(1);
  if (opcode == BinaryOps::FMul && op.is_zero_product(left, right))
    return llvm::Constant::getNullValue(op.type);
  return op.builder.CreateBinOpFMF(opcode, left, right, op.fast_math());
}

Value* shift_by(Builder& b, BinaryOps opcode, Value* base, Value* amount) {
  return b.CreateBinOp(opcode, base, keep_below(b, amount, base->getType()->getScalarSizeInBits()));
}

Value* shift(const Operation& op, BinaryOps opcode) {
  op.yields_integers();
  Value* base = op.like_result(0);
  Value* amount = op.integers(1);
  op.require(same_shape(amount->getType(), op.type), "its operands differ in length");
  return shift_by(op.builder, opcode, base, op.builder.CreateZExtOrTrunc(amount, op.type));
}

/// The remainder that has the sign of the divisor.
Value* signed_modulus(const Operation& op) {
  Builder& b = op.builder;
  Value* remainder = divide(op, BinaryOps::SRem);
  Value* divisor = op.value(1);
  Value* opposed = b.CreateIsNeg(b.CreateXor(remainder, divisor));
  Value* wrong = b.CreateAnd(opposed, b.CreateIsNotNull(remainder));
  return b.CreateSelect(wrong, b.CreateAdd(remainder, divisor), remainder);
}

Value* float_remainder(const Operation& op) {
  op.yields_floats();
  return math(op.builder, "fmod", {op.like_result(0), op.like_result(1)});
}

Value* float_modulus(const Operation& op) {
  Builder& b = op.builder;
  Value* remainder = float_remainder(op);
  Value* divisor = op.value(1);
  Value* aligned = b.CreateCopySign(remainder, divisor);
  Value* opposed = b.CreateFCmpONE(aligned, remainder);
  return b.CreateSelect(opposed, b.CreateFAdd(remainder, divisor), aligned);
}

Value* pair(const Operation& op, Value* first, Value* second) {
  Type* type = llvm::StructType::get(first->getType(), second->getType());
  Value* half = op.builder.CreateInsertValue(llvm::PoisonValue::get(type), first, 0);
  return op.builder.CreateInsertValue(half, second, 1);
}

Value* with_carry(const Operation& op) {
  Builder& b = op.builder;
  Value* left = op.integers(0);
  Value* right = op.value(1, left->getType());
  const bool adds = op.opcode == OpIAddCarry;
  Value* result = adds ? b.CreateAdd(left, right) : b.CreateSub(left, right);
  return pair(op, result,
              b.CreateZExt(b.CreateICmpULT(adds ? result : left, right), left->getType()));
}

Value* extended_product(const Operation& op) {
  Value* left = op.integers(0);
  Value* right = op.value(1, left->getType());
  Value* low = op.builder.CreateMul(left, right);
  return pair(op, low, high_product(op.builder, left, right, op.opcode == OpSMulExtended));
}

/// An empty field would need a shift by the whole width, so it is a case of its own.
Value* bit_field(const Operation& op) {
  Builder& b = op.builder;
  const unsigned bits = op.yields_integers()->getScalarSizeInBits();
  const std::size_t first = op.opcode == OpBitFieldInsert ? 2 : 1;
  Value* base = op.like_result(0);
  Value* offset = broadcast(b, op.unsigned_integer(first, bits), op.type);
  Value* count = broadcast(b, op.unsigned_integer(first + 1, bits), op.type);
  Value* spare = b.CreateSub(whole(base, bits), count);
  const auto left = [&](Value* x, Value* amount) { return shift_by(b, BinaryOps::Shl, x, amount); };

  Value* result = nullptr;
  if (op.opcode == OpBitFieldInsert) {
    Value* mask = left(shift_by(b, BinaryOps::LShr, whole(base, -1), spare), offset);
    Value* changes = b.CreateXor(base, left(op.like_result(1), offset));
    result = b.CreateXor(base, b.CreateAnd(changes, mask));
  } else {
    Value* top = left(base, b.CreateSub(spare, offset));
    result = shift_by(b, op.opcode == OpBitFieldSExtract ? BinaryOps::AShr : BinaryOps::LShr, top,
                      spare);
  }
  return b.CreateSelect(b.CreateIsNull(count),
                        op.opcode == OpBitFieldInsert ? base : whole(base, 0), result);
}

/// Bit 0 of an index into the truth table comes from the first operand.
Value* bitwise_function(const Operation& op) {
  Builder& b = op.builder;
  Value* result = llvm::Constant::getNullValue(op.yields_integers());
  for (unsigned row = 0; row < 8; ++row) {
    if ((op.constant(3) >> row & 1) == 0) continue;
    Value* term = whole(result, -1);
    for (unsigned index = 0; index < 3; ++index) {
      Value* input = op.like_result(index);
      term = b.CreateAnd((row >> index & 1) != 0 ? input : b.CreateNot(input), term);
    }
    result = b.CreateOr(term, result);
  }
  return result;
}

Value* integer_dot(const Operation& op, bool left_signed, bool right_signed, bool accumulates) {
  Builder& b = op.builder;
  op.require(op.type->isIntegerTy(), "its result must be a scalar integer");
  const auto unpack = [&](Value* value) {
    if (value->getType()->isVectorTy()) return value;
    op.require(value->getType()->isIntegerTy(32), "a packed operand must have 32 bits");
    return b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt8Ty(), 4));
  };
  Value* left = unpack(op.integers(0));
  Value* right = unpack(op.value(1, op.value(0)->getType()));
  Value* sum = llvm::Constant::getNullValue(op.type);
  for (unsigned index = 0; index < member_count(left->getType()); ++index) {
    Value* factor = b.CreateIntCast(component(b, left, index), op.type, left_signed);
    Value* other = b.CreateIntCast(component(b, right, index), op.type, right_signed);
    sum = b.CreateAdd(b.CreateMul(factor, other), sum);
  }
  if (!accumulates) return sum;
  return b.CreateBinaryIntrinsic(
      left_signed ? llvm::Intrinsic::sadd_sat : llvm::Intrinsic::uadd_sat, sum, op.like_result(2));
}

Value* product_32x16(const Operation& op, bool is_signed) {
  Builder& b = op.builder;
  op.require(op.type->isIntOrIntVectorTy(32), "its result must have 32 bits");
  Value* left = op.like_result(0);
  Value* low = b.CreateTrunc(op.like_result(1), op.type->getWithNewBitWidth(16));
  return b.CreateMul(left, b.CreateIntCast(low, op.type, is_signed));
}

/// SPV_INTEL_shader_integer_functions2 mostly repeats OpenCL.std.
Outcome intel_integer(const Operation& op) {
  const auto as = [&](OpenClFunction function) { return translate_opencl_integer(op, function); };
  switch (op.opcode) {
  case OpUCountLeadingZerosINTEL: return as(OpenCLLIB::Clz);
  case OpUCountTrailingZerosINTEL: return as(OpenCLLIB::Ctz);
  case OpAbsISubINTEL: return as(OpenCLLIB::SAbs_diff);
  case OpAbsUSubINTEL: return as(OpenCLLIB::UAbs_diff);
  case OpIAddSatINTEL: return as(OpenCLLIB::SAdd_sat);
  case OpUAddSatINTEL: return as(OpenCLLIB::UAdd_sat);
  case OpIAverageINTEL: return as(OpenCLLIB::SHadd);
  case OpUAverageINTEL: return as(OpenCLLIB::UHadd);
  case OpIAverageRoundedINTEL: return as(OpenCLLIB::SRhadd);
  case OpUAverageRoundedINTEL: return as(OpenCLLIB::URhadd);
  case OpISubSatINTEL: return as(OpenCLLIB::SSub_sat);
  case OpUSubSatINTEL: return as(OpenCLLIB::USub_sat);
  case OpIMul32x16INTEL: return product_32x16(op, true);
  case OpUMul32x16INTEL: return product_32x16(op, false);
  default: return std::nullopt;
  }
}

Outcome newer_arithmetic(const Operation& op) {
  if (op.opcode == OpFmaKHR) return translate_opencl_maths(op, OpenCLLIB::Fma);
  if (op.opcode == OpBitwiseFunctionINTEL) return bitwise_function(op);
  if (op.opcode == OpArithmeticFenceEXT)
    return op.builder.CreateArithmeticFence(op.like_result(0), op.yields_floats());
  return intel_integer(op);
}

} // namespace

Outcome translate_arithmetic(const Operation& op) {
  Builder& b = op.builder;
  switch (op.opcode) {
  case OpIAdd: return with_wrap_flags(op, integer_binary(op, BinaryOps::Add));
  case OpISub: return with_wrap_flags(op, integer_binary(op, BinaryOps::Sub));
  case OpIMul: return with_wrap_flags(op, integer_binary(op, BinaryOps::Mul));
  case OpSNegate: return with_wrap_flags(op, b.CreateNeg(op.integers(0)));
  case OpUDiv: return divide(op, BinaryOps::UDiv);
  case OpSDiv: return divide(op, BinaryOps::SDiv);
  case OpUMod: return divide(op, BinaryOps::URem);
  case OpSRem: return divide(op, BinaryOps::SRem);
  case OpSMod: return signed_modulus(op);
  case OpIAddCarry:
  case OpISubBorrow: return with_carry(op);
  case OpUMulExtended:
  case OpSMulExtended: return extended_product(op);
  case OpSDot: return integer_dot(op, true, true, false);
  case OpUDot: return integer_dot(op, false, false, false);
  case OpSUDot: return integer_dot(op, true, false, false);
  case OpSDotAccSat: return integer_dot(op, true, true, true);
  case OpUDotAccSat: return integer_dot(op, false, false, true);
  case OpSUDotAccSat: return integer_dot(op, true, false, true);

  case OpFAdd: return float_binary(op, BinaryOps::FAdd);
  case OpFSub: return float_binary(op, BinaryOps::FSub);
  case OpFMul: return float_binary(op, BinaryOps::FMul);
  case OpFDiv: return float_binary(op, BinaryOps::FDiv);
  case OpFNegate: return b.CreateFNegFMF(op.floats(0), op.fast_math());
  case OpFRem: return float_remainder(op);
  case OpFMod: return float_modulus(op);
  case OpVectorTimesScalar: {
    Value* factor = broadcast(b, op.value(1, op.yields_floats()->getScalarType()), op.type);
    return b.CreateFMulFMF(op.like_result(0), factor, op.fast_math());
  }
  case OpDot: {
    Value* left = op.floats(0);
    return dot(b, left, op.value(1, left->getType()));
  }

  case OpShiftLeftLogical: return with_wrap_flags(op, shift(op, BinaryOps::Shl));
  case OpShiftRightLogical: return shift(op, BinaryOps::LShr);
  case OpShiftRightArithmetic: return shift(op, BinaryOps::AShr);
  case OpLogicalOr:
  case OpBitwiseOr: return integer_binary(op, BinaryOps::Or);
  case OpLogicalAnd:
  case OpBitwiseAnd: return integer_binary(op, BinaryOps::And);
  case OpBitwiseXor: return integer_binary(op, BinaryOps::Xor);
  case OpLogicalNot:
  case OpNot: return b.CreateNot(op.integers(0));
  case OpBitReverse: return b.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, op.integers(0));
  case OpBitCount: {
    Value* count = b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, op.integers(0));
    op.require(same_shape(count->getType(), op.yields_integers()), "its result differs in length");
    return b.CreateZExtOrTrunc(count, op.type);
  }
  case OpBitFieldInsert:
  case OpBitFieldSExtract:
  case OpBitFieldUExtract: return bit_field(op);
  default: return newer_arithmetic(op);
  }
}

} // namespace specfold::spirv_to_llvm
