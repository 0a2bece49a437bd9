// The driver's scheduler takes time that grows with the square of the loads in a block.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

namespace specfold::codegen::nvptx {

void cut_long_blocks(llvm::Function& kernel) {
  llvm::SmallVector<llvm::Instruction*> cuts;
  for (llvm::BasicBlock& block : kernel) {
    if (llvm::count_if(block, is_global_load) <= tuning::max_loads_in_block) continue;
    unsigned loads = 0;
    for (llvm::Instruction& load : llvm::make_filter_range(block, is_global_load))
      if (++loads % tuning::loads_in_cut_block == 0) cuts.push_back(&load);
  }
  // Only a branch keeps blocks apart. Each has a test of its own, which no launch passes.
  std::uint32_t impossible_dimensions = 4;
  for (llvm::Instruction* cut : llvm::reverse(cuts)) {
    llvm::BasicBlock* head = cut->getParent();
    llvm::BasicBlock* tail = head->splitBasicBlock(cut);
    head->getTerminator()->eraseFromParent();
    Builder builder(head);
    llvm::Value* dimensions =
        read_context(builder, offsetof(LaunchContext, dimensions), builder.getInt32Ty());
    llvm::BasicBlock* never = add_block(builder, "never");
    builder.CreateCondBr(
        builder.CreateICmpEQ(dimensions, builder.getInt32(impossible_dimensions++)), never, tail);
    Builder(never).CreateRetVoid();
  }
}

} // namespace specfold::codegen::nvptx
