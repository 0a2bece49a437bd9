#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

namespace specfold::codegen::cpu {

/// How values change from one round of a loop to the next.
class Evolution {
public:
  explicit Evolution(llvm::Function& function);

  llvm::LoopInfo& loops() { return loops_; }

  /// The most deeply nested, where most of the time is taken to go.
  llvm::SmallVector<llvm::BasicBlock*> deepest_blocks();

  // Zero when unknown.
  unsigned max_trips(const llvm::BasicBlock& header);
  /// `max_trips`, if the count depends only on constants and on the rounds of outer loops.
  unsigned fixed_trips(const llvm::BasicBlock& header);

  /// The count is a formula of constants, outer loops' rounds, and values for which `is_allowed`
  /// holds.
  bool is_counted_by(const llvm::BasicBlock& header,
                     llvm::function_ref<bool(const llvm::Value*)> is_allowed);

  /// Its offset from `array` depends only on the rounds of loops.
  bool is_counted_from(llvm::Value* pointer, const llvm::Value* array);
  bool changes(llvm::Value* value, const llvm::BasicBlock& header);
  /// It moves by a step that is unknown, or at least `elements` of `size` bytes long.
  bool may_leap(llvm::Value* pointer, const llvm::BasicBlock& header, std::uint64_t size,
                std::uint64_t elements);
  /// It seems to move on to the next element of `size` bytes.
  bool walks(llvm::Value* pointer, const llvm::BasicBlock& header, std::uint64_t size);

  /// A load or store by which each work-item along `dimension` seems to have a row or a long record
  /// of its own, so that it takes a transpose or a gather. For use before lanes are assigned.
  bool is_in_own_row(llvm::Instruction& access, unsigned dimension);

private:
  /// `test` gets a step in elements, or nothing for one that is not a constant.
  bool any_step(llvm::Value* pointer, const llvm::BasicBlock& header, std::uint64_t size,
                llvm::function_ref<bool(std::optional<std::uint64_t>)> test);

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::TargetLibraryInfoImpl no_library_;
  llvm::TargetLibraryInfo library_;
  llvm::AssumptionCache assumptions_;
  llvm::ScalarEvolution scev_;
};

} // namespace specfold::codegen::cpu
