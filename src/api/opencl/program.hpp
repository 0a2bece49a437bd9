#pragma once

#include "api/opencl/binary.hpp"
#include "api/opencl/context.hpp"

namespace specfold::icd {

/// What a program has become on one device.
struct Build {
  cl_build_status status = CL_BUILD_NONE;
  std::string options{};
  std::string log{};
  std::optional<Binary> binary{};
  std::optional<ExecutableBundle> executable{};
};

struct Executable {
  const Device* device;
  ExecutableBundle bundle;
};

class Program final : public ObjectOf<Program, cl_program, CL_INVALID_PROGRAM> {
public:
  static constexpr std::string_view noun = "program";
  enum class Origin : std::uint8_t { source, spirv, binary, link };

  Program(Context& context, Devices devices, Origin origin, std::string text = {})
      : context(context), devices(std::move(devices)), origin(origin), text(std::move(text)),
        builds(this->devices.size()) {}

  const Context* listener() const noexcept override { return context.get(); }

  /// Refuses a device that is not one of the program's.
  std::size_t index_of(cl_device_id device) const;
  /// A copy, since another thread may be building.
  Build build_at(std::size_t index) const;
  /// Refuses to give none.
  std::vector<Executable> executables() const;

  const Ref<Context> context;
  const Devices devices;
  const Origin origin;
  const std::string text; ///< The source, or the SPIR-V.
  std::atomic<unsigned> kernel_count = 0;

  mutable std::mutex mutex;         ///< For what follows.
  std::vector<Build> builds;        ///< In the order of `devices`.
  std::optional<InputBundle> spirv; ///< With the constants that have been set.
};

} // namespace specfold::icd
