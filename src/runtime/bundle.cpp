#include "codegen/cpu/compile.hpp"
#include "runtime/launch/fold_parameters.hpp"
#include "runtime/launch/kernel.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold {

struct runtime::BuiltProgram {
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

  const Device device;
  const InputBundle source;                ///< A copy that nobody sets any more.
  const std::vector<BuildOptions> options; ///< One for all units, or one for each.

  ForkSafeMutex mutex;
  std::unordered_map<std::size_t, std::shared_ptr<SpecializedKernel>> kernels;
  std::unordered_map<std::size_t, std::shared_ptr<VariableStore>> variables; ///< By unit.
};

namespace {

using runtime::Access;
using runtime::BuiltProgram;
using runtime::Catalogue;
using runtime::ConstantValues;
using runtime::Program;
using runtime::SharedUnit;

const Catalogue& catalogue_of(const InputBundle& bundle) {
  return Access::program(bundle)->catalogue();
}

const spirv::SpecValues& values_of(const InputBundle& bundle, std::size_t unit) {
  return runtime::values_of(Access::values(bundle).get(), unit);
}

InputBundle make_lazy_bundle(std::function<frontend::Loaded()> load) {
  return Access::make_bundle(std::make_shared<const Program>(std::move(load)));
}

void check(const BuildOptions& options, const Catalogue& catalogue) {
  const auto& widths = codegen::cpu::vector_widths;
  if (options.vector_width != 0 && std::ranges::count(widths, options.vector_width) == 0)
    fail(errc::invalid, "the vector width must be a power of two up to {}, not {}", widths.back(),
         options.vector_width);
  runtime::check_folded_parameters(options, catalogue.kernels());
}

/// Collects units, each once.
class UnitUnion {
public:
  /// Returns where the unit now stands.
  std::size_t add(const std::shared_ptr<const SharedUnit>& unit) {
    const auto found = std::ranges::find_if(units_, [&](const auto& other) {
      return std::ranges::equal(unit->identity(), other->identity()) &&
             std::ranges::equal(unit->constants, other->constants, {}, &ConstantInfo::raw_name,
                                &ConstantInfo::raw_name);
    });
    if (found != units_.end()) return found - units_.begin();
    units_.push_back(unit);
    return units_.size() - 1;
  }

  std::shared_ptr<const Program> finish(std::string log = {}) const {
    return std::make_shared<const Program>(Catalogue(units_, std::move(log)));
  }

private:
  std::vector<std::shared_ptr<const SharedUnit>> units_;
};

/// Carries what was set in one unit over to every unit that has the same constants.
void spread(const spirv::SpecValues& set, std::size_t unit, const Catalogue& catalogue,
            ConstantValues& values) {
  const std::vector<ConstantInfo>& constants = catalogue.units()[unit]->constants;
  for (std::size_t index = 0; index < constants.size(); ++index)
    for (std::size_t leaf = 0; leaf < constants[index].ids.size(); ++leaf)
      if (const auto bits = set.find(constants[index].ids[leaf]); bits != set.end())
        catalogue.set_leaf(values, catalogue.constant_at({unit, index}), leaf, bits->second);
}

} // namespace

const std::vector<KernelInfo>& InputBundle::kernels() const {
  return program_->catalogue().kernels();
}

const std::vector<ConstantInfo>& InputBundle::constants() const {
  return program_->catalogue().constants();
}

const KernelInfo& InputBundle::kernel(std::string_view name) const {
  return kernels()[program_->catalogue().find_kernel(name)];
}

const ConstantInfo& InputBundle::constant(const ConstantKey& key) const {
  return constants()[program_->catalogue().find_constant(key).constant];
}

bool InputBundle::has_kernel(std::string_view name) const {
  return program_->catalogue().has_kernel(name);
}

const std::string& InputBundle::log() const { return program_->catalogue().log(); }

bool InputBundle::contains_specialization_constants() const { return !constants().empty(); }

bool InputBundle::native_specialization_constant() const {
  return program_->catalogue().has_only_native_constants();
}

bool InputBundle::has_specialization_constant(const ConstantKey& key) const {
  return program_->catalogue().has_constant(key);
}

void InputBundle::set_specialization_constant(const ConstantKey& key, const Value& value) {
  const Catalogue& catalogue = program_->catalogue();
  auto values = std::make_shared<ConstantValues>(values_ ? *values_ : ConstantValues{});
  values->by_unit.resize(catalogue.units().size());
  catalogue.set(*values, catalogue.find_constant(key), value);
  values_ = std::move(values);
}

Bytes InputBundle::get_specialization_constant(const ConstantKey& key) const {
  const Catalogue& catalogue = program_->catalogue();
  return catalogue.get(values_.get(), catalogue.find_constant(key));
}

void InputBundle::read_constant(const ConstantKey& key, std::span<std::byte> to) const {
  const Bytes bytes = get_specialization_constant(key);
  if (bytes.size() != to.size())
    fail(errc::invalid, "the constant has {} bytes, but the type asked for has {}", bytes.size(),
         to.size());
  std::ranges::copy(bytes, to.begin());
}

ExecutableBundle InputBundle::build(const Device& device, const BuildOptions& options) const {
  check(options, program_->catalogue());
  return Access::make<ExecutableBundle>(
      std::make_shared<BuiltProgram>(device, *this, std::vector{options}));
}

const Device& ExecutableBundle::device() const noexcept { return impl_->device; }

const std::vector<KernelInfo>& ExecutableBundle::kernels() const { return impl_->source.kernels(); }

bool ExecutableBundle::has_kernel(std::string_view name) const {
  return impl_->source.has_kernel(name);
}

Kernel ExecutableBundle::get_kernel(std::string_view name) const {
  const Catalogue& catalogue = catalogue_of(impl_->source);
  const std::size_t index = catalogue.find_kernel(name);
  const std::scoped_lock lock(impl_->mutex);
  std::shared_ptr<runtime::SpecializedKernel>& kernel = impl_->kernels[index];
  if (!kernel) {
    const runtime::Place place = catalogue.kernel_place(index);
    kernel = std::make_shared<runtime::SpecializedKernel>(
        impl_->device,
        runtime::KernelSource{catalogue.units()[place.unit], place.index,
                              values_of(impl_->source, place.unit), impl_->options_of(place.unit)},
        impl_->variables_of(place.unit));
  }
  return Access::make<Kernel>(kernel);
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

InputBundle load(const std::filesystem::path& path, const SourceOptions& options) {
  return Access::make_bundle(std::make_shared<const Program>(frontend::load_file(path, options)));
}

InputBundle load(std::span<const std::byte> bytes) {
  return Access::make_bundle(std::make_shared<const Program>(frontend::load_binary(bytes)));
}

InputBundle create_kernel_bundle_from_source(source_language language,
                                             std::span<const std::byte> bytes) {
  if (language != source_language::spirv)
    fail(errc::invalid, "OpenCL C is text: pass it as a string, not as bytes");
  return make_lazy_bundle([binary = Bytes(bytes.begin(), bytes.end())] {
    try {
      return frontend::Loaded{{frontend::make_unit(spirv::Module::parse(binary))}};
    } catch (const Error& error) {
      throw Error(errc::build, error.what());
    }
  });
}

InputBundle create_kernel_bundle_from_source(source_language language, std::string_view source,
                                             const SourceOptions& options) {
  if (language != source_language::opencl)
    fail(errc::invalid, "SPIR-V is binary: pass it as bytes, not as a string");
  return make_lazy_bundle([text = std::string(source), options] {
    return frontend::load_opencl_source(text, options);
  });
}

InputBundle join(std::span<const InputBundle> bundles) {
  if (bundles.empty()) fail(errc::invalid, "there are no bundles to join");
  UnitUnion units;
  std::string log;
  std::vector<std::pair<std::size_t, const spirv::SpecValues*>> settings;
  for (const InputBundle& bundle : bundles) {
    log += bundle.log();
    for (std::size_t index = 0; const auto& unit : catalogue_of(bundle).units())
      settings.emplace_back(units.add(unit), &values_of(bundle, index++));
  }
  const std::shared_ptr<const Program> program = units.finish(std::move(log));
  auto values = std::make_shared<ConstantValues>();
  values->by_unit.resize(program->catalogue().units().size());
  for (const auto& [unit, set] : settings) spread(*set, unit, program->catalogue(), *values);
  return Access::make_bundle(program, std::move(values));
}

ExecutableBundle join(std::span<const ExecutableBundle> bundles) {
  if (bundles.empty()) fail(errc::invalid, "there are no bundles to join");
  const Device& device = bundles.front().device();
  UnitUnion units;
  // The values are frozen, so each unit keeps its own.
  auto values = std::make_shared<ConstantValues>();
  std::vector<BuildOptions> options;
  decltype(BuiltProgram::variables) variables;
  for (const ExecutableBundle& bundle : bundles) {
    if (bundle.device() != device)
      fail(errc::invalid, "cannot join bundles built for {} and for {}", device.info().id,
           bundle.device().info().id);
    BuiltProgram& built = *Access::impl(bundle);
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
      device, Access::make_bundle(units.finish(), std::move(values)), std::move(options));
  all->variables = std::move(variables);
  return Access::make<ExecutableBundle>(std::move(all));
}

} // namespace specfold
