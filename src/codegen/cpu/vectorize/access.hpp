#pragma once

#include "codegen/cpu/vectorize/lanes.hpp"

namespace specfold::codegen::cpu {

/// A load or store of a scalar, or of a short vector, in every lane.
struct Access {
  Access(Lanes& lanes, llvm::Instruction& instruction);

  Lanes& lanes;
  llvm::Instruction& instruction;
  llvm::Value* pointer;
  llvm::Type* element;
  std::int64_t element_bytes;
  std::int64_t count; ///< Elements that each lane accesses.
  llvm::Align alignment;
  bool is_load;

  bool is_local() const;
  /// The lanes to shuffle at a time.
  unsigned chunk() const;
  Values stored() const { return lanes.leaves(instruction.getOperand(0)); }
  llvm::Value* element_at(llvm::Value* address, std::int64_t index) const;
};

/// Whether lanes that are `pitch` elements apart can be served by whole vectors.
bool has_dense_form(const Access& access, std::int64_t pitch);
bool has_masked_form(const Access& access, std::int64_t pitch);

/// `first` is the address of lane 0. A null `mask` stands for all lanes.
Values access_densely(const Access& access, std::int64_t pitch, llvm::Value* first,
                      llvm::Value* mask);

/// For any addresses and any mask. A rare path is built for size rather than speed.
Values access_sparsely(const Access& access, bool is_rare);

} // namespace specfold::codegen::cpu
