#include "frontend/opencl_c/hints.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {
namespace {

/// In instructions before any optimization. Sizes are doubles, since they may grow exponentially.
constexpr double max_grown_size = 1 << 22;
constexpr llvm::StringLiteral unroll_count = "llvm.loop.unroll.count";

class Growth {
public:
  /// Its callees must have been added.
  double add(llvm::Function& function) {
    const llvm::LoopInfo loops{llvm::DominatorTree(function)};
    double size = 0;
    for (const llvm::BasicBlock& block : function)
      if (loops.getLoopFor(&block) == nullptr) size += size_of(block);
    for (llvm::Loop* loop : loops) size += unrolled_size(*loop, loops);
    return sizes_[&function] = size;
  }

private:
  double size_of(const llvm::BasicBlock& block) const {
    auto size = static_cast<double>(block.size());
    for (const llvm::Instruction& instruction : block)
      if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
          call != nullptr && call->hasFnAttr(llvm::Attribute::AlwaysInline))
        size += sizes_.lookup(call->getCalledFunction());
    return size;
  }

  double unrolled_size(llvm::Loop& loop, const llvm::LoopInfo& loops) const {
    double size = 0;
    for (const llvm::BasicBlock* block : loop.blocks())
      if (loops.getLoopFor(block) == &loop) size += size_of(*block);
    for (llvm::Loop* inner : loop) size += unrolled_size(*inner, loops);
    const auto count = static_cast<unsigned>(llvm::getIntLoopAttribute(&loop, unroll_count, 1));
    if (count * size <= max_grown_size) return count * size;
    if (count > 1)
      loop.setLoopID(llvm::makePostTransformationMetadata(loop.getHeader()->getContext(),
                                                          loop.getLoopID(), {unroll_count}, {}));
    return size;
  }

  llvm::DenseMap<const llvm::Function*, double> sizes_;
};

} // namespace

void drop_ruinous_hints(llvm::Module& module) {
  llvm::CallGraph calls(module);
  Growth growth;
  bool inlines_too_much = false;
  for (auto group = llvm::scc_begin(&calls); !group.isAtEnd(); ++group)
    for (const llvm::CallGraphNode* node : *group)
      if (llvm::Function* function = node->getFunction(); function && !function->isDeclaration())
        inlines_too_much |= growth.add(*function) > max_grown_size;
  if (!inlines_too_much) return;
  for (llvm::Function& function : module) {
    function.removeFnAttr(llvm::Attribute::AlwaysInline);
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
        call->removeFnAttr(llvm::Attribute::AlwaysInline);
  }
}

} // namespace specfold::frontend
