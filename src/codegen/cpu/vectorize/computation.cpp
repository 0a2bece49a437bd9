#include "codegen/cpu/maths/maths.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"
#include "spirv_to_llvm/builtins.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

// No SIMD unit divides integers, but a double holds a 32-bit quotient exactly, and a float a 16-bit
// one. It also cannot trap.
Value* divide_as_floats(Lanes& lanes, Instruction::BinaryOps opcode, Value* left, Value* right) {
  IRBuilder<>& builder = lanes.builder;
  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  Type* type = left->getType();
  Type* real = lanes.vector_of(type->getScalarSizeInBits() <= 16 ? builder.getFloatTy()
                                                                 : builder.getDoubleTy());
  const auto to_real = is_signed ? Instruction::SIToFP : Instruction::UIToFP;
  Value* ratio = builder.CreateFDiv(builder.CreateCast(to_real, left, real),
                                    builder.CreateCast(to_real, right, real));
  Value* quotient = builder.CreateFreeze(
      builder.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI, ratio, type));
  if (opcode == Instruction::SDiv || opcode == Instruction::UDiv) return quotient;
  return builder.CreateSub(left, builder.CreateMul(quotient, right));
}

Value* divide(Lanes& lanes, Instruction::BinaryOps opcode, Value* left, Value* right) {
  IRBuilder<>& builder = lanes.builder;
  // A constant that differs between lanes comes from their numbers, and may be zero in an idle one.
  if (isa<Constant>(right) && getSplatValue(right) != nullptr)
    return builder.CreateBinOp(opcode, left, right);
  if (left->getType()->getScalarSizeInBits() <= 32)
    return divide_as_floats(lanes, opcode, left, right);
  Value* harmless = ConstantInt::get(right->getType(), 1);
  return builder.CreateBinOp(opcode, builder.CreateFreeze(left),
                             builder.CreateSelect(lanes.mask, right, harmless));
}

Value* compute_leaf(Lanes& lanes, Instruction& instruction, Type* type, ArrayRef<Value*> operands) {
  IRBuilder<>& builder = lanes.builder;
  if (instruction.isIntDivRem())
    return divide(lanes, cast<BinaryOperator>(instruction).getOpcode(), operands[0], operands[1]);
  Instruction* copy = instruction.clone();
  for (const auto [index, operand] : enumerate(operands)) copy->setOperand(index, operand);
  copy->mutateType(lanes.vector_of(type));
  copy->dropUnknownNonDebugMetadata();
  return builder.Insert(copy, instruction.getName());
}

/// An operand with one leaf, such as a select's condition, serves every leaf of the result.
Values compute_leaves(Lanes& lanes, Instruction& instruction) {
  SmallVector<Values, 3> operands;
  for (Use& operand : instruction.operands()) {
    const bool stays_scalar = isa<SelectInst>(instruction) && operand.getOperandNo() == 0 &&
                              !lanes.varies(operand) && !operand->getType()->isVectorTy();
    operands.push_back(stays_scalar ? Values{lanes.first(operand)} : lanes.leaves(operand));
  }
  Values results;
  for (Type* type : leaf_types(instruction.getType())) {
    Values leaves;
    for (const Values& operand : operands)
      leaves.push_back(operand[operand.size() == 1 ? 0 : results.size()]);
    results.push_back(compute_leaf(lanes, instruction, type, leaves));
  }
  return results;
}

/// Between types with different numbers of leaves, as from `uchar4` to `uint`.
Values reinterpret(Lanes& lanes, BitCastInst& cast) {
  IRBuilder<>& builder = lanes.builder;
  const Values from = lanes.leaves(cast.getOperand(0));
  const auto to = leaf_types(cast.getType());
  Value* memory = builder.CreateShuffleVector(concatenate(builder, from),
                                              createInterleaveMask(lanes.width(), from.size()));
  memory = builder.CreateBitCast(memory, FixedVectorType::get(to[0], lanes.width() * to.size()));
  Values leaves;
  for (unsigned leaf = 0; leaf < to.size(); ++leaf)
    leaves.push_back(
        builder.CreateShuffleVector(memory, createStrideMask(leaf, to.size(), lanes.width())));
  return leaves;
}

Value* compute_address(Lanes& lanes, GetElementPtrInst& address) {
  const auto form = [&](Value* operand) {
    return lanes.varies(operand) ? lanes.vector(operand) : lanes.first(operand);
  };
  Values indices;
  for (Value* index : address.indices()) indices.push_back(form(index));
  return lanes.builder.CreateGEP(address.getSourceElementType(), form(address.getPointerOperand()),
                                 indices, address.getName());
}

/// Where the member at `path` starts among the leaves of `type`.
unsigned first_leaf(Type* type, ArrayRef<unsigned> path) {
  unsigned leaf = 0;
  for (const unsigned index : path) {
    for (unsigned before = 0; before < index; ++before)
      leaf += leaf_types(GetElementPtrInst::getTypeAtIndex(type, before)).size();
    type = GetElementPtrInst::getTypeAtIndex(type, index);
  }
  return leaf;
}

Value* is_element(Lanes& lanes, Value* index, unsigned element) {
  Value* indices = lanes.vector(index);
  return lanes.builder.CreateICmpEQ(indices, ConstantInt::get(indices->getType(), element));
}

Value* choose(Lanes& lanes, Value* condition, Value* chosen, Value* otherwise) {
  if (const auto* known = dyn_cast<Constant>(condition)) {
    if (known->isAllOnesValue()) return chosen;
    if (known->isNullValue()) return otherwise;
  }
  return lanes.builder.CreateSelect(condition, chosen, otherwise);
}

std::optional<Values> rearrange(Lanes& lanes, Instruction& instruction) {
  if (!isa<ExtractValueInst, InsertValueInst, ExtractElementInst, InsertElementInst,
           ShuffleVectorInst>(instruction))
    return std::nullopt;
  Type* whole = instruction.getOperand(0)->getType();
  Values leaves = lanes.leaves(instruction.getOperand(0));

  if (auto* extract = dyn_cast<ExtractValueInst>(&instruction))
    return Values(ArrayRef(leaves).slice(first_leaf(whole, extract->getIndices()),
                                         leaf_types(extract->getType()).size()));
  if (auto* insert = dyn_cast<InsertValueInst>(&instruction)) {
    copy(lanes.leaves(insert->getInsertedValueOperand()),
         leaves.begin() + first_leaf(whole, insert->getIndices()));
    return leaves;
  }
  if (auto* shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
    append_range(leaves, lanes.leaves(shuffle->getOperand(1)));
    Values picked;
    for (const int index : shuffle->getShuffleMask()) picked.push_back(leaves[std::max(index, 0)]);
    return picked;
  }
  if (isa<ExtractElementInst>(instruction)) {
    Value* picked = leaves.front();
    for (unsigned leaf = 1; leaf < leaves.size(); ++leaf)
      picked =
          choose(lanes, is_element(lanes, instruction.getOperand(1), leaf), leaves[leaf], picked);
    return Values{picked};
  }
  Value* inserted = lanes.vector(instruction.getOperand(1));
  for (unsigned leaf = 0; leaf < leaves.size(); ++leaf)
    leaves[leaf] =
        choose(lanes, is_element(lanes, instruction.getOperand(2), leaf), inserted, leaves[leaf]);
  return leaves;
}

// x86 has no saturating conversion, and LLVM would expand one lane by lane.
Value* convert_saturating(IRBuilderBase& builder, Value* real, Type* result, bool is_signed) {
  const unsigned bits = result->getScalarSizeInBits();
  if (real->getType()->getScalarSizeInBits() < 32)
    real = builder.CreateFPExt(real, real->getType()->getWithNewType(builder.getFloatTy()));
  const double limit = std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0));
  const auto number = [&](double value) { return ConstantFP::get(real->getType(), value); };
  const auto choose_by = [&](CmpInst::Predicate predicate, double bound, Value* otherwise) {
    return builder.CreateSelect(builder.CreateFCmp(predicate, real, number(bound)), real,
                                otherwise);
  };

  if (is_signed) real = choose_by(CmpInst::FCMP_ORD, 0, number(0));
  const double lowest = is_signed ? -limit : 0;
  real = choose_by(CmpInst::FCMP_OGT, lowest, number(lowest));
  if (bits < 32) {
    real = choose_by(CmpInst::FCMP_OLT, limit - 1, number(limit - 1));
    return builder.CreateTrunc(builder.CreateFPToSI(real, result->getWithNewBitWidth(32)), result);
  }
  const APInt highest = is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits);
  return builder.CreateSelect(
      builder.CreateFCmpOLT(real, number(limit)),
      builder.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI, real, result),
      ConstantInt::get(result, highest));
}

std::optional<Values> compute_call(Lanes& lanes, CallInst& call) {
  const bool is_math = spirv_to_llvm::builtin_of(&call) == spirv_to_llvm::Builtin::math;
  const Intrinsic::ID intrinsic = call.getIntrinsicID();
  if (!is_math && !isTriviallyVectorizable(intrinsic)) return std::nullopt;
  if (call.getType()->isVectorTy() || call.getType()->isStructTy()) return std::nullopt;

  Values arguments;
  for (const auto [index, argument] : enumerate(call.args())) {
    const bool stays_scalar = isVectorIntrinsicWithScalarOpAtArg(intrinsic, index, nullptr);
    if (stays_scalar && lanes.varies(argument)) return std::nullopt;
    arguments.push_back(stays_scalar ? lanes.first(argument) : lanes.vector(argument));
  }
  const bool saturates = intrinsic == Intrinsic::fptosi_sat || intrinsic == Intrinsic::fptoui_sat;
  if (saturates && lanes.options.simd.is_x86)
    return Values{convert_saturating(lanes.builder, arguments.front(),
                                     lanes.vector_of(call.getType()),
                                     intrinsic == Intrinsic::fptosi_sat)};
  if (is_math) {
    const auto build = lanes.options.shares_maths ? call_shared_math : build_math;
    return Values{
        build(lanes.builder, lanes.options.simd, spirv_to_llvm::math_function(call), arguments)};
  }
  return Values{lanes.builder.CreateIntrinsic(lanes.vector_of(call.getType()), intrinsic, arguments,
                                              isa<FPMathOperator>(call) ? &call : nullptr)};
}

} // namespace

std::optional<Values> widen_computation(Lanes& lanes, Instruction& instruction) {
  if (auto* call = dyn_cast<CallInst>(&instruction)) return compute_call(lanes, *call);
  if (auto* address = dyn_cast<GetElementPtrInst>(&instruction)) {
    if (address->getType()->isVectorTy()) return std::nullopt;
    return Values{compute_address(lanes, *address)};
  }
  if (auto* cast = dyn_cast<BitCastInst>(&instruction);
      cast != nullptr && leaf_types(cast->getSrcTy()).size() != leaf_types(cast->getType()).size())
    return reinterpret(lanes, *cast);
  if (isa<UnaryOperator, BinaryOperator, CmpInst, CastInst, SelectInst, FreezeInst>(instruction))
    return compute_leaves(lanes, instruction);
  return rearrange(lanes, instruction);
}

} // namespace specfold::codegen::cpu
