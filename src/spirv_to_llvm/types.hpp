#pragma once

#include "spirv/module.hpp"

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class Module;
class Type;
} // namespace llvm

namespace specfold::spirv_to_llvm {

/// LLVM's types for SPIR-V's, made on demand. None is too large or too deep for LLVM to measure.
class Types {
public:
  Types(const spirv::Module& source, llvm::Module& target) : source_(source), target_(target) {}

  llvm::Type* operator[](spirv::Id type);
  /// What a SPIR-V pointer type points to. Bytes, when that is void or opaque.
  llvm::Type* pointee(spirv::Id pointer_type);

  std::uint64_t size(llvm::Type* type) const;
  /// The steps that it takes to visit every part of a value of this type; saturates.
  std::uint64_t elements(llvm::Type* type) const { return extent(type).elements; }

private:
  struct Extent {
    std::uint64_t members = 1;
    std::uint64_t elements = 1;
  };

  llvm::Type* create(const spirv::Instruction& type);
  llvm::Type* create_array(const spirv::Instruction& type);
  llvm::Type* create_struct(const spirv::Instruction& type);
  llvm::Type* member(spirv::Id type);
  Extent extent(llvm::Type* type) const { return extents_.lookup(type); }

  const spirv::Module& source_;
  llvm::Module& target_;
  llvm::DenseMap<spirv::Id, llvm::Type*> types_;
  llvm::DenseMap<llvm::Type*, Extent> extents_; ///< Of structs and arrays.
};

unsigned address_space(spv::StorageClass storage);

} // namespace specfold::spirv_to_llvm
