#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/Constants.h>

namespace specfold::codegen::cpu {

using namespace llvm;

void cut_long_blocks(Kernel& kernel) {
  SmallVector<Instruction*> cuts;
  for (BasicBlock& block : *kernel.function) {
    const auto code = make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end());
    const std::size_t length = range_size(code);
    const std::size_t piece = divideCeil(length, divideCeil(length, tuning::max_block_length));
    for (auto [index, instruction] : enumerate(code))
      if (index != 0 && index % piece == 0) cuts.push_back(&instruction);
  }
  // From the end, so that each instruction moves once. The back end would join the pieces again,
  // unless their addresses are taken.
  for (Instruction* cut : reverse(cuts)) BlockAddress::get(cut->getParent()->splitBasicBlock(cut));
}

} // namespace specfold::codegen::cpu
