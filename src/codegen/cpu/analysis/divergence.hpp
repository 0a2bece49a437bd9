#pragma once

#include "codegen/cpu/analysis/block_tree.hpp"

#include <llvm/ADT/DenseSet.h>

#include <functional>

namespace specfold::codegen::cpu {

enum class Variance : std::uint8_t { follows_operands, always, never };

/// Which values differ between the members of a team, and where the team can part and meet again.
/// The team is the lanes of a vector for the vectorizer, and the vectors of a group for barriers.
class Divergence {
public:
  using Classifier = std::function<Variance(const llvm::Instruction&)>;

  Divergence(const BlockTree& tree, Classifier classify);

  bool varies(const llvm::Value* value) const { return varying_.contains(value); }

  /// Only some of those that ran the block's parent may run it. The header of a loop that members
  /// leave at different times is partial.
  bool is_partial(const llvm::BasicBlock* block) const { return partial_.contains(block); }
  /// Members may arrive by different edges, or in different iterations of a loop.
  bool is_join(const llvm::BasicBlock* block) const { return joins_.contains(block); }
  /// All that ran `ancestor` run `block` together, or none does. Null stands for the whole team.
  bool keeps_together(const llvm::BasicBlock* block, const llvm::BasicBlock* ancestor) const;

  /// Where all meet again that part at the end of `block`, or in the loop that it is the preheader
  /// of. Null when they do not part, or do not meet within the same iteration.
  llvm::BasicBlock* meeting_point(const llvm::BasicBlock* block) const {
    return meeting_points_.lookup(block);
  }

private:
  void mark_varying(const llvm::Instruction& instruction);
  void mark_join(const llvm::BasicBlock* block);
  void mark_divergent(const llvm::Loop& loop);
  void follow_paths(const llvm::BasicBlock* source, llvm::ArrayRef<llvm::BasicBlock*> targets);

  const BlockTree& tree_;
  Classifier classify_;
  llvm::DenseSet<const llvm::Value*> varying_;
  llvm::DenseSet<const llvm::BasicBlock*> partial_;
  llvm::DenseSet<const llvm::BasicBlock*> joins_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::BasicBlock*> meeting_points_;
  llvm::SmallVector<const llvm::Instruction*> pending_;
};

/// What differs between the lanes of a vector.
Variance across_lanes(const llvm::Instruction& instruction);
/// What differs between the vectors of a group.
Variance across_vectors(const llvm::Instruction& instruction);

} // namespace specfold::codegen::cpu
