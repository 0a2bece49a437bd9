// Comparisons, classes of floats and selection.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

using Predicate = llvm::CmpInst::Predicate;

Value* compare_integers(const Operation& op, Predicate predicate) {
  // LLVM's SPIR-V back end uses the integer instructions for pointers too, and for the bits of the
  // floats of an atomic exchange.
  Builder& b = op.builder;
  const bool on_floats = op.opcode == OpIEqual && op.value(0)->getType()->isFloatingPointTy();
  Value* left = on_floats || op.value(0)->getType()->isPointerTy() ? op.value(0) : op.integers(0);
  Value* right = op.value(1, left->getType());
  if (!on_floats) return b.CreateICmp(predicate, left, right);
  left = bits_of(b, left);
  return b.CreateICmp(predicate, left, bits_of(b, right));
}

Value* compare_floats(const Operation& op, Predicate predicate) {
  Value* left = op.floats(0);
  return op.builder.CreateFCmpFMF(predicate, left, op.value(1, left->getType()), op.fast_math());
}

Value* compare_magnitude(const Operation& op, Predicate predicate, const llvm::APFloat& bound) {
  Value* size = magnitude(op.builder, op.value(0));
  return op.builder.CreateFCmp(predicate, size, llvm::ConstantFP::get(size->getType(), bound));
}

Value* classify(const Operation& op) {
  const llvm::fltSemantics& format = op.floats(0)->getType()->getScalarType()->getFltSemantics();
  const llvm::APFloat infinity = llvm::APFloat::getInf(format);
  if (op.opcode == OpIsInf) return compare_magnitude(op, Predicate::FCMP_OEQ, infinity);
  Value* finite = compare_magnitude(op, Predicate::FCMP_OLT, infinity);
  if (op.opcode == OpIsFinite) return finite;
  const llvm::APFloat smallest = llvm::APFloat::getSmallestNormalized(format);
  return op.builder.CreateAnd(finite, compare_magnitude(op, Predicate::FCMP_OGE, smallest));
}

Value* any_or_all(const Operation& op) {
  Value* vector = op.integers(0);
  // LLVM's back end passes OpenCL C's argument as it is, where the top bits count.
  if (!vector->getType()->isIntOrIntVectorTy(1)) vector = op.builder.CreateIsNeg(vector);
  Value* result = component(op.builder, vector, 0);
  for (unsigned index = 1; index < member_count(vector->getType()); ++index)
    result = combine(op.builder, op.opcode == OpAny ? Reduction::bit_or : Reduction::bit_and,
                     result, component(op.builder, vector, index));
  return result;
}

Value* select_value(const Operation& op) {
  Value* condition = op.value(0);
  Value* on_true = op.like_result(1);
  Value* on_false = op.like_result(2);
  if (const char* fault = llvm::SelectInst::areInvalidOperands(condition, on_true, on_false))
    op.reject(fault);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
    return known->isZero() ? on_false : on_true;
  return op.builder.CreateSelect(condition, on_true, on_false);
}

} // namespace

Outcome translate_logic(const Operation& op) {
  using enum llvm::CmpInst::Predicate;
  switch (op.opcode) {
  case OpLogicalEqual:
  case OpPtrEqual:
  case OpIEqual: return compare_integers(op, ICMP_EQ);
  case OpLogicalNotEqual:
  case OpPtrNotEqual:
  case OpINotEqual: return compare_integers(op, ICMP_NE);
  case OpUGreaterThan: return compare_integers(op, ICMP_UGT);
  case OpSGreaterThan: return compare_integers(op, ICMP_SGT);
  case OpUGreaterThanEqual: return compare_integers(op, ICMP_UGE);
  case OpSGreaterThanEqual: return compare_integers(op, ICMP_SGE);
  case OpULessThan: return compare_integers(op, ICMP_ULT);
  case OpSLessThan: return compare_integers(op, ICMP_SLT);
  case OpULessThanEqual: return compare_integers(op, ICMP_ULE);
  case OpSLessThanEqual: return compare_integers(op, ICMP_SLE);

  case OpFOrdEqual: return compare_floats(op, FCMP_OEQ);
  case OpFUnordEqual: return compare_floats(op, FCMP_UEQ);
  case OpLessOrGreater:
  case OpFOrdNotEqual: return compare_floats(op, FCMP_ONE);
  case OpFUnordNotEqual: return compare_floats(op, FCMP_UNE);
  case OpFOrdLessThan: return compare_floats(op, FCMP_OLT);
  case OpFUnordLessThan: return compare_floats(op, FCMP_ULT);
  case OpFOrdGreaterThan: return compare_floats(op, FCMP_OGT);
  case OpFUnordGreaterThan: return compare_floats(op, FCMP_UGT);
  case OpFOrdLessThanEqual: return compare_floats(op, FCMP_OLE);
  case OpFUnordLessThanEqual: return compare_floats(op, FCMP_ULE);
  case OpFOrdGreaterThanEqual: return compare_floats(op, FCMP_OGE);
  case OpFUnordGreaterThanEqual: return compare_floats(op, FCMP_UGE);
  case OpOrdered: return compare_floats(op, FCMP_ORD);
  case OpUnordered: return compare_floats(op, FCMP_UNO);

  case OpIsNan: return op.builder.CreateFCmpUNO(op.floats(0), op.value(0));
  case OpIsInf:
  case OpIsFinite:
  case OpIsNormal: return classify(op);
  case OpSignBitSet: return sign_bit(op.builder, op.floats(0));

  case OpAny:
  case OpAll: return any_or_all(op);
  case OpSelect: return select_value(op);
  case OpExpectKHR: return op.like_result(0);
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
