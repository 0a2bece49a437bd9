#pragma once

#include "codegen/cpu/analysis/evolution.hpp"
#include "codegen/cpu/analysis/strides.hpp"

#include <optional>

namespace specfold::codegen::cpu {

/// All that is known of how a function's values differ between lanes and between rounds. The stages
/// before the vectorizer share one, until one of them changes the function.
class LaneAnalysis {
public:
  /// `function` has the form that `BlockTree` needs.
  LaneAnalysis(llvm::Function& function, unsigned width)
      : function(function), width(width), tree(function), divergence(tree, across_lanes),
        strides(tree, divergence, width) {}

  llvm::Function& function;
  const unsigned width;
  const BlockTree tree;
  const Divergence divergence;
  const Strides strides;

  Evolution& evolution() { return evolution_ ? *evolution_ : evolution_.emplace(function); }

  llvm::SmallVector<llvm::Loop*> innermost_loops() const {
    auto loops = llvm::to_vector(tree.loops().getLoopsInPreorder());
    llvm::erase_if(loops, [](const llvm::Loop* loop) { return !loop->isInnermost(); });
    return loops;
  }

private:
  std::optional<Evolution> evolution_;
};

} // namespace specfold::codegen::cpu
