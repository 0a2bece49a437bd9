// The driver's scheduler takes time that grows with the square of the loads in a block.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

namespace specfold::codegen::nvptx {
namespace {

using Loads = llvm::SmallVector<llvm::Instruction*>;

/// The loads of each block, where a row of short blocks counts as one: the driver predicates them.
std::vector<Loads> find_rows_of_loads(llvm::Function& kernel) {
  std::vector<Loads> rows;
  bool follows_short_block = false;
  for (llvm::BasicBlock& block : kernel) {
    const bool is_short = block.size() <= tuning::max_predicated_instructions;
    if (!is_short || !follows_short_block) rows.emplace_back();
    follows_short_block = is_short;
    for (llvm::Instruction& load : llvm::make_filter_range(block, is_global_load))
      rows.back().push_back(&load);
  }
  return rows;
}

} // namespace

void cut_long_blocks(llvm::Function& kernel) {
  Loads cuts;
  for (const Loads& row : find_rows_of_loads(kernel)) {
    const bool is_predicated = !row.empty() && row.front()->getParent() != row.back()->getParent();
    if (row.size() <= (is_predicated ? tuning::loads_in_cut_block : tuning::max_loads_in_block))
      continue;
    for (const auto [index, load] : llvm::enumerate(row))
      if ((index + 1) % tuning::loads_in_cut_block == 0) cuts.push_back(load);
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
