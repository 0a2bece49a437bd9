#include "frontend/sycl/buffer_parameter.hpp"

#include "spirv/grammar.hpp"
#include "spirv/writer.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace specfold::frontend {
namespace {

using enum spv::Op;
using spirv::Id;
using spirv::Instruction;
using spirv::Word;

/// Follows a pointer through casts, calls and the stack slots of unoptimized code.
class PointerUses {
public:
  explicit PointerUses(const spirv::Module& module) : module_(module) {
    std::vector<std::uint32_t> positions;
    for (const spirv::Function& function : module.functions())
      for (const Instruction& instruction : function.body) {
        complete_ &= spirv::find_syntax(instruction.opcode) != nullptr;
        spirv::find_id_operands(module, instruction, positions);
        for (const std::uint32_t position : positions)
          uses_[instruction.operands[position]].push_back({&instruction, position});
      }
  }

  bool is_used(Id id) const { return uses_.contains(id); }

  /// True only if no memory is reached through `pointer` and it goes nowhere unseen.
  bool is_idle(Id pointer) {
    pending_ = {{pointer, false}};
    for (std::set<Holder> seen; !pending_.empty();) {
      const Holder holder = pending_.back();
      pending_.pop_back();
      if (!seen.insert(holder).second || !is_used(holder.id)) continue;
      for (const auto [user, position] : uses_.at(holder.id))
        if (!follow(*user, position, holder.is_slot)) return false;
    }
    return complete_;
  }

private:
  /// The pointer itself, or the address of a variable that holds it.
  struct Holder {
    Id id;
    bool is_slot;
    auto operator<=>(const Holder&) const = default;
  };

  bool follow(const Instruction& user, std::uint32_t position, bool is_slot) {
    switch (user.opcode) {
    case OpBitcast:
    case OpPtrCastToGeneric:
    case OpPtrAccessChain: pending_.push_back({user.result, is_slot}); return true;
    case OpLoad: pending_.push_back({user.result, false}); return is_slot;
    case OpStore: {
      if (position == 0 || is_slot) return position == 0 && is_slot;
      const Instruction* slot = &module_.definition(user.operand(0));
      for (int casts = 0;
           casts < 4 && (slot->opcode == OpBitcast || slot->opcode == OpPtrCastToGeneric); ++casts)
        slot = &module_.definition(slot->operand(0));
      pending_.push_back({slot->result, true});
      return slot->opcode == OpVariable &&
             slot->operand(0) == static_cast<Word>(spv::StorageClass::Function);
    }
    case OpFunctionCall: {
      // From here on, the handler alone has it, for the reads that are now native.
      const Id callee = user.operand(0);
      if (module_.name(callee).find("__init_specialization_constants_buffer") !=
          std::string_view::npos)
        return !is_slot;
      const spirv::Function& function = module_.function(callee);
      if (position == 0 || position > function.parameters.size()) return false;
      pending_.push_back({function.parameters[position - 1].result, is_slot});
      return !function.body.empty();
    }
    default: return false;
    }
  }

  const spirv::Module& module_;
  std::unordered_map<Id, std::vector<std::pair<const Instruction*, std::uint32_t>>> uses_;
  std::vector<Holder> pending_;
  bool complete_ = true;
};

bool ends_in_pointer_to_bytes(const KernelInfo& kernel) {
  return !kernel.parameters.empty() &&
         kernel.parameters.back().kind == ParameterKind::global_pointer &&
         kernel.parameters.back().element == ScalarType::i8;
}

/// Khronos's translator wraps each kernel around a function of the same name. Drivers take the two
/// for one, and crash if their parameters differ.
std::unordered_set<Id> find_namesakes(const spirv::Module& module, const std::set<Id>& kernels) {
  std::unordered_set<Id> namesakes;
  for (const spirv::EntryPoint& entry : module.entry_points()) {
    if (!kernels.contains(entry.function)) continue;
    for (const Instruction& call : module.function(entry.function).body)
      if (call.opcode == OpFunctionCall && module.name(call.operand(0)) == entry.name &&
          !module.function(call.operand(0)).body.empty())
        namesakes.insert(call.operand(0));
  }
  return namesakes;
}

/// The parameter lives on as a null constant with the same ID.
spirv::Module without_last_parameters(const spirv::Module& module, const std::set<Id>& kernels) {
  Id bound = module.bound();
  std::map<std::vector<Word>, Id> function_types;
  for (const Instruction& global : module.globals())
    if (global.opcode == OpTypeFunction)
      function_types[{global.operands.begin(), global.operands.end()}] = global.result;
  spirv::Writer declarations;
  std::unordered_map<Id, Id> new_types;
  std::unordered_set<Id> removed;
  for (const Id id : kernels) {
    const spirv::Function& kernel = module.function(id);
    std::vector<Word> signature{kernel.definition.type};
    for (const Instruction& parameter : kernel.parameters) signature.push_back(parameter.type);
    signature.pop_back();
    Id& type = function_types[signature];
    if (type == 0) declarations.add({OpTypeFunction, 0, type = bound++, signature});
    new_types[id] = type;
    declarations.add(OpConstantNull,
                     {kernel.parameters.back().type, kernel.parameters.back().result});
    removed.insert(kernel.parameters.back().result);
  }

  const std::unordered_set<Id> made_anonymous = find_namesakes(module, kernels);
  spirv::Writer out;
  bool declared = false;
  spirv::for_each_instruction(module, [&](const Instruction& instruction) {
    if (instruction.opcode == OpFunction && !std::exchange(declared, true)) out.add(declarations);
    const bool annotates = instruction.opcode == OpDecorate || instruction.opcode == OpName;
    if (removed.contains(annotates ? instruction.operand(0) : instruction.result)) return;
    if (annotates && made_anonymous.contains(instruction.operand(0))) return;
    if (const auto type = new_types.find(instruction.result); type != new_types.end())
      out.add(OpFunction,
              {instruction.type, instruction.result, instruction.operand(0), type->second});
    else
      out.add(instruction);
  });
  return out.finish(module, bound);
}

} // namespace

void remove_buffer_parameters(Unit& unit) {
  if (std::ranges::none_of(unit.kernels, ends_in_pointer_to_bytes)) return;
  std::unordered_set<std::string_view> readers;
  for (const ConstantInfo& constant : unit.constants)
    readers.insert(constant.kernels.begin(), constant.kernels.end());

  PointerUses uses(unit.module);
  std::set<Id> changed;
  for (std::size_t index = 0; KernelInfo& kernel : unit.kernels) {
    const Id function = unit.module.entry_points()[index++].function;
    if (!readers.contains(kernel.raw_name) || !ends_in_pointer_to_bytes(kernel) ||
        uses.is_used(function) ||
        !uses.is_idle(unit.module.function(function).parameters.back().result))
      continue;
    changed.insert(function);
    kernel.parameters.pop_back();
  }
  if (!changed.empty()) unit.module = without_last_parameters(unit.module, changed);
}

} // namespace specfold::frontend
