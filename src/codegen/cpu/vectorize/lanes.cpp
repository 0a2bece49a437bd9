#include "codegen/cpu/vectorize/lanes.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// Zero for a scalar.
unsigned member_count(const Type* type) {
  if (const auto* vector = dyn_cast<FixedVectorType>(type)) return vector->getNumElements();
  if (type->isArrayTy()) return type->getArrayNumElements();
  return type->isStructTy() ? type->getStructNumElements() : 0;
}

Type* member_type(Type* type, unsigned index) {
  return GetElementPtrInst::getTypeAtIndex(type, index);
}

bool is_leaf(const Type* type) { return !type->isAggregateType() && !type->isVectorTy(); }

Value* consume_leaves(IRBuilderBase& builder, Type* type, ArrayRef<Value*>& leaves) {
  if (is_leaf(type)) return leaves.consume_front();
  Value* whole = PoisonValue::get(type);
  for (unsigned index = 0; index < member_count(type); ++index) {
    Value* member = consume_leaves(builder, member_type(type, index), leaves);
    whole = type->isVectorTy() ? builder.CreateInsertElement(whole, member, index)
                               : builder.CreateInsertValue(whole, member, index);
  }
  return whole;
}

} // namespace

SmallVector<Type*, 4> leaf_types(Type* type) {
  if (type->isVoidTy()) return {};
  if (is_leaf(type)) return {type};
  SmallVector<Type*, 4> leaves;
  for (unsigned index = 0; index < member_count(type); ++index)
    append_range(leaves, leaf_types(member_type(type, index)));
  return leaves;
}

Values split_into_leaves(IRBuilderBase& builder, Value* value) {
  Type* type = value->getType();
  if (type->isVoidTy()) return {};
  if (is_leaf(type)) return {value};
  Values leaves;
  for (unsigned index = 0; index < member_count(type); ++index) {
    Value* member = type->isVectorTy() ? builder.CreateExtractElement(value, index)
                                       : builder.CreateExtractValue(value, index);
    append_range(leaves, split_into_leaves(builder, member));
  }
  return leaves;
}

Value* join_leaves(IRBuilderBase& builder, Type* type, ArrayRef<Value*> leaves) {
  return consume_leaves(builder, type, leaves);
}

VectorType* Lanes::vector_of(Type* scalar) const { return FixedVectorType::get(scalar, width()); }

std::optional<Stride> Lanes::stride_in_runs(const Value* value, unsigned length) {
  return run_strides_.try_emplace(length, tree, divergence, length).first->second.of(value);
}

Value* Lanes::first(Value* original) const {
  return isa<Instruction>(original) ? widened_.at(original).first : original;
}

Value* Lanes::follows_stride(Value* original) {
  Value* follows = varies(original) ? widened_.at(original).follows_stride : nullptr;
  return follows != nullptr ? follows : builder.getTrue();
}

Values Lanes::leaves(Value* original) {
  if (!varies(original)) {
    Values leaves = split_into_leaves(builder, first(original));
    for (Value*& leaf : leaves) leaf = splat(leaf);
    return leaves;
  }
  const auto stride = strides.of(original);
  if (stride && stride->is_exact()) return {ramp(first(original), stride->step)};
  return widened_.at(original).leaves;
}

Value* Lanes::ramp(Value* first, std::int64_t step) {
  const bool is_pointer = first->getType()->isPointerTy();
  const unsigned bits = is_pointer ? 64 : first->getType()->getIntegerBitWidth();
  SmallVector<Constant*, 64> steps;
  for (unsigned lane = 0; lane < width(); ++lane)
    steps.push_back(builder.getInt(APInt(64, step * lane).trunc(bits)));
  return is_pointer ? builder.CreatePtrAdd(first, ConstantVector::get(steps))
                    : builder.CreateAdd(splat(first), ConstantVector::get(steps));
}

Value* Lanes::temporary(unsigned number) {
  while (temporaries_.size() <= number)
    temporaries_.push_back(new_temporary(builder, ArrayType::get(builder.getInt64Ty(), width())));
  return temporaries_[number];
}

} // namespace specfold::codegen::cpu
