#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "spirv/reach.hpp"
#include "spirv/reflect.hpp"
#include "spirv/types.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <unordered_set>

namespace specfold::spirv {
namespace {

using enum spv::Op;

/// Links each function and global to those it uses that may lead to a specialization constant, so
/// that code shared by many kernels is read once.
class UseGraph {
public:
  explicit UseGraph(const Module& module) : module_(module) {
    for (const Instruction& global : module.globals()) {
      if (spec_id(module, global.result)) uses_[global.result];
      if (global.result != 0) link(global.result, global);
    }
    for (const Function& function : module.functions()) {
      const Id id = function.definition.result;
      link(id, function.definition);
      for (const Instruction& instruction : function.body) {
        if (!find_syntax(instruction.opcode)) break;
        link(id, instruction);
      }
    }
  }

  std::set<std::uint32_t> spec_ids_of(const EntryPoint& kernel) {
    std::vector<Id> pending = roots_of(kernel);
    std::unordered_set<Id> seen;
    std::set<std::uint32_t> ids;
    while (!pending.empty()) {
      const Id id = pending.back();
      pending.pop_back();
      if (++steps_ > limits::reflection_steps)
        fail(errc::invalid, "the kernels reach over {} functions and constants in all, the limit",
             limits::reflection_steps);
      const auto used = uses_.find(id);
      if (used == uses_.end() || !seen.insert(id).second) continue;
      if (const auto found = spec_id(module_, id)) ids.insert(*found);
      pending.insert(pending.end(), used->second.begin(), used->second.end());
    }
    return ids;
  }

private:
  void link(Id user, const Instruction& instruction) {
    const auto use = [&](Id id) {
      const Instruction* used = module_.find(id);
      if (used && (used->opcode == OpFunction || uses_.contains(id))) uses_[user].insert(id);
    };
    use(instruction.type);
    find_id_operands(module_, instruction, positions_);
    for (const std::uint32_t position : positions_) use(instruction.operands[position]);
  }

  const Module& module_;
  std::unordered_map<Id, std::set<Id>> uses_;
  std::vector<std::uint32_t> positions_;
  std::uint64_t steps_ = 0;
};

class ConstantFinder {
public:
  explicit ConstantFinder(const Module& module) : module_(module), types_(module) {}

  std::vector<ConstantInfo> scalars() {
    std::map<std::uint32_t, ConstantInfo> by_id;
    for (const Instruction& global : module_.globals()) {
      const std::optional<std::uint32_t> id = spec_id(module_, global.result);
      std::optional<ConstantInfo> scalar = id ? describe(global) : std::nullopt;
      if (!scalar) continue;
      ConstantInfo& first = by_id.try_emplace(*id, *scalar).first->second;
      if (first.layout.size != scalar->layout.size)
        fail(errc::invalid, "SpecId {} is given to constants of different sizes: {} and {}", *id,
             first.layout.spelling, scalar->layout.spelling);
      if (first.raw_name.empty()) first.name = first.raw_name = scalar->raw_name;
    }
    std::vector<ConstantInfo> all;
    all.reserve(by_id.size());
    for (auto& [id, scalar] : by_id) all.push_back(std::move(scalar));
    return all;
  }

  void append_composites(std::vector<ConstantInfo>& all) {
    std::unordered_set<Id> inner;
    for (const Instruction& global : module_.globals())
      if (global.opcode == OpSpecConstantComposite)
        inner.insert(global.operands.begin(), global.operands.end());
    // A compiler makes the composite again wherever it is read.
    std::set<std::vector<std::uint32_t>> seen;
    for (const Instruction& global : module_.globals()) {
      if (global.opcode != OpSpecConstantComposite || inner.contains(global.result)) continue;
      std::optional<ConstantInfo> composite = describe(global);
      if (!composite ||
          std::set(composite->ids.begin(), composite->ids.end()).size() != composite->ids.size())
        continue;
      if (composite->name.empty()) composite->name = module_.name(global.type);
      if (seen.insert(composite->ids).second) all.push_back(std::move(*composite));
    }
  }

private:
  /// Nothing for a constant that cannot be set as a whole.
  std::optional<ConstantInfo> describe(const Instruction& constant) {
    const std::string name(module_.name(constant.result));
    ConstantInfo info{.name = name, .raw_name = name};
    try {
      if (types_.size(constant.type) > limits::value_bytes) return std::nullopt;
      info.layout = {types_.spelling(constant.type),
                     static_cast<std::uint32_t>(types_.size(constant.type)),
                     static_cast<std::uint32_t>(types_.alignment(constant.type))};
      info.default_value.resize(info.layout.size);
      spend((info.layout.size + name.size() + module_.name(constant.type).size()) / 64);
      if (!append_leaves(constant, constant.type, 0, info) || info.ids.empty()) return std::nullopt;
      return info;
    } catch (const Error&) {
      if (steps_ > limits::folded_members) throw;
      return std::nullopt; // Its type is bad, which its readers will find when they are built.
    }
  }

  bool append_leaves(const Instruction& constant, Id type, std::uint64_t offset,
                     ConstantInfo& info) {
    spend(1);
    if (constant.opcode == OpUndef || constant.opcode == OpConstantNull) return true; // Padding.
    if (constant.type != type) return false;
    if (const std::optional<std::uint32_t> id = spec_id(module_, constant.result)) {
      const std::optional<ScalarType> scalar = scalar_type(module_, type);
      if (!scalar || scalar == ScalarType::pointer) return false;
      const std::uint64_t bits = scalar_bits(module_, constant.result).value_or(0);
      std::memcpy(&info.default_value[offset], &bits, size_of(*scalar));
      info.layout.leaves.push_back({*scalar, static_cast<std::uint32_t>(offset)});
      info.ids.push_back(*id);
      return true;
    }
    if (constant.opcode != OpSpecConstantComposite && constant.opcode != OpConstantComposite)
      return false;
    for (std::uint64_t index = 0; index < constant.operands.size(); ++index)
      if (!append_leaves(module_.definition(constant.operands[index]),
                         types_.member_type(type, index),
                         offset + types_.member_offset(type, index), info))
        return false;
    return true;
  }

  void spend(std::uint64_t steps) {
    steps_ += steps;
    if (steps_ > limits::folded_members)
      fail(errc::invalid, "the constants have over {} members, the limit", limits::folded_members);
  }

  const Module& module_;
  Types types_;
  std::uint64_t steps_ = 0;
};

void find_readers(const Module& module, std::vector<ConstantInfo>& constants) {
  std::unordered_map<std::uint32_t, std::vector<ConstantInfo*>> owners;
  for (ConstantInfo& constant : constants)
    for (const std::uint32_t id : constant.ids) owners[id].push_back(&constant);
  UseGraph graph(module);
  std::uint64_t bytes = 0;
  for (const EntryPoint& kernel : module.entry_points()) {
    std::set<ConstantInfo*> read;
    for (const std::uint32_t id : graph.spec_ids_of(kernel)) {
      read.insert(owners[id].begin(), owners[id].end());
      bytes += owners[id].size();
    }
    bytes += read.size() * (sizeof(std::string) + kernel.name.size());
    if (bytes > limits::reflection_bytes)
      fail(errc::invalid, "listing the constants' readers takes over {} bytes, the limit",
           limits::reflection_bytes);
    for (ConstantInfo* constant : read) constant->kernels.emplace_back(kernel.name);
  }
}

} // namespace

std::vector<ConstantInfo> reflect_constants(const Module& module) {
  ConstantFinder finder(module);
  std::vector<ConstantInfo> constants = finder.scalars();
  if (constants.empty()) return constants;
  finder.append_composites(constants);
  find_readers(module, constants);
  return constants;
}

} // namespace specfold::spirv
