// cl_intel_global_variable_access, through which DPC++ reaches a `device_global`.

#include "api/opencl/entry.hpp"
#include "api/opencl/program.hpp"
#include "api/opencl/transfer.hpp"

namespace specfold::icd {
namespace {

// Khronos's headers lack these.
// NOLINTBEGIN(readability-identifier-naming)
template <class Host>
using VariableTransfer = cl_int(CL_API_CALL*)(cl_command_queue, cl_program, const char*, cl_bool,
                                              size_t, size_t, Host*, cl_uint, const cl_event*,
                                              cl_event*);
using clEnqueueReadGlobalVariableINTEL_fn = VariableTransfer<void>;
using clEnqueueWriteGlobalVariableINTEL_fn = VariableTransfer<const void>;
using clGetDeviceGlobalVariablePointerINTEL_fn = cl_int(CL_API_CALL*)(cl_device_id, cl_program,
                                                                      const char*, size_t*, void**);
// NOLINTEND(readability-identifier-naming)
constexpr cl_command_type read_variable_command = 0x418E;
constexpr cl_command_type write_variable_command = 0x418F;

/// A sub-device for which the program is not built has its parent's variables.
ExecutableBundle executable_for(const Program& program, const Device& device) {
  for (const Executable& one : program.executables())
    if (one.device == &device) return one.bundle;
  require(bool(device.parent), CL_INVALID_PROGRAM_EXECUTABLE,
          "the program has not been built for {}", device.info().id);
  return executable_for(program, *device.parent);
}

Memory variable_on(const Device& device, const Program& program, const char* name) {
  const ExecutableBundle executable = executable_for(program, device);
  return with_code(errc::invalid, CL_INVALID_ARG_VALUE,
                   [&] { return executable.variable(not_null(name, "name")); });
}

void read_variable(Queue& queue, Program& program, const char* name, cl_bool blocking, size_t size,
                   size_t offset, void* to, cl_uint count, const cl_event* after, cl_event* event) {
  const Command command(queue, read_variable_command, count, after, event);
  const Memory variable = variable_on(*queue.device, queue.context->own(program), name);
  command.issue(
      queue.runtime.copy(bytes_at(to, size, "ptr"), variable.slice(offset, size), command.after()),
      blocking);
}

void write_variable(Queue& queue, Program& program, const char* name, cl_bool blocking, size_t size,
                    size_t offset, const void* from, cl_uint count, const cl_event* after,
                    cl_event* event) {
  const Command command(queue, write_variable_command, count, after, event);
  const Memory variable = variable_on(*queue.device, queue.context->own(program), name);
  command.issue(queue.runtime.copy(variable.slice(offset, size), bytes_at(from, size, "ptr"),
                                   command.after()),
                blocking);
}

void get_variable_pointer(Device& device, Program& program, const char* name, size_t* size,
                          void** address) {
  not_null(address, "globalVariablePointerRet");
  const Memory variable = variable_on(device, program, name);
  if (size != nullptr) *size = variable.size();
  *address = variable.data();
}

} // namespace

NamedFunctions variable_functions() {
  return {
      BY_NAME(clEnqueueReadGlobalVariableINTEL, read_variable),
      BY_NAME(clEnqueueWriteGlobalVariableINTEL, write_variable),
      BY_NAME(clGetDeviceGlobalVariablePointerINTEL, get_variable_pointer),
  };
}

} // namespace specfold::icd
