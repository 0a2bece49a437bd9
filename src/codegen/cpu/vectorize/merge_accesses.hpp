#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen::cpu {

/// Where each work-item has a record of its own, joins the accesses to neighbouring fields into one
/// of a short vector, which the vectorizer can transpose rather than gather or scatter. `function`
/// has the form that `BlockTree` needs, and keeps it.
void merge_field_accesses(llvm::Function& function, unsigned width);

} // namespace specfold::codegen::cpu
