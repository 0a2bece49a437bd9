// Making programs and asking about them.

#include "api/opencl/program.hpp"

#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

using Origin = Program::Origin;

cl_program create_from_source(Context& context, cl_uint count, const char** strings,
                              const size_t* lengths) {
  std::string source;
  for (const char* part : required_list(strings, count, "strings")) {
    const std::size_t length = lengths != nullptr ? *lengths++ : 0;
    not_null(part, "strings[i]");
    std::string_view text = length != 0 ? std::string_view(part, length) : part;
    // Many programs count the zero that ends a string.
    while (text.ends_with('\0')) text.remove_suffix(1);
    source += text;
  }
  return make<Program>(context, context.devices, Origin::source, std::move(source))->publish();
}

cl_program create_from_spirv(Context& context, const void* il, size_t length) {
  require(length != 0, CL_INVALID_VALUE, "the module is empty");
  std::string text(static_cast<const char*>(not_null(il, "il")), length);
  const InputBundle bundle =
      create_kernel_bundle_from_source(source_language::spirv, std::as_bytes(std::span(text)));
  with_code(errc::build, CL_INVALID_VALUE, [&] { bundle.kernels(); }); // This reads it.
  const auto program = make<Program>(context, context.devices, Origin::spirv, std::move(text));
  program->spirv = bundle;
  return program->publish();
}

Devices members_of(const Context& context, cl_uint count, const cl_device_id* handles) {
  Devices devices;
  for (cl_device_id handle : required_list(handles, count, "device_list"))
    devices.emplace_back(context.member(handle));
  return devices;
}

cl_program create_from_binaries(Context& context, cl_uint count, const cl_device_id* handles,
                                const size_t* lengths, const unsigned char** binaries,
                                cl_int* statuses) {
  const auto program = make<Program>(context, members_of(context, count, handles), Origin::binary);
  not_null(lengths, "lengths");
  not_null(binaries, "binaries");
  std::optional<Refusal> first_refusal;
  for (cl_uint i = 0; i < count; ++i) {
    cl_int status = CL_SUCCESS;
    try {
      require(lengths[i] != 0 && binaries[i] != nullptr, CL_INVALID_VALUE, "binary {} is empty", i);
      program->builds[i].binary = Binary::open(std::as_bytes(std::span(binaries[i], lengths[i])));
    } catch (const Refusal& refusal) {
      status = refusal.code;
      if (!first_refusal) first_refusal = refusal;
    }
    if (statuses != nullptr) statuses[i] = status;
  }
  if (first_refusal) throw Refusal(*first_refusal);
  return program->publish();
}

cl_program create_from_built_in_kernels(Context& context, cl_uint count,
                                        const cl_device_id* handles, const char* /*names*/) {
  members_of(context, count, handles);
  refuse(CL_INVALID_VALUE, "specfold has no built-in kernels");
}

/// Of the scalar that has the SpecId.
std::size_t constant_size(const InputBundle& bundle, cl_uint id) {
  for (const ConstantInfo& constant : bundle.constants())
    if (const auto found = std::ranges::find(constant.ids, id); found != constant.ids.end())
      return size_of(constant.layout.leaves[found - constant.ids.begin()].type);
  refuse(CL_INVALID_SPEC_ID, "the module has no constant with the SpecId {}", id);
}

void set_constant(Program& program, cl_uint id, size_t size, const void* value) {
  const std::scoped_lock lock(program.mutex);
  require(program.spirv.has_value(), CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
  const std::size_t expected = constant_size(*program.spirv, id);
  require(size == expected, CL_INVALID_VALUE, "constant {} has {} bytes, not {}", id, expected,
          size);
  program.spirv->set_specialization_constant(
      std::int64_t{id},
      std::span(static_cast<const std::byte*>(not_null(value, "spec_value")), size));
}

Bytes binary_at(const Program& program, std::size_t index) {
  const std::optional<Binary> binary = program.build_at(index).binary;
  return binary ? binary->save() : Bytes();
}

std::vector<size_t> binary_sizes(const Program& program) {
  std::vector<size_t> sizes(program.devices.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = binary_at(program, i).size();
  return sizes;
}

/// The caller gives a pointer for each device, to be filled unless it is NULL.
void reply_with_binaries(const Program& program, const Reply& reply) {
  reply.reserve(program.devices.size() * sizeof(std::byte*));
  for (std::size_t i = 0; reply.value != nullptr && i < program.devices.size(); ++i)
    if (std::byte* to = static_cast<std::byte**>(reply.value)[i])
      std::ranges::copy(binary_at(program, i), to);
}

std::string kernel_names(const Program& program) {
  const ExecutableBundle executable = program.executables().front().bundle;
  std::string names;
  for (const KernelInfo& kernel : executable.kernels())
    names += (names.empty() ? "" : ";") + kernel.raw_name;
  return names;
}

void get_program_info(Program& program, cl_program_info name, size_t room, void* value,
                      size_t* size) {
  const Reply reply{room, value, size};
  switch (name) {
  case CL_PROGRAM_REFERENCE_COUNT: return reply(program.reference_count());
  case CL_PROGRAM_CONTEXT: return reply(program.context.handle());
  case CL_PROGRAM_NUM_DEVICES: return reply(static_cast<cl_uint>(program.devices.size()));
  case CL_PROGRAM_DEVICES: return reply(handles_of(program.devices));
  case CL_PROGRAM_SOURCE: return reply(program.origin == Origin::source ? program.text : "");
  case CL_PROGRAM_IL:
    return reply(program.origin == Origin::spirv ? program.text : std::string_view());
  case CL_PROGRAM_BINARY_SIZES: return reply(binary_sizes(program));
  case CL_PROGRAM_BINARIES: return reply_with_binaries(program, reply);
  case CL_PROGRAM_NUM_KERNELS: return reply(program.executables().front().bundle.kernels().size());
  case CL_PROGRAM_KERNEL_NAMES: return reply(kernel_names(program));
  case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
  case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return reply(truth(false));
  default: refuse_query(name);
  }
}

void get_build_info(Program& program, cl_device_id device, cl_program_build_info name, size_t room,
                    void* value, size_t* size) {
  const Reply reply{room, value, size};
  const Build build = program.build_at(program.index_of(device));
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS: return reply(build.status);
  case CL_PROGRAM_BUILD_OPTIONS: return reply(build.options);
  case CL_PROGRAM_BUILD_LOG: return reply(build.log);
  case CL_PROGRAM_BINARY_TYPE:
    return reply(build.binary ? build.binary->type : CL_PROGRAM_BINARY_TYPE_NONE);
  case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
    return reply(build.executable ? build.executable->variable_bytes() : 0);
  default: refuse_query(name);
  }
}

} // namespace

std::size_t Program::index_of(cl_device_id device) const {
  const auto found = std::ranges::find(devices, &Device::from(device), &Ref<Device>::get);
  require(found != devices.end(), CL_INVALID_DEVICE, "the program is not for that device");
  return found - devices.begin();
}

Build Program::build_at(std::size_t index) const {
  const std::scoped_lock lock(mutex);
  return builds[index];
}

std::vector<Executable> Program::executables() const {
  const std::scoped_lock lock(mutex);
  std::vector<Executable> found;
  for (std::size_t i = 0; i < builds.size(); ++i)
    if (builds[i].executable) found.push_back({devices[i].get(), *builds[i].executable});
  require(!found.empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
  return found;
}

void serve_programs(cl_icd_dispatch& table) {
  SERVE(clCreateProgramWithSource, create_from_source);
  SERVE(clCreateProgramWithIL, create_from_spirv);
  SERVE(clCreateProgramWithBinary, create_from_binaries);
  SERVE(clCreateProgramWithBuiltInKernels, create_from_built_in_kernels);
  SERVE(clRetainProgram, retain<Program>);
  SERVE(clReleaseProgram, release<Program>);
  SERVE(clSetProgramSpecializationConstant, set_constant);
  SERVE(clGetProgramInfo, get_program_info);
  SERVE(clGetProgramBuildInfo, get_build_info);
}

} // namespace specfold::icd
