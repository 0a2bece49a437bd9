#pragma once

// Between records that lie end to end in memory, and a vector for each of their fields. Shuffles go
// `chunk` lanes at a time, about a register, which LLVM lowers much better than wider ones.

#include "codegen/cpu/control_flow.hpp"

namespace specfold::codegen::cpu {

/// `pieces` together hold records of `fields` elements, and are all equally long.
Values split_fields(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> pieces,
                    unsigned fields, unsigned chunk);

/// The records, in pieces of `chunk` elements.
Values join_fields(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> fields,
                   unsigned chunk);

/// The same elements in pieces of another `length`.
Values recut(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> pieces, unsigned length);

} // namespace specfold::codegen::cpu
