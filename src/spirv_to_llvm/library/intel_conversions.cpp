// Conversions whose names give their types: DPC++'s for bfloat16, and Intel's such as "half2ll_rz".

#include "spirv_to_llvm/library/library.hpp"

namespace specfold::spirv_to_llvm {
namespace {

using Rounding = spv::FPRoundingMode;

struct NamedType {
  enum Kind : std::uint8_t { signed_integer, unsigned_integer, ieee, bfloat };

  llvm::StringLiteral name;
  Kind kind;
  unsigned bits;

  bool is_integer() const { return kind == signed_integer || kind == unsigned_integer; }
  Type* type(Builder& b) const {
    if (kind != ieee) return b.getIntNTy(bits);
    return bits == 16 ? b.getHalfTy() : bits == 32 ? b.getFloatTy() : b.getDoubleTy();
  }
};

constexpr auto named_types = std::to_array<NamedType>({
    {"short", NamedType::signed_integer, 16},
    {"int", NamedType::signed_integer, 32},
    {"ll", NamedType::signed_integer, 64},
    {"longlong", NamedType::signed_integer, 64},
    {"ushort", NamedType::unsigned_integer, 16},
    {"uint", NamedType::unsigned_integer, 32},
    {"ull", NamedType::unsigned_integer, 64},
    {"half", NamedType::ieee, 16},
    {"float", NamedType::ieee, 32},
    {"double", NamedType::ieee, 64},
    {"bfloat16", NamedType::bfloat, 16},
});

const NamedType* take_type(llvm::StringRef& name) {
  for (const NamedType& type : named_types)
    if (name.consume_front(type.name)) return &type;
  return nullptr;
}

Value* to_ieee(Builder& b, Value* value, const NamedType& from, Type* type, Rounding mode) {
  if (!from.is_integer()) return convert_float(b, value, type, mode);
  return convert_integer(b, value, from.kind == NamedType::signed_integer, type, mode);
}

/// By way of a float that is rounded to odd, which loses nothing.
Value* to_bfloat(Builder& b, Value* value, const NamedType& from, Rounding mode) {
  const auto as_float = [&](Rounding way) { return to_ieee(b, value, from, b.getFloatTy(), way); };
  Value* inexact = b.CreateFCmpONE(as_float(Rounding::RTP), as_float(Rounding::RTN));
  Value* odd =
      b.CreateOr(bits_of(b, as_float(Rounding::RTZ)), b.CreateZExt(inexact, b.getInt32Ty()));
  odd = b.CreateBitCast(odd, b.getFloatTy());
  Value* nearest = float_to_bfloat(b, odd);
  Value* back = bfloat_to_float(b, nearest);
  Value* above = b.CreateFCmpOGT(back, odd);
  return redirect_rounding(b, nearest, above, b.CreateFCmpOLT(back, odd), mode);
}

Outcome split_or_join_double(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  if (name == "hiloint2double") {
    const auto word = [&](std::size_t index) {
      return b.CreateZExt(op.value(index, b.getInt32Ty()), b.getInt64Ty());
    };
    Value* high = b.CreateShl(word(0), 32);
    return b.CreateBitCast(b.CreateOr(high, word(1)), b.getDoubleTy());
  }
  if (name != "double2hiint" && name != "double2loint") return std::nullopt;
  Value* bits = bits_of(b, op.value(0, b.getDoubleTy()));
  return b.CreateTrunc(b.CreateLShr(bits, name == "double2hiint" ? 32 : 0), b.getInt32Ty());
}

} // namespace

Outcome import_intel_conversion(const Operation& op, llvm::StringRef name) {
  if (const Outcome outcome = split_or_join_double(op, name)) return outcome;
  Builder& b = op.builder;
  const Rounding mode = take_intel_rounding(name).value_or(Rounding::RTE);
  const NamedType* from = take_type(name);
  const bool keeps_bits = name.consume_front("_as_");
  const NamedType* to = keeps_bits || name.consume_front("2") ? take_type(name) : nullptr;
  if (from == nullptr || to == nullptr || !name.empty() ||
      (from->is_integer() && to->is_integer()) || (keeps_bits && from->bits != to->bits))
    return std::nullopt;

  Value* value = op.value(0, from->type(b));
  if (keeps_bits) return b.CreateBitCast(value, to->type(b));
  if (from->kind == NamedType::bfloat) value = bfloat_to_float(b, value);
  if (to->kind == NamedType::bfloat) return to_bfloat(b, value, *from, mode);
  if (to->kind == NamedType::ieee) return to_ieee(b, value, *from, to->type(b), mode);
  return saturating_cast(b, round_to_whole(b, value, mode), to->type(b),
                         to->kind == NamedType::signed_integer);
}

/// A scalar comes by reference. A vector comes through one pointer and goes through another.
Outcome import_bfloat_conversion(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  const bool narrows = name.consume_front("ConvertFToBF16INTEL");
  if (!narrows && !name.consume_front("ConvertBF16ToFINTEL")) return std::nullopt;
  const auto element = [&](unsigned index) {
    Type* type = narrows ? b.getFloatTy() : b.getInt16Ty();
    Value* value = b.CreateLoad(type, b.CreateConstInBoundsGEP1_32(type, op.pointer(0), index));
    return narrows ? float_to_bfloat(b, value) : bfloat_to_float(b, value);
  };
  if (name.empty()) return element(0);

  unsigned count = 0;
  if (!name.consume_front("Vec") || name.getAsInteger(10, count) || count > 16) return std::nullopt;
  for (unsigned index = 0; index < count; ++index) {
    Value* result = element(index);
    b.CreateStore(result, b.CreateConstInBoundsGEP1_32(result->getType(), op.pointer(1), index));
  }
  return nullptr;
}

} // namespace specfold::spirv_to_llvm
