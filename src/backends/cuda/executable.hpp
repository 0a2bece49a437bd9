#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/launcher.hpp"
#include "codegen/nvptx/compile.hpp"

namespace specfold::backend::cuda {

/// Has the driver assemble the PTX, so that a cache spares the next process that step too.
Bytes assemble(Context& context, const codegen::nvptx::Program& program);

class CudaExecutable final : public Executable {
public:
  /// `code` comes from `assemble`.
  CudaExecutable(Context& context, const DeviceInfo& device, const KernelInfo& kernel,
                 std::span<const std::byte> code);
  ~CudaExecutable() override;

  const KernelReport& report() const override { return report_; }
  const codegen::nvptx::Shape& shape() const { return shape_; }
  const std::string& name() const { return name_; }

  /// The context is current.
  void launch(const Launch& launch, codegen::nvptx::FailedAssertion* assertion,
              const Destination& destination, Bracket bracket) const;

private:
  struct Unload {
    Context* context;
    void operator()(CUmodule module) const noexcept;
  };

  Context& context_;
  std::string name_;
  codegen::ArgumentBlock block_;
  codegen::nvptx::Shape shape_;
  std::unique_ptr<CUmod_st, Unload> module_;
  CUfunction function_ = nullptr;
  KernelReport report_;
  std::unique_ptr<Launcher> launcher_ = std::make_unique<Launcher>();
};

} // namespace specfold::backend::cuda
