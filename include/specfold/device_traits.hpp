#pragma once

#include "specfold/device.hpp"

namespace specfold {

/// What a floating-point type offers. The bits are those of `cl_device_fp_config`.
enum FloatFeature : std::uint8_t {
  float_denormals = 1 << 0,
  float_inf_nan = 1 << 1,
  float_round_to_nearest = 1 << 2,
  float_round_to_zero = 1 << 3,
  float_round_to_inf = 1 << 4,
  float_fma = 1 << 5,
  float_in_software = 1 << 6,
  float_exact_divide_sqrt = 1 << 7,
};

/// Memory orders and scopes. The bits are those of `cl_device_atomic_capabilities`.
enum AtomicFeature : std::uint8_t {
  atomic_relaxed = 1 << 0,
  atomic_acquire_release = 1 << 1,
  atomic_sequential = 1 << 2,
  atomic_in_work_item = 1 << 3,
  atomic_in_group = 1 << 4,
  atomic_in_device = 1 << 5,
  atomic_in_system = 1 << 6,
};

/// The size of `long16`, the widest type.
inline constexpr std::size_t widest_vector_bytes = 128;

/// What OpenCL and SYCL programs ask of a device besides its `DeviceInfo`.
struct DeviceTraits {
  /// For char, short, int, long, half, float and double.
  using VectorWidths = std::array<unsigned, 7>;

  // What another OpenCL driver says of itself. Empty for specfold's own devices.
  std::string platform_name{};
  std::string platform_vendor{};
  std::string platform_version{};
  std::string device_version{};

  std::uint32_t vendor_id = 0; ///< PCI's number, or zero.
  std::size_t max_sub_groups = 0;
  bool sub_groups_progress_independently = false;
  std::size_t max_parameter_bytes = 0; ///< For all of a kernel's parameters.
  std::size_t buffer_alignment = 0;    ///< In bytes.
  std::size_t timer_resolution = 0;    ///< Of events' times, in nanoseconds.
  bool has_dedicated_local_memory = false;
  VectorWidths preferred_vector_widths{};
  VectorWidths native_vector_widths{};
  // Sets of `FloatFeature`.
  unsigned half_features = 0;
  unsigned float_features = 0;
  unsigned double_features = 0;
  // Sets of `AtomicFeature`.
  unsigned atomic_features = 0;
  unsigned fence_features = 0;
};

SPECFOLD_API DeviceTraits traits_of(const Device& device);

} // namespace specfold
