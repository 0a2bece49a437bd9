#include "spirv/capabilities.hpp"

#include "spirv/grammar.hpp"

#include <algorithm>
#include <set>

namespace specfold::spirv {
namespace {

/// The kinds of instruction that some code has.
class Usage {
public:
  explicit Usage(const Reach& reach) {
    reach.for_each([&](const Instruction& instruction) {
      opcodes_.insert(instruction.opcode);
      if (instruction.opcode == spv::Op::OpTypeFloat) float_widths_.insert(instruction.operand(0));
      if (instruction.opcode == spv::Op::OpTypeInt) int_widths_.insert(instruction.operand(0));
      if (instruction.opcode == spv::Op::OpTypeVector && instruction.operand(1) > 4)
        has_long_vectors_ = true;
    });
  }

  bool may_need(spv::Capability capability) const {
    using enum spv::Capability;
    switch (capability) {
    case Float16:
    case Float16Buffer: return float_widths_.contains(16);
    case Float64: return float_widths_.contains(64);
    case Int8: return int_widths_.contains(8);
    case Int16: return int_widths_.contains(16);
    case Vector16: return has_long_vectors_;
    case Int64Atomics: return has("OpAtomic");
    case AtomicFloat16AddEXT: return has("OpAtomicFAdd") && float_widths_.contains(16);
    case AtomicFloat32AddEXT: return has("OpAtomicFAdd");
    case AtomicFloat64AddEXT: return has("OpAtomicFAdd") && float_widths_.contains(64);
    case AtomicFloat16MinMaxEXT: return has("OpAtomicFM") && float_widths_.contains(16);
    case AtomicFloat32MinMaxEXT: return has("OpAtomicFM");
    case AtomicFloat64MinMaxEXT: return has("OpAtomicFM") && float_widths_.contains(64);
    case ImageBasic:
    case ImageReadWrite:
    case ImageMipmap:
    case Image1D:
    case ImageBuffer:
    case Sampled1D:
    case SampledBuffer:
    case LiteralSampler: return has("OpTypeImage") || has("OpTypeSampler");
    case Pipes: return has("OpTypePipe") || has("OpTypeReserveId");
    case SubgroupShuffleINTEL: return has("OpSubgroupShuffle");
    case SubgroupBufferBlockIOINTEL: return has("OpSubgroupBlock");
    case SubgroupImageBlockIOINTEL: return has("OpSubgroupImageBlock");
    case ExpectAssumeKHR: return has("OpExpect") || has("OpAssumeTrue");
    default: return true;
    }
  }

  bool may_need(std::string_view extension) const {
    if (extension == "SPV_INTEL_subgroups") return has("OpSubgroup");
    if (extension == "SPV_KHR_expect_assume") return may_need(spv::Capability::ExpectAssumeKHR);
    if (extension == "SPV_EXT_shader_atomic_float_add") return has("OpAtomicFAdd");
    if (extension == "SPV_EXT_shader_atomic_float_min_max") return has("OpAtomicFM");
    return extension != "SPV_KHR_non_semantic_info";
  }

private:
  bool has(std::string_view prefix) const {
    return std::ranges::any_of(
        opcodes_, [&](spv::Op opcode) { return find_syntax(opcode)->name.starts_with(prefix); });
  }

  std::set<spv::Op> opcodes_;
  std::set<Word> float_widths_;
  std::set<Word> int_widths_;
  bool has_long_vectors_ = false;
};

} // namespace

void write_capabilities(const Module& module, const Reach& reach, Writer& out) {
  const Usage usage(reach);
  // A capability that is dropped may have been all that implied these.
  std::set capabilities{spv::Capability::Addresses, spv::Capability::Kernel,
                        spv::Capability::Int64};
  std::set<std::string_view> extensions;
  for (const Instruction& declaration : module.preamble()) {
    if (declaration.opcode == spv::Op::OpCapability)
      capabilities.insert(static_cast<spv::Capability>(declaration.operand(0)));
    if (declaration.opcode == spv::Op::OpExtension) extensions.insert(declaration.string(0));
  }
  for (const spv::Capability capability : capabilities)
    if (usage.may_need(capability)) out.add(spv::Op::OpCapability, {static_cast<Word>(capability)});
  for (const std::string_view extension : extensions)
    if (usage.may_need(extension)) out.add(spv::Op::OpExtension, {}, extension);
}

} // namespace specfold::spirv
