#pragma once

#include "codegen/common/request.hpp"

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen {

/// Puts what the request's variant knows in place of the arguments and sizes that it stands for.
/// `kernel` still has the translator's parameters, and its arithmetic has been settled. Structs are
/// left in stack slots.
void bind_variant(llvm::Function& kernel, const Request& request);

} // namespace specfold::codegen
