#include "spirv/bind_variables.hpp"

#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "spirv/lines.hpp"
#include "spirv/transform.hpp"
#include "spirv/writer.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace specfold::spirv {
namespace {

using enum spv::Op;

class VariableBinder {
public:
  VariableBinder(const Module& module, const std::map<Id, std::uint64_t>& offsets)
      : module_(module), offsets_(offsets), bound_(module.bound()), lines_(module) {
    for (const auto& [variable, offset] : offsets) moving_.insert(variable);
    for (const Instruction& global : module.globals()) study(global);
    block_type_ = type(OpTypePointer, {static_cast<Word>(spv::StorageClass::CrossWorkgroup),
                                       type(OpTypeInt, {8, 0})});
  }

  /// What is left of the variables is no longer reached, so extracting again removes it.
  Module run() {
    for (const Function& function : module_.functions()) write_function(function);
    Writer out;
    out.add(OpCapability, {static_cast<Word>(spv::Capability::Int8)});
    bool in_functions = false;
    for_each_instruction(module_, [&](const Instruction& instruction) {
      in_functions |= instruction.opcode == OpFunction;
      if (!in_functions) out.add(instruction);
    });
    out.add(new_globals_);
    out.add(code_);
    const Module bound = out.finish(module_, bound_);
    return extract_kernel(bound, bound.entry_points().front());
  }

private:
  /// A constant that holds a variable's address has to become an instruction.
  void study(const Instruction& global) {
    if (global.type == 0)
      types_.try_emplace({global.opcode, {global.operands.begin(), global.operands.end()}},
                         global.result);
    const auto is_moving = [&](std::uint32_t at) { return moving_.contains(global.operands[at]); };
    if (offsets_.contains(global.result) || std::ranges::none_of(id_operands(global), is_moving))
      return;
    if (global.opcode != OpSpecConstantOp && global.opcode != OpConstantComposite &&
        global.opcode != OpSpecConstantComposite)
      fail(errc::kernel_not_supported, "a program-scope variable in local or private memory cannot "
                                       "have the address of another as its initial value");
    moving_.insert(global.result);
  }

  void write_function(const Function& function) {
    Instruction definition = function.definition;
    lines_.precede(definition, code_);
    const bool is_import = function.body.empty();
    const std::array operands{definition.operand(0),
                              is_import ? definition.operand(1) : extended(definition.operand(1))};
    definition.operands = operands;
    code_.add(definition);
    for (const Instruction& parameter : function.parameters) code_.add(parameter);
    if (!is_import) write_body(function.body);
    code_.add(OpFunctionEnd, {});
  }

  void write_body(std::span<const Instruction> body) {
    block_ = bound_++;
    code_.add(OpFunctionParameter, {block_type_, block_});
    local_ids_.clear();
    code_.add(body.front());
    lines_.precede(body.front(), code_);
    std::vector<std::pair<Id, Id>> late_values;
    for (body = body.subspan(1); !body.empty() && body.front().opcode == OpVariable;
         body = body.subspan(1)) {
      Instruction variable = body.front();
      if (variable.operands.size() > 1 && moving_.contains(variable.operands[1])) {
        late_values.emplace_back(variable.result, variable.operands[1]);
        variable.operands = variable.operands.first(1);
      }
      code_.add(variable);
    }
    Writer rest; // `localize` writes to `code_`, so the addresses come first.
    for (const auto& [variable, value] : late_values)
      rest.add(OpStore, {variable, localize(value, 0)});
    for (Instruction instruction : body) {
      lines_.precede(instruction, rest);
      std::vector<Word> operands = localized_operands(instruction, 0);
      if (instruction.opcode == OpFunctionCall && !module_.function(operands[0]).body.empty())
        operands.push_back(block_);
      instruction.operands = operands;
      rest.add(instruction);
    }
    code_.add(rest);
  }

  std::vector<Word> localized_operands(const Instruction& instruction, unsigned depth) {
    std::vector<Word> operands(instruction.operands.begin(), instruction.operands.end());
    for (const std::uint32_t at : id_operands(instruction))
      if (moving_.contains(operands[at])) operands[at] = localize(operands[at], depth);
    return operands;
  }

  Id localize(Id id, unsigned depth) {
    if (const auto found = local_ids_.find(id); found != local_ids_.end()) return found->second;
    if (depth > limits::nesting || bound_ > limits::id_bound)
      fail(errc::invalid, "the constants that hold variables' addresses are too many or too deep");
    const Instruction& global = module_.definition(id);
    if (global.opcode == OpVariable) return local_ids_[id] = address_of(global);
    const std::vector<Word> operands = localized_operands(global, depth + 1);
    const Id result = bound_++;
    if (global.opcode == OpSpecConstantOp)
      code_.add({static_cast<spv::Op>(operands[0] & spv::OpCodeMask), global.type, result,
                 std::span(operands).subspan(1)});
    else
      code_.add({OpCompositeConstruct, global.type, result, operands});
    return local_ids_[id] = result;
  }

  Id address_of(const Instruction& variable) {
    const Id offset = bound_++;
    const std::uint64_t bytes = offsets_.at(variable.result);
    const Id offset_type = type(OpTypeInt, {64, 0});
    new_globals_.add(OpConstant, {offset_type, offset, static_cast<Word>(bytes), 0});
    const Id first_byte = bound_++;
    code_.add(OpInBoundsPtrAccessChain, {block_type_, first_byte, block_, offset});
    if (variable.type == block_type_) return first_byte;
    if (variable.operand(0) == static_cast<Word>(spv::StorageClass::CrossWorkgroup)) {
      code_.add(OpBitcast, {variable.type, bound_, first_byte});
      return bound_++;
    }
    // No cast leads from global memory to constant memory.
    const Id number = bound_++;
    code_.add(OpConvertPtrToU, {offset_type, number, first_byte});
    code_.add(OpConvertUToPtr, {variable.type, bound_, number});
    return bound_++;
  }

  Id extended(Id function_type) {
    const std::span<const Word> old = module_.definition(function_type).operands;
    if (module_.definition(function_type).opcode != OpTypeFunction)
      fail(errc::invalid, "invalid SPIR-V: %{} is not a function type", function_type);
    std::vector<Word> operands(old.begin(), old.end());
    operands.push_back(block_type_);
    return type(OpTypeFunction, operands);
  }

  /// SPIR-V forbids declaring these twice.
  Id type(spv::Op opcode, const std::vector<Word>& operands) {
    const auto [found, is_new] = types_.try_emplace({opcode, operands}, bound_);
    if (is_new) new_globals_.add({opcode, 0, bound_++, operands});
    return found->second;
  }

  std::vector<std::uint32_t> id_operands(const Instruction& instruction) const {
    std::vector<std::uint32_t> positions;
    find_id_operands(module_, instruction, positions);
    return positions;
  }

  const Module& module_;
  const std::map<Id, std::uint64_t>& offsets_;
  Id bound_;
  LineCopier lines_;
  std::unordered_set<Id> moving_;
  std::map<std::pair<spv::Op, std::vector<Word>>, Id> types_;
  Id block_type_ = 0;
  Writer new_globals_;
  Writer code_;

  // Of the function being written.
  Id block_ = 0;
  std::unordered_map<Id, Id> local_ids_;
};

} // namespace

Module bind_variables(const Module& module, const std::map<Id, std::uint64_t>& offsets) {
  return VariableBinder(module, offsets).run();
}

} // namespace specfold::spirv
