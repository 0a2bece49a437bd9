#pragma once

#include "codegen/cpu/compile.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

/// The memory that a thread lends to the group it runs: local variables, private arrays, and what
/// each vector keeps across a barrier. Until `place`, every area is a global variable of its own,
/// which tells the optimizer that no two overlap.
class Scratch {
public:
  explicit Scratch(llvm::Module& module) : module_(module) {}

  enum class Copies : std::uint8_t { one, one_for_each_vector };

  /// Copies follow each other at a distance of `bytes`, a multiple of `alignment`.
  llvm::GlobalVariable* reserve(std::uint64_t bytes, llvm::Align alignment, Copies copies,
                                const llvm::Twine& name);

  /// Where each kind of memory lies. Private memory follows local memory.
  struct Bounds {
    llvm::Value* local_start;
    llvm::Value* private_start;
    llvm::Value* end;
  };

  /// Replaces the areas, and the module's local variables, with addresses from `base` on.
  /// `vectors`, an i64, counts those of a group.
  Bounds place(llvm::IRBuilderBase& builder, llvm::Value* base, llvm::Value* vectors,
               Footprint& footprint);

private:
  struct Area {
    llvm::GlobalVariable* variable;
    std::uint64_t bytes;
    llvm::Align alignment;
    Copies copies;
  };

  llvm::Module& module_;
  std::vector<Area> areas_;
};

} // namespace specfold::codegen::cpu
