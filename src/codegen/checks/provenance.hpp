#pragma once

#include "codegen/checks/helpers.hpp"

#include <optional>

namespace specfold::codegen::checks {

/// Where a pointer stands in the object that it was derived from. All are i64.
struct Extent {
  llvm::Value* root;   ///< The address that it was derived from; zero for a variable.
  llvm::Value* before; ///< The object's bytes before that address.
  llvm::Value* offset; ///< From that address.
  llvm::Value* size;
  llvm::Value* writable_size;
  llvm::Value* object;

  auto members() { return std::array{&root, &before, &offset, &size, &writable_size, &object}; }
  /// Nothing if only the running kernel can tell.
  std::optional<Object> known_object() const;
};

/// Computes extents beside the kernel's pointers. So an access that leaps from its own object into
/// another is caught too, and no private array's address is taken.
class Provenance {
public:
  Provenance(llvm::Function& kernel, CheckParameters added);

  Extent of(llvm::Value* pointer);

private:
  Builder after(llvm::Value* value);
  Extent derive(llvm::Value* pointer);
  Extent of_parameter(llvm::Argument& parameter);
  Extent of_variable(llvm::Value& variable, llvm::Type* type, const llvm::MDNode* mark);
  Extent of_phi(llvm::PHINode& phi);
  Extent look_up(llvm::Value* pointer);

  llvm::Function& kernel_;
  const CheckParameters added_;
  llvm::Value* table_;
  llvm::Instruction* start_; ///< The first of the kernel's own code.
  /// The variables and local arguments whose addresses may come back from memory.
  llvm::SmallVector<llvm::Value*> escaped_;
  llvm::DenseMap<const llvm::Value*, Extent> extents_;
};

} // namespace specfold::codegen::checks
