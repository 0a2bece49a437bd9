#pragma once

#include "specfold/device.hpp"
#include "specfold/range.hpp"
#include "specfold/reflection.hpp"

namespace specfold {

namespace runtime {
class SpecializedKernel;
} // namespace runtime

/// What the compiler made of a kernel.
struct KernelReport {
  /// Work-items that one CPU instruction stream runs side by side; 1 when not vectorized.
  /// On a GPU, the size of a warp.
  unsigned vector_width = 1;
  std::string fallback_reason; ///< Why a CPU kernel runs one lane wide.
  unsigned sub_group_size = 1;
  std::size_t max_group_size = 1;
  std::size_t local_memory_bytes = 0;   ///< For each group, without `Local` arguments.
  std::size_t private_memory_bytes = 0; ///< For each work-item.
  /// How the chosen variant differs from the kernel's first code; empty when it is the first.
  std::string variant{};
  unsigned registers = 0; ///< For each thread of an NVIDIA GPU.
  /// What slows the code, a line each, as in "blur.cl:12: gathers". Empty without line information.
  std::string remarks{};
};

/// What every launch of a kernel can count on. Unlike a report, it never changes.
struct KernelLimits {
  /// The most work-items in a group; exactly this many if the kernel requires a size.
  std::size_t max_group_size = 1;
  std::size_t preferred_group_multiple = 1;
  /// For each group. `Local` arguments may take the rest of the device's local memory.
  std::size_t local_memory_bytes = 0;
  /// For each work-item, before the compiler moves any variable to registers.
  std::size_t private_memory_bytes = 0;
  /// Unlike those of `KernelInfo`, these follow the constants that were set.
  std::optional<std::array<std::uint32_t, 3>> required_group_size{};
  std::optional<std::uint32_t> required_sub_group_size{};

  bool operator==(const KernelLimits&) const = default;
};

/// A kernel with its constants frozen, for one device. It is compiled when first needed.
/// Safe to launch from many threads at once.
class SPECFOLD_API Kernel {
public:
  const KernelInfo& info() const noexcept;
  const Device& device() const noexcept;

  /// Describes the code of the latest launch; compiles the kernel if there has been none.
  KernelReport report() const;
  /// Makes no machine code, except through an OpenCL driver. Throws why a kernel cannot run.
  KernelLimits limits() const;

private:
  friend detail::Access;
  explicit Kernel(std::shared_ptr<runtime::SpecializedKernel> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<runtime::SpecializedKernel> impl_;
};

} // namespace specfold
