#pragma once

#include "specfold/reflection.hpp"
#include "spirv/module.hpp"

namespace specfold::spirv {

/// What the runtime must know of a kernel's code before it launches it.
struct KernelTraits {
  /// It can tell how work-items are grouped: by local or group IDs and sizes, barriers, local
  /// memory or collectives. If not, any group size gives the same result.
  bool observes_groups = false;
  /// It synchronizes with other work-items, by barriers, fences, atomics or volatile accesses.
  bool synchronizes = false;
  /// It uses pointers that are not derived from its pointer parameters or variables: loaded from
  /// global memory, held in a struct argument, or made from integers.
  bool forges_pointers = false;
};

/// `name` is left equal to `raw_name`; the front end knows how compilers mangle.
KernelInfo reflect_kernel(const Module& module, const EntryPoint& kernel);
/// All of them, in time linear in the module: where kernels share a great deal of code, the later
/// ones' pointers count as written.
std::vector<KernelInfo> reflect_kernels(const Module& module);
KernelTraits kernel_traits(const Module& module, const EntryPoint& kernel);

/// One entry for each SpecId, then one for each outermost `OpSpecConstantComposite` of them.
std::vector<ConstantInfo> reflect_constants(const Module& module);

} // namespace specfold::spirv
