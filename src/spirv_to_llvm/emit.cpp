#include "spirv_to_llvm/emit.hpp"

#include "llvm_host/undefined.hpp"

namespace specfold::spirv_to_llvm {

std::uint64_t member_count(const Type* type) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type))
    return vector->getNumElements();
  if (type->isArrayTy()) return type->getArrayNumElements();
  return type->isStructTy() ? type->getStructNumElements() : 1;
}

Type* member_type(Type* composite, std::uint64_t index) {
  return composite->getContainedType(composite->isStructTy() ? index : 0);
}

bool same_shape(const Type* left, const Type* right) {
  return left->isVectorTy() == right->isVectorTy() && member_count(left) == member_count(right);
}

Type* integers_like(Type* type) {
  return type->getWithNewType(Type::getIntNTy(type->getContext(), type->getScalarSizeInBits()));
}

Value* bits_of(Builder& builder, Value* floats) {
  return builder.CreateBitCast(floats, integers_like(floats->getType()));
}

Value* sign_bit(Builder& builder, Value* floats) {
  return builder.CreateIsNeg(bits_of(builder, floats));
}

Value* magnitude(Builder& builder, Value* floats) {
  return builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, floats);
}

llvm::Constant* real(const Value* like, double number) {
  return llvm::ConstantFP::get(like->getType(), number);
}

llvm::Constant* whole(const Value* like, std::int64_t number) {
  Type* type = like->getType();
  return llvm::ConstantInt::get(
      type, llvm::APInt(64, number, /*isSigned=*/true).sextOrTrunc(type->getScalarSizeInBits()));
}

Value* component(Builder& builder, Value* value, unsigned index) {
  if (!value->getType()->isVectorTy()) return value;
  // Look through the insertions that have just built the vector, but not down a chain of any
  // length.
  Value* vector = value;
  for (std::uint64_t steps = member_count(value->getType()); steps != 0; --steps) {
    auto* insertion = llvm::dyn_cast<llvm::InsertElementInst>(vector);
    auto* place = insertion ? llvm::dyn_cast<llvm::ConstantInt>(insertion->getOperand(2)) : nullptr;
    if (place == nullptr) break;
    if (place->equalsInt(index)) return insertion->getOperand(1);
    vector = insertion->getOperand(0);
  }
  return builder.CreateExtractElement(value, index);
}

Value* generate(Builder& builder, Type* type, llvm::function_ref<Value*(unsigned)> make) {
  if (!type->isVectorTy()) return make(0);
  Value* vector = llvm::PoisonValue::get(type);
  for (unsigned index = 0; index < member_count(type); ++index)
    vector = builder.CreateInsertElement(vector, make(index), index);
  return vector;
}

Value* broadcast(Builder& builder, Value* scalar, Type* type) {
  return type->isVectorTy() ? builder.CreateVectorSplat(member_count(type), scalar) : scalar;
}

Value* keep_below(Builder& b, Value* value, std::uint64_t end) {
  Value* last = whole(value, static_cast<std::int64_t>(end - 1));
  return llvm::isPowerOf2_64(end) ? b.CreateAnd(value, last)
                                  : b.CreateSelect(b.CreateICmpULT(value, last), value, last);
}

Value* truncate_float(Builder& b, Value* value, Type* type, bool is_signed) {
  // Code generators convert to a whole register, and would assume that a narrower result fits.
  const unsigned bits = type->getScalarSizeInBits();
  Type* wide = type->getWithNewBitWidth(bits <= 32 ? 32 : 64);
  Value* result =
      is_signed || wide != type ? b.CreateFPToSI(value, wide) : b.CreateFPToUI(value, wide);
  if (auto* known = llvm::dyn_cast<llvm::Constant>(result))
    return b.CreateTrunc(llvm_host::with_zeros_for_undefined(known), type);
  return b.CreateTrunc(b.CreateFreeze(result), type);
}

/// LLVM would delete the code around such a division, and x86 would trap.
Value* divide_integers(Builder& b, llvm::Instruction::BinaryOps opcode, Value* dividend,
                       Value* divisor) {
  const auto number = [&](int value) { return whole(divisor, value); };
  Value* is_unsafe = b.CreateIsNull(divisor);
  if (opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::SRem)
    is_unsafe = b.CreateICmpULT(b.CreateAdd(divisor, number(1)), number(2));
  Value* result = b.CreateBinOp(opcode, dividend, b.CreateSelect(is_unsafe, number(1), divisor));
  if (opcode != llvm::Instruction::SDiv) return result;
  return b.CreateSelect(b.CreateICmpEQ(divisor, number(-1)), b.CreateNeg(result), result);
}

Value* multiply_add(Builder& builder, Value* left, Value* right, Value* addend) {
  return builder.CreateIntrinsic(llvm::Intrinsic::fmuladd, left->getType(), {left, right, addend});
}

Value* dot(Builder& builder, Value* left, Value* right) {
  Value* sum = nullptr;
  for (unsigned index = 0; index < member_count(left->getType()); ++index) {
    Value* factor = component(builder, left, index);
    Value* other = component(builder, right, index);
    sum = sum ? multiply_add(builder, factor, other, sum) : builder.CreateFMul(factor, other);
  }
  return sum;
}

Value* high_product(Builder& builder, Value* left, Value* right, bool is_signed) {
  Type* type = left->getType();
  Value* wide_left = builder.CreateIntCast(left, type->getExtendedType(), is_signed);
  Value* wide_right = builder.CreateIntCast(right, type->getExtendedType(), is_signed);
  Value* product = builder.CreateMul(wide_left, wide_right);
  return builder.CreateTrunc(builder.CreateLShr(product, type->getScalarSizeInBits()), type);
}

Value* math(Builder& builder, llvm::StringRef name, Values arguments) {
  Type* type = arguments.front()->getType();
  Type* scalar = type->getScalarType();
  Type* working = scalar->isHalfTy() ? builder.getFloatTy() : scalar;
  return generate(builder, type, [&](unsigned index) {
    llvm::SmallVector<Value*, 2> scalars;
    for (Value* argument : arguments)
      scalars.push_back(builder.CreateFPCast(component(builder, argument, index), working));
    return builder.CreateFPCast(call_math(builder, name, scalars), scalar);
  });
}

Value* cast_pointer(Builder& builder, Value* pointer, unsigned space) {
  const unsigned source = pointer->getType()->getPointerAddressSpace();
  if (source == space) return pointer;
  if (llvm::isa<llvm::ConstantPointerNull>(pointer))
    return llvm::ConstantPointerNull::get(builder.getPtrTy(space));
  if (source != generic_space && space != generic_space)
    pointer = builder.CreateAddrSpaceCast(pointer, builder.getPtrTy(generic_space));
  return builder.CreateAddrSpaceCast(pointer, builder.getPtrTy(space));
}

llvm::BasicBlock* create_block(Builder& builder) {
  llvm::BasicBlock* current = builder.GetInsertBlock();
  return llvm::BasicBlock::Create(builder.getContext(), "", current->getParent(),
                                  current->getNextNode());
}

void emit_if(Builder& builder, Value* condition, llvm::function_ref<void()> body) {
  llvm::BasicBlock* after = create_block(builder);
  llvm::BasicBlock* inside = create_block(builder);
  builder.CreateCondBr(condition, inside, after);
  builder.SetInsertPoint(inside);
  body();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

Value* emit_loop(Builder& builder, Value* first, Value* end, Value* step, Value* state,
                 llvm::function_ref<Value*(Value* index, Value* state)> body) {
  // Testing at the bottom lets constant propagation alone undo a loop of one pass.
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* after = create_block(builder);
  llvm::BasicBlock* inside = create_block(builder);
  builder.CreateCondBr(builder.CreateICmpULT(first, end), inside, after);

  builder.SetInsertPoint(inside);
  llvm::PHINode* index = builder.CreatePHI(first->getType(), 2);
  llvm::PHINode* current = state != nullptr ? builder.CreatePHI(state->getType(), 2) : nullptr;
  Value* next_state = body(index, current);
  Value* next_index = builder.CreateAdd(index, step);
  llvm::BasicBlock* latch = builder.GetInsertBlock();
  builder.CreateCondBr(builder.CreateICmpULT(next_index, end), inside, after);
  index->addIncoming(first, before);
  index->addIncoming(next_index, latch);

  builder.SetInsertPoint(after);
  if (state == nullptr) return nullptr;
  llvm::PHINode* last = builder.CreatePHI(state->getType(), 2);
  for (llvm::PHINode* phi : {current, last}) {
    phi->addIncoming(state, before);
    phi->addIncoming(next_state, latch);
  }
  return last;
}

} // namespace specfold::spirv_to_llvm
