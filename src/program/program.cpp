#include "program/program.hpp"

#include "spirv/demands.hpp"
#include "spirv/variables.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace specfold::program {
namespace {

template <class Index, class Key>
typename Index::mapped_type lookup(const Index& index, const Key& key) {
  const auto found = index.find(key);
  return found == index.end() ? typename Index::mapped_type{} : found->second;
}

std::string list(std::vector<std::string> names) {
  constexpr std::size_t most = 32;
  if (names.empty()) return "none";
  if (names.size() > most + 1) {
    names[most] = fmt::format("and {} more", names.size() - most);
    names.resize(most + 1);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string label(const ConstantInfo& constant, const std::string& name) {
  const std::vector<std::uint32_t>& ids = constant.ids;
  const std::string numbers =
      ids.size() > 4 ? fmt::format("IDs {} to {}", ids.front(), ids.back())
                     : fmt::format("ID{} {}", ids.size() == 1 ? "" : "s", fmt::join(ids, ", "));
  return name.empty() ? numbers : fmt::format("'{}' ({})", name, numbers);
}

std::string label(const ConstantKey& key) {
  if (const auto* name = std::get_if<std::string>(&key)) return fmt::format("'{}'", *name);
  return fmt::format("with ID {}", std::get<std::int64_t>(key));
}

Layout leaf_layout(const Leaf& leaf) {
  const auto size = static_cast<std::uint32_t>(size_of(leaf.type));
  return {std::string(to_string(leaf.type)), size, size, {{leaf.type, 0}}};
}

std::uint64_t read_leaf(const Bytes& bytes, const Leaf& leaf) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[leaf.offset], size_of(leaf.type));
  return bits;
}

std::unique_ptr<const Catalogue> make_catalogue(frontend::Loaded loaded) {
  std::vector<std::shared_ptr<const SharedUnit>> units;
  units.reserve(loaded.units.size());
  for (frontend::Unit& unit : loaded.units)
    units.push_back(std::make_shared<const SharedUnit>(std::move(unit)));
  return std::make_unique<const Catalogue>(std::move(units), std::move(loaded.log));
}

} // namespace

SharedUnit::Part SharedUnit::extracted(std::size_t index) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = extracted_.find(index); found != extracted_.end()) return found->second;
  }
  const spirv::EntryPoint& kernel = code().entry_points()[index];
  Part part{spirv::spread_volatility(spirv::extract_kernel(module, kernel))};
  const spirv::Reach reach = spirv::find_reach(module, kernel);
  spirv::check_demands(module, kernel, reach);
  part.needs_variables = uses_variables(reach) || !initializers().empty();
  const std::scoped_lock lock(mutex_);
  return extracted_.try_emplace(index, std::move(part)).first->second;
}

std::vector<std::size_t> SharedUnit::initializers() const {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < code().entry_points().size(); ++index)
    if (module.entry_points()[index].has_mode(spv::ExecutionMode::Initializer))
      indices.push_back(index);
  return indices;
}

bool SharedUnit::uses_variables(const spirv::Reach& reach) const {
  const std::scoped_lock lock(mutex_);
  if (!variables_) variables_ = spirv::block_variables(code());
  return std::ranges::any_of(reach.globals, [&](const spirv::Instruction* global) {
    return std::ranges::binary_search(*variables_, global->result);
  });
}

const spirv::SpecValues& values_of(const ConstantValues* values, std::size_t unit) {
  static const spirv::SpecValues none;
  return values == nullptr ? none : values->by_unit[unit];
}

Catalogue::Catalogue(std::vector<std::shared_ptr<const SharedUnit>> units, std::string log)
    : units_(std::move(units)), log_(std::move(log)), constant_at_(units_.size()) {
  for (std::size_t unit = 0; unit < units_.size(); ++unit) {
    for (std::size_t index = 0; index < units_[unit]->kernels.size(); ++index) {
      const KernelInfo& kernel = units_[unit]->kernels[index];
      if (kernel.raw_name.starts_with(frontend::hidden_kernel_prefix)) continue;
      kernels_by_raw_name_[kernel.raw_name].push_back(kernels_.size());
      kernels_by_name_[kernel.name].push_back(kernels_.size());
      kernel_places_.push_back({unit, index});
      kernels_.push_back(kernel);
    }

    // Within a unit, an ID means the smallest constant that has it.
    std::map<std::uint32_t, std::pair<std::size_t, ConstantRef>> meanings;
    for (std::size_t index = 0; index < units_[unit]->constants.size(); ++index) {
      add_constant({unit, index});
      const std::vector<std::uint32_t>& ids = info_at({unit, index}).ids;
      for (std::size_t leaf = 0; leaf < ids.size(); ++leaf) {
        const std::pair meaning(ids.size(), ConstantRef{constant_at({unit, index}), leaf});
        auto& kept = meanings.try_emplace(ids[leaf], meaning).first->second;
        if (meaning.first < kept.first) kept = meaning;
      }
    }
    for (const auto& [id, meaning] : meanings) {
      std::vector<ConstantRef>& known = constants_by_id_[id];
      if (std::ranges::find(known, meaning.second) == known.end()) known.push_back(meaning.second);
    }
  }
}

void Catalogue::add_constant(Place place) {
  const ConstantInfo& info = info_at(place);
  const std::vector<std::size_t> namesakes = lookup(constants_by_raw_name_, info.raw_name);
  const auto same = std::ranges::find_if(namesakes, [&](std::size_t other) {
    return constant_places_[other].back().unit != place.unit &&
           constants_[other].layout.size == info.layout.size &&
           constants_[other].layout.leaves == info.layout.leaves;
  });
  const std::size_t constant = same == namesakes.end() ? constants_.size() : *same;
  if (same == namesakes.end()) {
    constants_.push_back(info);
    constant_places_.emplace_back();
    if (!info.raw_name.empty()) constants_by_raw_name_[info.raw_name].push_back(constant);
    if (!info.name.empty()) constants_by_name_[info.name].push_back(constant);
  } else {
    std::vector<std::string>& readers = constants_[constant].kernels;
    readers.insert(readers.end(), info.kernels.begin(), info.kernels.end());
  }
  constant_places_[constant].push_back(place);
  constant_at_[place.unit].push_back(constant);
}

const ConstantInfo& Catalogue::info_at(Place place) const {
  return units_[place.unit]->constants[place.index];
}

bool Catalogue::has_only_native_constants() const {
  return !constants_.empty() && std::ranges::none_of(units_, [](const auto& unit) {
    return unit->was_emulated && !unit->constants.empty();
  });
}

std::vector<std::size_t> Catalogue::match_kernels(std::string_view name) const {
  return lookup(kernels_by_raw_name_.contains(name) ? kernels_by_raw_name_ : kernels_by_name_,
                name);
}

std::vector<ConstantRef> Catalogue::match_constants(const ConstantKey& key) const {
  if (const auto* id = std::get_if<std::int64_t>(&key)) return lookup(constants_by_id_, *id);
  const std::string_view name = std::get<std::string>(key);
  std::vector<ConstantRef> matches;
  for (const std::size_t constant :
       lookup(constants_by_raw_name_.contains(name) ? constants_by_raw_name_ : constants_by_name_,
              name))
    matches.push_back({constant});
  return matches;
}

std::size_t Catalogue::find_kernel(std::string_view name) const {
  const std::vector<std::size_t> matches = match_kernels(name);
  if (matches.size() == 1) return matches.front();
  std::vector<std::string> names;
  if (matches.empty()) {
    for (const KernelInfo& kernel : kernels_) names.push_back(kernel.name);
    fail(errc::invalid, "no kernel '{}'; the bundle has: {}", name, list(names));
  }
  for (const std::size_t match : matches)
    names.push_back(
        fmt::format("{} in module {}", kernels_[match].raw_name, kernel_places_[match].unit));
  fail(errc::invalid, "the kernel name '{}' is ambiguous: {}", name, list(names));
}

ConstantRef Catalogue::find_constant(const ConstantKey& key) const {
  const std::vector<ConstantRef> matches = match_constants(key);
  if (matches.size() == 1) return matches.front();
  std::vector<std::string> names;
  if (matches.empty()) {
    for (const ConstantInfo& constant : constants_) names.push_back(label(constant, constant.name));
    fail(errc::invalid, "no constant {}; the bundle has: {}", label(key), list(names));
  }
  for (const ConstantRef match : matches) {
    const ConstantInfo& constant = constants_[match.constant];
    names.push_back(fmt::format("{} in module {}", label(constant, constant.raw_name),
                                constant_places_[match.constant].front().unit));
  }
  fail(errc::invalid, "the constant {} is ambiguous: {}", label(key), list(names));
}

void Catalogue::set_leaf(ConstantValues& values, std::size_t constant, std::size_t leaf,
                         std::uint64_t bits) const {
  for (const Place place : constant_places_[constant])
    values.by_unit[place.unit][info_at(place).ids[leaf]] = bits;
}

void Catalogue::set(ConstantValues& values, ConstantRef target, const Value& value) const {
  const ConstantInfo& info = constants_[target.constant];
  const bool whole = !target.leaf || info.ids.size() == 1;
  const Layout layout = whole ? info.layout : leaf_layout(info.layout.leaves[*target.leaf]);
  Bytes bytes;
  try {
    bytes = to_bytes(value, layout);
  } catch (const Error& error) {
    fail(error.code(), "constant {}: {}", label(info, info.name), error.what());
  }
  for (std::size_t leaf = 0; leaf < layout.leaves.size(); ++leaf)
    set_leaf(values, target.constant, whole ? leaf : *target.leaf,
             read_leaf(bytes, layout.leaves[leaf]));
}

Bytes Catalogue::get(const ConstantValues* values, ConstantRef target) const {
  const ConstantInfo& info = constants_[target.constant];
  Bytes bytes = info.default_value;
  for (const Place place : constant_places_[target.constant]) {
    const spirv::SpecValues& set = values_of(values, place.unit);
    for (std::size_t index = 0; const Leaf& leaf : info.layout.leaves)
      if (const auto bits = set.find(info_at(place).ids[index++]); bits != set.end())
        std::memcpy(&bytes[leaf.offset], &bits->second, size_of(leaf.type));
  }
  if (!target.leaf || info.ids.size() == 1) return bytes;
  const Leaf& leaf = info.layout.leaves[*target.leaf];
  const auto part = std::span(bytes).subspan(leaf.offset, size_of(leaf.type));
  return {part.begin(), part.end()};
}

Program::Program(frontend::Loaded loaded) : catalogue_(make_catalogue(std::move(loaded))) {}

Program::Program(Catalogue catalogue)
    : catalogue_(std::make_unique<const Catalogue>(std::move(catalogue))) {}

const Catalogue& Program::catalogue() const {
  if (!load_) return *catalogue_;
  const std::scoped_lock lock(mutex_);
  if (!catalogue_) catalogue_ = make_catalogue(load_());
  return *catalogue_;
}

} // namespace specfold::program
