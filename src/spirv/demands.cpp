#include "spirv/demands.hpp"

#include "spirv/error_bounds.hpp"
#include "spirv/grammar.hpp"
#include "spirv/reflect.hpp"
#include "spirv/types.hpp"
#include "support/fail.hpp"

#include <spirv/unified1/OpenCL.std.h>

#include <algorithm>
#include <array>
#include <bit>

namespace specfold::spirv {
namespace {

using enum spv::Op;

// The numbers below are of what the oldest supported spirv-headers lacks.
constexpr auto fp_fast_math_default = static_cast<spv::ExecutionMode>(6028);
constexpr auto newer_harmless_modes = std::to_array<Word>({
    6160, // RegisterMapInterfaceINTEL
    6446, // NamedSubgroupSizeINTEL, which asks for the device's own size
    6461,
    6462,
    6463, // Limits on registers
});
constexpr auto newer_harmless_decorations = std::to_array<Word>({
    5940,                                                 // RuntimeAlignedINTEL
    6147, 6148, 6149, 6188, 6190, 6191,                   // How the host reaches a variable
    6409,                                                 // ArgumentAttributeINTEL
    6442, 6443,                                           // Cache controls
    5883, 5884, 5885, 6151, 6172, 6173, 6175, 6176, 6177, // For FPGAs
    6178, 6179, 6180, 6181, 6182, 6183,
});

[[noreturn]] void refuse_demand(std::string_view demand) {
  fail(errc::kernel_not_supported, "it uses {}, which specfold does not support", demand);
}

template <class Enum> std::string with_name(std::string_view kind, Enum value) {
  if (const std::string_view name = name_of(value); !name.empty())
    return fmt::format("the {} {}", kind, name);
  return fmt::format("the {} {}", kind, static_cast<Word>(value));
}

/// Capabilities and extensions only allow things, which are then judged one by one. A module
/// declares them for all its kernels, so that refusing a known one would spoil good neighbours.
void check_declarations(const Module& module) {
  for (const Instruction& declaration : module.preamble()) {
    if (declaration.opcode == OpExtension && !is_known_extension(declaration.string(0)))
      refuse_demand(fmt::format("the extension {}", declaration.string(0)));
    if (declaration.opcode != OpCapability) continue;
    const auto capability = static_cast<spv::Capability>(declaration.operand(0));
    if (name_of(capability).empty() || capability == spv::Capability::VulkanMemoryModel)
      refuse_demand(with_name("capability", capability));
  }
}

void check_mode(spv::ExecutionMode mode) {
  using enum spv::ExecutionMode;
  switch (mode) {
  case LocalSize:
  case LocalSizeId:
  case SubgroupSize:
  case ContractionOff:
  case Initializer:
  case Finalizer: return;
  case RoundingModeRTZ:
  case RoundingModeRTPINTEL:
  case RoundingModeRTNINTEL:
    refuse_demand(fmt::format("a default rounding mode other than to nearest ({})", name_of(mode)));
  default:
    if (mode != fp_fast_math_default && !changes_no_result(mode))
      refuse_demand(with_name("execution mode", mode));
  }
}

/// No finalizer is run. The variables end with their bundle, so that only what a finalizer does
/// elsewhere could be missed.
void check_finalizer(const Module& module, const EntryPoint& finalizer) {
  bool acts_outside = kernel_traits(module, finalizer).forges_pointers;
  find_reach(module, finalizer).for_each([&](const Instruction& instruction) {
    acts_outside |=
        is_opencl_instruction(module, instruction) && instruction.operand(1) == OpenCLLIB::Printf;
  });
  if (acts_outside)
    refuse_demand("a Finalizer or destructor that prints or follows a stored pointer");
}

bool is_supported(const Module& module, Types& types, Id target, const Decoration& decoration) {
  using enum spv::Decoration;
  if (decoration.kind == max_error_decoration) return allowed_error(module, target).has_value();
  const Instruction literals{.opcode = decoration.form, .operands = decoration.operands};
  switch (decoration.kind) {
  case SpecId:
  case CPacked:
  case BuiltIn:
  case Volatile:
  case Constant:
  case SaturatedConversion:
  case FPRoundingMode:
  case NoContraction:
  case LinkageAttributes:
  case Alignment:
  case AlignmentId: return true;
  case FuncParamAttr:
    return literals.operand(0) <= static_cast<Word>(spv::FunctionParameterAttribute::NoReadWrite) ||
           literals.operand(0) ==
               static_cast<Word>(spv::FunctionParameterAttribute::RuntimeAlignedINTEL);
  case ArrayStride: {
    const Instruction& type = module.definition(target);
    return literals.operand(0) == types.size(type.operand(type.opcode == OpTypePointer ? 1 : 0));
  }
  // Zero is to nearest, with denormals, and IEEE 754.
  case FunctionRoundingModeINTEL:
  case FunctionDenormModeINTEL:
  case FunctionFloatingPointModeINTEL: return literals.operand(1) == 0;
  default: return changes_no_result(decoration.kind);
  }
}

void check_decorations(const Module& module, Types& types, const Instruction& target) {
  for (const Decoration& decoration : module.decorations(target.result))
    if (!is_supported(module, types, target.result, decoration))
      refuse_demand(describe(decoration.kind));
  if (target.opcode != OpTypeStruct) return;
  for (const MemberDecoration& decoration : module.member_decorations(target.result)) {
    const bool is_natural_offset =
        decoration.kind == spv::Decoration::Offset && !decoration.operands.empty() &&
        decoration.operands[0] == types.member_offset(target.result, decoration.member);
    if (!is_natural_offset && !changes_no_result(decoration.kind))
      refuse_demand(describe(decoration.kind) + " on a member");
  }
}

void check_memory_operands(const Instruction& access) {
  using enum spv::MemoryAccessMask;
  const auto bits = [](spv::MemoryAccessMask mask) { return static_cast<Word>(mask); };
  const Word with_operands = bits(Aligned | AliasScopeINTELMask | NoAliasINTELMask);
  const Word known = with_operands | bits(Volatile | Nontemporal);
  for (std::size_t at = find_syntax(access.opcode)->required.size(); at < access.operands.size();) {
    const Word mask = access.operands[at];
    if ((mask & bits(MakePointerAvailable)) != 0)
      refuse_demand("the memory operand MakePointerAvailable");
    if ((mask & bits(MakePointerVisible)) != 0)
      refuse_demand("the memory operand MakePointerVisible");
    if ((mask & bits(NonPrivatePointer)) != 0)
      refuse_demand("the memory operand NonPrivatePointer");
    if ((mask & ~known) != 0) refuse_demand(fmt::format("the memory operand {:#x}", mask & ~known));
    at += 1 + std::popcount(mask & with_operands);
  }
}

/// Without `device_image_scope`, it holds a pointer that a SYCL runtime sets, then its first value.
void check_device_global(const Module& module, const Instruction& variable) {
  const Instruction& pointer = module.definition(variable.type);
  if (pointer.opcode != OpTypePointer) return;
  bool is_device_global = !host_name(module, variable.result).empty();
  for (const Instruction* type = &module.definition(pointer.operand(1));
       type->opcode == OpTypeStruct && !type->operands.empty(); is_device_global = false) {
    // Clang often spells the class as a struct without a name.
    if (!is_device_global && module.name(type->result).find("::device_global") == std::string::npos)
      return;
    const Instruction& first = module.definition(type->operands[0]);
    if (first.opcode == OpTypePointer && type->operands.size() > 1)
      refuse_demand(fmt::format("the device_global '{}' without device_image_scope",
                                module.name(variable.result)));
    type = &first;
  }
}

} // namespace

bool changes_no_result(spv::ExecutionMode mode) {
  using enum spv::ExecutionMode;
  switch (mode) {
  case LocalSizeHint:
  case LocalSizeHintId:
  case VecTypeHint:
  case DenormPreserve:
  case SignedZeroInfNanPreserve:
  case RoundingModeRTE:
  case FloatingPointModeIEEEINTEL:
  case MaxWorkgroupSizeINTEL:
  case MaxWorkDimINTEL:
  case NoGlobalOffsetINTEL:
  case NumSIMDWorkitemsINTEL:
  case SchedulerTargetFmaxMhzINTEL:
  case StreamingInterfaceINTEL: return true;
  default: return std::ranges::count(newer_harmless_modes, static_cast<Word>(mode)) != 0;
  }
}

bool changes_no_result(spv::Decoration decoration) {
  using enum spv::Decoration;
  switch (decoration) {
  // Promises and permissions.
  case RelaxedPrecision:
  case FPFastMathMode:
  case NoSignedWrap:
  case NoUnsignedWrap:
  case Restrict:
  case RestrictPointer:
  case Aliased:
  case AliasedPointer:
  case AliasScopeINTEL:
  case NoAliasINTEL:
  case NonWritable:
  case NonReadable:
  case Uniform:
  case UniformId:
  case NonUniform:
  case MaxByteOffset:
  case MaxByteOffsetId:
  // Notes for tools.
  case UserSemantic:
  case UserTypeGOOGLE:
  // These describe instructions that are refused.
  case ReferencedIndirectlyINTEL:
  case ClobberINTEL:
  case SideEffectsINTEL:
  case IOPipeStorageINTEL: return true;
  default: {
    const bool is_for_fpgas =
        (RegisterINTEL <= decoration && decoration <= ForcePow2DepthINTEL) ||
        (BurstCoalesceINTEL <= decoration && decoration <= BufferLocationINTEL);
    return is_for_fpgas ||
           std::ranges::count(newer_harmless_decorations, static_cast<Word>(decoration)) != 0;
  }
  }
}

std::string_view host_name(const Module& module, Id variable) {
  for (const Word host_access : {6147, 6188})
    if (const Decoration* found = module.find_decoration(variable, spv::Decoration{host_access}))
      return Instruction{.opcode = found->form, .operands = found->operands}.string(1);
  return {};
}

std::string describe(spv::Decoration decoration) { return with_name("decoration", decoration); }

void check_demands(const Module& module, const EntryPoint& kernel, const Reach& reach) {
  check_declarations(module);
  for (const ExecutionMode& mode : kernel.modes) check_mode(mode.kind);
  for (const EntryPoint& other : module.entry_points())
    if (other.has_mode(spv::ExecutionMode::Finalizer)) check_finalizer(module, other);
  Types types(module);
  reach.for_each([&](const Instruction& instruction) {
    if (instruction.result != 0) check_decorations(module, types, instruction);
    if (instruction.opcode >= OpLoad && instruction.opcode <= OpCopyMemorySized)
      check_memory_operands(instruction);
  });
}

void check_device_globals(const Module& module, const Reach& reach) {
  for (const Instruction* global : reach.globals)
    if (global->opcode == OpVariable &&
        global->operand(0) == static_cast<Word>(spv::StorageClass::CrossWorkgroup))
      check_device_global(module, *global);
}

} // namespace specfold::spirv
