#include "codegen/cpu/vectorize/addresses.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// A vector in memory, where a loop can reach one lane at a time.
class LaneArray {
public:
  LaneArray(Lanes& lanes, unsigned& next_temporary, Type* element)
      : lanes_(lanes), element_(element), stored_(element) {
    if (element->isIntegerTy())
      stored_ = lanes.builder.getIntNTy(
          std::max<unsigned>(8, PowerOf2Ceil(element->getIntegerBitWidth())));
    const bool fits_shared = stored_->getScalarSizeInBits() <= 64;
    memory_ = fits_shared ? lanes.temporary(next_temporary++)
                          : new_temporary(lanes.builder, lanes.vector_of(stored_));
  }

  void write_all(Value* vector) const {
    builder().CreateAlignedStore(builder().CreateZExt(vector, lanes_.vector_of(stored_)), memory_,
                                 alignment());
  }
  Value* read_all() const {
    return builder().CreateTrunc(
        builder().CreateAlignedLoad(lanes_.vector_of(stored_), memory_, alignment()),
        lanes_.vector_of(element_));
  }
  void write(Value* lane, Value* value) const {
    builder().CreateStore(builder().CreateZExt(value, stored_), address(lane));
  }
  Value* read(Value* lane) const {
    return builder().CreateTrunc(builder().CreateLoad(stored_, address(lane)), element_);
  }

private:
  static Align alignment() { return Align(64); }
  IRBuilder<>& builder() const { return lanes_.builder; }
  Value* address(Value* lane) const { return builder().CreateInBoundsGEP(stored_, memory_, lane); }

  Lanes& lanes_;
  Type* element_;
  Type* stored_;
  Value* memory_ = nullptr;
};

bool is_accessed(const Use& operand) {
  if (isa<StoreInst>(operand.getUser()))
    return operand.getOperandNo() == StoreInst::getPointerOperandIndex();
  return isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(operand.getUser()) &&
         operand.getOperandNo() == 0;
}

using LaneReader = std::function<Value*(Value* lane)>;

/// Prepares, before the loop, to read `operand` inside it.
LaneReader reader_of(Lanes& lanes, unsigned& next_temporary, const Use& operand) {
  if (!lanes.varies(operand)) return [uniform = lanes.first(operand)](Value*) { return uniform; };

  const auto spill = [&](Value* vector) {
    const LaneArray array(lanes, next_temporary, vector->getType()->getScalarType());
    array.write_all(vector);
    return array;
  };
  if (const auto address = is_accessed(operand) ? as_indexed(lanes, operand) : std::nullopt)
    return [&lanes, address, indices = spill(address->indices)](Value* lane) {
      return address->at(lanes.builder, indices.read(lane));
    };

  std::vector<LaneArray> arrays;
  for (Value* leaf : lanes.leaves(operand)) arrays.push_back(spill(leaf));
  return [&lanes, arrays, type = operand->getType()](Value* lane) {
    Values leaves;
    for (const LaneArray& array : arrays) leaves.push_back(array.read(lane));
    return join_leaves(lanes.builder, type, leaves);
  };
}

} // namespace

Values replicate(Lanes& lanes, Instruction& instruction) {
  unsigned next_temporary = 0;
  std::vector<LaneReader> readers;
  for (const Use& operand : instruction.operands())
    readers.push_back(reader_of(lanes, next_temporary, operand));
  std::vector<LaneArray> results;
  if (!instruction.use_empty())
    for (Type* type : leaf_types(instruction.getType()))
      results.emplace_back(lanes, next_temporary, type);

  for_each_lane(lanes.builder, lanes.mask, [&](Value* lane) {
    Instruction* copy = instruction.clone();
    for (const auto [index, read] : enumerate(readers)) copy->setOperand(index, read(lane));
    lanes.builder.Insert(copy);
    if (results.empty()) return;
    for (const auto [result, leaf] : zip_equal(results, split_into_leaves(lanes.builder, copy)))
      result.write(lane, leaf);
  });

  Values leaves;
  for (const LaneArray& result : results) leaves.push_back(result.read_all());
  return leaves;
}

} // namespace specfold::codegen::cpu
