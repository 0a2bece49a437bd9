#pragma once

#include "specfold/post_link.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {

using EntryPoints = std::vector<llvm::Function*>;

/// The entry points of each image, in the module's order. There is always at least one image.
std::vector<EntryPoints> group_entry_points(llvm::Module& module, const PostLinkOptions& options);

/// What the functions and variables of a module refer to.
class Dependencies {
public:
  explicit Dependencies(const llvm::Module& module);

  /// `roots` and all that they reach by calls, addresses and initializers, in the module's order.
  std::vector<const llvm::GlobalValue*> reach(std::vector<const llvm::GlobalValue*> roots) const;

private:
  struct Node {
    std::size_t position = 0;
    std::vector<const llvm::GlobalValue*> uses;
  };

  llvm::DenseMap<const llvm::GlobalValue*, Node> nodes_;
};

struct Part {
  std::unique_ptr<llvm::Module> module;
  EntryPoints entry_points;
};

/// Copies parts out of a module, each in a time that depends on its own size alone.
class Splitter {
public:
  explicit Splitter(const llvm::Module& module);

  Part extract(const EntryPoints& entry_points) const;

private:
  const llvm::Module& module_;
  Dependencies dependencies_;
  std::vector<const llvm::GlobalValue*> in_every_part_;
  /// Without the repeats that linking leaves, one for each source file.
  std::vector<std::pair<llvm::StringRef, std::vector<const llvm::MDNode*>>> named_metadata_;
};

/// Removes the declarations and discardable variables that nothing uses.
void remove_unused_globals(llvm::Module& module);

} // namespace specfold::frontend
