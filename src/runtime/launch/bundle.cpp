#include "program/bundle.hpp"
#include "codegen/cpu/compile.hpp"
#include "runtime/checks/checked_launch.hpp"
#include "runtime/launch/fold_parameters.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/profile/recording.hpp"
#include "spirv/declarations.hpp"
#include "spirv/lines.hpp"
#include "spirv/variables.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <set>

namespace specfold {

struct runtime::BuiltProgram {
  struct Log {
    std::string text;
    bool has_errors = false;
  };

  BuiltProgram(Device device, InputBundle source, std::vector<BuildOptions> options)
      : device(std::move(device)), source(std::move(source)), options(std::move(options)) {}

  const BuildOptions& options_of(std::size_t unit) const {
    return options[options.size() == 1 ? 0 : unit];
  }

  /// The caller holds `mutex`.
  const std::shared_ptr<VariableStore>& variables_of(std::size_t unit) {
    std::shared_ptr<VariableStore>& store = variables[unit];
    if (!store) store = std::make_shared<VariableStore>();
    return store;
  }

  std::shared_ptr<SpecializedKernel> kernel(std::size_t index);
  /// Checks every kernel, the first time.
  const Log& log();
  void check_imports();

  const Device device;
  const InputBundle source;                ///< A copy that nobody sets any more.
  const std::vector<BuildOptions> options; ///< One for all units, or one for each.

  ForkSafeMutex mutex;
  std::unordered_map<std::size_t, std::shared_ptr<SpecializedKernel>> kernels;
  std::unordered_map<std::size_t, std::shared_ptr<VariableStore>> variables; ///< By unit.
  std::optional<Log> checked;
};

namespace {

using program::Catalogue;
using program::catalogue_of;
using program::values_of;
using runtime::Access;
using runtime::BuiltProgram;

void check(const BuildOptions& options, const Catalogue& catalogue) {
  const auto& widths = codegen::cpu::vector_widths;
  if (options.vector_width != 0 && std::ranges::count(widths, options.vector_width) == 0)
    fail(errc::invalid, "the vector width must be a power of two up to {}, not {}", widths.back(),
         options.vector_width);
  runtime::check_folded_parameters(options, catalogue.kernels());
}

std::set<spirv::Id> imports_of(const spirv::Module& module) {
  std::set<spirv::Id> imports;
  for (const spirv::Function& function : module.functions())
    if (function.body.empty()) imports.insert(function.definition.result);
  for (const spirv::Instruction& global : module.globals())
    if (global.opcode == spv::Op::OpVariable && !import_name(module, global.result).empty() &&
        !module.find_decoration(global.result, spv::Decoration::BuiltIn))
      imports.insert(global.result);
  return imports;
}

} // namespace

std::shared_ptr<runtime::SpecializedKernel> BuiltProgram::kernel(std::size_t index) {
  const Catalogue& catalogue = catalogue_of(source);
  const std::scoped_lock lock(mutex);
  std::shared_ptr<SpecializedKernel>& kernel = kernels[index];
  if (!kernel) {
    const program::Place place = catalogue.kernel_place(index);
    program::KernelSource own{catalogue.units()[place.unit], place.index,
                              values_of(source, place.unit), options_of(place.unit)};
    if (!own.unit->refusal && spirv::detail_of(own.unit->module) == Detail::variables)
      own.options.variants = Variants::off;
    record_constants(own);
    kernel = std::make_shared<SpecializedKernel>(device, std::move(own), variables_of(place.unit));
  }
  return kernel;
}

const BuiltProgram::Log& BuiltProgram::log() {
  if (const std::scoped_lock lock(mutex); checked) return *checked;
  const Catalogue& catalogue = catalogue_of(source);
  Log log{catalogue.log()};
  if (!log.text.empty() && !log.text.ends_with('\n')) log.text += '\n';
  const auto try_kernel = [&](SpecializedKernel& kernel) {
    try {
      kernel.limits();
    } catch (const Error& error) {
      log.text += fmt::format("error: {}\n", error.what());
      log.has_errors = true;
    }
  };
  for (std::size_t index = 0; index < catalogue.units().size(); ++index) {
    const auto& unit = catalogue.units()[index];
    if (unit->refusal) {
      if (unit->kernels.empty()) log.text += fmt::format("warning: {}\n", unit->refusal->what());
      continue;
    }
    for (const std::size_t initializer : unit->initializers()) {
      SpecializedKernel kernel(
          device, initializer_source({unit, 0, values_of(source, index)}, initializer), nullptr);
      try_kernel(kernel);
    }
  }
  for (std::size_t index = 0; index < catalogue.kernels().size(); ++index)
    try_kernel(*kernel(index));
  const std::scoped_lock lock(mutex);
  return checked ? *checked : checked.emplace(std::move(log));
}

void BuiltProgram::check_imports() {
  const Catalogue& catalogue = catalogue_of(source);
  std::vector<std::set<spirv::Id>> unchecked;
  for (const auto& unit : catalogue.units())
    unchecked.push_back(unit->refusal ? std::set<spirv::Id>() : imports_of(unit->code()));
  for (std::size_t index = 0; index < catalogue.kernels().size(); ++index) {
    const program::Place place = catalogue.kernel_place(index);
    std::set<spirv::Id>& imports = unchecked[place.unit];
    if (imports.empty()) continue;
    const spirv::Module& code = catalogue.units()[place.unit]->code();
    const spirv::Reach reach = find_reach(code, code.entry_points()[place.index]);
    const std::size_t before = imports.size();
    for (const spirv::Function* function : reach.functions)
      imports.erase(function->definition.result);
    for (const spirv::Instruction* global : reach.globals) imports.erase(global->result);
    try {
      if (imports.size() != before) kernel(index)->limits();
    } catch (const Error& error) {
      fail(errc::build, "cannot build the program:\nerror: {}\n", error.what());
    }
  }
}

ExecutableBundle InputBundle::build(const Device& device, const BuildOptions& options) const {
  check(options, program_->catalogue());
  if (options.non_uniform_groups && !device.info().abilities.has_non_uniform_groups)
    fail(errc::feature_not_supported, "{} has no non-uniform groups", device.info().id);
  const BuildOptions own = runtime::with_diagnostics(options, device.info());
  auto built = std::make_shared<BuiltProgram>(device, runtime::inspected_bundle(*this, own),
                                              std::vector{own});
  if (options.check && built->log().has_errors)
    fail(errc::build, "cannot build the program:\n{}", built->log().text);
  if (options.check_imports) built->check_imports();
  return Access::make<ExecutableBundle>(std::move(built));
}

const Device& ExecutableBundle::device() const noexcept { return impl_->device; }

const std::vector<KernelInfo>& ExecutableBundle::kernels() const { return impl_->source.kernels(); }

bool ExecutableBundle::has_kernel(std::string_view name) const {
  return impl_->source.has_kernel(name);
}

Kernel ExecutableBundle::get_kernel(std::string_view name) const {
  return Access::make<Kernel>(impl_->kernel(catalogue_of(impl_->source).find_kernel(name)));
}

const std::string& ExecutableBundle::log() const { return impl_->log().text; }

std::string ExecutableBundle::hints(std::string_view kernel) const {
  const Catalogue& catalogue = catalogue_of(impl_->source);
  const program::Place place = catalogue.kernel_place(catalogue.find_kernel(kernel));
  const program::SharedUnit& unit = *catalogue.units()[place.unit];
  return std::string(spirv::find_hints(unit.code(), unit.kernels[place.index].raw_name));
}

std::size_t ExecutableBundle::variable_bytes() const {
  std::size_t bytes = 0;
  for (std::size_t index = 0; const auto& unit : catalogue_of(impl_->source).units()) {
    const spirv::SpecValues& values = values_of(impl_->source, index++);
    if (!unit->refusal && !spirv::block_variables(unit->code()).empty())
      bytes += spirv::ProgramVariables(unit->code(), values).size();
  }
  return bytes;
}

Memory ExecutableBundle::variable(std::string_view name) const {
  const auto& units = catalogue_of(impl_->source).units();
  for (std::size_t index = 0; index < units.size(); ++index) {
    const spirv::Id id = units[index]->refusal ? 0 : find_variable(units[index]->code(), name);
    if (id == 0) continue;
    std::unique_lock lock(impl_->mutex);
    const std::shared_ptr<runtime::VariableStore> store = impl_->variables_of(index);
    lock.unlock();
    const program::KernelSource user{units[index], 0, values_of(impl_->source, index), {}};
    if (std::optional<Memory> bytes = store->slice(device(), user, id)) return *std::move(bytes);
    fail(errc::invalid, "the variable '{}' is constant, and is compiled into the kernels", name);
  }
  fail(errc::invalid, "the program has no variable '{}'", name);
}

bool ExecutableBundle::contains_specialization_constants() const {
  return impl_->source.contains_specialization_constants();
}

bool ExecutableBundle::native_specialization_constant() const {
  return impl_->source.native_specialization_constant();
}

bool ExecutableBundle::has_specialization_constant(const ConstantKey& key) const {
  return impl_->source.has_specialization_constant(key);
}

Bytes ExecutableBundle::get_specialization_constant(const ConstantKey& key) const {
  return impl_->source.get_specialization_constant(key);
}

ExecutableBundle join(std::span<const ExecutableBundle> bundles) {
  if (bundles.empty()) fail(errc::invalid, "there are no bundles to join");
  const Device& device = bundles.front().device();
  program::UnitUnion units;
  // The values are frozen, so each unit keeps its own.
  auto values = std::make_shared<program::ConstantValues>();
  std::string log;
  std::vector<BuildOptions> options;
  decltype(BuiltProgram::variables) variables;
  for (const ExecutableBundle& bundle : bundles) {
    if (bundle.device() != device)
      fail(errc::invalid, "cannot join bundles built for {} and for {}", device.info().id,
           bundle.device().info().id);
    BuiltProgram& built = *Access::impl(bundle);
    log += built.source.log();
    const std::scoped_lock lock(built.mutex);
    for (std::size_t index = 0; const auto& unit : catalogue_of(built.source).units()) {
      const std::size_t joined = units.add(unit);
      options.resize(std::max(options.size(), joined + 1));
      values->by_unit.resize(options.size());
      variables[joined] = built.variables_of(index);
      options[joined] = built.options_of(index);
      values->by_unit[joined] = values_of(built.source, index++);
    }
  }
  auto all = std::make_shared<BuiltProgram>(
      device, program::make_bundle(units.finish(std::move(log)), std::move(values)),
      std::move(options));
  all->variables = std::move(variables);
  return Access::make<ExecutableBundle>(std::move(all));
}

} // namespace specfold
