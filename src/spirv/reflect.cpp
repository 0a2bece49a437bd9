#include "spirv/reflect.hpp"

#include "spirv/declarations.hpp"
#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "spirv/pointers.hpp"
#include "spirv/types.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::spirv {
namespace {

using enum spv::Op;

bool is_by_value(const Module& module, Id parameter) {
  return std::ranges::any_of(module.decorations(parameter), [](const Decoration& decoration) {
    return decoration.kind == spv::Decoration::FuncParamAttr && !decoration.operands.empty() &&
           decoration.operands[0] == static_cast<Word>(spv::FunctionParameterAttribute::ByVal);
  });
}

ParameterKind kind_of_pointer(const Instruction& type) {
  switch (static_cast<spv::StorageClass>(type.operand(0))) {
  case spv::StorageClass::CrossWorkgroup:
  case spv::StorageClass::DeviceOnlyINTEL:
  case spv::StorageClass::HostOnlyINTEL:
  case spv::StorageClass::Generic: return ParameterKind::global_pointer;
  case spv::StorageClass::UniformConstant: return ParameterKind::constant_pointer;
  case spv::StorageClass::Workgroup: return ParameterKind::local_pointer;
  default: return ParameterKind::unsupported;
  }
}

ParameterKind kind_of(const Instruction& type) {
  switch (type.opcode) {
  case OpTypeBool:
  case OpTypeInt:
  case OpTypeFloat: return ParameterKind::scalar;
  case OpTypeVector: return ParameterKind::vector;
  case OpTypeStruct:
  case OpTypeArray: return ParameterKind::structure;
  case OpTypePointer: return kind_of_pointer(type);
  default: return ParameterKind::unsupported;
  }
}

std::optional<ScalarType> element_of(const Module& module, const Instruction& pointer) {
  const Instruction& pointee = module.definition(pointer.operand(1));
  return scalar_type(module, pointee.opcode == OpTypeVector ? pointee.operand(0) : pointee.result);
}

Parameter reflect_parameter(const Module& module, Types& types, const Instruction& parameter) {
  try {
    const Instruction* type = &module.definition(parameter.type);
    if (Parameter opaque; describe_image_or_sampler(*type, opaque)) return opaque;
    if (type->opcode == OpTypePointer && is_by_value(module, parameter.result))
      type = &module.definition(type->operand(1));
    Parameter reflected{.kind = kind_of(*type), .layout = types.layout(type->result)};
    if (type->opcode == OpTypePointer) reflected.element = element_of(module, *type);
    reflected.written = reflected.kind == ParameterKind::global_pointer ||
                        reflected.kind == ParameterKind::local_pointer;
    return reflected;
  } catch (const Error&) {
    // The type has no size, or is too large; the other kernels are none the worse.
    return {.kind = ParameterKind::unsupported, .layout = {types.spelling(parameter.type)}};
  }
}

/// Khronos's translator makes a kernel a bare call of the function that has the names.
const Function& unwrap(const Module& module, const Function& kernel) {
  if (kernel.body.size() != 3 || kernel.body[1].opcode != OpFunctionCall) return kernel;
  const Instruction& call = kernel.body[1];
  const Instruction* callee = module.find(call.operand(0));
  if (!callee || callee->opcode != OpFunction ||
      !std::ranges::equal(call.operands.subspan(1), kernel.parameters, {}, {},
                          &Instruction::result))
    return kernel;
  const Function& inner = module.function(callee->result);
  return inner.parameters.size() == kernel.parameters.size() ? inner : kernel;
}

void reflect_modes(const Module& module, const EntryPoint& kernel, KernelInfo& info) {
  for (const ExecutionMode& mode : kernel.modes) {
    if (mode.kind == spv::ExecutionMode::SubgroupSize && mode.operands.size() == 1)
      info.required_sub_group_size = mode.operands[0];
    if (mode.operands.size() != 3) continue;
    std::array sizes{mode.operands[0], mode.operands[1], mode.operands[2]};
    if (mode.kind == spv::ExecutionMode::LocalSizeId) {
      for (Word& size : sizes) size = module.find(size) ? scalar_bits(module, size).value_or(0) : 0;
      // An expression is only known once the constants are frozen.
      if (std::ranges::count(sizes, 0) == 0) info.required_group_size = sizes;
    }
    if (mode.kind == spv::ExecutionMode::LocalSize) info.required_group_size = sizes;
  }
}

/// `bytes` counts what has been described so far, apart from the leaves.
KernelInfo reflect_signature(const Module& module, Types& types, const EntryPoint& kernel,
                             std::uint64_t& bytes) {
  KernelInfo info{.name = std::string(kernel.name), .raw_name = std::string(kernel.name)};
  const Function& function = module.function(kernel.function);
  const Function& inner = unwrap(module, function);
  for (std::size_t index = 0; const Instruction& parameter : function.parameters) {
    const std::string_view name = module.name(parameter.result);
    info.parameters.push_back(reflect_parameter(module, types, parameter));
    info.parameters.back().name = name.empty() ? module.name(inner.parameters[index].result) : name;
    ++index;
    const Parameter& added = info.parameters.back();
    bytes += sizeof added + added.name.size() + added.layout.spelling.size();
    if (bytes + (sizeof(Leaf) * types.members_visited()) > limits::reflection_bytes)
      fail(errc::invalid, "describing the kernels' parameters takes over {} bytes, the limit",
           limits::reflection_bytes);
  }
  reflect_modes(module, kernel, info);
  return info;
}

void clear_unwritten(const Module& module, const Reach& reach, KernelInfo& info) {
  const PointerUse use = find_pointer_use(module, reach);
  for (std::size_t index = 0; Parameter& parameter : info.parameters)
    if (!use.written[index++] && parameter.kind != ParameterKind::image) parameter.written = false;
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
}

bool is_same_for_any_grouping(const Module& module, Id input) {
  const Decoration* builtin = module.find_decoration(input, spv::Decoration::BuiltIn);
  if (!builtin || builtin->operands.empty()) return false;
  switch (static_cast<spv::BuiltIn>(builtin->operands[0])) {
  case spv::BuiltIn::GlobalInvocationId:
  case spv::BuiltIn::GlobalLinearId:
  case spv::BuiltIn::GlobalOffset:
  case spv::BuiltIn::GlobalSize:
  case spv::BuiltIn::WorkDim: return true;
  default: return false;
  }
}

bool observes_groups(const Module& module, const Instruction& instruction) {
  switch (instruction.opcode) {
  case OpTypePointer:
    return instruction.operand(0) == static_cast<Word>(spv::StorageClass::Workgroup);
  case OpVariable:
    return (instruction.operand(0) == static_cast<Word>(spv::StorageClass::Input) ||
            !import_name(module, instruction.result).empty()) &&
           !is_same_for_any_grouping(module, instruction.result);
  case OpFunction:
    return mentions(import_name(module, instruction.result), {"ocal", "roup", "arrier"});
  default: return mentions(find_syntax(instruction.opcode)->name, {"roup", "ControlBarrier"});
  }
}

bool is_private(const Module& module, Id pointer) {
  const Instruction* value = module.find(pointer);
  const Instruction* type = value != nullptr ? module.find(value->type) : nullptr;
  return type != nullptr && type->opcode == OpTypePointer &&
         type->operand(0) == static_cast<Word>(spv::StorageClass::Function);
}

bool synchronizes(const Module& module, const Instruction& instruction) {
  const auto is_volatile_from = [&](std::size_t mask) {
    return mask < instruction.operands.size() &&
           (instruction.operands[mask] & static_cast<Word>(spv::MemoryAccessMask::Volatile)) != 0;
  };
  switch (instruction.opcode) {
  case OpLoad: return is_volatile_from(1) && !is_private(module, instruction.operand(0));
  case OpStore: return is_volatile_from(2) && !is_private(module, instruction.operand(0));
  case OpCopyMemory: return is_volatile_from(2);
  case OpCopyMemorySized: return is_volatile_from(3);
  case OpFunction:
    return mentions(import_name(module, instruction.result), {"tom", "arrier", "fence", "roup"});
  default:
    return module.find_decoration(instruction.result, spv::Decoration::Volatile) ||
           mentions(find_syntax(instruction.opcode)->name,
                    {"Atomic", "Barrier", "AsyncCopy", "WaitEvents"});
  }
}

} // namespace

KernelInfo reflect_kernel(const Module& module, const EntryPoint& kernel) {
  Types types(module);
  std::uint64_t bytes = 0;
  KernelInfo info = reflect_signature(module, types, kernel, bytes);
  clear_unwritten(module, find_reach(module, kernel), info);
  return info;
}

std::vector<KernelInfo> reflect_kernels(const Module& module) {
  const std::size_t budget = (4 * module.words().size()) + (1 << 22);
  std::size_t visited = 0;
  std::uint64_t bytes = 0;
  Types types(module);
  std::vector<KernelInfo> kernels;
  for (const EntryPoint& kernel : module.entry_points()) {
    kernels.push_back(reflect_signature(module, types, kernel, bytes));
    if (visited > budget) continue;
    const Reach reach = find_reach(module, kernel);
    visited += reach.steps;
    clear_unwritten(module, reach, kernels.back());
  }
  return kernels;
}

KernelTraits kernel_traits(const Module& module, const EntryPoint& kernel) {
  const Reach reach = find_reach(module, kernel);
  if (!reach.unknown.empty()) return {true, true, true};
  KernelTraits traits{.forges_pointers = find_pointer_use(module, reach).forges_pointers};
  reach.for_each([&](const Instruction& instruction) {
    traits.observes_groups = traits.observes_groups || observes_groups(module, instruction);
    traits.synchronizes = traits.synchronizes || synchronizes(module, instruction);
  });
  return traits;
}

} // namespace specfold::spirv
