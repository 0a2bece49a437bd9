#include "backends/opencl/executable.hpp"

#include "spirv/lines.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <cstring>

namespace specfold::backend::opencl {
namespace {

static_assert(std::is_same_v<std::uint64_t, std::size_t>, "extents go to the driver as they are");

/// The newest version that the device lists, in the form of a module's header.
spirv::Word newest_spirv_version(cl_device_id device) {
  const auto versions = query<std::string>(cl().GetDeviceInfo, device, CL_DEVICE_IL_VERSION);
  spirv::Word minor = 6;
  while (minor != 0 && versions.find(fmt::format("SPIR-V_1.{}", minor)) == std::string::npos)
    --minor;
  return 0x10000 | (minor << 8);
}

void build_program(cl_program program, cl_device_id device) {
  const cl_int status = cl().BuildProgram(program, 1, &device, "", nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE)
    fail(errc::build, "the driver's compiler refused it: {}",
         query<std::string>(cl().GetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG));
  check(status, "build the program");
}

} // namespace

// The code is the driver's binary and then one byte, which says whether the kernel forges pointers.
Bytes compile_kernel(const Context& context, const codegen::Request& request) {
  const spirv::Module module = spirv::without_lines(request.module); // Intel's crashes on them.
  // Compilers often mark a module with a version whose additions it does not use.
  std::vector<spirv::Word> words(module.words().begin(), module.words().end());
  words[1] = std::min(words[1], newest_spirv_version(context.device));
  const Owned<cl_program> program(create("read the SPIR-V", cl().CreateProgramWithIL,
                                         context.handle.get(), words.data(),
                                         std::span(words).size_bytes()));
  build_program(program.get(), context.device);

  Bytes code(query<std::size_t>(cl().GetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES));
  if (code.empty()) fail(errc::build, "the driver made no binary");
  std::byte* binary = code.data();
  check(cl().GetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof binary,
                            static_cast<void*>(&binary), nullptr),
        "hand over the binary");
  code.push_back(std::byte{request.traits.forges_pointers});
  return code;
}

OpenclExecutable::OpenclExecutable(const Context& context, const KernelInfo& kernel,
                                   std::span<const std::byte> code)
    : context_(context), info_(kernel), block_(kernel),
      forges_pointers_(code.back() != std::byte{0}) {
  const auto* binary = reinterpret_cast<const unsigned char*>(code.data());
  const std::size_t size = code.size() - 1;
  program_.reset(create("read the binary", cl().CreateProgramWithBinary, context.handle.get(), 1,
                        &context.device, &size, &binary, nullptr));
  build_program(program_.get(), context.device);
  kernel_.reset(
      create("find the kernel", cl().CreateKernel, program_.get(), kernel.raw_name.c_str()));

  const auto number = [&](cl_kernel_work_group_info which) {
    return query<std::size_t>(cl().GetKernelWorkGroupInfo, kernel_.get(), context.device, which);
  };
  report_.max_group_size = std::max<std::size_t>(number(CL_KERNEL_WORK_GROUP_SIZE), 1);
  report_.local_memory_bytes = number(CL_KERNEL_LOCAL_MEM_SIZE);
  report_.private_memory_bytes = number(CL_KERNEL_PRIVATE_MEM_SIZE);
  report_.vector_width =
      std::max<std::size_t>(number(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE), 1);
  report_.sub_group_size = std::max<std::size_t>(
      query<std::size_t>(cl().GetKernelSubGroupInfo, kernel_.get(), context.device,
                         CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof(std::size_t),
                         &report_.max_group_size),
      1);
}

void OpenclExecutable::set_arguments(const Launch& launch) const {
  // Backwards, because each `Local` argument ends where the next begins.
  std::uint64_t local_end = launch.local_argument_bytes;
  for (auto index = static_cast<cl_uint>(info_.parameters.size()); index-- != 0;) {
    const Parameter& parameter = info_.parameters[index];
    const std::byte* slot = launch.arguments.data() + block_.offsets[index];
    std::uint64_t bits = 0;
    std::memcpy(&bits, slot, std::min<std::size_t>(parameter.layout.size, sizeof bits));
    cl_int status = CL_SUCCESS;
    switch (parameter.kind) {
    case ParameterKind::global_pointer:
    case ParameterKind::constant_pointer:
      status = context_.heap->set_argument(kernel_.get(), index, reinterpret_cast<void*>(bits));
      break;
    case ParameterKind::local_pointer:
      status = cl().SetKernelArg(kernel_.get(), index, std::max<std::size_t>(local_end - bits, 1),
                                 nullptr);
      local_end = bits;
      break;
    default: status = cl().SetKernelArg(kernel_.get(), index, parameter.layout.size, slot);
    }
    if (status != CL_SUCCESS)
      check(status, fmt::format("set parameter {} of kernel '{}'", index, info_.name));
  }
  if (forges_pointers_)
    check(context_.heap->allow_any_pointer(kernel_.get()), "allow indirect pointers");
}

cl_event OpenclExecutable::enqueue(cl_command_queue queue, const Launch& launch) const {
  const std::scoped_lock lock(launching_);
  set_arguments(launch);
  cl_event event = nullptr;
  const cl_int status = cl().EnqueueNDRangeKernel(queue, kernel_.get(), launch.dimensions,
                                                  launch.offset.data(), launch.global_size.data(),
                                                  launch.group_size.data(), 0, nullptr, &event);
  if (status != CL_SUCCESS) check(status, fmt::format("launch kernel '{}'", info_.name));
  return event;
}

} // namespace specfold::backend::opencl
