#include "program/bundle.hpp"

#include "support/fail.hpp"

#include <algorithm>

namespace specfold {
namespace program {

struct BundleAccess {
  static InputBundle make(std::shared_ptr<const Program> program,
                          std::shared_ptr<const ConstantValues> values) {
    InputBundle bundle;
    bundle.program_ = std::move(program);
    bundle.values_ = std::move(values);
    return bundle;
  }

  static const Program& program(const InputBundle& bundle) { return *bundle.program_; }
  static const ConstantValues* values(const InputBundle& bundle) { return bundle.values_.get(); }
};

InputBundle make_bundle(std::shared_ptr<const Program> program,
                        std::shared_ptr<const ConstantValues> values) {
  return BundleAccess::make(std::move(program), std::move(values));
}

const Catalogue& catalogue_of(const InputBundle& bundle) {
  return BundleAccess::program(bundle).catalogue();
}

const spirv::SpecValues& values_of(const InputBundle& bundle, std::size_t unit) {
  return values_of(BundleAccess::values(bundle), unit);
}

std::size_t UnitUnion::add(const std::shared_ptr<const SharedUnit>& unit) {
  const auto found = std::ranges::find_if(units_, [&](const auto& other) {
    return std::ranges::equal(unit->identity(), other->identity()) &&
           std::ranges::equal(unit->constants, other->constants, {}, &ConstantInfo::raw_name,
                              &ConstantInfo::raw_name);
  });
  if (found != units_.end()) return found - units_.begin();
  units_.push_back(unit);
  return units_.size() - 1;
}

std::shared_ptr<const Program> UnitUnion::finish(std::string log) const {
  return std::make_shared<const Program>(Catalogue(units_, std::move(log)));
}

} // namespace program

namespace {

using program::Catalogue;
using program::ConstantValues;
using program::Program;

InputBundle make_lazy_bundle(std::function<frontend::Loaded()> load) {
  return program::make_bundle(std::make_shared<const Program>(std::move(load)));
}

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

InputBundle load(const std::filesystem::path& path, const SourceOptions& options) {
  return program::make_bundle(std::make_shared<const Program>(frontend::load_file(path, options)));
}

InputBundle load(std::span<const std::byte> bytes) {
  return program::make_bundle(std::make_shared<const Program>(frontend::load_binary(bytes)));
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

InputBundle compile_source(std::string_view source, SourceOptions options) {
  options.linkable = true;
  return program::make_bundle(
      std::make_shared<const Program>(frontend::load_opencl_source(source, options)));
}

InputBundle join(std::span<const InputBundle> bundles) {
  if (bundles.empty()) fail(errc::invalid, "there are no bundles to join");
  program::UnitUnion units;
  std::string log;
  std::vector<std::pair<std::size_t, const spirv::SpecValues*>> settings;
  for (const InputBundle& bundle : bundles) {
    log += bundle.log();
    for (std::size_t index = 0; const auto& unit : program::catalogue_of(bundle).units())
      settings.emplace_back(units.add(unit), &program::values_of(bundle, index++));
  }
  const std::shared_ptr<const Program> joined = units.finish(std::move(log));
  auto values = std::make_shared<ConstantValues>();
  values->by_unit.resize(joined->catalogue().units().size());
  for (const auto& [unit, set] : settings) spread(*set, unit, joined->catalogue(), *values);
  return program::make_bundle(joined, std::move(values));
}

} // namespace specfold
