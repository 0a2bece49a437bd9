#pragma once

#include "frontend/sycl/properties.hpp"
#include "llvm_to_spirv/emit.hpp"

namespace specfold::frontend {

/// All the kernels of `module`, if its properties ask for something that is neither honoured nor
/// known to change no result; and otherwise none.
std::vector<llvm_to_spirv::Refusal> refuse_unmet_properties(const spirv::Module& module,
                                                            const Properties& properties);

/// The kernels of DPC++'s SPIR-V that may use a `device_global` that a SYCL runtime must allocate.
std::vector<llvm_to_spirv::Refusal> refuse_device_globals(const spirv::Module& module,
                                                          const Properties& properties);

} // namespace specfold::frontend
