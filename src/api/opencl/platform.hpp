#pragma once

#include "api/opencl/device.hpp"

namespace specfold::icd {

/// There is one, and it is never destroyed.
class Platform final : public ObjectOf<Platform, cl_platform_id, CL_INVALID_PLATFORM> {
public:
  static constexpr std::string_view noun = "platform";
  static constexpr std::string_view version = "OpenCL 3.0 specfold " SPECFOLD_VERSION;

  static Platform& instance();
  /// NULL stands for ours.
  static void check(cl_platform_id handle);
  /// GPUs come first, and the first is the default. Refuses to give none.
  static Devices devices(cl_device_type type);
};

} // namespace specfold::icd
