#include "spirv/variables.hpp"

#include "spirv/bind_variables.hpp"
#include "spirv/limits.hpp"
#include "spirv/reach.hpp"
#include "spirv/types.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace specfold::spirv {
namespace {

using enum spv::Op;

bool is_program_variable(const Module& module, const Instruction& global) {
  return global.opcode == OpVariable &&
         global.operand(0) == static_cast<Word>(spv::StorageClass::CrossWorkgroup) &&
         !module.find_decoration(global.result, spv::Decoration::Constant) &&
         !module.find_decoration(global.result, spv::Decoration::BuiltIn) &&
         import_name(module, global.result).empty();
}

/// In ascending order, which extraction and freezing keep.
std::vector<Id> program_variables(const Module& module) {
  std::vector<Id> ids;
  for (const Instruction& global : module.globals())
    if (is_program_variable(module, global)) ids.push_back(global.result);
  std::ranges::sort(ids);
  return ids;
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

  void run(std::span<const Id> original_ids) {
    const std::vector<Id> variables = program_variables(module_);
    std::uint64_t size = 0;
    for (std::size_t index = 0; const Id variable : variables) {
      size = round_up(size, alignment_of(variable));
      block_.offsets_[original_ids[index++]] = offsets_[variable] = size;
      size += types_.size(pointee_of(module_, variable));
      if (size > limits::variable_bytes)
        fail(errc::build, "the program-scope variables take over {} bytes, the limit",
             limits::variable_bytes);
    }
    block_.initial_.resize(std::max<std::uint64_t>(size, 1));
    for (const Id variable : variables)
      if (const Instruction& definition = module_.definition(variable);
          definition.operands.size() > 1)
        write(definition.operand(1), pointee_of(module_, variable), offsets_[variable]);
  }

private:
  std::uint64_t alignment_of(Id variable) {
    const Decoration* asked = module_.find_decoration(variable, spv::Decoration::Alignment);
    const std::uint64_t needed = std::bit_ceil(
        std::max<std::uint64_t>(types_.alignment(pointee_of(module_, variable)),
                                asked && !asked->operands.empty() ? asked->operands[0] : 1));
    if (needed > alignment)
      fail(errc::kernel_not_supported, "variable '{}' is aligned to {} bytes; the limit is {}",
           module_.name(variable), needed, alignment);
    return needed;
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
    const std::optional<std::uint64_t> number = scalar_bits(module_, constant);
    const std::uint64_t bits = number ? *number : address(constant, 0);
    const std::uint64_t size = types_.size(type);
    if (!scalar_type(module_, type) || size != types_.size(value.type) ||
        (!number && size != sizeof bits))
      fail(errc::build, "a variable of type {} has an initial value of type {}",
           types_.spelling(type), types_.spelling(value.type));
    std::memcpy(&block_.initial_[offset], &bits, size);
    if (!number) block_.pointers_.push_back(offset);
  }

  /// As an offset into the block.
  std::uint64_t address(Id constant, unsigned depth) {
    if (const auto found = offsets_.find(constant); found != offsets_.end()) return found->second;
    const Instruction& value = module_.definition(constant);
    if (value.opcode == OpSpecConstantOp && depth < limits::nesting) {
      switch (static_cast<spv::Op>(value.operand(0) & spv::OpCodeMask)) {
      case OpBitcast:
      case OpPtrCastToGeneric:
      case OpGenericCastToPtr:
      case OpConvertPtrToU:
      case OpConvertUToPtr: return address(value.operand(1), depth + 1);
      case OpAccessChain:
      case OpInBoundsAccessChain:
        return address(value.operand(1), depth + 1) + member_offset(value, 2);
      case OpPtrAccessChain:
      case OpInBoundsPtrAccessChain:
        return address(value.operand(1), depth + 1) + member_offset(value, 3) +
               (index(value.operand(2)) * types_.size(pointee_of(module_, value.operand(1))));
      default: break;
      }
    }
    fail(errc::kernel_not_supported, "the initial value of a writable program-scope variable can "
                                     "only point to another such variable");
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

bool has_program_variables(const Module& module) { return !program_variables(module).empty(); }

ProgramVariables::ProgramVariables(Module module, const SpecValues& values)
    : module_(std::move(module)) {
  const std::vector<Id> variables = program_variables(module_);
  const Module part = freeze(extract_globals(module_, variables), values);
  Initializer(part, *this).run(variables);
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
  const std::vector<Id> renumbered = program_variables(frozen);
  std::map<Id, std::uint64_t> offsets;
  for (const Instruction* global : find_reach(module_, kernel).globals)
    if (const auto found = offsets_.find(global->result); found != offsets_.end())
      offsets.emplace(renumbered.at(offsets.size()), found->second);
  return bind_variables(frozen, offsets);
}

} // namespace specfold::spirv
