#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// In the order of `Entry`'s parameters.
enum EntryArgument : std::uint8_t {
  arguments_block,
  launch_context,
  group_row,
  scratch_memory,
  local_arguments,
};

Function* declare_entry(const Function& work) {
  IRBuilder<> builder(work.getContext());
  Type* pointer = builder.getPtrTy();
  auto* type =
      FunctionType::get(builder.getVoidTy(), {pointer, pointer, pointer, pointer, pointer}, false);
  Function* entry = Function::Create(type, Function::ExternalLinkage, entry_symbol,
                                     const_cast<Module*>(work.getParent()));
  entry->addFnAttrs(AttrBuilder(work.getContext(), work.getAttributes().getFnAttrs()));
  return entry;
}

Value* unpack(IRBuilderBase& builder, const Parameter& parameter, Type* type, Value* slot) {
  if (parameter.kind == ParameterKind::local_pointer) {
    Value* base = builder.GetInsertBlock()->getParent()->getArg(local_arguments);
    Value* offset = builder.CreateAlignedLoad(builder.getInt64Ty(), slot, Align(1));
    return builder.CreateAddrSpaceCast(builder.CreatePtrAdd(base, offset), type);
  }
  if (parameter.kind == ParameterKind::structure && type->isPointerTy()) return slot;
  return builder.CreateAlignedLoad(type, slot, Align(1));
}

/// All spaces are the same memory, so only its address says which one a generic pointer is in.
void lower_points_into(const Kernel& kernel, Function& entry, const Scratch::Bounds& bounds) {
  for (CallInst* call : find_calls(entry, spirv_to_llvm::Builtin::points_into)) {
    IRBuilder<> builder(call);
    Value* pointer = builder.CreateAddrSpaceCast(call->getArgOperand(0), builder.getPtrTy());
    const auto is_between = [&](Value* start, Value* end) {
      return builder.CreateAnd(builder.CreateICmpUGE(pointer, start),
                               builder.CreateICmpULT(pointer, end));
    };
    Value* passed = entry.getArg(local_arguments);
    Value* passed_end = builder.CreatePtrAdd(
        passed, kernel.read_context(builder, offsetof(LaunchContext, local_argument_bytes)));
    Value* is_local = builder.CreateOr(is_between(bounds.local_start, bounds.private_start),
                                       is_between(passed, passed_end));
    Value* is_private = is_between(bounds.private_start, bounds.end);
    switch (cast<ConstantInt>(call->getArgOperand(1))->getZExtValue()) {
    case spirv_to_llvm::local_space: replace(*call, is_local); break;
    case spirv_to_llvm::private_space: replace(*call, is_private); break;
    default: replace(*call, builder.CreateNot(builder.CreateOr(is_local, is_private)));
    }
  }
}

} // namespace

void build_entry(Kernel& kernel, const VectorShape& shape, Scratch& scratch, Footprint& footprint) {
  Function& work = *kernel.function;
  Function* entry = declare_entry(work);
  entry->splice(entry->begin(), &work);
  BasicBlock* body = &entry->getEntryBlock();
  IRBuilder<> builder(BasicBlock::Create(work.getContext(), "unpack", entry, body));
  for (AllocaInst* temporary : find_all<AllocaInst>(*entry))
    temporary->moveBefore(*builder.GetInsertBlock(), builder.GetInsertPoint());
  builder.SetInsertPoint(builder.CreateBr(body));

  const ArgumentBlock block(kernel.request.info);
  for (const auto [index, parameter] : enumerate(kernel.request.info.parameters)) {
    Value* slot = builder.CreatePtrAdd(entry->getArg(arguments_block),
                                       builder.getInt64(block.offsets[index]));
    Argument* argument = work.getArg(index);
    argument->replaceAllUsesWith(unpack(builder, parameter, argument->getType(), slot));
  }

  Value* vectors = builder.getInt32(1);
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    vectors = builder.CreateMul(vectors, shape.count(kernel, builder, dimension));
  const Scratch::Bounds bounds =
      scratch.place(builder, entry->getArg(scratch_memory),
                    builder.CreateZExt(vectors, builder.getInt64Ty()), footprint);
  lower_points_into(kernel, *entry, bounds);

  kernel.argument(Kernel::Extra::context)->replaceAllUsesWith(entry->getArg(launch_context));
  kernel.argument(Kernel::Extra::row)->replaceAllUsesWith(entry->getArg(group_row));
  work.eraseFromParent();
  kernel.function = entry;
}

} // namespace specfold::codegen::cpu
