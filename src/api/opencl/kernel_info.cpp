// Queries about a kernel, its parameters, its groups and its sub-groups.

#include "api/opencl/entry.hpp"
#include "api/opencl/kernel.hpp"
#include "support/arithmetic.hpp"

#include <array>

namespace specfold::icd {
namespace {

std::string attributes_of(const Kernel& kernel) {
  if (kernel.program->origin != Program::Origin::source) return {};
  const KernelInfo& info = kernel.info();
  std::string text = kernel.program->executables().front().bundle.hints(info.raw_name);
  const auto add = [&](const std::string& one) { text += (text.empty() ? "" : " ") + one; };
  if (const auto& size = info.required_group_size)
    add(fmt::format("reqd_work_group_size({},{},{})", (*size)[0], (*size)[1], (*size)[2]));
  if (const auto size = info.required_sub_group_size)
    add(fmt::format("intel_reqd_sub_group_size({})", *size));
  return text;
}

void get_kernel_info(Kernel& kernel, cl_kernel_info name, size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  switch (name) {
  case CL_KERNEL_FUNCTION_NAME: return reply(kernel.info().raw_name);
  case CL_KERNEL_NUM_ARGS: return reply(static_cast<cl_uint>(kernel.arguments.size()));
  case CL_KERNEL_REFERENCE_COUNT: return reply(kernel.reference_count());
  case CL_KERNEL_CONTEXT: return reply(kernel.context.handle());
  case CL_KERNEL_PROGRAM: return reply(kernel.program.handle());
  case CL_KERNEL_ATTRIBUTES: return reply(attributes_of(kernel));
  default: refuse_query(name);
  }
}

// In the order of `AddressQualifier` and of `AccessQualifier`.
constexpr auto address_qualifiers = std::to_array<cl_kernel_arg_address_qualifier>(
    {CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT,
     CL_KERNEL_ARG_ADDRESS_LOCAL});
constexpr auto access_qualifiers = std::to_array<cl_kernel_arg_access_qualifier>(
    {CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
     CL_KERNEL_ARG_ACCESS_READ_WRITE});

cl_kernel_arg_type_qualifier type_qualifiers(const Qualifiers& declared) {
  return (declared.is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) |
         (declared.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
         (declared.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
}

void get_parameter_info(Kernel& kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                        void* value, size_t* size) {
  const Reply reply{room, value, size};
  const Parameter& parameter = kernel.parameter(index);
  const Qualifiers& declared = parameter.qualifiers;
  require(!parameter.type_name.empty(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
          "the module does not say how its parameters were declared");
  switch (name) {
  case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
    return reply(address_qualifiers[static_cast<std::size_t>(declared.address)]);
  case CL_KERNEL_ARG_ACCESS_QUALIFIER:
    return reply(access_qualifiers[static_cast<std::size_t>(declared.access)]);
  case CL_KERNEL_ARG_TYPE_QUALIFIER: return reply(type_qualifiers(declared));
  case CL_KERNEL_ARG_TYPE_NAME: return reply(parameter.type_name);
  case CL_KERNEL_ARG_NAME: return reply(parameter.name);
  default: refuse_query(name);
  }
}

/// A kernel of one device needs no naming of it.
const specfold::Kernel& queried_code(const Kernel& kernel, cl_device_id device) {
  if (device != nullptr) return kernel.code_for(kernel.context->member(device));
  require(kernel.code.size() == 1, CL_INVALID_DEVICE, "the kernel has several devices");
  return kernel.code.front().runtime;
}

std::array<size_t, 3> required_size(const KernelLimits& limits) {
  const auto size = limits.required_group_size.value_or(std::array<std::uint32_t, 3>{});
  return {size[0], size[1], size[2]};
}

void get_group_info(Kernel& kernel, cl_device_id device, cl_kernel_work_group_info name,
                    size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  const KernelLimits limits = queried_code(kernel, device).limits();
  switch (name) {
  case CL_KERNEL_WORK_GROUP_SIZE: return reply(limits.max_group_size);
  case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return reply(required_size(limits));
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return reply(limits.preferred_group_multiple);
  case CL_KERNEL_LOCAL_MEM_SIZE:
    return reply(cl_ulong{limits.local_memory_bytes + local_bytes(kernel.arguments)});
  case CL_KERNEL_PRIVATE_MEM_SIZE:
  case CL_KERNEL_SPILL_MEM_SIZE_INTEL: return reply(cl_ulong{limits.private_memory_bytes});
  default: refuse_query(name);
  }
}

size_t items_in_group(size_t bytes, const void* local_size) {
  require(local_size != nullptr && bytes % sizeof(size_t) == 0 && bytes != 0 &&
              bytes <= 3 * sizeof(size_t),
          CL_INVALID_VALUE, "the input is not a local size");
  std::array<size_t, 3> extents{1, 1, 1};
  std::memcpy(extents.data(), local_size, bytes);
  return extents[0] * extents[1] * extents[2];
}

/// A group of `count` whole sub-groups, or zeros if there can be none.
void reply_with_group(const specfold::Kernel& code, size_t count, const Reply& reply) {
  const KernelLimits limits = code.limits();
  const size_t width = code.report().sub_group_size;
  std::array<size_t, 3> extents{};
  if (limits.required_group_size) {
    if (count == divide_rounding_up(limits.max_group_size, width)) extents = required_size(limits);
  } else if (count != 0 && count <= limits.max_group_size / width) {
    extents = {count * width, 1, 1};
  }
  reply(std::span(extents).first(std::clamp<size_t>(reply.room / sizeof(size_t), 1, 3)));
}

void get_sub_group_info(Kernel& kernel, cl_device_id device, cl_kernel_sub_group_info name,
                        size_t input_size, const void* input, size_t room, void* value,
                        size_t* size) {
  const Reply reply{room, value, size};
  const specfold::Kernel& code = queried_code(kernel, device);
  const auto sub_groups_in = [&](size_t items) -> size_t {
    return divide_rounding_up(items, code.report().sub_group_size);
  };
  switch (name) {
  case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    items_in_group(input_size, input);
    return reply(size_t{code.report().sub_group_size});
  case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
    return reply(sub_groups_in(items_in_group(input_size, input)));
  case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
    require(input != nullptr && input_size == sizeof(size_t), CL_INVALID_VALUE,
            "the input is not a count");
    return reply_with_group(code, *static_cast<const size_t*>(input), reply);
  case CL_KERNEL_MAX_NUM_SUB_GROUPS: return reply(sub_groups_in(code.limits().max_group_size));
  case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return reply(size_t{0});
  case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
    return reply(size_t{code.limits().required_sub_group_size.value_or(0)});
  default: refuse_query(name);
  }
}

} // namespace

void serve_kernel_info(cl_icd_dispatch& table) {
  SERVE(clGetKernelInfo, get_kernel_info);
  SERVE(clGetKernelArgInfo, get_parameter_info);
  SERVE(clGetKernelWorkGroupInfo, get_group_info);
  SERVE(clGetKernelSubGroupInfo, get_sub_group_info);
  SERVE(clGetKernelSubGroupInfoKHR, get_sub_group_info);
}

} // namespace specfold::icd
