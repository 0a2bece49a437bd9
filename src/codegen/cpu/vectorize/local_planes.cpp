// Element `record * fields + field` moves to `field * records + record`. That is a permutation of
// the array, so it is right whatever the indices are; the strides only say whether it pays.

#include "codegen/cpu/vectorize/local_planes.hpp"

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/array_accesses.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/KnownBits.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

struct Planes {
  GlobalVariable* array = nullptr;
  SmallVector<Instruction*> accesses;
  std::uint64_t bytes = 0;
  std::uint64_t field_bytes = 0;
  std::uint64_t record_bytes = 0;
};

/// An estimate of how often `block` runs.
double frequency_of(const BasicBlock* block, LaneAnalysis& analysis) {
  double frequency = 1;
  for (const Loop* loop = analysis.tree.loops().getLoopFor(block); loop != nullptr;
       loop = loop->getParentLoop()) {
    const unsigned trips = analysis.evolution().fixed_trips(*loop->getHeader());
    frequency *= trips != 0 ? trips : tuning::assumed_trips;
  }
  return frequency;
}

/// For one scalar of `access`, with records of that many bytes. One field is no change.
unsigned cost_in_planes(const Instruction& access, std::optional<Stride> stride,
                        std::uint64_t record_bytes) {
  const std::uint64_t field_bytes = element_bytes(access);
  const unsigned length = length_of(getLoadStoreType(&access));
  const bool moves_together = record_bytes == field_bytes && length > 1;
  if (!stride || stride->step % static_cast<std::int64_t>(record_bytes) != 0)
    return moves_together ? tuning::shuffled_access_cost : tuning::scattered_access_cost;
  const std::uint64_t pitch = std::abs(stride->step) / record_bytes;
  if (pitch <= 1) return 1;
  const bool has_small_gaps = isa<LoadInst>(access) && pitch <= tuning::max_shuffled_pitch;
  return moves_together || has_small_gaps ? tuning::shuffled_access_cost
                                          : tuning::scattered_access_cost;
}

std::optional<Planes> choose_planes(GlobalVariable& array, LaneAnalysis& analysis) {
  const auto accesses = accesses_to(array);
  if (!accesses || accesses->empty()) return std::nullopt;
  Planes planes{&array, *accesses, array.getDataLayout().getTypeAllocSize(array.getValueType()),
                element_bytes(*accesses->front())};
  const auto stride_of = [&](const Instruction* access) {
    return analysis.strides.of(getLoadStorePointerOperand(access));
  };
  std::uint64_t steps = 0; // Those that are powers of two, each as its bit.
  for (const Instruction* access : planes.accesses) {
    if (!is_plain_access(*access) || element_bytes(*access) != planes.field_bytes)
      return std::nullopt;
    if (const auto stride = stride_of(access); stride && isPowerOf2_64(stride->step))
      steps |= stride->step;
  }
  if (steps < 2 * planes.field_bytes) return std::nullopt;

  const auto cost_with = [&](std::uint64_t record_bytes) {
    double cost = 0;
    for (const Instruction* access : planes.accesses)
      cost += frequency_of(access->getParent(), analysis) * length_of(getLoadStoreType(access)) *
              cost_in_planes(*access, stride_of(access), record_bytes);
    return cost;
  };
  double least = cost_with(planes.field_bytes) / tuning::gain_for_planes;
  for (std::uint64_t bytes = 2 * planes.field_bytes;
       bytes <= tuning::max_planes * planes.field_bytes && planes.bytes % bytes == 0; bytes *= 2) {
    if ((steps & bytes) == 0) continue;
    if (const double cost = cost_with(bytes); cost < least) {
      least = cost;
      planes.record_bytes = bytes;
    }
  }
  return planes.record_bytes != 0 ? std::optional(planes) : std::nullopt;
}

void move_to_planes(Instruction& access, const Planes& planes) {
  IRBuilder<> builder(&access);
  Value* start = offset_within(builder, getLoadStorePointerOperand(&access), *planes.array);
  const unsigned shift = Log2_64(planes.record_bytes);
  const KnownBits known = computeKnownBits(start, access.getDataLayout()).trunc(shift);
  Value* in_record = known.isConstant() ? builder.getInt64(known.getConstant().getZExtValue())
                                        : builder.CreateAnd(start, planes.record_bytes - 1);
  Value* record = builder.CreateAShr(start, shift);
  const auto advance = [&](Value* address, Value* count, std::uint64_t bytes) {
    return builder.CreatePtrAdd(address, builder.CreateMul(count, builder.getInt64(bytes)));
  };
  Value* in_first_plane = advance(planes.array, record, planes.field_bytes);
  access_by_elements(builder, access, [&](std::uint64_t distance) {
    Value* offset = builder.CreateAdd(in_record, builder.getInt64(distance));
    Value* field = builder.CreateAnd(offset, planes.record_bytes - 1);
    return advance(advance(in_first_plane, builder.CreateLShr(offset, shift), planes.field_bytes),
                   field, planes.bytes / planes.record_bytes);
  });
}

} // namespace

bool lay_out_in_planes(LaneAnalysis& analysis) {
  SmallVector<Planes> chosen;
  for (GlobalVariable& array : analysis.function.getParent()->globals()) {
    if (array.getAddressSpace() != spirv_to_llvm::local_space) continue;
    // The new instructions are uniform, which is what the analysis takes the unknown for.
    convertUsersOfConstantsToInstructions({&array});
    if (auto planes = choose_planes(array, analysis)) chosen.push_back(std::move(*planes));
  }
  for (const Planes& planes : chosen)
    for (Instruction* access : planes.accesses) move_to_planes(*access, planes);
  return !chosen.empty();
}

} // namespace specfold::codegen::cpu
