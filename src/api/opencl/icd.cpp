// What a loader sees: three functions, and the table behind every handle.

#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

/// Those of the table that are also asked for by name.
NamedFunctions core_functions() {
  const cl_icd_dispatch& table = dispatch_table();
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  return {
      {"clIcdGetPlatformIDsKHR", address(table.clGetPlatformIDs)},
      {"clGetPlatformInfo", address(table.clGetPlatformInfo)}, // ocl-icd asks for it here.
      {"clCreateCommandQueueWithPropertiesKHR", address(table.clCreateCommandQueueWithProperties)},
      {"clCreateProgramWithILKHR", address(table.clCreateProgramWithIL)},
      {"clGetKernelSubGroupInfoKHR", address(table.clGetKernelSubGroupInfoKHR)},
  };
}

void* CL_API_CALL extension_function(const char* name) {
  for (const auto functions : {core_functions, usm_functions, variable_functions})
    for (const auto& [known, function] : functions())
      if (name != nullptr && known == name) return function;
  return nullptr;
}

void* CL_API_CALL platform_function(cl_platform_id platform, const char* name) {
  const Object* object = Object::at(platform);
  return object != nullptr && object->kind() == CL_INVALID_PLATFORM ? extension_function(name)
                                                                    : nullptr;
}

cl_icd_dispatch fill_table() {
  cl_icd_dispatch table{};
  table.clGetExtensionFunctionAddress = extension_function;
  table.clGetExtensionFunctionAddressForPlatform = platform_function;
  for (const auto serve :
       {serve_absent_features, serve_arguments,   serve_buffers,  serve_builds,
        serve_contexts,        serve_devices,     serve_events,   serve_image_transfers,
        serve_images,          serve_kernel_info, serve_kernels,  serve_launches,
        serve_mappings,        serve_partitions,  serve_platform, serve_programs,
        serve_queues,          serve_samplers,    serve_svm,      serve_transfers})
    serve(table);
  return table;
}

} // namespace

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = fill_table();
  return table;
}

} // namespace specfold::icd

// The loader has functions of the same names, so nothing in the driver calls these.
#define EXPORTED extern "C" [[gnu::visibility("default")]]

EXPORTED void* CL_API_CALL clGetExtensionFunctionAddress(const char* name) {
  return specfold::icd::extension_function(name);
}

EXPORTED cl_int CL_API_CALL clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id* platforms,
                                                   cl_uint* count) {
  return specfold::icd::dispatch_table().clGetPlatformIDs(room, platforms, count);
}

EXPORTED cl_int CL_API_CALL clGetPlatformInfo(cl_platform_id platform, cl_platform_info name,
                                              size_t room, void* value, size_t* size) {
  return specfold::icd::dispatch_table().clGetPlatformInfo(platform, name, room, value, size);
}
