// The driver compiles PTX for its linker as relocatable code. Unprompted, it then takes all the
// registers that put more loads in flight, however few threads that leaves room for.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/ADT/PostOrderIterator.h>

namespace specfold::codegen::nvptx {
namespace {

using Values = llvm::SmallPtrSet<const llvm::Instruction*, 16>;

/// Turns what is live after `block` into what is live before it. False if that was ever too much.
bool walk_back(const llvm::BasicBlock& block, Values& live, unsigned limit) {
  unsigned registers = 0;
  for (const llvm::Instruction* value : live) registers += registers_of(*value);
  for (const llvm::Instruction& instruction : llvm::reverse(block)) {
    if (registers > limit) return false;
    if (live.erase(&instruction)) registers -= registers_of(instruction);
    if (llvm::isa<llvm::PHINode>(instruction)) continue;
    for (const llvm::Value* operand : instruction.operand_values())
      if (const auto* source = llvm::dyn_cast<llvm::Instruction>(operand);
          source != nullptr && live.insert(source).second)
        registers += registers_of(*source);
  }
  return true;
}

/// Whether at most `limit` are live at once, in the order of the code.
bool fits_registers(llvm::Function& kernel, unsigned limit) {
  llvm::DenseMap<const llvm::BasicBlock*, Values> live_before;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const llvm::BasicBlock* block : llvm::post_order(&kernel)) {
      Values live;
      for (const llvm::BasicBlock* next : llvm::successors(block)) {
        live.insert_range(live_before[next]);
        for (const llvm::PHINode& phi : next->phis())
          if (auto* source = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(block)))
            live.insert(source);
      }
      if (!walk_back(*block, live, limit)) return false;
      changed |= live.size() != live_before[block].size();
      live_before[block] = std::move(live);
    }
  }
  return true;
}

bool loads_from_memory(const llvm::Instruction& instruction) {
  return is_global_load(instruction) || is_shared_load(instruction);
}

} // namespace

void budget_registers(llvm::Function& kernel, const Shape& shape, const Request& request) {
  const unsigned threads =
      llvm::alignTo(shape.block[0] * shape.block[1] * shape.block[2], warp_size);
  unsigned registers = request.variant.knobs.max_registers;
  if (registers == 0 && !request.facts.scarce && threads >= tuning::min_block_threads &&
      llvm::count_if(llvm::instructions(kernel), loads_from_memory) >=
          tuning::min_loads_for_registers &&
      fits_registers(kernel, tuning::max_live_registers))
    registers = tuning::usual_registers;
  if (registers == 0 || threads == 0) return;
  const unsigned blocks = tuning::registers_per_multiprocessor / (registers * threads);
  kernel.addFnAttr("nvvm.minctasm", std::to_string(std::max(blocks, 1U)));
}

bool must_spill(llvm::Function& kernel) { return !fits_registers(kernel, tuning::most_registers); }

} // namespace specfold::codegen::nvptx
