// OpenCL.std: vector loads and stores, shuffles and selection.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {
namespace {

/// Where the vector numbered by operand `index` lies, from the pointer that follows it.
struct Place {
  Place(const Operation& op, std::size_t index, Type* type, bool aligned) {
    Builder& b = op.builder;
    Type* scalar = type->getScalarType();
    op.require(scalar->getScalarSizeInBits() >= 8, "its components are not numbers");
    const std::uint64_t count = member_count(type);
    const std::uint64_t stride = aligned ? llvm::PowerOf2Ceil(count) : count;
    Value* offset = op.unsigned_integer(index, 64);
    address =
        b.CreateInBoundsGEP(llvm::ArrayType::get(scalar, stride), op.pointer(index + 1), offset);
    alignment = llvm::Align(op.reader.types.size(scalar) * (aligned ? stride : 1));
  }

  Value* address;
  llvm::Align alignment;
};

Value* load_vector(const Operation& op, Type* type, bool aligned) {
  const Place place(op, 0, type, aligned);
  return op.builder.CreateAlignedLoad(type, place.address, place.alignment);
}

Value* store_vector(const Operation& op, Value* data, bool aligned) {
  const Place place(op, 1, data->getType(), aligned);
  return op.builder.CreateAlignedStore(data, place.address, place.alignment);
}

Value* load_halves(const Operation& op, bool aligned) {
  Type* halves = op.yields_floats()->getWithNewType(op.builder.getHalfTy());
  return op.builder.CreateFPCast(load_vector(op, halves, aligned), op.type);
}

Value* store_halves(const Operation& op, bool aligned, bool names_rounding) {
  auto mode = op.rounding().value_or(spv::FPRoundingMode::RTE);
  if (names_rounding) {
    op.require(op.word(3) <= Word(spv::FPRoundingMode::RTN), "its rounding mode is unknown");
    mode = static_cast<spv::FPRoundingMode>(op.word(3));
  }
  Value* data = op.floats(0);
  Type* halves = data->getType()->getWithNewType(op.builder.getHalfTy());
  return store_vector(op, convert_float(op.builder, data, halves, mode), aligned);
}

Value* shuffle_by_mask(const Operation& op, bool has_second) {
  Builder& b = op.builder;
  Value* first = op.vector(0);
  Value* second = has_second ? op.value(1, first->getType()) : nullptr;
  Value* mask = op.integers(has_second ? 2 : 1);
  const std::uint64_t count = member_count(first->getType());
  op.require(llvm::isPowerOf2_64(count) && same_shape(mask->getType(), op.type) &&
                 first->getType()->getScalarType() == op.type->getScalarType(),
             "its operands do not suit its result");
  return generate(b, op.type, [&](unsigned index) {
    Value* choice = b.CreateZExtOrTrunc(component(b, mask, index), b.getInt32Ty());
    Value* position = b.CreateAnd(choice, count - 1);
    Value* picked = b.CreateExtractElement(first, position);
    if (!has_second) return picked;
    Value* other = b.CreateExtractElement(second, position);
    return b.CreateSelect(b.CreateIsNull(b.CreateAnd(choice, count)), picked, other);
  });
}

Value* select_bits(const Operation& op) {
  Builder& b = op.builder;
  const auto bits = [&](std::size_t index) {
    return bits_of(b, op.value(index, op.numbers(0)->getType()));
  };
  Value* first = bits(0);
  Value* changes = b.CreateXor(first, bits(1));
  return b.CreateBitCast(b.CreateXor(first, b.CreateAnd(changes, bits(2))), op.value(0)->getType());
}

Value* select_components(const Operation& op) {
  Builder& b = op.builder;
  Value* choice = op.integers(2);
  op.require(same_shape(choice->getType(), op.numbers(0)->getType()),
             "its operands differ in length");
  Value* second = op.type->isVectorTy() ? b.CreateIsNeg(choice) : b.CreateIsNotNull(choice);
  return b.CreateSelect(second, op.like_result(1), op.like_result(0));
}

} // namespace

Outcome translate_opencl_vector(const Operation& op, OpenClFunction function) {
  using namespace OpenCLLIB;
  switch (function) {
  case Vloadn: return load_vector(op, op.yields_vector(), false);
  case Vstoren: return store_vector(op, op.numbers(0), false);
  case Vload_half:
  case Vload_halfn: return load_halves(op, false);
  case Vloada_halfn: return load_halves(op, true);
  case Vstore_half:
  case Vstore_halfn: return store_halves(op, false, false);
  case Vstore_half_r:
  case Vstore_halfn_r: return store_halves(op, false, true);
  case Vstorea_halfn: return store_halves(op, true, false);
  case Vstorea_halfn_r: return store_halves(op, true, true);
  case Shuffle: return shuffle_by_mask(op, false);
  case Shuffle2: return shuffle_by_mask(op, true);
  case Bitselect: return select_bits(op);
  case Select: return select_components(op);
  case Prefetch: return nullptr;
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
