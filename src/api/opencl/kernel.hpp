#pragma once

#include "api/opencl/arguments.hpp"
#include "api/opencl/program.hpp"

namespace specfold::icd {

struct KernelCode {
  const Device* device;
  specfold::Kernel runtime;
};

class Kernel final : public ObjectOf<Kernel, cl_kernel, CL_INVALID_KERNEL> {
public:
  static constexpr std::string_view noun = "kernel";

  Kernel(Program& program, std::vector<KernelCode> code);
  ~Kernel() override { --program->kernel_count; }

  const Context* listener() const noexcept override { return context.get(); }
  const KernelInfo& info() const { return code.front().runtime.info(); }
  /// Both refuse what the kernel does not have.
  const Parameter& parameter(cl_uint index) const;
  const specfold::Kernel& code_for(const Device& device) const;

  const Ref<Context> context;
  const Ref<Program> program;
  const std::vector<KernelCode> code; ///< For each device that the program is built for.
  /// OpenCL has the application keep other threads away while it sets one.
  std::vector<Argument> arguments;
};

void set_pointer_argument(Kernel& kernel, cl_uint index, Pointer pointer);

} // namespace specfold::icd
