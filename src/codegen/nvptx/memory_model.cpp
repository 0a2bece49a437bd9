#include "codegen/nvptx/stages.hpp"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;

/// Producers give OpenCL 1.2's atomics work-group scope, though programs count on them across
/// groups. On global memory the wider scope costs nothing.
llvm::SyncScope::ID map_scope(const llvm::Instruction& access, llvm::SyncScope::ID scope) {
  llvm::LLVMContext& context = access.getContext();
  if (scope == llvm::SyncScope::System) return scope;
  const llvm::SyncScope::ID device = context.getOrInsertSyncScopeID("device");
  const bool modifies = llvm::isa<AtomicRMWInst, llvm::AtomicCmpXchgInst>(access);
  if (scope == context.getOrInsertSyncScopeID(spirv_to_llvm::device_scope) ||
      (modifies && access.getOperand(0)->getType()->getPointerAddressSpace() != shared_space))
    return device;
  return context.getOrInsertSyncScopeID("block");
}

/// PTX's name for the operation; empty for those that LLVM builds from compare-and-swap.
std::string operation_name(const AtomicRMWInst& atomic) {
  const unsigned bits = atomic.getType()->getScalarSizeInBits();
  if ((bits != 32 && bits != 64) || atomic.getType()->isVectorTy()) return {};
  const auto sized = [&](std::string_view stem) { return fmt::format("{}{}", stem, bits); };
  switch (atomic.getOperation()) {
  case AtomicRMWInst::Xchg: return sized("exch.b");
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub: return sized("add.u");
  case AtomicRMWInst::And: return sized("and.b");
  case AtomicRMWInst::Or: return sized("or.b");
  case AtomicRMWInst::Xor: return sized("xor.b");
  case AtomicRMWInst::Max: return sized("max.s");
  case AtomicRMWInst::Min: return sized("min.s");
  case AtomicRMWInst::UMax: return sized("max.u");
  case AtomicRMWInst::UMin: return sized("min.u");
  case AtomicRMWInst::FAdd: return sized("add.f");
  default: return {};
  }
}

void widen_to_system(AtomicRMWInst& atomic) {
  const std::string operation = operation_name(atomic);
  if (operation.empty() || atomic.getPointerAddressSpace() == shared_space) return;
  Builder builder(&atomic);
  llvm::Type* bits = builder.getIntNTy(atomic.getType()->getScalarSizeInBits());
  llvm::Value* operand = builder.CreateBitCast(atomic.getValOperand(), bits);
  if (atomic.getOperation() == AtomicRMWInst::Sub) operand = builder.CreateNeg(operand);
  auto* code = llvm::InlineAsm::get(
      llvm::FunctionType::get(bits, {builder.getPtrTy(), bits}, false),
      fmt::format("atom.relaxed.sys.{} $0, [$1], $2;", operation),
      bits->isIntegerTy(32) ? "=r,l,r,~{memory}" : "=l,l,l,~{memory}", /*hasSideEffects=*/true);
  llvm::Value* address =
      builder.CreateAddrSpaceCast(atomic.getPointerOperand(), builder.getPtrTy());
  replace(atomic,
          builder.CreateBitCast(builder.CreateCall(code, {address, operand}), atomic.getType()));
}

/// LLVM 22 emits every read-modify-write as relaxed and device-wide, whatever it says.
void spell_out(AtomicRMWInst& atomic, llvm::SyncScope::ID fence_scope) {
  const AtomicOrdering order = atomic.getOrdering();
  if (llvm::isReleaseOrStronger(order)) {
    const bool total = order == AtomicOrdering::SequentiallyConsistent;
    Builder(&atomic).CreateFence(total ? order : AtomicOrdering::Release, fence_scope);
  }
  if (llvm::isAcquireOrStronger(order))
    Builder(atomic.getNextNode()).CreateFence(AtomicOrdering::Acquire, fence_scope);
  atomic.setOrdering(AtomicOrdering::Monotonic);
  if (atomic.getSyncScopeID() == llvm::SyncScope::System) widen_to_system(atomic);
}

/// Only its own group can see an atomic in local memory.
llvm::SyncScope::ID fence_scope(const AtomicRMWInst& atomic) {
  if (atomic.getPointerAddressSpace() != shared_space) return atomic.getSyncScopeID();
  return atomic.getContext().getOrInsertSyncScopeID("block");
}

llvm::Intrinsic::ID space_test(unsigned space) {
  if (space == spirv_to_llvm::private_space) return llvm::Intrinsic::nvvm_isspacep_local;
  if (space == spirv_to_llvm::local_space) return llvm::Intrinsic::nvvm_isspacep_shared;
  return llvm::Intrinsic::nvvm_isspacep_global;
}

} // namespace

void lower_synchronization(llvm::Function& kernel) {
  llvm::SmallVector<AtomicRMWInst*> modifications;
  for (llvm::Instruction& access : llvm::instructions(kernel)) {
    if (const auto scope = llvm::getAtomicSyncScopeID(&access))
      llvm::setAtomicSyncScopeID(&access, map_scope(access, *scope));
    if (auto* atomic = llvm::dyn_cast<AtomicRMWInst>(&access)) modifications.push_back(atomic);
  }
  for (AtomicRMWInst* atomic : modifications) spell_out(*atomic, fence_scope(*atomic));

  for (llvm::CallInst* call : find_calls(kernel, Builtin::barrier)) {
    Builder builder(call);
    replace(*call, builder.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                                           {builder.getInt32(0)}));
  }
  for (llvm::CallInst* call : find_calls(kernel, Builtin::points_into))
    replace(*call, Builder(call).CreateIntrinsic(space_test(constant_argument(*call, 1)),
                                                 {call->getArgOperand(0)}));
}

} // namespace specfold::codegen::nvptx
