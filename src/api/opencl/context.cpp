#include "api/opencl/context.hpp"

#include "api/opencl/entry.hpp"
#include "api/opencl/platform.hpp"

namespace specfold::icd {
namespace {

Properties<cl_context_properties> context_properties(const cl_context_properties* list) {
  Properties<cl_context_properties> properties(
      list, {CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC}, CL_INVALID_PROPERTY);
  if (const auto platform = properties.find(CL_CONTEXT_PLATFORM))
    Platform::from(reinterpret_cast<cl_platform_id>(*platform));
  const auto sync = properties.find(CL_CONTEXT_INTEROP_USER_SYNC).value_or(CL_FALSE);
  require(sync == CL_FALSE || sync == CL_TRUE, CL_INVALID_PROPERTY,
          "CL_CONTEXT_INTEROP_USER_SYNC is {}, which is not a cl_bool", sync);
  return properties;
}

cl_context create_context(const cl_context_properties* list, cl_uint count,
                          const cl_device_id* handles, Context::Callback callback,
                          void* user_data) {
  auto properties = context_properties(list);
  check_callback(callback, user_data);
  Devices devices;
  for (cl_device_id handle : required_list(handles, count, "devices"))
    if (Device& device = Device::from(handle); !contains(devices, device))
      devices.emplace_back(device);
  return make<Context>(std::move(devices), std::move(properties), callback, user_data)->publish();
}

cl_context create_context_from_type(const cl_context_properties* list, cl_device_type type,
                                    Context::Callback callback, void* user_data) {
  auto properties = context_properties(list);
  check_callback(callback, user_data);
  return make<Context>(Platform::devices(type), std::move(properties), callback, user_data)
      ->publish();
}

void get_context_info(Context& context, cl_context_info name, size_t room, void* value,
                      size_t* size) {
  const Reply reply{room, value, size};
  switch (name) {
  case CL_CONTEXT_REFERENCE_COUNT: return reply(context.reference_count());
  case CL_CONTEXT_NUM_DEVICES: return reply(static_cast<cl_uint>(context.devices.size()));
  case CL_CONTEXT_DEVICES: return reply(handles_of(context.devices));
  case CL_CONTEXT_PROPERTIES: return reply(context.properties.words());
  default: refuse_query(name);
  }
}

void set_context_destructor(Context& context, Farewells<cl_context>::Callback callback,
                            void* user_data) {
  context.farewells.add(context.handle(), callback, user_data);
}

} // namespace

Context::Context(Devices all, Properties<cl_context_properties> properties, Callback callback,
                 void* user_data)
    : devices(std::move(all)), properties(std::move(properties)),
      home_(std::ranges::min_element(devices, {}, &Device::is_host)->get()), callback_(callback),
      user_data_(user_data) {}

void Context::notify(const std::string& sentence) const {
  if (callback_ != nullptr) callback_(sentence.c_str(), nullptr, 0, user_data_);
}

Device& Context::member(cl_device_id handle) const {
  Device& device = Device::from(handle);
  require(contains(devices, device), CL_INVALID_DEVICE, "the context does not have the device {}",
          device.info().id);
  return device;
}

MemoryKind Context::buffer_kind() const {
  if (std::ranges::all_of(devices, [&](const auto& one) { return one->runtime == home_->runtime; }))
    return MemoryKind::device;
  return home_->info().abilities.has_shared_memory ? MemoryKind::shared : MemoryKind::host;
}

std::size_t Context::max_allocation() const {
  return (*std::ranges::max_element(devices, {}, &Device::max_allocation))->max_allocation();
}

void serve_contexts(cl_icd_dispatch& table) {
  SERVE(clCreateContext, create_context);
  SERVE(clCreateContextFromType, create_context_from_type);
  SERVE(clRetainContext, retain<Context>);
  SERVE(clReleaseContext, release<Context>);
  SERVE(clGetContextInfo, get_context_info);
  SERVE(clSetContextDestructorCallback, set_context_destructor);
}

} // namespace specfold::icd
