#include "frontend/sycl/described_unit.hpp"

#include "frontend/names.hpp"
#include "frontend/sycl/buffer_parameter.hpp"
#include "frontend/sycl/emulation.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_set>
#include <utility>

namespace specfold::frontend {
namespace {

bool is_leaf(const Descriptor& descriptor) { return descriptor.id != Descriptor::padding; }

/// A property file does not say so, but its module then has none of the SpecIds.
bool are_emulated(const spirv::Module& module, std::span<const DescribedConstant> constants) {
  std::unordered_set<std::uint32_t> ids;
  for (const spirv::Instruction& global : module.globals())
    if (const auto* id = module.find_decoration(global.result, spv::Decoration::SpecId))
      ids.insert(id->operands[0]);
  return !constants.empty() &&
         std::ranges::all_of(constants, [&](const DescribedConstant& constant) {
           const Descriptor& first = constant.descriptors.front();
           return is_leaf(first) && first.offset == 0 && first.size != 0 &&
                  !ids.contains(first.id) &&
                  std::ranges::count_if(constant.descriptors, is_leaf) == 1;
         });
}

/// Joins what a module says of its SpecIds with what a property file says of its constants.
class Describer {
public:
  explicit Describer(std::span<const ConstantInfo> reflected) {
    for (const ConstantInfo& constant : reflected) {
      if (constant.ids.size() == 1) scalars_.try_emplace(constant.ids[0], &constant);
      by_ids_[constant.ids] = &constant;
    }
  }

  bool is_read(const DescribedConstant& constant) const {
    return std::ranges::any_of(constant.descriptors,
                               [&](const Descriptor& leaf) { return scalars_.contains(leaf.id); });
  }

  bool is_described(std::uint32_t id) const { return described_.contains(id); }

  ConstantInfo describe(const DescribedConstant& constant) {
    described_size(constant.descriptors);
    ConstantInfo info{source_name(constant.name), constant.name};
    info.layout.size = constant.default_value.size();
    info.default_value.resize(info.layout.size);
    std::unordered_set<std::string_view> readers;
    for (const Descriptor& leaf : constant.descriptors) {
      if (!is_leaf(leaf)) continue;
      const ConstantInfo& scalar = find_scalar(leaf);
      info.ids.push_back(leaf.id);
      info.layout.leaves.push_back({scalar.layout.leaves[0].type, leaf.offset});
      if (leaf.offset % leaf.size == 0 && info.layout.size % leaf.size == 0)
        info.layout.alignment = std::max(info.layout.alignment, leaf.size);
      std::memcpy(&info.default_value[leaf.offset], scalar.default_value.data(), leaf.size);
      for (const std::string& kernel : scalar.kernels)
        if (readers.insert(kernel).second) info.kernels.push_back(kernel);
    }
    info.layout.spelling = spell(info);
    return info;
  }

private:
  const ConstantInfo& find_scalar(const Descriptor& leaf) {
    const auto found = scalars_.find(leaf.id);
    if (found == scalars_.end()) fail(errc::invalid, "the module has no SpecId {}", leaf.id);
    if (found->second->layout.size != leaf.size)
      fail(errc::invalid, "SpecId {} has {} bytes here, but is {} in the module", leaf.id,
           leaf.size, found->second->layout.spelling);
    if (!described_.insert(leaf.id).second) fail(errc::invalid, "SpecId {} is repeated", leaf.id);
    return *found->second;
  }

  std::string spell(const ConstantInfo& info) const {
    const auto whole = by_ids_.find(info.ids);
    if (whole != by_ids_.end() && whole->second->layout.size == info.layout.size)
      return whole->second->layout.spelling;
    std::vector<std::string_view> leaves;
    for (const Leaf& leaf : info.layout.leaves)
      if (leaves.size() <= 16) leaves.push_back(leaves.size() == 16 ? "..." : to_string(leaf.type));
    return fmt::format("{{{}}}", fmt::join(leaves, ", "));
  }

  std::map<std::uint32_t, const ConstantInfo*> scalars_;
  std::map<std::vector<std::uint32_t>, const ConstantInfo*> by_ids_;
  std::unordered_set<std::uint32_t> described_;
};

} // namespace

Unit make_unit(spirv::Module module, std::vector<DescribedConstant> constants,
               std::string_view file, bool all_are_read) {
  const auto at = [&](const DescribedConstant& constant) {
    return constant.line == 0 ? std::string(file) : fmt::format("{}:{}", file, constant.line);
  };
  const bool emulated = are_emulated(module, constants);
  try {
    if (emulated) module = make_constants_native(module, constants);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", at(constants.front()), error.what());
  }

  Unit unit = make_unit(std::move(module));
  const std::vector<ConstantInfo> reflected = std::exchange(unit.constants, {});
  Describer describer(reflected);
  for (const DescribedConstant& constant : constants) {
    try {
      if (describer.is_read(constant))
        unit.constants.push_back(describer.describe(constant));
      else if (all_are_read && (emulated || std::ranges::any_of(constant.descriptors, is_leaf)))
        fail(errc::invalid, "the module has neither its SpecId nor an emulated read of it");
    } catch (const Error& error) {
      fail(error.code(), "{}: constant '{}': {}", at(constant), constant.name, error.what());
    }
  }
  for (const ConstantInfo& other : reflected)
    if (!describer.is_described(other.ids.front())) unit.constants.push_back(other);
  unit.was_emulated = emulated && !unit.constants.empty();
  remove_buffer_parameters(unit);
  return unit;
}

} // namespace specfold::frontend
