#pragma once

#include "codegen/cpu/analysis/divergence.hpp"
#include "codegen/cpu/group/scratch.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

namespace specfold::codegen::cpu {

/// The values that are live across barriers, and how each gets to the other side.
///
/// Each such value is made a variable, so that any stretch of blocks can be copied on its own. A
/// copy must `restore` the variables that are live where it starts, and `save` them where it stops.
class Crossings {
public:
  /// A resumption is the block that follows a barrier. `divergence` is across vectors, and is null
  /// unless all vectors reach every barrier together.
  Crossings(llvm::Function& function, llvm::ArrayRef<llvm::BasicBlock*> resumptions,
            const Divergence* divergence, Scratch& scratch);

  /// `once` builds before the loop over the vectors, and `each` inside it. `vector` is an i64.
  /// Only what the blocks that are about to run touch needs restoring.
  void restore(const llvm::BasicBlock* resumption, llvm::ArrayRef<llvm::BasicBlock*> to_run,
               llvm::IRBuilderBase& once, llvm::IRBuilderBase& each, llvm::Value* vector) const;
  /// Only what the blocks that have just run can have changed needs saving.
  void save(const llvm::BasicBlock* resumption, llvm::ArrayRef<llvm::BasicBlock*> just_run,
            llvm::IRBuilderBase& builder, llvm::Value* vector) const;

private:
  /// A value with neither `shared` nor `copies` is computed again from its operands.
  struct Passage {
    llvm::AllocaInst* variable = nullptr;
    llvm::AllocaInst* shared = nullptr;     ///< One for the group, since all vectors agree.
    llvm::GlobalVariable* copies = nullptr; ///< One for each vector.
  };
  struct Restoration;

  void find_live_values(llvm::Function& function, llvm::ArrayRef<llvm::BasicBlock*> resumptions);
  void reserve_copies(const llvm::SmallSetVector<llvm::Instruction*, 32>& kept, Scratch& scratch);
  bool is_shared(const llvm::Instruction& value) const;
  bool can_recompute(const llvm::Value* value, unsigned& budget) const;
  void plan_recomputation(llvm::Value* value);
  void make_variable(llvm::Instruction& value, Passage& passage);
  llvm::Value* recover(llvm::Value* value, Restoration& restoration) const;

  const Divergence* divergence_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::SmallVector<llvm::Instruction*>> live_;
  llvm::MapVector<llvm::Instruction*, Passage> passages_;
  /// The operands of recomputed values, from before they were made variables.
  llvm::DenseMap<const llvm::Instruction*, llvm::SmallVector<llvm::Value*, 3>> operands_;
};

} // namespace specfold::codegen::cpu
