#include "spirv/variables.hpp"

#include "spirv/bind_variables.hpp"
#include "spirv/demands.hpp"
#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "spirv/reach.hpp"
#include "spirv/types.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

namespace specfold::spirv {
namespace {

using enum spv::Op;

/// In global or constant memory, and defined here.
bool is_data_variable(const Module& module, const Instruction& global) {
  return global.opcode == OpVariable &&
         (global.operand(0) == static_cast<Word>(spv::StorageClass::CrossWorkgroup) ||
          global.operand(0) == static_cast<Word>(spv::StorageClass::UniformConstant)) &&
         !module.find_decoration(global.result, spv::Decoration::BuiltIn) &&
         import_name(module, global.result).empty();
}

bool is_writable(const Module& module, const Instruction& variable) {
  return variable.operand(0) == static_cast<Word>(spv::StorageClass::CrossWorkgroup) &&
         !module.find_decoration(variable.result, spv::Decoration::Constant);
}

/// Each variable of `reach`, and its ID in `part`, which was extracted with that reach.
std::map<Id, Id> renumbered_variables(const Reach& reach, const Module& part) {
  std::vector<Id> ascending;
  for (const Instruction& global : part.globals())
    if (global.opcode == OpVariable) ascending.push_back(global.result);
  std::ranges::sort(ascending);
  std::map<Id, Id> renumbered;
  for (const Instruction* global : reach.globals)
    if (global->opcode == OpVariable)
      renumbered.emplace(global->result, ascending.at(renumbered.size()));
  return renumbered;
}

Id pointee_of(const Module& module, Id pointer) {
  const Instruction& type = module.definition(module.definition(pointer).type);
  if (type.opcode != OpTypePointer)
    fail(errc::invalid, "invalid SPIR-V: %{} is not a pointer", pointer);
  return type.operand(1);
}

} // namespace

/// Works on a module of the variables alone, frozen, since their sizes can depend on constants.
class ProgramVariables::Initializer {
public:
  Initializer(const Module& module, ProgramVariables& block)
      : module_(module), types_(module), block_(block) {}

  void run(std::span<const Id> original_ids, const std::map<Id, Id>& renumbered) {
    std::uint64_t size = 0;
    for (const Id original : original_ids) {
      const Id variable = renumbered.at(original);
      size = round_up(size, alignment_of(variable));
      offsets_[variable] = size;
      const std::uint64_t bytes = types_.size(pointee_of(module_, variable));
      block_.extents_[original] = {size, bytes};
      size += bytes;
      if (size > limits::variable_bytes)
        fail(errc::build, "the program-scope variables take over {} bytes, the limit",
             limits::variable_bytes);
    }
    block_.initial_.resize(std::max<std::uint64_t>(size, 1));
    for (const auto [variable, offset] : offsets_)
      if (const Instruction& definition = module_.definition(variable);
          definition.operands.size() > 1)
        write(definition.operand(1), pointee_of(module_, variable), offset);
  }

private:
  std::uint64_t alignment_of(Id variable) {
    std::uint64_t needed = types_.alignment(pointee_of(module_, variable));
    for (const Decoration& asked : module_.decorations(variable)) {
      if (asked.operands.empty()) continue;
      if (asked.kind == spv::Decoration::Alignment)
        needed = std::max<std::uint64_t>(needed, asked.operands[0]);
      if (asked.kind == spv::Decoration::AlignmentId)
        needed = std::max(needed, scalar_bits(module_, asked.operands[0]).value_or(1));
    }
    if (needed > alignment)
      fail(errc::kernel_not_supported, "variable '{}' is aligned to {} bytes; the limit is {}",
           module_.name(variable), needed, alignment);
    return std::bit_ceil(needed);
  }

  void write(Id constant, Id type, std::uint64_t offset) {
    if (++steps_ > limits::module_bytes / 16)
      fail(errc::build, "the initial values of the program-scope variables are too large");
    const Instruction& value = module_.definition(constant);
    if (value.opcode == OpConstantNull || value.opcode == OpUndef) return;
    if (value.opcode == OpConstantComposite || value.opcode == OpSpecConstantComposite) {
      for (std::size_t index = 0; index < value.operands.size(); ++index)
        write(value.operands[index], types_.member_type(type, index),
              offset + types_.member_offset(type, index));
      return;
    }
    const auto [bits, is_in_block] = evaluate(constant, 0);
    const std::uint64_t size = types_.size(type);
    if (!scalar_type(module_, type) || size != types_.size(value.type) ||
        (is_in_block && size != sizeof bits))
      fail(errc::build, "a variable of type {} has an initial value of type {}",
           types_.spelling(type), types_.spelling(value.type));
    std::memcpy(&block_.initial_[offset], &bits, size);
    if (is_in_block) block_.pointers_.push_back(offset);
  }

  struct Scalar {
    std::uint64_t bits;
    bool is_in_block; ///< The bits are an offset, to which the block's address must be added.

    Scalar operator+(std::uint64_t bytes) const { return {bits + bytes, is_in_block}; }
  };

  Scalar evaluate(Id constant, unsigned depth) {
    if (const auto found = offsets_.find(constant); found != offsets_.end())
      return {found->second, true};
    if (const auto number = scalar_bits(module_, constant)) return {*number, false};
    const Instruction& value = module_.definition(constant);
    if (value.opcode == OpSpecConstantOp && depth < limits::nesting) {
      const auto base = [&] { return evaluate(value.operand(1), depth + 1); };
      switch (static_cast<spv::Op>(value.operand(0) & spv::OpCodeMask)) {
      case OpBitcast:
      case OpPtrCastToGeneric:
      case OpGenericCastToPtr:
      case OpConvertPtrToU:
      case OpConvertUToPtr: return base();
      case OpAccessChain:
      case OpInBoundsAccessChain: return base() + member_offset(value, 2);
      case OpPtrAccessChain:
      case OpInBoundsPtrAccessChain:
        return base() + member_offset(value, 3) +
               (index(value.operand(2)) * types_.size(pointee_of(module_, value.operand(1))));
      default: break;
      }
    }
    if (const std::string_view name = import_name(module_, constant); !name.empty())
      fail(errc::kernel_not_supported, "an initial value points to '{}', which is undefined", name);
    fail(errc::kernel_not_supported, "the initial value of a program-scope variable can only point "
                                     "to a variable in global or constant memory");
  }

  std::uint64_t member_offset(const Instruction& chain, std::size_t first_index) {
    Id type = pointee_of(module_, chain.operand(1));
    std::uint64_t offset = 0;
    for (const Id step : chain.operands.subspan(first_index)) {
      // An array may be indexed up to its end.
      const bool is_struct = module_.definition(type).opcode == OpTypeStruct;
      const Id member = types_.member_type(type, is_struct ? index(step) : 0);
      offset +=
          is_struct ? types_.member_offset(type, index(step)) : index(step) * types_.size(member);
      type = member;
    }
    // LLVM 22's back end passes a count of bytes off as an index, and only the type betrays it.
    if (types_.spelling(type) != types_.spelling(pointee_of(module_, chain.result)))
      fail(errc::build, "an initial value reaches {} but is declared {}", types_.spelling(type),
           types_.spelling(chain.type));
    return offset;
  }

  /// Sign-extended.
  std::uint64_t index(Id constant) {
    const std::optional<std::uint64_t> bits = scalar_bits(module_, constant);
    const Id type = module_.definition(constant).type;
    if (!bits || !scalar_type(module_, type))
      fail(errc::kernel_not_supported, "an initial value has an index that is not a number");
    const std::uint64_t spare = 64 - (8 * types_.size(type));
    return static_cast<std::int64_t>(*bits << spare) >> spare;
  }

  const Module& module_;
  Types types_;
  ProgramVariables& block_;
  std::map<Id, std::uint64_t> offsets_;
  std::uint64_t steps_ = 0;
};

std::vector<Id> block_variables(const Module& module) {
  // An edge joins a variable or a constant to each address that it is made of.
  std::unordered_map<Id, std::vector<Id>> neighbours;
  std::vector<Id> pending;
  for (const Instruction& global : module.globals()) {
    if (!is_data_variable(module, global)) continue;
    neighbours.try_emplace(global.result);
    if (is_writable(module, global)) pending.push_back(global.result);
  }
  if (neighbours.empty()) return {};
  std::vector<std::uint32_t> positions;
  for (const Instruction& global : module.globals()) {
    if (global.type == 0 || (global.opcode == OpVariable && !neighbours.contains(global.result)))
      continue;
    find_id_operands(module, global, positions);
    for (const std::uint32_t at : positions) {
      const Id used = global.operands[at];
      if (!neighbours.contains(used)) continue;
      neighbours[used].push_back(global.result);
      neighbours[global.result].push_back(used);
      // A use before the definition may close a circle, which neither PTX nor SPIR-V can spell.
      if (module.find(used) >= &global) pending.push_back(used);
    }
  }

  std::vector<Id> variables;
  while (!pending.empty()) {
    const auto node = neighbours.extract(pending.back());
    pending.pop_back();
    if (node.empty()) continue;
    if (module.definition(node.key()).opcode == OpVariable) variables.push_back(node.key());
    std::ranges::copy(node.mapped(), std::back_inserter(pending));
  }
  std::ranges::sort(variables);
  return variables;
}

Id find_variable(const Module& module, std::string_view name) {
  Id exported = 0;
  for (const Instruction& global : module.globals()) {
    if (name.empty() || !is_data_variable(module, global)) continue;
    if (host_name(module, global.result) == name) return global.result;
    const Decoration* linkage =
        module.find_decoration(global.result, spv::Decoration::LinkageAttributes);
    if (linkage != nullptr &&
        Instruction{.opcode = linkage->form, .operands = linkage->operands}.string(0) == name)
      exported = global.result;
  }
  return exported;
}

ProgramVariables::ProgramVariables(Module module, const SpecValues& values)
    : module_(std::move(module)) {
  const std::vector<Id> variables = block_variables(module_);
  const Module part = freeze(extract_globals(module_, variables), values);
  Initializer(part, *this)
      .run(variables, renumbered_variables(find_reach(module_, variables), part));
}

Bytes ProgramVariables::initial_bytes(std::uint64_t address) const {
  Bytes bytes = initial_;
  for (const std::uint64_t at : pointers_) {
    std::uint64_t pointer = 0;
    std::memcpy(&pointer, &bytes[at], sizeof pointer);
    pointer += address;
    std::memcpy(&bytes[at], &pointer, sizeof pointer);
  }
  return bytes;
}

Module ProgramVariables::bind(const EntryPoint& kernel, const Module& frozen) const {
  std::map<Id, std::uint64_t> offsets;
  for (const auto [original, id] : renumbered_variables(find_reach(module_, kernel), frozen))
    if (const auto found = extents_.find(original); found != extents_.end())
      offsets.emplace(id, found->second.offset);
  return bind_variables(frozen, offsets);
}

} // namespace specfold::spirv
