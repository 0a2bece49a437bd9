#include "api/opencl/kernel.hpp"

#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

bool same_parameters(const KernelInfo& one, const KernelInfo& other) {
  return std::ranges::equal(one.parameters, other.parameters, {}, &Parameter::layout,
                            &Parameter::layout);
}

/// The program may have been built with other options for each device.
Ref<Kernel> find_kernel(Program& program, std::span<const Executable> executables,
                        std::string_view name) {
  std::vector<KernelCode> code;
  for (const auto& [device, bundle] : executables)
    if (std::ranges::count(bundle.kernels(), name, &KernelInfo::raw_name) != 0)
      code.push_back({device, bundle.get_kernel(name)});
  require(!code.empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel '{}'", name);
  const auto is_alike = [&](const KernelCode& one) {
    return same_parameters(one.runtime.info(), code[0].runtime.info());
  };
  require(code.size() == executables.size() && std::ranges::all_of(code, is_alike),
          CL_INVALID_KERNEL_DEFINITION, "kernel '{}' is not the same on every device", name);
  return make<Kernel>(program, std::move(code));
}

cl_kernel create_kernel(Program& program, const char* name) {
  const std::vector<Executable> executables = program.executables();
  return find_kernel(program, executables, not_null(name, "kernel_name"))->publish();
}

void create_all_kernels(Program& program, cl_uint room, cl_kernel* handles, cl_uint* count) {
  const std::vector<Executable> executables = program.executables();
  std::vector<Ref<Kernel>> kernels;
  for (const KernelInfo& kernel : executables.front().bundle.kernels()) {
    try {
      kernels.push_back(find_kernel(program, executables, kernel.raw_name));
    } catch (const Refusal&) { // NOLINT(bugprone-empty-catch): those that differ are left out.
    }
  }
  if (handles != nullptr) {
    require(room >= kernels.size(), CL_INVALID_VALUE, "there are {} kernels, but room for {}",
            kernels.size(), room);
    for (const Ref<Kernel>& kernel : kernels) *handles++ = kernel->publish();
  }
  if (count != nullptr) *count = kernels.size();
}

cl_kernel clone_kernel(Kernel& kernel) {
  const Ref<Kernel> clone = make<Kernel>(*kernel.program, kernel.code);
  clone->arguments = kernel.arguments;
  return clone->publish();
}

} // namespace

Kernel::Kernel(Program& program, std::vector<KernelCode> code)
    : context(program.context), program(program), code(std::move(code)),
      arguments(info().parameters.size()) {
  ++program.kernel_count;
}

const Parameter& Kernel::parameter(cl_uint index) const {
  require(index < arguments.size(), CL_INVALID_ARG_INDEX, "kernel '{}' has no parameter {}",
          info().name, index);
  return info().parameters[index];
}

const specfold::Kernel& Kernel::code_for(const Device& device) const {
  for (const KernelCode& one : code)
    if (one.device == &device) return one.runtime;
  if (device.parent) return code_for(*device.parent);
  refuse(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for {}", device.info().id);
}

void serve_kernels(cl_icd_dispatch& table) {
  SERVE(clCreateKernel, create_kernel);
  SERVE(clCreateKernelsInProgram, create_all_kernels);
  SERVE(clCloneKernel, clone_kernel);
  SERVE(clRetainKernel, retain<Kernel>);
  SERVE(clReleaseKernel, release<Kernel>);
}

} // namespace specfold::icd
