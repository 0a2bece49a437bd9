#include "specfold/toolchain.hpp"

#include "codegen/cpu/compile.hpp"
#include "codegen/nvptx/compile.hpp"
#include "frontend/opencl_c/opencl_c.hpp"
#include "program/bundle.hpp"
#include "program/kernel_code.hpp"
#include "program/rewrite.hpp"
#include "spirv/text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <limits>

namespace specfold {
namespace {

SpirvModule package(const spirv::Module& module) {
  const std::span<const std::byte> binary = std::as_bytes(module.words());
  SpirvModule packaged{.binary = {binary.begin(), binary.end()}};
  for (const spirv::EntryPoint& kernel : module.entry_points())
    if (!kernel.name.starts_with(frontend::hidden_kernel_prefix))
      packaged.kernels.emplace_back(kernel.name);
  return packaged;
}

bool is_lost_export(const frontend::Unit& unit) { return unit.refusal && unit.kernels.empty(); }

/// The kernel, after the initializers that it cannot do without.
spirv::Module split_kernel(const program::SharedUnit& unit, const spirv::EntryPoint& kernel,
                           std::span<const std::size_t> initializers) {
  const spirv::Module& module = unit.code();
  std::vector<spirv::EntryPoint> kernels;
  if (!initializers.empty() && !kernel.has_mode(spv::ExecutionMode::Initializer) &&
      unit.uses_variables(spirv::find_reach(module, kernel)))
    for (const std::size_t index : initializers) kernels.push_back(module.entry_points()[index]);
  kernels.push_back(kernel);
  return spirv::extract_kernels(module, kernels);
}

template <class Transform>
std::vector<SpirvModule> transform_units(const InputBundle& bundle, Transform transform) {
  std::vector<SpirvModule> modules;
  for (std::size_t index = 0; const auto& unit : program::catalogue_of(bundle).units()) {
    const spirv::SpecValues& values = program::values_of(bundle, index++);
    if (!is_lost_export(*unit)) modules.push_back(package(transform(unit->code(), values)));
  }
  return modules;
}

codegen::LaunchFacts facts_for(const KernelInfo& kernel, const Range& local) {
  if (local.dimensions() == 0)
    return {.group_size = kernel.required_group_size.value_or(std::array<std::uint32_t, 3>{})};
  codegen::LaunchFacts facts{.group_size = {1, 1, 1}};
  for (std::size_t dimension = 0; dimension < local.dimensions(); ++dimension) {
    if (local[dimension] == 0 || local[dimension] > std::numeric_limits<std::uint16_t>::max())
      fail(errc::nd_range, "{} is not a group size", local[dimension]);
    facts.group_size[dimension] = local[dimension];
  }
  if (const auto& required = kernel.required_group_size; required && facts.group_size != required)
    fail(errc::nd_range, "the kernel requires groups of {} x {} x {}", (*required)[0],
         (*required)[1], (*required)[2]);
  return facts;
}

std::string generate(const codegen::Request& request, std::string_view target, Emit emit) {
  namespace cpu = codegen::cpu;
  namespace nvptx = codegen::nvptx;
  if (target.starts_with("cuda:"))
    return nvptx::compile(request, nvptx::Target::named(target.substr(5)),
                          emit == Emit::llvm ? nvptx::Output::llvm : nvptx::Output::ptx)
        .text;
  if (target != "cpu" && !target.starts_with("cpu:"))
    fail(errc::invalid, "unknown target '{}'; expected cpu, cpu:PROCESSOR or cuda:sm_NN", target);
  const cpu::Program program = cpu::compile(
      request, target == "cpu" ? cpu::Target::host() : cpu::Target::named(target.substr(4)),
      emit == Emit::llvm ? cpu::Output::llvm : cpu::Output::assembly);
  return std::string(as_text(program.code));
}

} // namespace

std::vector<SpirvModule> to_spirv(const InputBundle& bundle) {
  return transform_units(bundle, spirv::set_defaults);
}

std::vector<SpirvModule> specialize(const InputBundle& bundle) {
  return transform_units(bundle, spirv::freeze);
}

std::vector<SpirvModule> split(const InputBundle& bundle) {
  std::vector<SpirvModule> modules;
  for (std::size_t index = 0; const auto& unit : program::catalogue_of(bundle).units()) {
    const spirv::SpecValues& values = program::values_of(bundle, index++);
    if (is_lost_export(*unit)) continue;
    const std::vector<std::size_t> initializers = unit->initializers();
    for (const spirv::EntryPoint& kernel : unit->code().entry_points()) {
      if (kernel.name.starts_with(frontend::hidden_kernel_prefix)) continue;
      modules.push_back(
          package(spirv::set_defaults(split_kernel(*unit, kernel, initializers), values)));
      modules.back().kernels = {std::string(kernel.name)};
    }
  }
  return modules;
}

std::vector<SpirvModule> split_as_released(const InputBundle& bundle) {
  std::vector<SpirvModule> modules;
  for (std::size_t index = 0; const auto& unit : program::catalogue_of(bundle).units()) {
    const spirv::SpecValues& values = program::values_of(bundle, index++);
    if (!unit->source) continue;
    if (const std::optional<spirv::Module> module = frontend::released_module(*unit->source))
      for (const spirv::EntryPoint& kernel : module->entry_points())
        modules.push_back(
            package(spirv::set_defaults(spirv::extract_kernel(*module, kernel), values)));
  }
  return modules;
}

std::string source_digest(const InputBundle& bundle, std::string_view kernel) {
  const program::Catalogue& catalogue = program::catalogue_of(bundle);
  const std::size_t unit = catalogue.kernel_place(catalogue.find_kernel(kernel)).unit;
  const auto& source = catalogue.units()[unit]->source;
  if (!source) return {};
  cache::KeyBuilder key;
  key.value(frontend::digest_of(*source));
  for (const auto& [id, bits] : program::values_of(bundle, unit)) key.value(id).value(bits);
  const cache::Key digest = key.finish();
  return fmt::format("{:016x}{:016x}", digest.high, digest.low);
}

std::string disassemble(std::span<const std::byte> spirv) {
  return spirv::disassemble(spirv::Module::parse(spirv).words());
}

std::string compile(const InputBundle& bundle, std::string_view kernel,
                    const CompileOptions& options) {
  if (options.target.starts_with("cuda:") && has(options.build.checks, Checks::races))
    fail(errc::feature_not_supported, "{} cannot check for races", options.target);
  const InputBundle inspected = program::for_inspection(bundle, {.checks = options.build.checks});
  const program::Catalogue& catalogue = program::catalogue_of(inspected);
  const program::Place place = catalogue.kernel_place(catalogue.find_kernel(kernel));
  try {
    if (!options.build.folded_parameters.empty())
      fail(errc::invalid, "parameters can only be folded at a launch, which gives their values");
    const program::KernelCode frozen({catalogue.units()[place.unit], place.index,
                                      program::values_of(bundle, place.unit), options.build});
    return generate({frozen.module, frozen.info, frozen.traits,
                     facts_for(frozen.info, options.local), options.build.vector_width},
                    options.target, options.emit);
  } catch (const Error& error) {
    fail(error.code(), "cannot compile kernel '{}' for {}: {}", kernel, options.target,
         error.what());
  }
}

} // namespace specfold
