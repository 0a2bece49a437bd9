#pragma once

#include "spirv/module.hpp"

#include <memory>
#include <optional>

namespace llvm {
class Function;
class LLVMContext;
class Module;
} // namespace llvm

namespace specfold::spirv_to_llvm {

/// Target-neutral, verified LLVM IR for one work-item.
///
/// `kernel` is the only function with a body: every call is inlined. It has one argument for each
/// SPIR-V parameter; a struct by value is a `byval` pointer. All allocas are static and in the
/// entry block. The data layout is spir64's. What plain IR cannot say is a call to one of the
/// declarations in `builtins.hpp`.
struct Translation {
  std::unique_ptr<llvm::Module> module;
  llvm::Function* kernel = nullptr;
  std::optional<unsigned> required_sub_group_size;
};

/// `module` has one entry point, which has passed `spirv::check_demands`, and its constants are
/// frozen. Throws `errc::kernel_not_supported`
/// with the name of a feature that we lack, and `errc::build` for ill-typed or oversized code.
Translation translate(const spirv::Module& module, llvm::LLVMContext& context);

} // namespace specfold::spirv_to_llvm
