#include "llvm_to_spirv/function.hpp"

namespace specfold::llvm_to_spirv {
namespace {

using llvm::Instruction;

bool is_bool(const llvm::Value* value) { return value->getType()->isIntOrIntVectorTy(1); }

spv::Op arithmetic_opcode(unsigned opcode) {
  switch (opcode) {
  case Instruction::Add: return OpIAdd;
  case Instruction::Sub: return OpISub;
  case Instruction::Mul: return OpIMul;
  case Instruction::UDiv: return OpUDiv;
  case Instruction::SDiv: return OpSDiv;
  case Instruction::URem: return OpUMod;
  case Instruction::SRem: return OpSRem;
  case Instruction::Shl: return OpShiftLeftLogical;
  case Instruction::LShr: return OpShiftRightLogical;
  case Instruction::AShr: return OpShiftRightArithmetic;
  case Instruction::And: return OpBitwiseAnd;
  case Instruction::Or: return OpBitwiseOr;
  case Instruction::Xor: return OpBitwiseXor;
  case Instruction::FAdd: return OpFAdd;
  case Instruction::FSub: return OpFSub;
  case Instruction::FMul: return OpFMul;
  case Instruction::FDiv: return OpFDiv;
  case Instruction::FRem: return OpFRem;
  default: return OpFNegate;
  }
}

spv::Op logical_opcode(unsigned opcode) {
  switch (opcode) {
  case Instruction::Mul:
  case Instruction::And: return OpLogicalAnd;
  case Instruction::Or: return OpLogicalOr;
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Xor: return OpLogicalNotEqual;
  default: refuse("'{}' of bools", Instruction::getOpcodeName(opcode));
  }
}

spv::Op comparison_opcode(llvm::CmpInst::Predicate predicate) {
  // Both are in the order of LLVM's predicates.
  constexpr std::array integer{OpIEqual,    OpINotEqual,      OpUGreaterThan, OpUGreaterThanEqual,
                               OpULessThan, OpULessThanEqual, OpSGreaterThan, OpSGreaterThanEqual,
                               OpSLessThan, OpSLessThanEqual};
  constexpr std::array real{OpFOrdEqual,
                            OpFOrdGreaterThan,
                            OpFOrdGreaterThanEqual,
                            OpFOrdLessThan,
                            OpFOrdLessThanEqual,
                            OpFOrdNotEqual,
                            OpOrdered,
                            OpUnordered,
                            OpFUnordEqual,
                            OpFUnordGreaterThan,
                            OpFUnordGreaterThanEqual,
                            OpFUnordLessThan,
                            OpFUnordLessThanEqual,
                            OpFUnordNotEqual};
  return llvm::CmpInst::isIntPredicate(predicate) ? integer[predicate - llvm::CmpInst::ICMP_EQ]
                                                  : real[predicate - llvm::CmpInst::FCMP_OEQ];
}

Word fast_math_mode(llvm::FastMathFlags flags) {
  using enum spv::FPFastMathModeMask;
  if (flags.isFast()) return word(Fast);
  return (flags.noNaNs() ? word(NotNaN) : 0) | (flags.noInfs() ? word(NotInf) : 0) |
         (flags.noSignedZeros() ? word(NSZ) : 0) | (flags.allowReciprocal() ? word(AllowRecip) : 0);
}

template <class Access> Words with_access(Words operands, const Access& access) {
  using enum spv::MemoryAccessMask;
  operands.push_back(word(Aligned) | (access.isVolatile() ? word(Volatile) : 0));
  operands.push_back(word(access.getAlign().value()));
  return operands;
}

Word memory_semantics(llvm::AtomicOrdering ordering) {
  using enum spv::MemorySemanticsMask;
  const Word memory = word(WorkgroupMemory) | word(CrossWorkgroupMemory);
  switch (ordering) {
  case llvm::AtomicOrdering::Acquire: return memory | word(Acquire);
  case llvm::AtomicOrdering::Release: return memory | word(Release);
  case llvm::AtomicOrdering::AcquireRelease: return memory | word(AcquireRelease);
  case llvm::AtomicOrdering::SequentiallyConsistent: return memory | word(SequentiallyConsistent);
  default: return word(MaskNone);
  }
}

spv::Op update_opcode(llvm::AtomicRMWInst::BinOp operation) {
  using Update = llvm::AtomicRMWInst;
  switch (operation) {
  case Update::Xchg: return OpAtomicExchange;
  case Update::Add: return OpAtomicIAdd;
  case Update::Sub: return OpAtomicISub;
  case Update::And: return OpAtomicAnd;
  case Update::Or: return OpAtomicOr;
  case Update::Xor: return OpAtomicXor;
  case Update::Max: return OpAtomicSMax;
  case Update::Min: return OpAtomicSMin;
  case Update::UMax: return OpAtomicUMax;
  case Update::UMin: return OpAtomicUMin;
  case Update::FAdd: return OpAtomicFAddEXT;
  case Update::FMax: return OpAtomicFMaxEXT;
  case Update::FMin: return OpAtomicFMinEXT;
  default: refuse("'atomicrmw {}'", Update::getOperationName(operation).str());
  }
}

} // namespace

Id FunctionEmitter::emit_instruction(const Instruction& instruction) {
  if (instruction.isTerminator()) return emit_terminator(instruction);
  if (instruction.isAtomic()) return emit_atomic(instruction);
  llvm::Type* type = instruction.getType();
  if (type->isPointerTy() && addresses_builtin(&instruction)) return 0;
  const auto operand = [&](unsigned index) { return value(instruction.getOperand(index)); };
  const auto followed_by = [](Words operands, const auto& literals) {
    llvm::append_range(operands, literals);
    return operands;
  };

  switch (instruction.getOpcode()) {
  case Instruction::Call: return emit_call(llvm::cast<llvm::CallInst>(instruction));
  case Instruction::Alloca: return emit_alloca(llvm::cast<llvm::AllocaInst>(instruction));
  case Instruction::Select: return emit_select(llvm::cast<llvm::SelectInst>(instruction));
  case Instruction::ICmp:
  case Instruction::FCmp: return emit_comparison(llvm::cast<llvm::CmpInst>(instruction));
  case Instruction::Freeze:
    return llvm::isa<llvm::UndefValue>(instruction.getOperand(0))
               ? value(llvm::Constant::getNullValue(type))
               : operand(0);
  case Instruction::Load: {
    const auto& load = llvm::cast<llvm::LoadInst>(instruction);
    if (addresses_builtin(load.getPointerOperand())) return emit_builtin_load(load);
    return emit(OpLoad, type, with_access({pointer_to(load.getPointerOperand(), type)}, load));
  }
  case Instruction::Store: {
    const auto& store = llvm::cast<llvm::StoreInst>(instruction);
    const Id address = pointer_to(store.getPointerOperand(), store.getValueOperand()->getType());
    return emit(OpStore, Id{}, with_access({address, operand(0)}, store));
  }
  case Instruction::ExtractValue:
    return emit(
        OpCompositeExtract, type,
        followed_by({operand(0)}, llvm::cast<llvm::ExtractValueInst>(instruction).indices()));
  case Instruction::InsertValue:
    return emit(OpCompositeInsert, type,
                followed_by({operand(1), operand(0)},
                            llvm::cast<llvm::InsertValueInst>(instruction).indices()));
  case Instruction::ExtractElement:
    return emit(OpVectorExtractDynamic, type, {operand(0), operand(1)});
  case Instruction::InsertElement:
    return emit(OpVectorInsertDynamic, type, {operand(0), operand(1), operand(2)});
  case Instruction::ShuffleVector:
    return emit(OpVectorShuffle, type,
                followed_by({operand(0), operand(1)},
                            llvm::cast<llvm::ShuffleVectorInst>(instruction).getShuffleMask()));
  default: return emit_operator(llvm::cast<llvm::Operator>(instruction));
  }
}

Id FunctionEmitter::emit_operator(const llvm::Operator& operation) {
  const unsigned opcode = operation.getOpcode();
  if (Instruction::isCast(opcode)) return emit_cast(operation);
  if (Instruction::isBinaryOp(opcode) || opcode == Instruction::FNeg)
    return emit_arithmetic(operation);
  if (opcode == Instruction::GetElementPtr)
    return emit_address(llvm::cast<llvm::GEPOperator>(operation));
  refuse("the instruction '{}'", Instruction::getOpcodeName(opcode));
}

Id FunctionEmitter::emit_arithmetic(const llvm::Operator& operation) {
  Words operands;
  for (const llvm::Value* operand : operation.operands()) operands.push_back(value(operand));
  if (is_bool(&operation))
    return emit(logical_opcode(operation.getOpcode()), operation.getType(), operands);

  // An `or` of disjoint bits is how LLVM spells many a sum of indices.
  const auto* bits = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&operation);
  const bool is_sum = bits && bits->isDisjoint();
  const spv::Op opcode = is_sum ? OpIAdd : arithmetic_opcode(operation.getOpcode());
  const Id id = emit(opcode, operation.getType(), operands);
  const auto* integer = llvm::dyn_cast<llvm::OverflowingBinaryOperator>(&operation);
  for (const auto [holds, decoration] :
       {std::pair(integer && integer->hasNoSignedWrap(), spv::Decoration::NoSignedWrap),
        std::pair(integer && integer->hasNoUnsignedWrap(), spv::Decoration::NoUnsignedWrap)})
    if (holds || is_sum) {
      globals_.require_extension("SPV_KHR_no_integer_wrap_decoration");
      decorate(id, decoration);
    }
  const auto* real = llvm::dyn_cast<llvm::FPMathOperator>(&operation);
  if (real && opcode != OpFNegate) {
    if (const Word mode = fast_math_mode(real->getFastMathFlags()))
      decorate(id, spv::Decoration::FPFastMathMode, mode);
    result_.forbids_contraction |= !real->hasAllowContract();
  }
  return id;
}

Id FunctionEmitter::widen_bool(Id condition, llvm::Type* type, std::int64_t when_true) {
  return emit(OpSelect, type,
              {condition, globals_.number(type, when_true), globals_.number(type, 0)});
}

Id FunctionEmitter::emit_comparison(const llvm::CmpInst& comparison) {
  const llvm::CmpInst::Predicate predicate = comparison.getPredicate();
  if (predicate == llvm::CmpInst::FCMP_FALSE || predicate == llvm::CmpInst::FCMP_TRUE)
    return globals_.number(comparison.getType(), predicate == llvm::CmpInst::FCMP_TRUE ? 1 : 0);
  const auto as_number = [&](const llvm::Value* operand) {
    llvm::Type* type = operand->getType();
    if (type->isPointerTy())
      return emit(OpConvertPtrToU, llvm::Type::getInt64Ty(type->getContext()),
                  {own_value(operand)});
    return is_bool(operand) ? widen_bool(value(operand), type->getWithNewBitWidth(32), -1)
                            : value(operand);
  };
  return emit(comparison_opcode(predicate), comparison.getType(),
              {as_number(comparison.getOperand(0)), as_number(comparison.getOperand(1))});
}

Id FunctionEmitter::emit_cast(const llvm::Operator& cast) {
  const llvm::Value* from = cast.getOperand(0);
  llvm::Type* type = cast.getType();
  const unsigned opcode = cast.getOpcode();
  if (opcode == Instruction::BitCast && type == from->getType()) return value(from);
  if (opcode == Instruction::Trunc && is_bool(&cast)) {
    const Id bit =
        emit(OpBitwiseAnd, from->getType(), {value(from), globals_.number(from->getType(), 1)});
    return emit(OpINotEqual, type, {bit, globals_.number(from->getType(), 0)});
  }
  if (is_bool(&cast) || (is_bool(from) && opcode == Instruction::BitCast))
    refuse("the cast '{}'", spelling(cast));
  if (is_bool(from))
    return widen_bool(value(from), type,
                      opcode == Instruction::SExt || opcode == Instruction::SIToFP ? -1 : 1);

  const auto convert = [&](spv::Op with) { return emit(with, type, {own_value(from)}); };
  switch (opcode) {
  case Instruction::Trunc:
  case Instruction::ZExt: return convert(OpUConvert);
  case Instruction::SExt: return convert(OpSConvert);
  case Instruction::FPTrunc:
  case Instruction::FPExt: return convert(OpFConvert);
  case Instruction::FPToUI: return convert(OpConvertFToU);
  case Instruction::FPToSI: return convert(OpConvertFToS);
  case Instruction::UIToFP: return convert(OpConvertUToF);
  case Instruction::SIToFP: return convert(OpConvertSToF);
  case Instruction::PtrToAddr:
  case Instruction::PtrToInt: return convert(OpConvertPtrToU);
  case Instruction::IntToPtr: return convert(OpConvertUToPtr);
  case Instruction::BitCast: return convert(OpBitcast);
  default: break;
  }

  constexpr auto generic = spv::StorageClass::Generic;
  const spv::StorageClass source = storage_class(from->getType()->getPointerAddressSpace());
  const spv::StorageClass target = storage_class(type->getPointerAddressSpace());
  if (source == target) return own_value(from);
  const Id result = globals_.pointer_type(cast, pointee_of(from));
  if (llvm::isa<llvm::ConstantPointerNull>(from))
    return globals_.declare(OpConstantNull, result, {});
  if ((source != generic && target != generic) || source == spv::StorageClass::UniformConstant ||
      target == spv::StorageClass::UniformConstant)
    refuse("the cast '{}'", spelling(cast));
  return emit(target == generic ? OpPtrCastToGeneric : OpGenericCastToPtr, result,
              {own_value(from)});
}

Id FunctionEmitter::emit_address(const llvm::GEPOperator& address) {
  const llvm::Value* index = nullptr;
  if (llvm::isa<Instruction>(address)) {
    index = address.getOperand(1);
  } else {
    llvm::APInt offset(function_.getDataLayout().getIndexTypeSizeInBits(address.getType()), 0);
    if (!address.accumulateConstantOffset(function_.getDataLayout(), offset))
      refuse("the address {}", spelling(address));
    index = llvm::ConstantInt::get(address.getContext(), offset);
  }
  llvm::Type* element = pointee_of(&address);
  const Id type = globals_.pointer_type(address, element);
  return emit(address.isInBounds() ? OpInBoundsPtrAccessChain : OpPtrAccessChain, type,
              {pointer_to(address.getPointerOperand(), element), value(index)});
}

Id FunctionEmitter::emit_select(const llvm::SelectInst& select) {
  Id condition = value(select.getCondition());
  // Before SPIR-V 1.4, a condition has as many components as the values.
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(select.getType());
  if (vector && !select.getCondition()->getType()->isVectorTy())
    condition = emit(OpCompositeConstruct, vector->getWithNewType(select.getCondition()->getType()),
                     Words(vector->getNumElements(), condition));
  return emit(OpSelect, select.getType(),
              {condition, value(select.getTrueValue()), value(select.getFalseValue())});
}

Id FunctionEmitter::emit_alloca(const llvm::AllocaInst& alloca) {
  constexpr auto storage = spv::StorageClass::Function;
  if (alloca.getAddressSpace() != 0) refuse("'{}'", spelling(alloca));
  Id type = globals_.type(alloca.getAllocatedType());
  if (alloca.isArrayAllocation()) {
    const Id length = value(alloca.getArraySize());
    if (!llvm::isa<llvm::ConstantInt>(alloca.getArraySize()) && !spec_constants_.contains(length))
      refuse("an array whose length is not a constant");
    type = globals_.declare(OpTypeArray, 0, {type, length});
  }
  const Id id = globals_.new_id();
  variables_.add(OpVariable, {globals_.pointer_type(storage, type), id, word(storage)});
  decorate(id, spv::Decoration::Alignment, alloca.getAlign().value());
  if (!alloca.isArrayAllocation()) return id;
  return emit(OpBitcast, globals_.pointer_type(alloca, alloca.getAllocatedType()), {id});
}

Id FunctionEmitter::emit_atomic(const Instruction& instruction) {
  const Id scope = globals_.number32(word(spv::Scope::CrossDevice));
  const auto order = [&](llvm::AtomicOrdering ordering) {
    return globals_.number32(memory_semantics(ordering));
  };
  if (const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction))
    return emit(OpMemoryBarrier, Id{}, {scope, order(fence->getOrdering())});

  const auto access = [&](spv::Op opcode, const auto& atomic, llvm::Type* type, const Words& rest) {
    require_for(globals_, opcode, type);
    Words operands{pointer_to(atomic.getPointerOperand(), type), scope};
    llvm::append_range(operands, rest);
    return emit(opcode, opcode == OpAtomicStore ? 0 : globals_.type(type), operands);
  };
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
    return access(OpAtomicLoad, *load, load->getType(), {order(load->getOrdering())});
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
    return access(OpAtomicStore, *store, store->getValueOperand()->getType(),
                  {order(store->getOrdering()), value(store->getValueOperand())});
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction))
    return access(update_opcode(update->getOperation()), *update, update->getType(),
                  {order(update->getOrdering()), value(update->getValOperand())});

  const auto& exchange = llvm::cast<llvm::AtomicCmpXchgInst>(instruction);
  const Id expected = value(exchange.getCompareOperand());
  const Id old = access(OpAtomicCompareExchange, exchange, exchange.getNewValOperand()->getType(),
                        {order(exchange.getMergedOrdering()), order(exchange.getFailureOrdering()),
                         value(exchange.getNewValOperand()), expected});
  const Id done = emit(OpIEqual, exchange.getType()->getStructElementType(1), {old, expected});
  return emit(OpCompositeConstruct, exchange.getType(), {old, done});
}

Id FunctionEmitter::emit_terminator(const Instruction& terminator) {
  if (llvm::isa<llvm::UnreachableInst>(terminator)) return emit(OpUnreachable, Id{}, {});
  if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(&terminator))
    return exit->getReturnValue() ? emit(OpReturnValue, Id{}, {value(exit->getReturnValue())})
                                  : emit(OpReturn, Id{}, {});
  if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator)) {
    const Id first = label(branch->getSuccessor(0));
    if (branch->isUnconditional() || branch->getSuccessor(1) == branch->getSuccessor(0))
      return emit(OpBranch, Id{}, {first});
    return emit(OpBranchConditional, Id{},
                {value(branch->getCondition()), first, label(branch->getSuccessor(1))});
  }
  const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&terminator);
  if (choice == nullptr) refuse("the instruction '{}'", terminator.getOpcodeName());
  const unsigned width = choice->getCondition()->getType()->getIntegerBitWidth();
  if (width == 1 || width > 64) refuse("a switch on {} bits", width);
  Words operands{value(choice->getCondition()), label(choice->getDefaultDest())};
  for (const auto& option : choice->cases()) {
    const std::uint64_t literal = option.getCaseValue()->getZExtValue();
    operands.push_back(word(literal));
    if (width > 32) operands.push_back(word(literal >> 32));
    operands.push_back(label(option.getCaseSuccessor()));
  }
  return emit(OpSwitch, Id{}, operands);
}

} // namespace specfold::llvm_to_spirv
