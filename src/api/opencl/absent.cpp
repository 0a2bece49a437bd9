// The entry points of features that the devices report as absent.

#include "api/opencl/context.hpp"
#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

template <Text feature, cl_int code, class... Parameters>
void refuse_feature(Parameters... /*arguments*/) {
  refuse(code, "specfold has no {}", feature.letters);
}

template <Text name, Text feature, cl_int code, class Result, class... Parameters>
Result CL_API_CALL absent_call(Parameters... arguments) noexcept {
  Entry<name, refuse_feature<feature, code, Parameters...>>::run(arguments...);
  if constexpr (std::is_pointer_v<Result>) {
    if (cl_int* errcode_ret = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...)))
      *errcode_ret = code;
    return nullptr;
  } else {
    return code;
  }
}

} // namespace

#define ABSENT(entry_point, feature, code)                                                         \
  table.entry_point = absent_call<#entry_point, feature, code>

void serve_absent_features(cl_icd_dispatch& table) {
  ABSENT(clCreatePipe, "pipes", CL_INVALID_OPERATION);
  ABSENT(clGetPipeInfo, "pipes", CL_INVALID_MEM_OBJECT);
  ABSENT(clSetDefaultDeviceCommandQueue, "device-side enqueue", CL_INVALID_OPERATION);
  ABSENT(clSetProgramReleaseCallback, "program-scope destructors", CL_INVALID_OPERATION);
  ABSENT(clCreateSubDevicesEXT, "cl_ext_device_fission", CL_INVALID_OPERATION);

  ABSENT(clCreateFromGLBuffer, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clCreateFromGLTexture, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clCreateFromGLTexture2D, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clCreateFromGLTexture3D, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clCreateFromGLRenderbuffer, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clCreateEventFromGLsyncKHR, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clEnqueueAcquireGLObjects, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clEnqueueReleaseGLObjects, "sharing with OpenGL", CL_INVALID_CONTEXT);
  ABSENT(clGetGLObjectInfo, "sharing with OpenGL", CL_INVALID_OPERATION);
  ABSENT(clGetGLTextureInfo, "sharing with OpenGL", CL_INVALID_OPERATION);
  ABSENT(clGetGLContextInfoKHR, "sharing with OpenGL", CL_INVALID_OPERATION);
  ABSENT(clCreateFromEGLImageKHR, "sharing with EGL", CL_INVALID_OPERATION);
  ABSENT(clCreateEventFromEGLSyncKHR, "sharing with EGL", CL_INVALID_OPERATION);
  ABSENT(clEnqueueAcquireEGLObjectsKHR, "sharing with EGL", CL_INVALID_OPERATION);
  ABSENT(clEnqueueReleaseEGLObjectsKHR, "sharing with EGL", CL_INVALID_OPERATION);
}

#undef ABSENT

} // namespace specfold::icd
