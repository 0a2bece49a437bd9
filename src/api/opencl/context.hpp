#pragma once

#include "api/opencl/device.hpp"
#include "api/opencl/farewells.hpp"
#include "api/opencl/properties.hpp"
#include "specfold/memory.hpp"

namespace specfold::icd {

class Context final : public ObjectOf<Context, cl_context, CL_INVALID_CONTEXT> {
public:
  static constexpr std::string_view noun = "context";
  using Callback = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);

  Context(Devices devices, Properties<cl_context_properties> properties, Callback callback,
          void* user_data);

  const Context* listener() const noexcept override { return this; }
  void notify(const std::string& sentence) const;

  /// Refuses a device that is not one of this context's.
  Device& member(cl_device_id handle) const;
  /// Refuses an object of another context.
  template <class T> T& own(T& object) const {
    require(object.context.get() == this, CL_INVALID_CONTEXT, "the {} belongs to another context",
            T::noun);
    return object;
  }

  /// The device that allocates for all of them: a GPU, if there is one.
  const Device& home() const { return *home_; }
  /// The quickest kind of `home`'s memory that all the devices reach.
  MemoryKind buffer_kind() const;
  std::size_t max_allocation() const;

  Farewells<cl_context> farewells;
  const Devices devices;
  const Properties<cl_context_properties> properties;
  /// Until then, a command that fails has only itself to blame.
  std::atomic<bool> has_failed_user_event = false;

private:
  const Device* home_;
  Callback callback_;
  void* user_data_;
};

} // namespace specfold::icd
