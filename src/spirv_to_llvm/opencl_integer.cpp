// OpenCL.std: the integer functions.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {
namespace {

namespace intrinsic = llvm::Intrinsic;

/// The operands of a function whose arguments and result are all of one integer type.
class IntegerFunction {
public:
  IntegerFunction(const Operation& op, bool is_signed)
      : op_(op), b_(op.builder), bits_(op.yields_integers()->getScalarSizeInBits()),
        is_signed_(is_signed) {}

  Value* minimum() const { return smaller(argument(0), argument(1)); }
  Value* maximum() const { return larger(argument(0), argument(1)); }
  Value* clamp() const { return smaller(larger(argument(0), argument(1)), argument(2)); }
  Value* distance() const {
    Value* high = maximum();
    return b_.CreateSub(high, minimum());
  }
  Value* saturated_sum() const {
    return either(intrinsic::sadd_sat, intrinsic::uadd_sat, argument(0), argument(1));
  }
  Value* saturated_difference() const {
    return either(intrinsic::ssub_sat, intrinsic::usub_sat, argument(0), argument(1));
  }

  Value* average(bool rounds_up) const {
    Value* differing = b_.CreateXor(argument(0), argument(1));
    Value* half = is_signed_ ? b_.CreateAShr(differing, 1) : b_.CreateLShr(differing, 1);
    return rounds_up ? b_.CreateSub(b_.CreateOr(argument(0), argument(1)), half)
                     : b_.CreateAdd(b_.CreateAnd(argument(0), argument(1)), half);
  }

  Value* high_half() const { return high_product(b_, argument(0), argument(1), is_signed_); }
  /// The 24-bit forms leave larger arguments to the implementation.
  Value* product() const { return b_.CreateMul(argument(0), argument(1)); }
  Value* plus_third(Value* value) const { return b_.CreateAdd(value, argument(2)); }

  Value* saturated_multiply_add() const {
    Type* wide = op_.type->getExtendedType();
    const auto widen = [&](Value* value) { return b_.CreateIntCast(value, wide, is_signed_); };
    const auto limit = [&](const llvm::APInt& bits) {
      return widen(llvm::ConstantInt::get(op_.type, bits));
    };
    Value* left = widen(argument(0));
    Value* exact = b_.CreateMul(left, widen(argument(1)));
    exact = b_.CreateAdd(exact, widen(argument(2)));
    if (is_signed_) exact = larger(exact, limit(llvm::APInt::getSignedMinValue(bits_)));
    exact = smaller(exact, limit(llvm::APInt::getLowBitsSet(bits_, bits_ - is_signed_)));
    return b_.CreateTrunc(exact, op_.type);
  }

  Value* upsample() const {
    op_.require(bits_ % 2 == 0, "its result has an odd width");
    Type* narrow = op_.type->getWithNewBitWidth(bits_ / 2);
    Value* high = b_.CreateShl(b_.CreateZExt(op_.value(0, narrow), op_.type), bits_ / 2);
    return b_.CreateOr(high, b_.CreateZExt(op_.value(1, narrow), op_.type));
  }

private:
  Value* argument(std::size_t index) const { return op_.like_result(index); }
  Value* either(intrinsic::ID if_signed, intrinsic::ID if_not, Value* left, Value* right) const {
    return b_.CreateBinaryIntrinsic(is_signed_ ? if_signed : if_not, left, right);
  }
  Value* smaller(Value* x, Value* y) const {
    return either(intrinsic::smin, intrinsic::umin, x, y);
  }
  Value* larger(Value* x, Value* y) const { return either(intrinsic::smax, intrinsic::umax, x, y); }

  const Operation& op_;
  Builder& b_;
  unsigned bits_;
  bool is_signed_;
};

} // namespace

Outcome translate_opencl_integer(const Operation& op, OpenClFunction function) {
  using namespace OpenCLLIB;
  Builder& b = op.builder;
  const auto s = [&] { return IntegerFunction(op, /*is_signed=*/true); };
  const auto u = [&] { return IntegerFunction(op, /*is_signed=*/false); };
  const auto never_poison = [&](intrinsic::ID id) {
    return b.CreateIntrinsic(id, op.yields_integers(), {op.like_result(0), b.getFalse()});
  };
  switch (function) {
  case SAbs: return never_poison(intrinsic::abs);
  case UAbs: return op.integers(0);
  case SAbs_diff: return s().distance();
  case UAbs_diff: return u().distance();
  case SAdd_sat: return s().saturated_sum();
  case UAdd_sat: return u().saturated_sum();
  case SSub_sat: return s().saturated_difference();
  case USub_sat: return u().saturated_difference();
  case SHadd: return s().average(false);
  case UHadd: return u().average(false);
  case SRhadd: return s().average(true);
  case URhadd: return u().average(true);
  case SMin: return s().minimum();
  case UMin: return u().minimum();
  case SMax: return s().maximum();
  case UMax: return u().maximum();
  case SClamp: return s().clamp();
  case UClamp: return u().clamp();
  case SMul_hi: return s().high_half();
  case UMul_hi: return u().high_half();
  case SMad_hi: return s().plus_third(s().high_half());
  case UMad_hi: return u().plus_third(u().high_half());
  case SMad_sat: return s().saturated_multiply_add();
  case UMad_sat: return u().saturated_multiply_add();
  case SMul24:
  case UMul24: return u().product();
  case SMad24:
  case UMad24: return u().plus_third(u().product());
  case S_Upsample:
  case U_Upsample: return u().upsample();
  case Clz: return never_poison(intrinsic::ctlz);
  case Ctz: return never_poison(intrinsic::cttz);
  case Popcount: return b.CreateUnaryIntrinsic(intrinsic::ctpop, op.integers(0));
  case Rotate:
    return b.CreateIntrinsic(intrinsic::fshl, op.yields_integers(),
                             {op.like_result(0), op.value(0), op.like_result(1)});
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
