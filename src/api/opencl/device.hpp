#pragma once

#include "api/opencl/object.hpp"
#include "api/opencl/reply.hpp"
#include "specfold/device_traits.hpp"

#include <vector>

namespace specfold::icd {

using Partition = std::vector<cl_device_partition_property>;

/// A device of the runtime, or some of its compute units.
class Device final : public ObjectOf<Device, cl_device_id, CL_INVALID_DEVICE> {
public:
  static constexpr std::string_view noun = "device";
  /// Of every buffer and sub-buffer, in bytes.
  static constexpr std::size_t base_alignment = widest_vector_bytes;

  explicit Device(const specfold::Device& runtime);
  Device(Device& parent, cl_uint compute_units, Partition partition);

  const DeviceInfo& info() const { return runtime.info(); }
  cl_device_type type() const;
  bool is_host() const { return info().abilities.runs_on_host; }
  bool can_be_partitioned() const { return is_host() && compute_units > 1; }
  /// Whether this is `whole`, or was made from it.
  bool is_within(const Device& whole) const {
    return this == &whole || (parent && parent->is_within(whole));
  }
  std::size_t max_allocation() const;
  cl_device_svm_capabilities svm_capabilities() const;

  const specfold::Device runtime;
  const DeviceTraits traits = traits_of(runtime);
  const cl_uint compute_units;
  const Ref<Device> parent{};
  const Partition partition{}; ///< How it was made from its parent.
  const Facts facts;
};

using Devices = std::vector<Ref<Device>>;

/// The answers to `clGetDeviceInfo`.
Facts describe(const Device& device);

std::vector<cl_device_id> handles_of(const Devices& devices);
bool contains(const Devices& devices, const Device& device);

/// Nanoseconds on the clock that every device's events use.
cl_ulong host_clock();

} // namespace specfold::icd
