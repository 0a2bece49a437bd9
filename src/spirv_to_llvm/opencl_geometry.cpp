// OpenCL.std: the geometric functions.

#include "spirv_to_llvm/families.hpp"

#include <cmath>

namespace specfold::spirv_to_llvm {
namespace {

/// Halves are worked on as floats, in which their squares are safe.
Value* point(const Operation& op, std::size_t index) {
  Value* value = op.value(index, op.floats(0)->getType());
  op.require(value->getType()->getScalarType() == op.type->getScalarType(),
             "its operands and its result differ in precision");
  if (!op.type->getScalarType()->isHalfTy()) return value;
  return op.builder.CreateFPExt(value, value->getType()->getWithNewType(op.builder.getFloatTy()));
}

Value* displacement(const Operation& op) {
  Value* first = point(op, 0);
  return op.builder.CreateFSub(first, point(op, 1));
}

Value* plain_length(Builder& b, Value* p) {
  return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, dot(b, p, p));
}

/// A vector times a power of two that keeps its squares from overflowing or vanishing.
struct Rescaled {
  Rescaled(Builder& b, Value* p) {
    const bool is_double = p->getType()->getScalarType()->isDoubleTy();
    const double up = is_double ? 0x1p700 : 0x1p100;
    const double down = is_double ? 0x1p-600 : 0x1p-70;
    Value* square = dot(b, p, p);
    Value* small = b.CreateFCmpOLT(square, real(square, is_double ? 0x1p-900 : 0x1p-100));
    Value* large = b.CreateFCmpOEQ(square, real(square, HUGE_VAL));
    const auto choose = [&](double if_small, double if_large) {
      return b.CreateSelect(small, real(square, if_small),
                            b.CreateSelect(large, real(square, if_large), real(square, 1)));
    };
    scale = choose(up, down);
    vector = b.CreateFMul(p, broadcast(b, scale, p->getType()));
    undo = choose(1 / up, 1 / down);
  }

  Value* scale;
  Value* vector;
  Value* undo;
};

Value* careful_length(Builder& b, Value* p) {
  const Rescaled rescaled(b, p);
  return b.CreateFMul(plain_length(b, rescaled.vector), rescaled.undo);
}

/// Infinite components count as one and the others then as zero; a zero vector stays as it is.
Value* careful_normalize(Builder& b, Value* p) {
  Type* type = p->getType();
  const Rescaled rescaled(b, p);
  Value* q = rescaled.vector;
  Value* square = dot(b, q, q);
  Value* infinite = b.CreateUIToFP(b.CreateFCmpOEQ(magnitude(b, p), real(p, HUGE_VAL)), type);
  Value* direction = b.CreateCopySign(infinite, p);
  Value* is_infinite = b.CreateFCmpOEQ(square, real(square, HUGE_VAL));
  q = b.CreateSelect(is_infinite, direction, q);
  Value* length = plain_length(b, q);
  length = b.CreateSelect(b.CreateFCmpOEQ(length, real(length, 0)), real(length, 1), length);
  // Scaling down rounds away the bits of tiny components, so for those it comes after the division.
  Value* one = real(square, 1);
  Value* is_late = b.CreateAnd(b.CreateFCmpOLT(rescaled.scale, one), b.CreateNot(is_infinite));
  Value* quotient = b.CreateFDiv(b.CreateSelect(is_late, p, q), broadcast(b, length, type));
  return b.CreateFMul(quotient, broadcast(b, b.CreateSelect(is_late, rescaled.scale, one), type));
}

Value* quick_normalize(Builder& b, Value* p) {
  Value* square = dot(b, p, p);
  Value* factor = math(b, "rsqrt", square);
  factor = b.CreateSelect(b.CreateFCmpOEQ(square, real(square, 0)), real(square, 1), factor);
  return b.CreateFMul(p, broadcast(b, factor, p->getType()));
}

Value* cross_product(const Operation& op) {
  Builder& b = op.builder;
  Value* p = point(op, 0);
  Value* q = point(op, 1);
  op.require(member_count(p->getType()) >= 3, "its operands are too short");
  return generate(b, p->getType(), [&](unsigned index) -> Value* {
    if (index >= 3) return llvm::Constant::getNullValue(p->getType()->getScalarType());
    const auto term = [&](unsigned from_p, unsigned from_q) {
      Value* factor = component(b, p, (index + from_p) % 3);
      return b.CreateFMul(factor, component(b, q, (index + from_q) % 3));
    };
    // Unfused, so that the product of a vector with itself is zero.
    Value* first = term(1, 2);
    return b.CreateFSub(first, term(2, 1));
  });
}

} // namespace

Outcome translate_opencl_geometry(const Operation& op, OpenClFunction function) {
  using namespace OpenCLLIB;
  Builder& b = op.builder;
  const auto rounded = [&](Value* result) {
    return b.CreateFPCast(result, result->getType()->getWithNewType(op.type->getScalarType()));
  };
  switch (function) {
  case Cross: return rounded(cross_product(op));
  case Length: return rounded(careful_length(b, point(op, 0)));
  case Distance: return rounded(careful_length(b, displacement(op)));
  case Normalize: return rounded(careful_normalize(b, point(op, 0)));
  case Fast_length: return rounded(plain_length(b, point(op, 0)));
  case Fast_distance: return rounded(plain_length(b, displacement(op)));
  case Fast_normalize: return rounded(quick_normalize(b, point(op, 0)));
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
