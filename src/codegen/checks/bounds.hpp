#pragma once

#include "codegen/checks/accesses.hpp"
#include "codegen/checks/checks.hpp"
#include "codegen/checks/provenance.hpp"

#include <map>

namespace specfold::codegen::checks {

/// Makes accesses depend on lying within their objects, and on being aligned and allowed. One that
/// is not records a fault instead, and reads zero.
class BoundsGuard {
public:
  BoundsGuard(llvm::Function& kernel, std::span<const spirv::SourceFile> files)
      : table_(kernel.getArg(kernel.arg_size() - 1)), files_(files) {}

  /// With `Lanes::in_vectors` the access is copied: all lanes make it at once behind a scalar test,
  /// and only where that fails does each lane decide for itself.
  void guard(const MemoryUse& use, const Extent& extent, Lanes lanes);

private:
  void record(Builder& builder, const MemoryUse& use, const Extent& extent, llvm::Align alignment);

  llvm::Value* table_;
  std::span<const spirv::SourceFile> files_;
  /// By place, object and direction, so that the copies of an inlined function count together.
  std::map<std::tuple<Place, const llvm::Value*, bool>, unsigned> sites_;
};

} // namespace specfold::codegen::checks
