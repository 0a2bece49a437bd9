#include "api/opencl/platform.hpp"

#include "api/opencl/entry.hpp"
#include "api/opencl/extensions.hpp"

namespace specfold::icd {
namespace {

/// Not the `opencl` back end: it would start the loader that is starting us.
Devices discover_devices() {
  Devices found;
  for (const char* backend : {"cuda", "cpu"})
    for (const specfold::Device& device : devices_of(backend))
      found.push_back(make<Device>(device));
  return found;
}

Facts platform_facts() {
  return {
      {CL_PLATFORM_PROFILE, "FULL_PROFILE"},
      {CL_PLATFORM_VERSION, std::string(Platform::version)},
      {CL_PLATFORM_NUMERIC_VERSION, cl_version{CL_MAKE_VERSION(3, 0, 0)}},
      {CL_PLATFORM_NAME, "specfold"},
      {CL_PLATFORM_VENDOR, "specfold"},
      {CL_PLATFORM_EXTENSIONS, spell_names(extensions())},
      {CL_PLATFORM_EXTENSIONS_WITH_VERSION, extensions()},
      {CL_PLATFORM_HOST_TIMER_RESOLUTION, cl_ulong{1}},
      {CL_PLATFORM_ICD_SUFFIX_KHR, "SPECFOLD"},
  };
}

void check_room(cl_uint room, const void* list, const cl_uint* count) {
  require(list == nullptr || room != 0, CL_INVALID_VALUE, "`num_entries` is zero");
  require(list != nullptr || count != nullptr, CL_INVALID_VALUE, "nothing is asked for");
}

void get_platform_ids(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  check_room(room, platforms, count);
  if (platforms != nullptr) *platforms = Platform::instance().handle();
  if (count != nullptr) *count = 1;
}

void get_platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void* value,
                       size_t* size) {
  Platform::check(platform);
  reply_from(platform_facts(), name, {room, value, size});
}

void get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                    cl_device_id* devices, cl_uint* count) {
  Platform::check(platform);
  check_room(room, devices, count);
  if (count != nullptr) *count = 0;
  const std::vector<cl_device_id> found = handles_of(Platform::devices(type));
  if (devices != nullptr) std::copy_n(found.begin(), std::min<size_t>(room, found.size()), devices);
  if (count != nullptr) *count = found.size();
}

// These are hints, and the compiler stays.
void unload_compiler() {}
void unload_platform_compiler(Platform& /*platform*/) {}

} // namespace

Platform& Platform::instance() {
  static Platform& platform = *new Platform;
  return platform;
}

void Platform::check(cl_platform_id handle) {
  if (handle != nullptr) from(handle);
}

Devices Platform::devices(cl_device_type type) {
  constexpr cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU |
                                   CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |
                                   CL_DEVICE_TYPE_CUSTOM;
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0), CL_INVALID_DEVICE_TYPE,
          "{:#x} is not a type of device", type);
  static const Devices& all = *new Devices(discover_devices());
  Devices chosen;
  for (const Ref<Device>& device : all) {
    const cl_device_type as_default = &device == all.data() ? CL_DEVICE_TYPE_DEFAULT : 0;
    if ((type & (device->type() | as_default)) != 0) chosen.push_back(device);
  }
  require(!chosen.empty(), CL_DEVICE_NOT_FOUND, "no device has the type {:#x}", type);
  return chosen;
}

void serve_platform(cl_icd_dispatch& table) {
  SERVE(clGetPlatformIDs, get_platform_ids);
  SERVE(clGetPlatformInfo, get_platform_info);
  SERVE(clGetDeviceIDs, get_device_ids);
  SERVE(clUnloadCompiler, unload_compiler);
  SERVE(clUnloadPlatformCompiler, unload_platform_compiler);
}

} // namespace specfold::icd
