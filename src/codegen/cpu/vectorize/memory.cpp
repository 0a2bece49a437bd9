#include "codegen/common/source_lines.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/vectorize/access.hpp"
#include "codegen/cpu/vectorize/addresses.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool has_vector_form(const Instruction& instruction) {
  Type* element = getLoadStoreType(&instruction)->getScalarType();
  if (!is_plain_access(instruction) || element->isAggregateType()) return false;
  const std::uint64_t bits = instruction.getDataLayout().getTypeSizeInBits(element);
  return bits >= 8 && bits <= 64 && isPowerOf2_64(bits);
}

Values follow_pitch(const Access& access, Stride stride, std::int64_t pitch) {
  Lanes& lanes = access.lanes;
  IRBuilder<>& builder = lanes.builder;
  const bool is_masked = !is_full(lanes.mask) && has_masked_form(access, pitch);
  Value* first = lanes.first(access.pointer);
  Value* is_dense = lanes.follows_stride(access.pointer);
  if (!stride.is_exact() && stride.sure_bits >= 32 &&
      points_into_small_object(lanes, access.pointer)) {
    if (Value* within = is_masked ? first_within_object(lanes, access.pointer) : first) {
      first = within;
      is_dense = builder.getTrue();
    }
  } else if (!stride.is_exact() && is_masked && access.is_local() && pitch != 0) {
    // In a small tile most vectors touch a border, where the lanes that stray are often idle.
    if (Value* follow = active_lanes_follow(lanes, access.pointer, stride.step)) {
      first = first_within_object(lanes, access.pointer);
      is_dense = follow;
    }
  }
  if (!is_masked) is_dense = builder.CreateAnd(is_dense, all_lanes(builder, lanes.mask));
  return if_likely(
      builder, is_dense,
      [&] { return access_densely(access, pitch, first, is_masked ? lanes.mask : nullptr); },
      [&] { return access_sparsely(access, /*is_rare=*/true); });
}

} // namespace

Access::Access(Lanes& lanes, Instruction& instruction)
    : lanes(lanes), instruction(instruction), pointer(getLoadStorePointerOperand(&instruction)),
      element(getLoadStoreType(&instruction)->getScalarType()),
      element_bytes(
          static_cast<std::int64_t>(instruction.getDataLayout().getTypeStoreSize(element))),
      count(static_cast<std::int64_t>(leaf_types(getLoadStoreType(&instruction)).size())),
      alignment(commonAlignment(getLoadStoreAlignment(&instruction), element_bytes)),
      is_load(isa<LoadInst>(instruction)) {}

bool Access::is_local() const {
  return pointer->getType()->getPointerAddressSpace() == spirv_to_llvm::local_space;
}

unsigned Access::chunk() const {
  const auto in_register = static_cast<unsigned>(lanes.options.simd.bits / 8 / element_bytes);
  return std::min(std::max(in_register, 4U), lanes.width());
}

Value* Access::element_at(Value* address, std::int64_t index) const {
  return index == 0 ? address : lanes.builder.CreateConstGEP1_64(element, address, index);
}

Values widen_access(Lanes& lanes, Instruction& instruction) {
  if (!has_vector_form(instruction)) return replicate(lanes, instruction);
  const Access access(lanes, instruction);
  const auto stride = lanes.strides.of(access.pointer);
  if (stride && stride->step % access.element_bytes == 0) {
    const std::int64_t pitch = stride->step / access.element_bytes;
    if (has_dense_form(access, pitch)) return follow_pitch(access, *stride, pitch);
  }
  lanes.is_dense &= stride && stride->step == 0; // Lanes that share an address scatter nothing.
  remark(instruction,
         access.is_load ? "gathers, since neighbouring work-items do not read adjacent elements"
                        : "scatters, since neighbouring work-items do not write adjacent elements");
  return access_sparsely(access, /*is_rare=*/false);
}

} // namespace specfold::codegen::cpu
