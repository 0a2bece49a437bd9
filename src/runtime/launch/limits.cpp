#include "runtime/launch/limits.hpp"

#include "codegen/common/request.hpp"
#include "spirv_to_llvm/memory_needs.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace specfold::runtime {
namespace {

constexpr std::uint64_t local_alignment = codegen::ArgumentBlock::local_alignment;

/// The most that lies unused between the `Local` arguments.
std::uint64_t local_argument_padding(const KernelInfo& kernel) {
  const std::uint64_t count =
      std::ranges::count(kernel.parameters, ParameterKind::local_pointer, &Parameter::kind);
  return count == 0 ? 0 : (count - 1) * local_alignment;
}

/// Where a group waits at barriers, all its work-items hold their private memory at once, on every
/// compute unit.
std::size_t largest_group_in_memory(const DeviceInfo& device, std::uint64_t private_bytes) {
  const std::uint64_t share = std::min<std::uint64_t>(
      device.global_memory_bytes / 4 / device.compute_units, device.max_allocation_bytes);
  return std::max<std::uint64_t>(share / std::max<std::uint64_t>(private_bytes, 1), 1);
}

KernelLimits with_requirements(KernelLimits limits, const KernelInfo& kernel,
                               const DeviceInfo& device, std::size_t largest_group) {
  limits.local_memory_bytes += local_argument_padding(kernel);
  limits.required_group_size = kernel.required_group_size;
  limits.required_sub_group_size = kernel.required_sub_group_size;
  if (const auto& size = kernel.required_group_size) {
    limits.max_group_size = std::size_t{(*size)[0]} * (*size)[1] * (*size)[2];
    if (!std::ranges::equal(*size, device.max_group_extents, std::less_equal<>()) ||
        limits.max_group_size == 0 || limits.max_group_size > largest_group)
      fail(errc::kernel_not_supported,
           "it requires the local size ({}), but the device allows ({}) and {} work-items",
           fmt::join(*size, ", "), fmt::join(device.max_group_extents, ", "), largest_group);
  }
  if (const auto size = kernel.required_sub_group_size) {
    if (std::ranges::count(device.sub_group_sizes, *size) == 0)
      fail(errc::kernel_not_supported, "it requires sub-groups of {}, but the device offers [{}]",
           *size, fmt::join(device.sub_group_sizes, ", "));
    limits.preferred_group_multiple = std::max<std::size_t>(limits.preferred_group_multiple, *size);
  }
  return limits;
}

} // namespace

KernelLimits derive_limits(const program::KernelCode& kernel, const DeviceInfo& device,
                           unsigned preferred_group_multiple) {
  const spirv_to_llvm::MemoryNeeds needs = spirv_to_llvm::find_memory_needs(kernel.module);
  KernelLimits limits{device.max_group_size, preferred_group_multiple, 0, needs.private_bytes};
  std::uint64_t unpadded = 0;
  for (const std::uint64_t bytes : needs.local_variables) {
    unpadded += bytes;
    // The optimizer may align a variable better than it was declared.
    limits.local_memory_bytes += round_up(bytes, local_alignment);
  }
  if (unpadded > device.local_memory_bytes)
    fail(errc::memory_allocation, "it needs {} bytes of local memory, but the device has {}",
         unpadded, device.local_memory_bytes);
  if (kernel.traits.observes_groups)
    limits.max_group_size =
        std::min(limits.max_group_size, largest_group_in_memory(device, needs.private_bytes));
  return with_requirements(limits, kernel.info, device, device.max_group_size);
}

KernelLimits reported_limits(const program::KernelCode& kernel, const DeviceInfo& device,
                             const KernelReport& report) {
  const std::size_t largest_group = std::min(report.max_group_size, device.max_group_size);
  return with_requirements(
      {largest_group, report.vector_width, report.local_memory_bytes, report.private_memory_bytes},
      kernel.info, device, largest_group);
}

} // namespace specfold::runtime
