#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/ValueHandle.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// A scalar that is loaded only to be given to every lane: one instruction, wherever it stands.
struct Broadcast {
  WeakVH load;
  WeakVH insert;
  WeakVH splat;

  /// Whether it has left `home`, where all that uses it still is.
  bool has_left(const BasicBlock& home) const {
    const auto is_at_home = [&](const Value* user) {
      return cast<Instruction>(user)->getParent() == &home && !isa<PHINode>(user);
    };
    return load && insert && splat && !is_at_home(load) && load->hasOneUse() &&
           insert->hasOneUse() && !splat->use_empty() && all_of(splat->users(), is_at_home);
  }

  /// It could leave the loop, so nothing there changes what it reads.
  void move_to_first_use() const {
    Instruction* first = nullptr;
    for (User* user : splat->users())
      if (first == nullptr || cast<Instruction>(user)->comesBefore(first))
        first = cast<Instruction>(user);
    for (Value* part : {load, insert, splat})
      cast<Instruction>(part)->moveBefore(first->getIterator());
  }
};

} // namespace

void spare_registers(Kernel& kernel, function_ref<void()> hoist) {
  MapVector<BasicBlock*, SmallVector<Broadcast>> by_block;
  for (ShuffleVectorInst* splat : find_all<ShuffleVectorInst>(*kernel.function)) {
    auto* load = dyn_cast_if_present<LoadInst>(getSplatValue(splat));
    if (load != nullptr && load->getParent() == splat->getParent())
      by_block[splat->getParent()].push_back({load, splat->getOperand(0), splat});
  }
  hoist();
  for (auto& [block, broadcasts] : by_block) {
    erase_if(broadcasts, [&](const Broadcast& each) { return !each.has_left(*block); });
    if (broadcasts.size() > kernel.simd.registers)
      for (const Broadcast& each : broadcasts) each.move_to_first_use();
  }
}

} // namespace specfold::codegen::cpu
