// Conversions of numbers and pointers, with their saturating and rounding forms.

#include "spirv_to_llvm/families.hpp"

#include <cmath>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

// Newer than the oldest spirv-headers that we build with.
constexpr auto OpConvertFToBF16INTEL = static_cast<spv::Op>(6116);
constexpr auto OpConvertBF16ToFINTEL = static_cast<spv::Op>(6117);
constexpr auto OpRoundFToTF32INTEL = static_cast<spv::Op>(6426);

Value* source_of(const Operation& op, Value* value) {
  op.require(same_shape(value->getType(), op.type), "its operand and its result differ in length");
  return value;
}

bool saturates(const Operation& op) {
  return op.decoration(spv::Decoration::SaturatedConversion) != nullptr;
}

Value* float_to_integer(const Operation& op, bool is_signed) {
  Builder& b = op.builder;
  op.yields_integers();
  Value* value = round_to_whole(b, source_of(op, op.floats(0)),
                                op.rounding().value_or(spv::FPRoundingMode::RTZ));
  if (saturates(op)) return saturating_cast(b, value, op.type, is_signed);
  return truncate_float(b, value, op.type, is_signed);
}

Value* integer_to_float(const Operation& op, bool is_signed) {
  return convert_integer(op.builder, source_of(op, op.integers(0)), is_signed, op.yields_floats(),
                         op.rounding().value_or(spv::FPRoundingMode::RTE));
}

Value* integer_to_integer(const Operation& op, bool from_signed, bool to_signed) {
  Builder& b = op.builder;
  const unsigned to = op.yields_integers()->getScalarSizeInBits();
  Value* value = source_of(op, op.integers(0));
  if (from_signed == to_signed && !saturates(op))
    return b.CreateIntCast(value, op.type, from_signed);

  const unsigned from = value->getType()->getScalarSizeInBits();
  const auto bound = [&](llvm::Intrinsic::ID id, const llvm::APInt& limit) {
    value = b.CreateBinaryIntrinsic(id, value, llvm::ConstantInt::get(value->getType(), limit));
  };
  if (from_signed && !to_signed) bound(llvm::Intrinsic::smax, llvm::APInt::getZero(from));
  if (from_signed && to_signed && to < from)
    bound(llvm::Intrinsic::smax, llvm::APInt::getSignedMinValue(to).sext(from));
  if (to - to_signed < from - from_signed)
    bound(from_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin,
          llvm::APInt::getLowBitsSet(from, to - to_signed));
  return b.CreateIntCast(value, op.type, from_signed);
}

Value* quantize_to_half(const Operation& op) {
  Builder& b = op.builder;
  Type* halves = op.yields_floats()->getWithNewType(b.getHalfTy());
  Value* rounded = b.CreateFPCast(convert_float(b, op.like_result(0), halves), op.type);
  Value* subnormal = b.CreateFCmpOLT(magnitude(b, rounded), real(rounded, 0x1p-14));
  return b.CreateSelect(subnormal, b.CreateCopySign(real(rounded, 0), rounded), rounded);
}

/// The bits of a float, rounded to even so that the lowest `dropped` are zero.
Value* shorten_significand(Builder& b, Value* value, unsigned dropped) {
  Value* bits = bits_of(b, value);
  Value* odd = b.CreateAnd(b.CreateLShr(bits, dropped), 1);
  Value* rounded = b.CreateAdd(bits, b.CreateAdd(odd, whole(bits, (1 << (dropped - 1)) - 1)));
  Value* quiet = b.CreateOr(bits, 1U << 22);
  return b.CreateAnd(b.CreateSelect(b.CreateFCmpUNO(value, value), quiet, rounded),
                     whole(bits, -(1 << dropped)));
}

Outcome convert_short_float(const Operation& op) {
  Builder& b = op.builder;
  const auto operand = [&](Type* scalar) {
    return op.value(0, op.numbers(0)->getType()->getWithNewType(scalar));
  };
  if (op.opcode == OpConvertFToBF16INTEL) return float_to_bfloat(b, operand(b.getFloatTy()));
  if (op.opcode == OpConvertBF16ToFINTEL) return bfloat_to_float(b, operand(b.getInt16Ty()));
  if (op.opcode != OpRoundFToTF32INTEL) return std::nullopt;
  Value* value = operand(b.getFloatTy());
  return b.CreateBitCast(shorten_significand(b, value, 13), value->getType());
}

Value* pointer_to_pointer(const Operation& op) {
  op.require(op.type->isPointerTy(), "its result must be a pointer");
  return cast_pointer(op.builder, op.pointer(0), op.type->getPointerAddressSpace());
}

Value* points_into(const Operation& op, unsigned space) {
  Builder& b = op.builder;
  return call_builtin(b, Builtin::points_into, b.getInt1Ty(),
                      {cast_pointer(b, op.pointer(0), generic_space), b.getInt32(space)});
}

Value* checked_pointer_cast(const Operation& op) {
  Value* pointer = pointer_to_pointer(op);
  const unsigned space = op.type->getPointerAddressSpace();
  op.require(space != generic_space && space != constant_space, "its storage class is wrong");
  return op.builder.CreateSelect(points_into(op, space), pointer,
                                 llvm::Constant::getNullValue(op.type));
}

Value* bitcast(const Operation& op) {
  Builder& b = op.builder;
  Value* value = op.value(0);
  if (value->getType()->isPointerTy()) {
    if (op.type->isPointerTy()) return pointer_to_pointer(op);
    value = b.CreatePtrToInt(value, b.getInt64Ty());
  }
  Type* type = op.type->isPointerTy() ? b.getInt64Ty() : op.type;
  op.require(llvm::CastInst::isBitCastable(value->getType(), type),
             "its operand and its result differ in size");
  value = b.CreateBitCast(value, type);
  return op.type->isPointerTy() ? b.CreateIntToPtr(value, op.type) : value;
}

} // namespace

Value* saturating_cast(Builder& b, Value* value, Type* type, bool is_signed) {
  return b.CreateIntrinsic(is_signed ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
                           {type, value->getType()}, value);
}

Value* redirect_rounding(Builder& builder, Value* nearest, Value* above, Value* below,
                         spv::FPRoundingMode mode) {
  using enum spv::FPRoundingMode;
  if (mode == RTE) return nearest;
  Value* bits = bits_of(builder, nearest);
  Value* negative = builder.CreateIsNeg(bits);
  Value* inward = whole(bits, -1);
  Value* outward = whole(bits, 1);
  Value* wrong = mode == RTP   ? below
                 : mode == RTN ? above
                               : builder.CreateSelect(negative, below, above);
  Value* step = mode == RTP   ? builder.CreateSelect(negative, inward, outward)
                : mode == RTN ? builder.CreateSelect(negative, outward, inward)
                              : inward;
  return builder.CreateBitCast(builder.CreateSelect(wrong, builder.CreateAdd(bits, step), bits),
                               nearest->getType());
}

Value* round_to_whole(Builder& b, Value* value, spv::FPRoundingMode mode) {
  using enum spv::FPRoundingMode;
  if (mode == RTZ) return value;
  return b.CreateUnaryIntrinsic(mode == RTE   ? llvm::Intrinsic::rint
                                : mode == RTP ? llvm::Intrinsic::ceil
                                              : llvm::Intrinsic::floor,
                                value);
}

Value* memory_semantics_of(const Operation& op) {
  const auto mask = [&](spv::MemorySemanticsMask bit) { return op.builder.getInt32(Word(bit)); };
  return op.builder.CreateSelect(points_into(op, local_space),
                                 mask(spv::MemorySemanticsMask::WorkgroupMemory),
                                 mask(spv::MemorySemanticsMask::CrossWorkgroupMemory));
}

Value* convert_float(Builder& builder, Value* value, Type* type, spv::FPRoundingMode mode) {
  Type* source = value->getType();
  if (source->getScalarSizeInBits() <= type->getScalarSizeInBits())
    return builder.CreateFPCast(value, type);

  if (source->getScalarType()->isDoubleTy() && type->getScalarType()->isHalfTy()) {
    // Few processors do this in one step. A first step that rounds to odd loses nothing.
    Type* floats = type->getWithNewType(builder.getFloatTy());
    Value* cut = convert_float(builder, value, floats, spv::FPRoundingMode::RTZ);
    Value* inexact = builder.CreateFCmpONE(builder.CreateFPExt(cut, source), value);
    Value* odd =
        builder.CreateOr(bits_of(builder, cut), builder.CreateZExt(inexact, integers_like(floats)));
    return convert_float(builder, builder.CreateBitCast(odd, floats), type, mode);
  }

  Value* nearest = builder.CreateFPTrunc(value, type);
  if (mode == spv::FPRoundingMode::RTE) return nearest;
  Value* back = builder.CreateFPExt(nearest, source);
  Value* above = builder.CreateFCmpOGT(back, value);
  return redirect_rounding(builder, nearest, above, builder.CreateFCmpOLT(back, value), mode);
}

Value* convert_integer(Builder& b, Value* value, bool is_signed, Type* type,
                       spv::FPRoundingMode mode) {
  Value* nearest = is_signed ? b.CreateSIToFP(value, type) : b.CreateUIToFP(value, type);
  if (mode == spv::FPRoundingMode::RTE) return nearest;

  // The way back hides an error only when `nearest` lies outside the integer's range.
  const int value_bits = static_cast<int>(value->getType()->getScalarSizeInBits()) - is_signed;
  Value* back = saturating_cast(b, nearest, value->getType(), is_signed);
  Value* above = is_signed ? b.CreateICmpSGT(back, value) : b.CreateICmpUGT(back, value);
  above = b.CreateOr(above, b.CreateFCmpOGE(nearest, real(nearest, std::ldexp(1.0, value_bits))));
  Value* below = is_signed ? b.CreateICmpSLT(back, value) : b.CreateICmpULT(back, value);
  below = b.CreateOr(below, b.CreateFCmpOEQ(nearest, real(nearest, -HUGE_VAL)));
  return redirect_rounding(b, nearest, above, below, mode);
}

Value* float_to_bfloat(Builder& b, Value* value) {
  Value* bits = b.CreateLShr(shorten_significand(b, value, 16), 16);
  return b.CreateTrunc(bits, bits->getType()->getWithNewBitWidth(16));
}

Value* bfloat_to_float(Builder& b, Value* value) {
  Value* bits = b.CreateShl(b.CreateZExt(value, value->getType()->getWithNewBitWidth(32)), 16);
  return b.CreateBitCast(bits, bits->getType()->getWithNewType(b.getFloatTy()));
}

Outcome translate_conversion(const Operation& op) {
  switch (op.opcode) {
  case OpConvertFToU: return float_to_integer(op, false);
  case OpConvertFToS: return float_to_integer(op, true);
  case OpConvertUToF: return integer_to_float(op, false);
  case OpConvertSToF: return integer_to_float(op, true);
  case OpUConvert: return integer_to_integer(op, false, false);
  case OpSConvert: return integer_to_integer(op, true, true);
  case OpSatConvertSToU: return integer_to_integer(op, true, false);
  case OpSatConvertUToS: return integer_to_integer(op, false, true);
  case OpFConvert:
    op.yields_floats();
    return convert_float(op.builder, source_of(op, op.floats(0)), op.type,
                         op.rounding().value_or(spv::FPRoundingMode::RTE));
  case OpQuantizeToF16: return quantize_to_half(op);
  case OpBitcast: return bitcast(op);

  case OpConvertPtrToU:
    op.require(op.type->isIntegerTy(), "its result must be a scalar integer");
    return op.builder.CreatePtrToInt(op.pointer(0), op.type);
  case OpConvertUToPtr:
    op.require(op.type->isPointerTy(), "its result must be a pointer");
    return op.builder.CreateIntToPtr(op.unsigned_integer(0, 64), op.type);
  case OpPtrCastToGeneric:
  case OpGenericCastToPtr:
  case OpPtrCastToCrossWorkgroupINTEL:
  case OpCrossWorkgroupCastToPtrINTEL: return pointer_to_pointer(op);
  case OpGenericCastToPtrExplicit: return checked_pointer_cast(op);
  case OpGenericPtrMemSemantics: return memory_semantics_of(op);
  default: return convert_short_float(op);
  }
}

} // namespace specfold::spirv_to_llvm
