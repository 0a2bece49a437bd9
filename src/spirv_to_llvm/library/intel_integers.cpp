// Intel's integer functions, with those that treat a word as two halves or four bytes.

#include "spirv_to_llvm/library/library.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::spirv_to_llvm {
namespace {

/// The fields of 32-bit arguments, each widened so that sums and differences are exact.
class Fields {
public:
  Fields(const Operation& op, unsigned count, bool is_signed)
      : op_(op), b_(op.builder), is_signed_(is_signed), bits_(32 / count),
        narrow_(llvm::FixedVectorType::get(b_.getIntNTy(bits_), count)) {}

  Value* operator[](std::size_t index) const {
    return widen(b_.CreateBitCast(op_.value(index, b_.getInt32Ty()), narrow_));
  }
  Value* wrapped(Value* fields) const { return widen(b_.CreateTrunc(fields, narrow_)); }
  Value* packed(Value* fields) const {
    return b_.CreateBitCast(b_.CreateTrunc(fields, narrow_), b_.getInt32Ty());
  }
  Value* saturated(Value* fields) const {
    const std::int64_t end = std::int64_t{1} << (bits_ - is_signed_);
    fields = extreme(true, fields, whole(fields, is_signed_ ? -end : 0));
    return extreme(false, fields, whole(fields, end - 1));
  }
  Value* extreme(bool is_maximum, Value* left, Value* right) const {
    return b_.CreateBinaryIntrinsic(is_maximum ? llvm::Intrinsic::smax : llvm::Intrinsic::smin,
                                    left, right);
  }
  Value* absolute(Value* fields) const { return extreme(true, fields, b_.CreateNeg(fields)); }
  Value* distance() const {
    Value* left = (*this)[0];
    return absolute(b_.CreateSub(left, (*this)[1]));
  }
  Value* total(Value* fields) const {
    Value* sum = component(b_, fields, 0);
    for (unsigned index = 1; index < narrow_->getNumElements(); ++index)
      sum = b_.CreateAdd(sum, component(b_, fields, index));
    return b_.CreateZExt(sum, b_.getInt32Ty());
  }

private:
  Value* widen(Value* fields) const {
    return b_.CreateIntCast(fields, narrow_->getExtendedType(), is_signed_);
  }

  const Operation& op_;
  Builder& b_;
  bool is_signed_;
  unsigned bits_;
  llvm::FixedVectorType* narrow_;
};

/// `name` is as in "cmpge" or "setne".
Outcome compare_fields(const Operation& op, const Fields& fields, llvm::StringRef name) {
  using enum llvm::CmpInst::Predicate;
  const bool gives_mask = name.consume_front("cmp");
  if (!gives_mask && !name.consume_front("set")) return std::nullopt;
  const auto predicate = llvm::StringSwitch<llvm::CmpInst::Predicate>(name)
                             .Case("eq", ICMP_EQ)
                             .Case("ne", ICMP_NE)
                             .Case("ge", ICMP_SGE)
                             .Case("gt", ICMP_SGT)
                             .Case("le", ICMP_SLE)
                             .Case("lt", ICMP_SLT)
                             .Default(BAD_ICMP_PREDICATE);
  if (predicate == BAD_ICMP_PREDICATE) return std::nullopt;
  Value* left = fields[0];
  return fields.packed(op.builder.CreateIntCast(op.builder.CreateICmp(predicate, left, fields[1]),
                                                left->getType(), gives_mask));
}

/// `name` is as in "addus4": an operation, perhaps a sign or a saturation, and the count of fields.
Outcome on_fields(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  const unsigned count = name.consume_back("2") ? 2 : name.consume_back("4") ? 4 : 0;
  if (count == 0) return std::nullopt;
  const bool is_unsigned_sum = name.consume_back("us");
  const bool saturates = is_unsigned_sum || name.consume_back("ss");
  const bool is_unsigned = is_unsigned_sum || name.consume_back("u");
  if (name != "abs") name.consume_back("s");

  const Fields fields(op, count, !is_unsigned);
  const auto give = [&](Value* result) {
    return fields.packed(saturates ? fields.saturated(result) : result);
  };
  Value* x = fields[0];
  if (name == "abs") return give(fields.absolute(x));
  if (name == "neg") return give(b.CreateNeg(x));
  if (name == "add") return give(b.CreateAdd(x, fields[1]));
  if (name == "sub") return give(b.CreateSub(x, fields[1]));
  if (name == "max" || name == "min") return give(fields.extreme(name == "max", x, fields[1]));
  if (name == "absdiff") return give(fields.distance());
  if (name == "sad") return fields.total(fields.distance());
  if (name != "hadd" && name != "avg") return compare_fields(op, fields, name);
  Value* sum = b.CreateAdd(x, fields[1]);
  // An average rounds away from zero.
  if (name == "avg") sum = b.CreateAdd(sum, b.CreateZExt(b.CreateIsNotNeg(sum), sum->getType()));
  return give(b.CreateAShr(sum, 1));
}

/// `name` is as in "addmax_s16x2_relu", "bmin_u32" or "max3_s32".
Outcome extreme_of_fields(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  const bool rectifies = name.consume_back("_relu");
  auto [operation, type] = name.split('_');
  const bool adds = operation.consume_front("add");
  const bool tells_which = operation.consume_front("b");
  const bool has_third = operation.consume_back("3");
  if ((operation != "max" && operation != "min") ||
      !llvm::is_contained({"s32", "u32", "s16x2", "u16x2"}, type))
    return std::nullopt;

  const unsigned count = type.ends_with("x2") ? 2 : 1;
  const Fields fields(op, count, type.starts_with("s"));
  const bool is_maximum = operation == "max";
  Value* first = fields[0];
  Value* result = adds ? fields.wrapped(b.CreateAdd(first, fields[1]))
                       : fields.extreme(is_maximum, first, fields[1]);
  if (adds || has_third) result = fields.extreme(is_maximum, result, fields[2]);
  if (rectifies) result = fields.extreme(true, result, whole(result, 0));
  // Whether the first argument won goes through a pointer for each field, the highest first.
  for (unsigned index = 0; tells_which && index < count; ++index) {
    Value* won = component(b, b.CreateICmpEQ(result, first), count - 1 - index);
    b.CreateStore(b.CreateZExt(won, b.getInt8Ty()), op.pointer(2 + index));
  }
  return fields.packed(result);
}

/// Each of four nibbles picks one of the eight bytes of two words.
Value* permute_bytes(const Operation& op) {
  Builder& b = op.builder;
  const auto word = [&](std::size_t index) {
    return b.CreateZExt(op.value(index, b.getInt32Ty()), b.getInt64Ty());
  };
  Value* high = b.CreateShl(word(1), 32);
  Value* bytes = b.CreateOr(high, word(0));
  Value* picked = generate(b, llvm::FixedVectorType::get(b.getInt8Ty(), 4), [&](unsigned index) {
    Value* choice = b.CreateAnd(b.CreateLShr(word(2), 4 * index), 7);
    return b.CreateTrunc(b.CreateLShr(bytes, b.CreateShl(choice, 3)), b.getInt8Ty());
  });
  return b.CreateBitCast(picked, b.getInt32Ty());
}

Outcome on_bits(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  name.consume_back("ll");
  const auto as_int = [&](Value* count) { return b.CreateZExtOrTrunc(count, b.getInt32Ty()); };
  const auto zeros = [&](llvm::Intrinsic::ID end) {
    return as_int(b.CreateBinaryIntrinsic(end, op.integer(0), b.getFalse()));
  };
  if (name == "brev") return b.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, op.integer(0));
  if (name == "popc") return as_int(b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, op.integer(0)));
  if (name == "clz") return zeros(llvm::Intrinsic::ctlz);
  if (name != "ffs") return std::nullopt;
  Value* position = b.CreateAdd(zeros(llvm::Intrinsic::cttz), b.getInt32(1));
  return b.CreateSelect(b.CreateIsNull(op.integer(0)), b.getInt32(0), position);
}

} // namespace

Outcome import_intel_integer(const Operation& op, llvm::StringRef name) {
  using namespace OpenCLLIB;
  const auto standard = llvm::StringSwitch<std::optional<OpenClFunction>>(name)
                            .Cases({"abs", "llabs"}, SAbs)
                            .Cases({"max", "llmax"}, SMax)
                            .Cases({"min", "llmin"}, SMin)
                            .Cases({"umax", "ullmax"}, UMax)
                            .Cases({"umin", "ullmin"}, UMin)
                            .Cases({"mulhi", "mul64hi"}, SMul_hi)
                            .Cases({"umulhi", "umul64hi"}, UMul_hi)
                            .Case("mul24", SMul24)
                            .Case("umul24", UMul24)
                            .Case("hadd", SHadd)
                            .Case("uhadd", UHadd)
                            .Case("rhadd", SRhadd)
                            .Case("urhadd", URhadd)
                            .Default(std::nullopt);
  if (standard) return translate_opencl(op, *standard);
  if (name == "sad" || name == "usad") {
    Value* distance = translate_opencl(op, name == "sad" ? SAbs_diff : UAbs_diff);
    return op.builder.CreateAdd(distance, op.like_result(2));
  }
  if (name == "byte_perm") return permute_bytes(op);
  if (name.consume_front("vi")) return extreme_of_fields(op, name);
  return name.consume_front("v") ? on_fields(op, name) : on_bits(op, name);
}

} // namespace specfold::spirv_to_llvm
