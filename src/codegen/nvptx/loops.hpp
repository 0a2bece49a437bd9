#pragma once

#include "codegen/nvptx/ir.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

#include <functional>

namespace specfold::codegen::nvptx {

struct Loops {
  explicit Loops(llvm::Function& kernel);

  void add_preheader(llvm::Loop& loop);
  /// Gives the loop a preheader, one latch, and phis for the values that leave it.
  void simplify(llvm::Loop& loop);

  llvm::DominatorTree dominators;
  llvm::LoopInfo info;
  llvm::TargetLibraryInfoImpl no_library;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

template <class Predicate> bool contains(const llvm::Loop& loop, const Predicate& predicate) {
  return llvm::any_of(loop.blocks(),
                      [&](llvm::BasicBlock* block) { return llvm::any_of(*block, predicate); });
}

/// Whether `value` follows from the loop's counters alone, so that a `Turn` can compute it.
bool is_foreseeable(const llvm::Value* value, const llvm::Loop& loop);
/// Whether the loop is left only at its one latch, on a foreseeable condition.
bool has_foreseeable_end(const llvm::Loop& loop);

/// Computes the foreseeable values of one turn of a loop, wherever the builder is. The turn need
/// never run.
class Turn {
public:
  /// In front of the loop.
  static Turn first(Builder& builder, const llvm::Loop& loop);
  /// Inside the loop.
  static Turn present(Builder& builder, const llvm::Loop& loop);

  llvm::Value* value_of(llvm::Value* value);
  /// Whether `branch` goes to `successor`.
  llvm::Value* takes(const llvm::BranchInst& branch, const llvm::BasicBlock* successor);
  /// Whether another turn follows.
  llvm::Value* continues();
  /// It refers to this one.
  Turn next();

private:
  using Counters = std::function<llvm::Value*(llvm::PHINode&)>;

  Turn(Builder& builder, const llvm::Loop& loop, Counters counters)
      : builder_(builder), loop_(loop), counters_(std::move(counters)) {}

  Builder& builder_;
  const llvm::Loop& loop_;
  Counters counters_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> values_;
};

} // namespace specfold::codegen::nvptx
