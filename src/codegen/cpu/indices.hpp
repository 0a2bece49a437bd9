#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>
#include <optional>

namespace llvm {
class Function;
class IRBuilderBase;
class Value;
} // namespace llvm

namespace specfold::codegen::cpu {

/// A placeholder for a counter of a loop that does not exist yet.
struct Index {
  enum Kind : std::uint8_t {
    group,     ///< i64: the group's ID.
    work_item, ///< i32: the local ID. Assigning lanes turns it into the next two.
    vector,    ///< i32: the vector's place in its group.
    lane,      ///< i32: the work-item's place in its vector.
  };

  Kind kind = group;
  unsigned dimension = 0;
};

/// The index is known to be below `limit`.
llvm::Value* read_index(llvm::IRBuilderBase& builder, Index index, std::uint64_t limit);

std::optional<Index> index_of(const llvm::Value* value);

/// Replaces every read of an index of this kind.
void replace_indices(
    llvm::Function& function, Index::Kind kind,
    llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&, unsigned dimension)> replacement);

} // namespace specfold::codegen::cpu
