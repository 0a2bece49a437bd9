// Compiling, linking and building. Each is done by the time that its call returns.

#include "api/opencl/entry.hpp"
#include "api/opencl/options.hpp"
#include "api/opencl/program.hpp"

#include <functional>

namespace specfold::icd {
namespace {

using BuildCallback = void(CL_CALLBACK*)(cl_program, void*);
using Indices = std::vector<std::size_t>; ///< Into a program's devices.

/// One of the three calls.
struct Step {
  cl_int failure;
  cl_int wrong_options;
  const char* options;
  BuildCallback callback;
  void* user_data;

  std::string option_text() const { return options != nullptr ? options : ""; }
};

/// What is built for a device is built for its sub-devices too.
Indices chosen_devices(const Program& program, cl_uint count, const cl_device_id* handles) {
  Devices given;
  for (cl_device_id handle : optional_list(handles, count, "device_list"))
    given.push_back(program.devices[program.index_of(handle)]);
  Indices indices;
  for (std::size_t index = 0; index < program.devices.size(); ++index) {
    const auto holds_it = [&](const auto& one) { return program.devices[index]->is_within(*one); };
    if (given.empty() || std::ranges::any_of(given, holds_it)) indices.push_back(index);
  }
  return indices;
}

void begin_step(Program& program, const Indices& indices) {
  const std::scoped_lock lock(program.mutex);
  require(program.kernel_count == 0, CL_INVALID_OPERATION, "the program still has kernels");
  for (const std::size_t index : indices)
    require(program.builds[index].status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION,
            "another thread is building the program");
  for (const std::size_t index : indices) program.builds[index].status = CL_BUILD_IN_PROGRESS;
}

void make_executable(Build& build, const Program& program, const Binary& code,
                     const Device& device) {
  // With more, it is a library, which should cost only the kernels that are launched.
  constexpr std::size_t most_kernels_to_check = 8;
  const bool checks_all = program.origin == Program::Origin::source ||
                          code.bundle.kernels().size() <= most_kernels_to_check;
  build.executable = code.bundle.build(device.runtime, {.check = checks_all,
                                                        .non_uniform_groups = !code.is_uniform,
                                                        .sets_device_globals = true,
                                                        .check_imports = !checks_all});
  if (checks_all) build.log = build.executable->log();
}

/// Takes what `code_for` gives each device through `step`, calls back, and gives the first failure.
std::optional<Refusal> run_step(Program& program, const Indices& indices, const Step& step,
                                const std::function<Binary(std::size_t)>& code_for) {
  const Ref<Program> kept = program; // The callback may release it.
  begin_step(program, indices);
  std::optional<Refusal> refusal;
  for (const std::size_t index : indices) {
    Build build{.status = CL_BUILD_ERROR, .options = step.option_text()};
    // A binary is all that such a program has, so it outlasts a failure.
    if (program.origin == Program::Origin::binary) build.binary = program.build_at(index).binary;
    try {
      const Binary code =
          with_code(errc::invalid, step.wrong_options, [&] { return code_for(index); });
      build.log = code.bundle.log();
      if (code.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        make_executable(build, program, code, *program.devices[index]);
      build.binary = code;
      build.status = CL_BUILD_SUCCESS;
    } catch (const std::exception& error) {
      build.log = error.what();
      const auto* exact = dynamic_cast<const Refusal*>(&error);
      if (!refusal) refusal.emplace(exact != nullptr ? exact->code : step.failure, build.log);
    }
    const std::scoped_lock lock(program.mutex);
    program.builds[index] = std::move(build);
  }
  if (step.callback != nullptr) step.callback(program.handle(), step.user_data);
  return refusal;
}

/// Compiles or builds from what the program was made of. Source is compiled once for all devices.
void translate(Program& program, const Indices& indices, const Step& step, SourceOptions options) {
  check_callback(step.callback, step.user_data);
  // OpenCL allows this unless the program asks for correct rounding.
  options.build_options = {"-fapprox-divide-sqrt", step.option_text()};
  const cl_program_binary_type type =
      options.linkable ? CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  const bool is_source = program.origin == Program::Origin::source;
  const bool is_uniform = asks_for_uniform_groups(step.option_text(), is_source);
  std::optional<InputBundle> compiled;
  const auto code_for = [&](std::size_t index) -> Binary {
    if (!is_source) {
      const std::scoped_lock lock(program.mutex);
      if (!program.spirv) return {program.builds[index].binary->bundle, type, is_uniform};
      const bool is_exact = asks_for_correct_rounding(step.option_text());
      return {is_exact ? *program.spirv : with_approximate_division(*program.spirv), type,
              is_uniform};
    }
    if (!compiled)
      compiled = create_kernel_bundle_from_source(source_language::opencl, program.text, options);
    compiled->kernels(); // This compiles it.
    return {*compiled, type, is_uniform};
  };
  if (const auto refusal = run_step(program, indices, step, code_for)) throw Refusal(*refusal);
}

void build_program(Program& program, cl_uint count, const cl_device_id* devices,
                   const char* options, BuildCallback callback, void* user_data) {
  require(program.origin != Program::Origin::link, CL_INVALID_OPERATION,
          "a program that clLinkProgram made cannot be built");
  translate(program, chosen_devices(program, count, devices),
            {CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, options, callback, user_data}, {});
}

void compile_program(Program& program, cl_uint count, const cl_device_id* devices,
                     const char* options, cl_uint header_count, const cl_program* headers,
                     const char** header_names, BuildCallback callback, void* user_data) {
  const Indices indices = chosen_devices(program, count, devices);
  optional_list(header_names, header_count, "header_include_names");
  SourceOptions source{.linkable = true};
  // Of two headers with one name, the first counts.
  for (cl_program header : optional_list(headers, header_count, "input_headers"))
    source.include_files.emplace(not_null(*header_names++, "header_include_names[i]"),
                                 Program::from(header).text);
  require(program.origin == Program::Origin::source || program.origin == Program::Origin::spirv,
          CL_INVALID_OPERATION, "the program has neither source nor SPIR-V");
  translate(program, indices,
            {CL_COMPILE_PROGRAM_FAILURE, CL_INVALID_COMPILER_OPTIONS, options, callback, user_data},
            std::move(source));
}

/// Either every input has an object or a library for the device, or none has.
std::vector<Binary> link_inputs(std::span<const cl_program> inputs, const Device& device) {
  std::vector<Binary> parts;
  for (cl_program handle : inputs) {
    const Program& input = Program::from(handle);
    if (!contains(input.devices, device)) continue;
    const Build build = input.build_at(input.index_of(device.handle()));
    if (build.binary && build.binary->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
      parts.push_back(*build.binary);
  }
  require(parts.empty() || parts.size() == inputs.size(), CL_INVALID_OPERATION,
          "only {} of the {} inputs are compiled for {}", parts.size(), inputs.size(),
          device.info().id);
  return parts;
}

Binary link_parts(std::span<const Binary> parts, cl_program_binary_type type) {
  std::vector<InputBundle> bundles;
  for (const Binary& part : parts) bundles.push_back(part.bundle);
  return {link(bundles), type, std::ranges::any_of(parts, &Binary::is_uniform)};
}

cl_program link_program(Context& context, cl_uint count, const cl_device_id* handles,
                        const char* options, cl_uint input_count, const cl_program* inputs,
                        BuildCallback callback, void* user_data) {
  check_callback(callback, user_data);
  Devices devices;
  for (cl_device_id handle : optional_list(handles, count, "device_list"))
    devices.emplace_back(context.member(handle));
  const auto program =
      make<Program>(context, devices.empty() ? context.devices : devices, Program::Origin::link);
  const Step step{CL_LINK_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE, options, callback, user_data};
  const cl_program_binary_type type = link_result(step.option_text());

  Indices indices;
  std::vector<std::vector<Binary>> parts;
  for (const Ref<Device>& device : program->devices) {
    parts.push_back(link_inputs(required_list(inputs, input_count, "input_programs"), *device));
    if (!parts.back().empty()) indices.push_back(parts.size() - 1);
  }
  require(!indices.empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");

  // Even after a failure the application gets the program, for its log.
  cl_program handle = program->publish();
  if (const auto refusal = run_step(*program, indices, step,
                                    [&](std::size_t i) { return link_parts(parts[i], type); }))
    throw Refusal(refusal->code, refusal->what(), handle);
  return handle;
}

} // namespace

void serve_builds(cl_icd_dispatch& table) {
  SERVE(clBuildProgram, build_program);
  SERVE(clCompileProgram, compile_program);
  SERVE(clLinkProgram, link_program);
}

} // namespace specfold::icd
