#include "llvm_to_spirv/function.hpp"

#include "llvm_to_spirv/emit.hpp"
#include "spirv/error_bounds.hpp"
#include <bit>

#include "llvm_to_spirv/opencl/lower.hpp"
#include "llvm_to_spirv/source_lines.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>

namespace specfold::llvm_to_spirv {
namespace {

/// The one scalar type by which a kernel uses a pointer, if there is one. Launches check arrays
/// against it.
llvm::Type* infer_pointee(const llvm::Argument& parameter) {
  llvm::SmallPtrSet<llvm::Type*, 2> types;
  llvm::SmallSetVector<const llvm::Value*, 8> pointers;
  pointers.insert(&parameter);
  for (std::size_t next = 0; next < pointers.size(); ++next)
    for (const llvm::User* user : pointers[next]->users()) {
      if (llvm::getLoadStorePointerOperand(user) == pointers[next])
        types.insert(llvm::getLoadStoreType(user)->getScalarType());
      else if (user->getType()->isPointerTy() && !llvm::isa<llvm::CallInst>(user))
        pointers.insert(user);
      const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
      if (address && !address->getSourceElementType()->isIntegerTy(8))
        types.insert(address->getSourceElementType()->getScalarType());
    }
  llvm::Type* type = types.size() == 1 ? *types.begin() : nullptr;
  return type && (type->isIEEELikeFPTy() || type->isIntegerTy(16) || type->isIntegerTy(32) ||
                  type->isIntegerTy(64))
             ? type
             : nullptr;
}

} // namespace

EmittedFunction FunctionEmitter::run() {
  const bool has_lines = keeps_debug_info(*function_.getParent());
  if (has_lines) write_line(globals_, function_, result_.code);
  emit_signature();
  if (!function_.isDeclaration()) {
    // In this order a block follows those that dominate it, as SPIR-V demands.
    const llvm::ReversePostOrderTraversal<llvm::Function*> blocks(&function_);
    const llvm::LoopInfo loops{llvm::DominatorTree(function_)};
    for (const llvm::BasicBlock* block : blocks) {
      body_ = &bodies_[block];
      for (const llvm::Instruction& instruction : *block) {
        if (has_lines) write_line(globals_, instruction.getDebugLoc(), *body_);
        if (llvm::isa<llvm::BranchInst>(instruction) && loops.isLoopHeader(block))
          emit_unroll_hint(*loops.getLoopFor(block));
        const Id first_new = globals_.new_id();
        const Id id =
            llvm::isa<llvm::PHINode>(instruction) ? first_new : emit_instruction(instruction);
        if (id != 0) ids_[&instruction] = id;
        if (id > first_new) decorate_with_error_bound(id, instruction);
        if (id > first_new && instruction.hasName() && !spec_constants_.contains(id))
          result_.names.add(OpName, {id}, instruction.getName());
      }
    }
    for (const llvm::BasicBlock* block : blocks) {
      result_.code.add(OpLabel, {label(block)});
      if (block->isEntryBlock()) result_.code.add(variables_);
      emit_phis(*block);
      result_.code.add(bodies_[block]);
    }
  }
  if (has_lines)
    write_variable_notes(
        globals_, function_, [&](const llvm::Value* of) { return ids_.lookup(of); }, result_.names);
  result_.code.add(OpFunctionEnd, {});
  return std::move(result_);
}

void FunctionEmitter::emit_signature() {
  if (function_.isVarArg()) refuse("the variadic function '{}'", function_.getName().str());
  Words types{globals_.type(function_.getReturnType())};
  for (const llvm::Argument& parameter : function_.args())
    types.push_back(parameter.getType()->isPointerTy()
                        ? globals_.pointer_type(parameter, pointee_of(&parameter))
                        : globals_.type(parameter.getType()));
  const Id id = globals_.function(function_);
  result_.code.add(OpFunction, {types[0], id, word(spv::FunctionControlMask::MaskNone),
                                globals_.declare(OpTypeFunction, 0, types)});
  result_.names.add(OpName, {id}, function_.getName());
  if (!is_kernel(function_) || function_.isDeclaration())
    add_linkage(result_.decorations, id, function_);

  for (const llvm::Argument& parameter : function_.args()) {
    const Id own = ids_[&parameter] = globals_.new_id();
    result_.code.add(OpFunctionParameter, {types[parameter.getArgNo() + 1], own});
    if (parameter.hasName()) result_.names.add(OpName, {own}, parameter.getName());
    if (!parameter.getType()->isPointerTy()) continue;
    using enum spv::FunctionParameterAttribute;
    if (parameter.hasByValAttr()) decorate(own, spv::Decoration::FuncParamAttr, word(ByVal));
    if (parameter.hasNoAliasAttr()) decorate(own, spv::Decoration::FuncParamAttr, word(NoAlias));
    if (const llvm::MaybeAlign alignment = parameter.getParamAlign())
      decorate(own, spv::Decoration::Alignment, alignment->value());
  }
}

void FunctionEmitter::emit_unroll_hint(const llvm::Loop& loop) {
  using enum spv::LoopControlMask;
  const auto asks = [&](const char* option) {
    return llvm::findOptionMDForLoop(&loop, option) != nullptr;
  };
  const bool forbids = asks("llvm.loop.unroll.disable");
  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getExitBlocks(exits);
  if (exits.empty() || loop.getLoopLatch() == nullptr) return;
  // A count needs SPIR-V 1.4, which not every driver takes.
  if (forbids || asks("llvm.loop.unroll.enable") || asks("llvm.loop.unroll.full") ||
      asks("llvm.loop.unroll.count"))
    emit(OpLoopMerge, Id{},
         {label(exits.front()), label(loop.getLoopLatch()), word(forbids ? DontUnroll : Unroll)});
}

void FunctionEmitter::emit_phis(const llvm::BasicBlock& block) {
  for (const llvm::PHINode& phi : block.phis()) {
    Words operands;
    llvm::SmallPtrSet<const llvm::BasicBlock*, 4> seen;
    for (const auto [incoming, from] : llvm::zip(phi.incoming_values(), phi.blocks()))
      if (seen.insert(from).second)
        operands.insert(operands.end(), {own_value(incoming), label(from)});
    result_.code.add({OpPhi, globals_.type(phi.getType()), ids_[&phi], operands});
  }
}

Id FunctionEmitter::emit(spv::Op opcode, Id type, const Words& operands) {
  const Id result = type == 0 ? 0 : globals_.new_id();
  body_->add({opcode, type, result, operands});
  return result;
}

Id FunctionEmitter::emit(spv::Op opcode, llvm::Type* type, const Words& operands) {
  return emit(opcode, globals_.type(type), operands);
}

void FunctionEmitter::decorate(Id id, spv::Decoration decoration, std::optional<Word> operand) {
  if (operand)
    result_.decorations.add(OpDecorate, {id, word(decoration), *operand});
  else
    result_.decorations.add(OpDecorate, {id, word(decoration)});
}

void FunctionEmitter::decorate_with_error_bound(Id id, const llvm::Instruction& instruction) {
  const auto* real = llvm::dyn_cast<llvm::FPMathOperator>(&instruction);
  if (real == nullptr || real->getFPAccuracy() == 0 ||
      (instruction.getOpcode() != llvm::Instruction::FDiv && !llvm::isa<llvm::CallInst>(real)) ||
      instruction.getModule()->getModuleFlag(keeps_error_bounds) == nullptr)
    return;
  globals_.require(spirv::max_error_capability, spirv::max_error_extension);
  decorate(id, spirv::max_error_decoration, std::bit_cast<Word>(real->getFPAccuracy()));
}

Id FunctionEmitter::label(const llvm::BasicBlock* block) {
  Id& id = ids_[block];
  if (id == 0) id = globals_.new_id();
  return id;
}

Id FunctionEmitter::own_value(const llvm::Value* value) {
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(value))
    return globals_.variable(*variable);
  if (llvm::isa<llvm::ConstantExpr>(value))
    return emit_operator(*llvm::cast<llvm::Operator>(value));
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value))
    return globals_.constant(*constant);
  const Id id = ids_.lookup(value);
  if (id == 0) refuse("this use of '{}'", spelling(*value));
  return id;
}

Id FunctionEmitter::value(const llvm::Value* value) {
  return value->getType()->isPointerTy() ? pointer_to(value, globals_.byte()) : own_value(value);
}

Id FunctionEmitter::pointer_to(const llvm::Value* pointer, llvm::Type* pointee) {
  const Id type = globals_.pointer_type(*pointer, pointee);
  const Id id = own_value(pointer);
  return globals_.type(pointee_of(pointer)) == globals_.type(pointee) ? id
                                                                      : emit(OpBitcast, type, {id});
}

llvm::Type* FunctionEmitter::pointee_of(const llvm::Value* pointer) {
  while (const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(pointer))
    pointer = cast->getPointerOperand();
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(pointer))
    return variable->getValueType();
  if (const auto* alloca = llvm::dyn_cast<llvm::AllocaInst>(pointer))
    return alloca->getAllocatedType();
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer))
    return address->getSourceElementType();
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(pointer);
  if (parameter == nullptr) return globals_.byte();

  llvm::Type*& pointee = parameter_pointees_[parameter];
  if (pointee == nullptr) pointee = parameter->getParamByValType();
  if (pointee == nullptr) pointee = declared_pointee(*parameter);
  if (pointee == nullptr && is_kernel(*parameter->getParent())) pointee = infer_pointee(*parameter);
  if (pointee == nullptr) pointee = globals_.byte();
  return pointee;
}

} // namespace specfold::llvm_to_spirv
