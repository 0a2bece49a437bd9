#pragma once

// An access lies within its object. So where the object is small, the low 32 bits of its offset
// give the whole offset, however the index arithmetic was extended or wrapped on the way.

#include "codegen/cpu/vectorize/lanes.hpp"

namespace specfold::codegen::cpu {

/// Whatever `pointer` points into is small.
bool points_into_small_object(const Lanes& lanes, const llvm::Value* pointer);

/// Lane 0 of a `pointer` into a small object, such that active lanes follow the stride from it,
/// given that they do so in the low 32 bits. Null when the object is not known.
llvm::Value* first_within_object(Lanes& lanes, llvm::Value* pointer);

/// Whether the active lanes of an accessed `pointer` lie at whole steps from `first_within_object`,
/// whatever the idle ones hold. Null when that cannot be tested.
llvm::Value* active_lanes_follow(Lanes& lanes, llvm::Value* pointer, std::int64_t step);

/// Addresses as `base + sext(indices) * scale`, which a gather takes at full width.
struct IndexedAddress {
  llvm::Value* base = nullptr;
  llvm::Value* indices = nullptr; ///< A vector of i32.
  unsigned scale = 1;

  /// For the whole of `indices`, or for one of them.
  llvm::Value* at(llvm::IRBuilderBase& builder, llvm::Value* index) const;
};

/// Only for a `pointer` that is accessed.
std::optional<IndexedAddress> as_indexed(Lanes& lanes, llvm::Value* pointer);

} // namespace specfold::codegen::cpu
