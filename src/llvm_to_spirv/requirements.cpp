#include "llvm_to_spirv/globals.hpp"

namespace specfold::llvm_to_spirv {
namespace {

using spv::Capability;

// Newer than the oldest spirv-headers that we build with.
constexpr auto convert_to_bfloat = static_cast<spv::Op>(6116);
constexpr auto convert_from_bfloat = static_cast<spv::Op>(6117);
constexpr auto round_to_tensor_float = static_cast<spv::Op>(6426);
constexpr auto bfloat_conversion = static_cast<Capability>(6115);
constexpr auto tensor_float_rounding = static_cast<Capability>(6425);

Capability non_uniform_capability(spv::Op opcode) {
  if (opcode == OpGroupNonUniformElect) return Capability::GroupNonUniform;
  if (opcode <= OpGroupNonUniformAllEqual) return Capability::GroupNonUniformVote;
  if (opcode <= OpGroupNonUniformBallotFindMSB) return Capability::GroupNonUniformBallot;
  if (opcode <= OpGroupNonUniformShuffleXor) return Capability::GroupNonUniformShuffle;
  if (opcode <= OpGroupNonUniformShuffleDown) return Capability::GroupNonUniformShuffleRelative;
  return Capability::GroupNonUniformArithmetic;
}

void require_float_atomic(Globals& globals, bool adds, unsigned width) {
  using enum spv::Capability;
  if (!adds) {
    globals.require(width == 16   ? AtomicFloat16MinMaxEXT
                    : width == 32 ? AtomicFloat32MinMaxEXT
                                  : AtomicFloat64MinMaxEXT,
                    "SPV_EXT_shader_atomic_float_min_max");
    return;
  }
  globals.require_extension("SPV_EXT_shader_atomic_float_add");
  if (width == 16)
    globals.require(AtomicFloat16AddEXT, "SPV_EXT_shader_atomic_float16_add");
  else
    globals.require(width == 32 ? AtomicFloat32AddEXT : AtomicFloat64AddEXT);
}

} // namespace

bool require_for(Globals& globals, spv::Op opcode, const llvm::Type* data) {
  const auto within = [&](spv::Op first, spv::Op last) {
    return first <= opcode && opcode <= last;
  };
  const unsigned width = data->getScalarSizeInBits();
  if (opcode == OpAtomicFAddEXT || within(OpAtomicFMinEXT, OpAtomicFMaxEXT)) {
    require_float_atomic(globals, opcode == OpAtomicFAddEXT, width);
  } else if (within(OpAtomicLoad, OpAtomicXor)) {
    if (width == 64) globals.require(Capability::Int64Atomics);
  } else if (within(OpGroupAll, OpGroupSMax)) {
    globals.require(Capability::Groups);
  } else if (within(OpGroupIMulKHR, OpGroupLogicalXorKHR)) {
    globals.require(Capability::GroupUniformArithmeticKHR, "SPV_KHR_uniform_group_instructions");
  } else if (within(OpGroupNonUniformElect, OpGroupNonUniformLogicalXor)) {
    globals.require(non_uniform_capability(opcode));
    globals.require_version(0x00010300);
  } else if (opcode == OpGroupNonUniformRotateKHR) {
    globals.require(Capability::GroupNonUniformRotateKHR, "SPV_KHR_subgroup_rotate");
    globals.require_version(0x00010300);
  } else if (within(OpSubgroupShuffleINTEL, OpSubgroupShuffleXorINTEL)) {
    globals.require(Capability::SubgroupShuffleINTEL, "SPV_INTEL_subgroups");
  } else if (within(OpSubgroupBlockReadINTEL, OpSubgroupBlockWriteINTEL)) {
    globals.require(Capability::SubgroupBufferBlockIOINTEL, "SPV_INTEL_subgroups");
  } else if (within(OpControlBarrierArriveINTEL, OpControlBarrierWaitINTEL)) {
    globals.require(Capability::SplitBarrierINTEL, "SPV_INTEL_split_barrier");
  } else if (within(convert_to_bfloat, convert_from_bfloat)) {
    globals.require(bfloat_conversion, "SPV_INTEL_bfloat16_conversion");
  } else if (opcode == round_to_tensor_float) {
    globals.require(tensor_float_rounding, "SPV_INTEL_tensor_float32_conversion");
  } else if (within(OpBitFieldInsert, OpBitReverse)) {
    globals.require(Capability::BitInstructions, "SPV_KHR_bit_instructions");
  } else {
    // Conversions, arithmetic, comparisons and bits need nothing more, nor do these few.
    return within(OpConvertFToU, OpBitCount) || within(OpControlBarrier, OpMemoryBarrier) ||
           within(OpGroupAsyncCopy, OpGroupWaitEvents) ||
           within(OpAtomicFlagTestAndSet, OpAtomicFlagClear) ||
           within(OpVectorExtractDynamic, OpVectorInsertDynamic) ||
           opcode == OpGenericPtrMemSemantics || opcode == OpSampledImage ||
           opcode == OpImageSampleExplicitLod || within(OpImageRead, OpImageQuerySize);
  }
  return true;
}

} // namespace specfold::llvm_to_spirv
