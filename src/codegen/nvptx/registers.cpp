// Unprompted, the driver squeezes a thread into 32 registers so that a multiprocessor holds as many
// as it can. A long run of loads then waits for one after another.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/ADT/PostOrderIterator.h>

namespace specfold::codegen::nvptx {
namespace {

/// The most that are live at once in the order of the code; nothing if there is a loop.
std::optional<unsigned> peak_registers(llvm::Function& kernel) {
  const auto registers = [&](const llvm::Value* value) {
    return llvm::divideCeil(kernel.getDataLayout().getTypeSizeInBits(value->getType()), 32);
  };
  llvm::DenseSet<const llvm::Value*> passed;
  llvm::DenseSet<const llvm::Value*> live;
  unsigned now = 0;
  unsigned peak = 0;
  for (llvm::BasicBlock* block : llvm::post_order(&kernel)) {
    if (!llvm::all_of(llvm::successors(block), [&](auto* next) { return passed.contains(next); }))
      return std::nullopt;
    passed.insert(block);
    for (const llvm::Instruction& instruction : llvm::reverse(*block)) {
      if (live.erase(&instruction)) now -= registers(&instruction);
      for (const llvm::Value* operand : instruction.operand_values())
        if (llvm::isa<llvm::Instruction>(operand) && !operand->getType()->isIntegerTy(1) &&
            live.insert(operand).second)
          now += registers(operand);
      peak = std::max(peak, now);
    }
  }
  return peak;
}

bool is_global_load(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load != nullptr && load->getPointerAddressSpace() == global_space;
}

} // namespace

void offer_registers(llvm::Function& kernel, const Shape& shape, const Knobs& knobs) {
  const unsigned threads =
      llvm::alignTo(shape.block[0] * shape.block[1] * shape.block[2], warp_size);
  if (knobs.max_registers != 0 && threads != 0) {
    const unsigned blocks = tuning::registers_per_multiprocessor / (knobs.max_registers * threads);
    return kernel.addFnAttr("nvvm.minctasm", std::to_string(std::max(blocks, 1U)));
  }
  if (threads < tuning::min_block_threads ||
      llvm::count_if(llvm::instructions(kernel), is_global_load) < tuning::min_loads_for_registers)
    return;
  const std::optional<unsigned> peak = peak_registers(kernel);
  if (peak && *peak <= tuning::max_live_registers)
    kernel.addFnAttr("nvvm.minctasm", std::to_string(tuning::resident_threads / threads));
}

} // namespace specfold::codegen::nvptx
