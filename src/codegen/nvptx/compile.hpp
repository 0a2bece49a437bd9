#pragma once

#include "codegen/common/request.hpp"
#include "codegen/nvptx/abi.hpp"

#include <string>
#include <string_view>

namespace specfold::codegen::nvptx {

struct Target {
  unsigned architecture = 0; ///< 90 for "sm_90".
  unsigned ptx_version = 0;  ///< 78 for PTX 7.8.

  /// "sm_90". Throws `errc::invalid`.
  static Target named(std::string_view name);
  /// The newest target that both a GPU of this compute capability (90 for 9.0) and its driver
  /// (13000 for CUDA 13.0) accept. Throws `errc::feature_not_supported` when either is too old.
  static Target for_device(unsigned capability, unsigned driver_version);
};

enum class Output : std::uint8_t { ptx, llvm };

struct Program {
  std::string text;
  std::string entry; ///< The kernel's name in `text`.
  Shape shape;
  std::string remarks{}; ///< As in `KernelReport`.
  bool is_draft = false;
};

/// Throws `errc::build` when the kernel needs NVIDIA's libdevice and there is none.
Program compile(const Request& request, const Target& target, Output output = Output::ptx);

} // namespace specfold::codegen::nvptx
