#include "api/opencl/arguments.hpp"

#include "api/opencl/buffer.hpp"
#include "api/opencl/entry.hpp"
#include "api/opencl/image.hpp"
#include "api/opencl/kernel.hpp"
#include "support/diagnostics.hpp"

namespace specfold::icd {
namespace {

/// Null when the thread is ending: an application's own destructors may still launch then.
std::vector<Value>* spare_values() {
  thread_local bool is_gone = false;
  struct Spare {
    ~Spare() { is_gone = true; }
    std::vector<Value> values;
  };
  if (is_gone) return nullptr;
  thread_local Spare spare;
  return &spare.values;
}

template <class Object>
bool bind_object(const Argument& argument, std::size_t index, Value& bound) {
  const auto* weak = std::get_if<std::weak_ptr<const Object>>(&argument);
  if (weak == nullptr) return false;
  const std::shared_ptr<const Object> object = weak->lock();
  require(object != nullptr, CL_INVALID_KERNEL_ARGS, "argument {} has been released", index);
  bound = *object;
  return true;
}

void bind_argument(const Argument& argument, std::size_t index, Value& bound) {
  if (bind_object<Memory>(argument, index, bound) || bind_object<Image>(argument, index, bound))
    return;
  const auto* value = std::get_if<Value>(&argument);
  require(value != nullptr, CL_INVALID_KERNEL_ARGS, "argument {} has not been set", index);
  bound = *value;
  // A kernel is compiled better for an allocation whose bounds are known.
  if (const auto* pointer = std::get_if<Pointer>(&value->held()))
    if (const std::optional<Memory> allocation = Memory::find(pointer->address))
      bound = rest_of(*allocation, pointer->address);
}

bool takes_memory(const Parameter& parameter) {
  return parameter.kind == ParameterKind::global_pointer ||
         parameter.kind == ParameterKind::constant_pointer;
}

/// Null for a null handle.
template <class T> const T* object_argument(const Kernel& kernel, size_t size, const void* value) {
  require(size == sizeof(void*), CL_INVALID_ARG_SIZE, "a handle has {} bytes, not {}",
          sizeof(void*), size);
  typename T::Handle handle = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&handle), value, size);
  if (handle == nullptr) return nullptr;
  const T& object = T::from(handle);
  require(object.context.get() == kernel.listener(), object.kind(),
          "the {} belongs to another context", T::noun);
  return &object;
}

/// To a checked kernel, a sub-buffer is an allocation of its own, and the flags hold.
Memory as_checked(const Buffer& buffer) {
  auto* data = static_cast<std::byte*>(buffer.memory->data());
  const bool is_read_only = (buffer.flags & CL_MEM_READ_ONLY) != 0;
  return Memory::wrap(buffer.memory->device(),
                      {data,
                       buffer.size(),
                       buffer.memory,
                       is_read_only ? MemoryAccess::read_only : MemoryAccess::read_write,
                       {data, buffer.size()}});
}

Argument buffer_argument(const Kernel& kernel, size_t size, const void* value) {
  const auto* buffer = object_argument<Buffer>(kernel, size, value);
  if (buffer == nullptr) return Value(nullptr);
  require(buffer->image == nullptr, CL_INVALID_MEM_OBJECT, "an image is not a buffer");
  static const bool is_checked = has(Diagnostics::from_environment().checks, Checks::bounds);
  if (is_checked) return Value(as_checked(*buffer));
  return std::weak_ptr(buffer->memory);
}

Argument image_argument(const Kernel& kernel, const Parameter& parameter, size_t size,
                        const void* value) {
  require(value != nullptr, CL_INVALID_ARG_VALUE, "the value of '{}' is NULL", parameter.name);
  const auto* object = object_argument<Buffer>(kernel, size, value);
  require(object != nullptr, CL_INVALID_MEM_OBJECT, "the image is NULL");
  const ImageType type = image_of(*object).layout().type;
  require(type == parameter.image_type, CL_INVALID_ARG_VALUE, "'{}' takes an {}, not an {}",
          parameter.name, parameter.layout.spelling, to_string(type));
  const AccessQualifier access = parameter.qualifiers.access;
  require(((object->flags & CL_MEM_READ_ONLY) == 0 || access != AccessQualifier::write_only) &&
              ((object->flags & CL_MEM_WRITE_ONLY) == 0 || access != AccessQualifier::read_only),
          CL_INVALID_ARG_VALUE, "'{}' is {}, which the image's flags forbid", parameter.name,
          to_string(access));
  return std::weak_ptr(object->image);
}

Argument sampler_argument(const Kernel& kernel, size_t size, const void* value) {
  const auto* sampler = object_argument<Sampler>(kernel, size, value);
  require(sampler != nullptr, CL_INVALID_SAMPLER, "the sampler is NULL");
  return Value(sampler->runtime);
}

Argument local_argument(size_t size, const void* value) {
  require(value == nullptr, CL_INVALID_ARG_VALUE, "local memory takes a size, and no value");
  require(size != 0, CL_INVALID_ARG_SIZE, "local memory cannot have the size zero");
  return Value(Local{size});
}

Argument plain_argument(const Parameter& parameter, size_t size, const void* value) {
  require(value != nullptr, CL_INVALID_ARG_VALUE, "the value of '{}' is NULL", parameter.name);
  require(size == parameter.layout.size, CL_INVALID_ARG_SIZE, "'{}' ({}) has {} bytes, not {}",
          parameter.name, parameter.layout.spelling, parameter.layout.size, size);
  return Value(std::span(static_cast<const std::byte*>(value), size));
}

void set_argument(Kernel& kernel, cl_uint index, size_t size, const void* value) {
  const Parameter& parameter = kernel.parameter(index);
  if (takes_memory(parameter))
    kernel.arguments[index] = buffer_argument(kernel, size, value);
  else if (parameter.kind == ParameterKind::local_pointer)
    kernel.arguments[index] = local_argument(size, value);
  else if (parameter.kind == ParameterKind::image)
    kernel.arguments[index] = image_argument(kernel, parameter, size, value);
  else if (parameter.kind == ParameterKind::sampler)
    kernel.arguments[index] = sampler_argument(kernel, size, value);
  else
    kernel.arguments[index] = plain_argument(parameter, size, value);
}

void set_svm_argument(Kernel& kernel, cl_uint index, const void* address) {
  set_pointer_argument(kernel, index, {address});
}

/// A kernel reaches all shared memory without being told, and launch facts go by whether its code
/// follows stored pointers. So there is only checking to do.
void set_execution_info(Kernel& kernel, cl_kernel_exec_info name, size_t size, const void* value) {
  switch (name) {
  case CL_KERNEL_EXEC_INFO_SVM_PTRS:
  case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL:
    return require(size % sizeof(void*) == 0 && (value != nullptr || size == 0), CL_INVALID_VALUE,
                   "the value is not a list of pointers");
  case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
  case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL:
  case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL:
  case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL: break;
  default: refuse(CL_INVALID_VALUE, "the setting {:#x} is unknown", name);
  }
  require(size == sizeof(cl_bool) && value != nullptr, CL_INVALID_VALUE, "the value is no cl_bool");
  if (name != CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM) return;
  require(*static_cast<const cl_bool*>(value) == CL_FALSE ||
              std::ranges::any_of(kernel.program->devices, &Device::is_host),
          CL_INVALID_OPERATION, "no device of the kernel reaches all of the host's memory");
}

} // namespace

void set_pointer_argument(Kernel& kernel, cl_uint index, Pointer pointer) {
  require(takes_memory(kernel.parameter(index)), CL_INVALID_ARG_VALUE,
          "parameter {} is not a global or constant pointer", index);
  kernel.arguments[index] = Value(pointer);
}

BoundArguments::BoundArguments(std::span<const Argument> arguments) : count_(arguments.size()) {
  if (std::vector<Value>* spare = spare_values()) values_.swap(*spare);
  if (values_.size() < count_) values_.resize(count_, Value(nullptr));
  for (std::size_t i = 0; i < count_; ++i) bind_argument(arguments[i], i, values_[i]);
}

BoundArguments::~BoundArguments() {
  for (Value& value : std::span(values_).first(count_))
    if (std::holds_alternative<Memory>(value.held()) || std::holds_alternative<Image>(value.held()))
      value = nullptr;
  if (std::vector<Value>* spare = spare_values()) values_.swap(*spare);
}

std::size_t local_bytes(std::span<const Argument> arguments) {
  std::size_t bytes = 0;
  for (const Argument& argument : arguments)
    if (const auto* value = std::get_if<Value>(&argument))
      if (const auto* local = std::get_if<Local>(&value->held()))
        bytes += std::min(local->bytes, SIZE_MAX - bytes);
  return bytes;
}

void serve_arguments(cl_icd_dispatch& table) {
  SERVE(clSetKernelArg, set_argument);
  SERVE(clSetKernelArgSVMPointer, set_svm_argument);
  SERVE(clSetKernelExecInfo, set_execution_info);
}

} // namespace specfold::icd
