// Links the modules of bundles into one, and their tables of constants with them.

#include "spirv/link.hpp"
#include "program/bundle.hpp"
#include "spirv/lines.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <set>

namespace specfold {
namespace {

/// Compilers count SpecIds afresh for each source. So constants with a name are told apart by it,
/// and only the others by their SpecIds.
class ConstantLinker {
public:
  explicit ConstantLinker(std::span<const frontend::Unit* const> units) {
    for (const frontend::Unit* unit : units)
      for (const ConstantInfo& constant : unit->constants)
        ids_in_use_.insert(constant.ids.begin(), constant.ids.end());
  }

  spirv::SpecIdChanges add(const frontend::Unit& unit, std::string& log) {
    spirv::SpecIdChanges changes;
    for (const ConstantInfo& constant : unit.constants)
      if (!constant.raw_name.empty()) choose_ids(constant, changes);
    for (ConstantInfo constant : unit.constants) {
      const std::uint32_t old_id = constant.ids.front();
      for (std::uint32_t& id : constant.ids)
        if (changes.contains(id)) id = changes.at(id);
      if (constant.ids.front() != old_id && !constant.raw_name.empty())
        log += fmt::format("note: the constant '{}' now has the SpecId {}, not {}\n", constant.name,
                           constant.ids.front(), old_id);
      keep(std::move(constant));
    }
    return changes;
  }

  /// `reflected` are the constants of the linked module, which know their readers.
  std::vector<ConstantInfo> finish(std::span<const ConstantInfo> reflected) {
    std::map<std::uint32_t, const ConstantInfo*> scalars;
    for (const ConstantInfo& constant : reflected)
      if (constant.ids.size() == 1) scalars.try_emplace(constant.ids[0], &constant);
    for (ConstantInfo& constant : constants_) {
      constant.kernels.clear();
      std::set<std::string_view> seen;
      for (const std::uint32_t id : constant.ids) {
        if (!scalars.contains(id)) continue;
        for (const std::string& kernel : scalars.at(id)->kernels)
          if (seen.insert(kernel).second) constant.kernels.push_back(kernel);
      }
    }
    return std::move(constants_);
  }

private:
  void choose_ids(const ConstantInfo& constant, spirv::SpecIdChanges& changes) {
    const auto earlier = by_name_.find(constant.raw_name);
    if (earlier == by_name_.end()) {
      for (const std::uint32_t id : constant.ids)
        if (named_ids_.contains(id) && !changes.contains(id)) changes[id] = unused_id();
      return;
    }
    const ConstantInfo& same = constants_[earlier->second];
    if (same.layout.size != constant.layout.size || same.layout.leaves != constant.layout.leaves)
      fail(errc::build, "the constant '{}' is {} in one module and {} in another", constant.name,
           same.layout.spelling, constant.layout.spelling);
    if (same.default_value != constant.default_value)
      fail(errc::build, "the constant '{}' has two different defaults", constant.name);
    for (std::size_t leaf = 0; leaf < constant.ids.size(); ++leaf)
      changes[constant.ids[leaf]] = same.ids[leaf];
  }

  std::uint32_t unused_id() {
    std::uint32_t id = *ids_in_use_.rbegin() + 1;
    while (!ids_in_use_.insert(id).second) ++id;
    return id;
  }

  void keep(ConstantInfo constant) {
    const auto [place, is_new] = by_ids_.try_emplace(constant.ids, constants_.size());
    if (!constant.raw_name.empty()) {
      by_name_.try_emplace(constant.raw_name, place->second);
      named_ids_.insert(constant.ids.begin(), constant.ids.end());
    }
    if (is_new)
      constants_.push_back(std::move(constant));
    else if (constants_[place->second].raw_name.empty() && !constant.raw_name.empty())
      constants_[place->second] = std::move(constant);
  }

  std::vector<ConstantInfo> constants_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::vector<std::uint32_t>, std::size_t> by_ids_;
  std::set<std::uint32_t> named_ids_;
  std::set<std::uint32_t> ids_in_use_;
};

} // namespace

InputBundle link(std::span<const InputBundle> bundles) {
  if (bundles.empty()) fail(errc::invalid, "there are no bundles to link");
  frontend::Loaded linked;
  std::vector<const frontend::Unit*> units;
  std::vector<const spirv::SpecValues*> settings;
  for (const InputBundle& bundle : bundles) {
    linked.log += bundle.log();
    for (std::size_t index = 0; const auto& unit : program::catalogue_of(bundle).units()) {
      const spirv::SpecValues& set = program::values_of(bundle, index++);
      if (unit->refusal) {
        linked.units.push_back(*unit);
        continue;
      }
      units.push_back(unit.get());
      settings.push_back(&set);
    }
  }

  const Detail detail = Diagnostics::from_environment().detail();
  ConstantLinker constants(units);
  std::vector<spirv::Module> modules;
  std::vector<spirv::SpecIdChanges> changes;
  spirv::SpecValues set;
  frontend::Unit whole;
  try {
    for (std::size_t index = 0; index < units.size(); ++index) {
      modules.push_back(spirv::with_detail(units[index]->module, detail));
      const spirv::SpecIdChanges& changed =
          changes.emplace_back(constants.add(*units[index], linked.log));
      for (const auto [id, bits] : *settings[index])
        set[changed.contains(id) ? changed.at(id) : id] = bits;
    }
    whole = frontend::make_unit(spirv::link(modules, changes));
  } catch (const Error& error) {
    fail(errc::build, "cannot link: {}", error.what());
  }
  whole.constants = constants.finish(whole.constants);
  whole.was_emulated = std::ranges::any_of(units, &frontend::Unit::was_emulated);
  linked.units.insert(linked.units.begin(), std::move(whole));

  auto values = std::make_shared<program::ConstantValues>();
  values->by_unit.resize(linked.units.size());
  values->by_unit.front() = std::move(set);
  return program::make_bundle(std::make_shared<const program::Program>(std::move(linked)),
                              std::move(values));
}

} // namespace specfold
