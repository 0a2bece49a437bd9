// Where every access to a private array is in sight, the lanes' copies are interleaved element by
// element, so that an index which all lanes share is one vector load. Otherwise the copies lie end
// to end, and a pointer into one may go anywhere.

#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/array_accesses.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/vectorize/lanes.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

class Spreader {
public:
  Spreader(AllocaInst& array, unsigned width) : array_(array), width_(width), builder_(&array) {}

  void interleave(ArrayRef<Instruction*> accesses) {
    for (const Instruction* access : accesses) unit_ = std::max(unit_, element_bytes(*access));
    allocate(Align(unit_));
    copies_->setMetadata(interleaved_mark, MDNode::get(builder_.getContext(), {}));
    for (Instruction* access : accesses) redirect(*access);
  }

  void concatenate() {
    const std::uint64_t size = allocate(array_.getAlign());
    builder_.SetInsertPointPastAllocas(array_.getFunction());
    replace(array_, builder_.CreateInBoundsPtrAdd(copies_, lane_times(size)));
  }

private:
  /// Returns the size of one copy.
  std::uint64_t allocate(Align alignment) {
    const std::uint64_t size =
        alignTo(*array_.getAllocationSize(array_.getDataLayout()), alignment);
    copies_ = builder_.CreateAlloca(ArrayType::get(builder_.getInt8Ty(), size * width_), nullptr,
                                    array_.getName());
    copies_->setAlignment(std::max(alignment, Align(64)));
    return size;
  }

  Value* lane_times(std::uint64_t bytes) {
    Value* lane = builder_.CreateZExt(read_index(builder_, {Index::lane}, width_),
                                      builder_.getInt64Ty(), "", /*IsNonNeg=*/true);
    return builder_.CreateMul(lane, builder_.getInt64(bytes));
  }

  Value* address_of(Value* offset, std::uint64_t bytes) {
    Value* within_unit =
        bytes == unit_ ? builder_.getInt64(0) : builder_.CreateAnd(offset, unit_ - 1);
    Value* row =
        builder_.CreateMul(builder_.CreateSub(offset, within_unit), builder_.getInt64(width_));
    Value* start = builder_.CreatePtrAdd(copies_, builder_.CreateAdd(row, within_unit));
    return builder_.CreatePtrAdd(start, lane_times(unit_));
  }

  void redirect(Instruction& access) {
    builder_.SetInsertPoint(&access);
    Value* start = offset_within(builder_, getLoadStorePointerOperand(&access), array_);
    access_by_elements(builder_, access, [&](std::uint64_t distance) {
      return address_of(builder_.CreateAdd(start, builder_.getInt64(distance)),
                        element_bytes(access));
    });
  }

  AllocaInst& array_;
  unsigned width_;
  IRBuilder<> builder_;
  AllocaInst* copies_ = nullptr;
  std::uint64_t unit_ = 1; ///< The bytes of one lane that lie together.
};

} // namespace

std::uint64_t spread_private_arrays(Kernel& kernel, unsigned width) {
  std::uint64_t bytes = 0;
  for (AllocaInst* array : find_all<AllocaInst>(*kernel.function)) {
    bytes += *array->getAllocationSize(array->getDataLayout());
    if (width == 1) continue;
    Spreader spreader(*array, width);
    if (const auto accesses = accesses_to(*array))
      spreader.interleave(*accesses);
    else
      spreader.concatenate();
  }
  return bytes;
}

} // namespace specfold::codegen::cpu
