// The copies share the kernel's control flow, and each varying instruction is repeated for them. At
// a fork they run the region one after another instead. Either order is one that separate threads
// might have taken.
//
// Values that outlive their block first go to stack slots, one for each copy if they vary, so that
// blocks can be cloned with no regard for SSA form.

#include "codegen/nvptx/coarsening.hpp"
#include "codegen/nvptx/variance.hpp"
#include "support/fail.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

/// Copies nearly always agree on a test of their IDs, such as a bounds check. Testing for that pays
/// if their accesses can then overlap.
bool is_guard(const Fork& fork, const Variance& variance) {
  std::size_t accesses = 0;
  for (const BasicBlock* block : fork.region)
    accesses += llvm::count_if(*block, std::mem_fn(&Instruction::mayReadOrWriteMemory));
  return accesses >= 2 && !depends_on_data(fork.block->getTerminator(), variance);
}

class Interleaver {
public:
  Interleaver(llvm::Function& kernel, Variance variance, unsigned copies)
      : kernel_(kernel), variance_(std::move(variance)), copies_(copies) {}

  void run(Instruction& copy_number) {
    llvm::SmallVector<bool> guards;
    for (const Fork& fork : variance_.forks) guards.push_back(is_guard(fork, variance_));
    // From here on, a fork's block holds nothing but its decision.
    for (Fork& fork : variance_.forks) isolate_decision(fork);
    move_to_slots();

    const auto originals = llvm::to_vector(llvm::make_pointer_range(kernel_));
    llvm::SmallVector<BasicBlock*> detours;
    for (auto [fork, guard] : llvm::zip(variance_.forks, guards))
      detours.push_back(guard ? build_loop(fork) : build_chain(fork));
    for (BasicBlock* block : originals) repeat_varying(*block);
    for (auto [fork, guard, detour] : llvm::zip(variance_.forks, guards, detours))
      divert(fork, guard, detour);

    for (unsigned copy = copies_.size(); copy-- > 0;)
      replace(*llvm::cast<Instruction>(of(copy, &copy_number)),
              llvm::ConstantInt::get(copy_number.getType(), copy));
    llvm::EliminateUnreachableBlocks(kernel_);
  }

private:
  /// The originals serve as copy 0.
  Value* of(unsigned copy, Value* original) const {
    Value* own = copies_[copy].lookup(original);
    return own != nullptr ? own : original;
  }

  void isolate_decision(Fork& fork) {
    BasicBlock* head = fork.block;
    fork.block = head->splitBasicBlock(head->getTerminator(), "decide");
    for (Fork& outer : variance_.forks)
      if (outer.region.contains(head)) outer.region.insert(fork.block);
  }

  void move_to_slots() {
    llvm::SmallVector<Instruction*> escaping;
    llvm::SmallVector<llvm::PHINode*> phis;
    for (Instruction& instruction : llvm::instructions(kernel_)) {
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) phis.push_back(phi);
      if (passes_between_blocks(instruction)) escaping.push_back(&instruction);
    }

    for (Instruction* instruction : escaping) {
      llvm::AllocaInst* slot = llvm::DemoteRegToStack(*instruction);
      if (variance_.varies(instruction)) slots_.insert(slot);
    }
    for (llvm::PHINode* phi : phis) {
      const bool varies = variance_.varying.erase(phi);
      llvm::AllocaInst* slot = llvm::DemotePHIToStack(phi);
      if (varies && slot != nullptr) slots_.insert(slot);
    }
    for (llvm::AllocaInst* slot : slots_) {
      variance_.varying.insert_range(slot->users());
      repeat(*slot);
    }
  }

  void repeat(Instruction& original) {
    Instruction* last = &original;
    for (unsigned copy = 1; copy < copies_.size(); ++copy) {
      Instruction* clone = original.clone();
      clone->insertAfter(std::exchange(last, clone));
      for (llvm::Use& operand : clone->operands()) operand = of(copy, operand);
      copies_[copy][&original] = clone;
    }
  }

  void repeat_varying(BasicBlock& block) {
    for (Instruction& instruction : llvm::make_early_inc_range(block))
      if (variance_.varies(&instruction) && !instruction.isTerminator()) repeat(instruction);
  }

  /// The fork for one copy alone, ending at `next`. Returns its first block.
  BasicBlock* clone_region(const Fork& fork, unsigned copy, BasicBlock* next) {
    llvm::ValueToValueMapTy values;
    for (llvm::AllocaInst* slot : slots_) values[slot] = of(copy, slot);
    llvm::SmallVector<BasicBlock*> clones;
    for (BasicBlock* block :
         llvm::concat<BasicBlock* const>(llvm::ArrayRef(fork.block), fork.region)) {
      clones.push_back(llvm::CloneBasicBlock(block, values, ".alone", &kernel_));
      values[block] = clones.back();
    }
    values[fork.join] = next;
    llvm::remapInstructionsInBlocks(clones, values);
    return clones.front();
  }

  BasicBlock* build_chain(const Fork& fork) {
    BasicBlock* next = fork.join;
    for (unsigned copy = copies_.size(); copy-- > 0;) next = clone_region(fork, copy, next);
    return next;
  }

  /// Less code than a chain: each turn runs on the slots of copy 0, and then rotates them.
  BasicBlock* build_loop(const Fork& fork) {
    llvm::LLVMContext& context = kernel_.getContext();
    Builder builder(&kernel_.getEntryBlock().front());
    Value* turns = builder.CreateAlloca(builder.getInt32Ty());
    BasicBlock* start = add_block(builder, "in_turn");
    BasicBlock* latch = add_block(builder, "next_copy");
    BasicBlock* body = clone_region(fork, 0, latch);
    builder.SetInsertPoint(start);
    builder.CreateStore(builder.getInt32(copies_.size()), turns);
    builder.CreateBr(body);

    builder.SetInsertPoint(latch);
    for (llvm::AllocaInst* slot : slots_) {
      if (llvm::none_of(slot->users(), [&](llvm::User* user) {
            BasicBlock* block = llvm::cast<Instruction>(user)->getParent();
            return block == fork.block || fork.region.contains(block);
          }))
        continue;
      llvm::SmallVector<Value*> values;
      for (unsigned copy = 0; copy < copies_.size(); ++copy)
        values.push_back(builder.CreateLoad(slot->getAllocatedType(), of(copy, slot)));
      for (unsigned copy = 0; copy < copies_.size(); ++copy)
        builder.CreateStore(values[(copy + 1) % values.size()], of(copy, slot));
    }
    Value* left =
        builder.CreateSub(builder.CreateLoad(builder.getInt32Ty(), turns), builder.getInt32(1));
    builder.CreateStore(left, turns);

    auto* rolled =
        llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
    auto* loop = llvm::MDNode::getDistinct(context, {nullptr, rolled});
    loop->replaceOperandWith(0, loop);
    builder.CreateCondBr(builder.CreateIsNull(left), fork.join, body)
        ->setMetadata(llvm::LLVMContext::MD_loop, loop);
    return start;
  }

  void divert(const Fork& fork, bool guard, BasicBlock* detour) {
    Instruction* decision = fork.block->getTerminator();
    Builder builder(decision);
    Value* condition = llvm::cast<llvm::BranchInst>(decision)->getCondition();
    Value* agree = builder.getInt1(guard);
    for (unsigned copy = 1; guard && copy < copies_.size(); ++copy)
      agree = builder.CreateAnd(builder.CreateICmpEQ(of(copy, condition), condition), agree);
    BasicBlock* together = fork.block->splitBasicBlock(decision, "together");
    llvm::ReplaceInstWithInst(fork.block->getTerminator(),
                              guard ? llvm::BranchInst::Create(together, detour, agree)
                                    : llvm::BranchInst::Create(detour));
  }

  llvm::Function& kernel_;
  Variance variance_;
  std::vector<llvm::DenseMap<Value*, Value*>> copies_;
  llvm::SetVector<llvm::AllocaInst*> slots_; ///< The varying ones.
};

} // namespace

void interleave(llvm::Function& kernel, Instruction& copy, unsigned copies) {
  // Otherwise what a fork's block stores for a phi would not be stored again for the next copy.
  llvm::SplitAllCriticalEdges(kernel);
  std::optional<Variance> variance =
      Variance::of(kernel, [&](const Instruction& instruction) { return &instruction == &copy; });
  if (!variance) fail(errc::internal, "the plan for coarsening cannot be carried out");
  Interleaver(kernel, std::move(*variance), copies).run(copy);
}

} // namespace specfold::codegen::nvptx
