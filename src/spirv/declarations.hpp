#pragma once

// How a kernel's parameters were declared in its source. SPIR-V has no place for that, so Khronos's
// translator writes strings such as "kernel_arg_type.scale.float*,uint,", and so do we.

#include "specfold/reflection.hpp"
#include "spirv/module.hpp"

namespace specfold::spirv {

/// Each starts such a string, and is also the name of the LLVM metadata that it comes from.
constexpr std::string_view type_names_key = "kernel_arg_type";
constexpr std::string_view qualifiers_key = "kernel_arg_type_qual";
constexpr std::string_view parameter_names_key = "kernel_arg_name";
/// Our own, for a kernel that has hints. Its one entry is their text.
constexpr std::string_view hints_key = "kernel_hints";

std::string declaration_string(std::string_view key, std::string_view kernel,
                               std::span<const std::string_view> entries);

/// Empty if the kernel has none.
std::string_view find_hints(const Module& module, std::string_view kernel);

/// Gives each parameter its type's name and its qualifiers, and its name if it has none.
/// `kernels` are in the order of the module's entry points.
void add_declarations(const Module& module, std::span<KernelInfo> kernels);

/// Sets all that follows from `type` if it is an image or a sampler, and tells whether it is.
bool describe_image_or_sampler(const Instruction& type, Parameter& parameter);

} // namespace specfold::spirv
