#pragma once

#include "specfold/export.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace specfold {

namespace backend {
class Device;
} // namespace backend

namespace detail {
/// The library's own way to the inside of a handle.
struct Access;
} // namespace detail

enum class Backend : std::uint8_t { cpu, cuda, opencl };
enum class DeviceType : std::uint8_t { cpu, gpu, accelerator };

SPECFOLD_API std::string_view to_string(Backend backend) noexcept;
SPECFOLD_API std::string_view to_string(DeviceType type) noexcept;

/// What a checked run looks for; see docs/debugging.md. The values are sets of bits.
enum class Checks : std::uint8_t { none, bounds, races, all };

/// What a device can do. Code outside a back end goes by these, never by the back end's name.
struct DeviceAbilities {
  /// Kernels run on this process's threads: they reach every address, even atomically, and the host
  /// reaches `device` memory.
  bool runs_on_host = false;
  /// Work-items run in the lanes of vectors, so `BuildOptions::vector_width` applies.
  bool vectorizes = false;
  bool survives_fork = false;     ///< A forked child can go on using it.
  bool takes_cuda_stream = false; ///< `QueueOptions::cuda_stream` applies.
  bool has_shared_memory = false;
  bool has_host_memory = false;
  bool uses_host_in_place = false; ///< `Memory::use_host` works.
  /// A pointer argument must be aligned for what it points to, but never to more than this.
  std::size_t max_pointer_alignment = 1;
  int dlpack_device_type = 0;          ///< The `DLDeviceType` of its `device` memory, or zero.
  bool has_non_uniform_groups = false; ///< `BuildOptions::non_uniform_groups` applies.
  bool has_images = false;
  /// An image is read fastest if its first pixel, and each row's, are aligned to this many bytes.
  std::size_t image_alignment = 1;
  std::size_t image_row_alignment = 1;
  Checks checks = Checks::none; ///< Those of `BuildOptions::checks` that it can make.
};

struct DeviceInfo {
  std::string id; ///< The selector that names it: "cpu", "cuda:0", "opencl:1".
  Backend backend = Backend::cpu;
  unsigned index = 0; ///< Among its back end's devices; for CUDA, the driver's ordinal.
  DeviceType type = DeviceType::cpu;
  std::string name;
  std::string vendor;
  std::string driver_version;
  unsigned compute_units = 1;
  std::size_t max_group_size = 1;
  std::array<std::size_t, 3> max_group_extents{1, 1, 1};
  std::vector<unsigned> sub_group_sizes;
  std::size_t global_memory_bytes = 0;
  std::size_t local_memory_bytes = 0;
  std::size_t max_allocation_bytes = 0;
  bool has_fp16 = false;
  bool has_fp64 = false;
  bool has_atomic64 = false;
  DeviceAbilities abilities{};
  // Zero where the back end does not tell.
  unsigned clock_mhz = 0;
  std::size_t cache_bytes = 0; ///< Of the last level.
  std::size_t cache_line_bytes = 0;
  bool corrects_memory_errors = false;
};

/// A cheap handle, safe to share between threads.
class SPECFOLD_API Device {
public:
  /// The device that `SPECFOLD_DEVICE` names, or else the best one present.
  Device();
  /// "cpu", "cuda", "cuda:1", "opencl:0". Starts only the back end that is named.
  explicit Device(std::string_view selector);

  const DeviceInfo& info() const noexcept;

  bool operator==(const Device&) const = default;

private:
  friend detail::Access;
  explicit Device(std::shared_ptr<backend::Device> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<backend::Device> impl_;
};

/// A back end, or one of its drivers, that offers no device.
struct Unavailable {
  std::string name;
  std::string reason;
};

/// Starts every back end, or those that `SPECFOLD_BACKENDS` lists.
SPECFOLD_API std::vector<Device> devices();
/// Starts only the back ends that are listed, as in "cpu,cuda".
SPECFOLD_API std::vector<Device> devices_of(std::string_view list);
SPECFOLD_API std::vector<Unavailable> unavailable_devices();

} // namespace specfold
