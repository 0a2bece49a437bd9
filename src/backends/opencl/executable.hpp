#pragma once

#include "backends/backend.hpp"
#include "backends/opencl/context.hpp"

namespace specfold::backend::opencl {

/// The driver's binary for `request`, in the form that `OpenclExecutable` takes.
Bytes compile_kernel(const Context& context, const codegen::Request& request);

class OpenclExecutable final : public Executable {
public:
  OpenclExecutable(const Context& context, const KernelInfo& kernel,
                   std::span<const std::byte> code);

  const KernelReport& report() const override { return report_; }
  /// Safe from any thread. The caller owns the event.
  cl_event enqueue(cl_command_queue queue, const Launch& launch) const;

private:
  void set_arguments(const Launch& launch) const;

  const Context& context_;
  const KernelInfo info_;
  const codegen::ArgumentBlock block_;
  bool forges_pointers_;
  Owned<cl_program> program_;
  Owned<cl_kernel> kernel_;
  KernelReport report_;
  mutable std::mutex launching_; ///< A kernel holds one set of arguments.
};

} // namespace specfold::backend::opencl
