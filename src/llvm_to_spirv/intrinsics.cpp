#include "llvm_to_spirv/intrinsics.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace specfold::llvm_to_spirv {
namespace {

using Builder = llvm::IRBuilder<>;
namespace intrinsic = llvm::Intrinsic;

llvm::Value* number_like(llvm::Value* value, std::uint64_t number) {
  return llvm::ConstantInt::get(value->getType(), number);
}

llvm::Value* funnel_shift(Builder& b, llvm::Value* high, llvm::Value* low, llvm::Value* amount,
                          bool left) {
  const unsigned width = high->getType()->getScalarSizeInBits();
  amount = b.CreateURem(amount, number_like(amount, width));
  // Two shifts, because one by the whole width is undefined.
  llvm::Value* rest = b.CreateSub(number_like(amount, width - 1), amount);
  return left ? b.CreateOr(b.CreateShl(high, amount), b.CreateLShr(b.CreateLShr(low, 1), rest))
              : b.CreateOr(b.CreateShl(b.CreateShl(high, 1), rest), b.CreateLShr(low, amount));
}

llvm::Value* reverse_fields(Builder& b, llvm::Value* value, unsigned field) {
  const unsigned width = value->getType()->getScalarSizeInBits();
  llvm::Value* result = number_like(value, 0);
  for (unsigned from = 0; from < width; from += field) {
    llvm::Value* bits = b.CreateAnd(b.CreateLShr(value, from), (1U << field) - 1);
    result = b.CreateOr(result, b.CreateShl(bits, width - field - from));
  }
  return result;
}

llvm::Value* with_overflow(Builder& b, llvm::WithOverflowInst& call) {
  llvm::Value* x = call.getLHS();
  llvm::Value* y = call.getRHS();
  llvm::Value* result = b.CreateBinOp(call.getBinaryOp(), x, y);
  llvm::Value* overflow = nullptr;
  const bool adds = call.getBinaryOp() == llvm::Instruction::Add;
  if (call.getBinaryOp() == llvm::Instruction::Mul) {
    llvm::Type* type = x->getType();
    const llvm::FunctionCallee high = call.getModule()->getOrInsertFunction(
        call.isSigned() ? "__spirv_ocl_s_mul_hi" : "__spirv_ocl_u_mul_hi", type, type, type);
    overflow =
        b.CreateICmpNE(b.CreateCall(high, {x, y}),
                       call.isSigned() ? b.CreateAShr(result, type->getScalarSizeInBits() - 1)
                                       : number_like(x, 0));
  } else if (call.isSigned()) {
    llvm::Value* turned = adds ? b.CreateXor(y, result) : b.CreateXor(x, y);
    overflow = b.CreateIsNeg(b.CreateAnd(b.CreateXor(x, result), turned));
  } else {
    overflow = adds ? b.CreateICmpULT(result, x) : b.CreateICmpULT(x, y);
  }
  llvm::Value* pair = b.CreateInsertValue(llvm::PoisonValue::get(call.getType()), result, 0);
  return b.CreateInsertValue(pair, overflow, 1);
}

llvm::Value* three_way_compare(Builder& b, llvm::CmpIntrinsic& call) {
  const auto holds = [&](llvm::CmpInst::Predicate predicate) {
    return b.CreateZExt(b.CreateICmp(predicate, call.getLHS(), call.getRHS()), call.getType());
  };
  llvm::Value* greater = holds(call.getGTPredicate());
  return b.CreateSub(greater, holds(call.getLTPredicate()));
}

/// Each class is a range of the magnitude's bits.
llvm::Value* is_in_class(Builder& b, llvm::Value* value, std::uint64_t classes) {
  const llvm::fltSemantics& format = value->getType()->getScalarType()->getFltSemantics();
  const unsigned width = value->getType()->getScalarSizeInBits();
  llvm::Value* bits = b.CreateBitCast(value, value->getType()->getWithNewType(b.getIntNTy(width)));
  const llvm::APInt sign = llvm::APInt::getSignMask(width);
  const llvm::APInt infinity = llvm::APFloat::getInf(format).bitcastToAPInt();
  const llvm::APInt normal = llvm::APFloat::getSmallestNormalized(format).bitcastToAPInt();
  const llvm::APInt quiet = infinity + normal.lshr(1);
  const llvm::APInt one(width, 1);

  llvm::Value* result =
      llvm::ConstantInt::getFalse(value->getType()->getWithNewType(b.getInt1Ty()));
  const auto add = [&](llvm::FPClassTest positive, llvm::FPClassTest negative,
                       const llvm::APInt& first, const llvm::APInt& end) {
    for (const auto& [test, start] :
         {std::pair(positive, first), std::pair(negative, first | sign)})
      if ((classes & test) != 0)
        result = b.CreateOr(
            result,
            b.CreateICmpULT(b.CreateSub(bits, llvm::ConstantInt::get(bits->getType(), start)),
                            llvm::ConstantInt::get(bits->getType(), end - first)));
  };
  add(llvm::fcPosZero, llvm::fcNegZero, one - 1, one);
  add(llvm::fcPosSubnormal, llvm::fcNegSubnormal, one, normal);
  add(llvm::fcPosNormal, llvm::fcNegNormal, normal, infinity);
  add(llvm::fcPosInf, llvm::fcNegInf, infinity, infinity + 1);
  add(llvm::fcSNan, llvm::fcSNan, infinity + 1, quiet);
  add(llvm::fcQNan, llvm::fcQNan, quiet, sign);
  return result;
}

llvm::Value* reduce_vector(Builder& b, llvm::IntrinsicInst& call) {
  llvm::Value* vector = call.getArgOperand(call.arg_size() - 1);
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(vector->getType());
  if (type == nullptr) return nullptr;
  const unsigned opcode = llvm::getArithmeticReductionInstruction(call.getIntrinsicID());
  llvm::Value* result = call.arg_size() == 2 ? call.getArgOperand(0) : nullptr;
  for (unsigned i = 0; i < type->getNumElements(); ++i) {
    llvm::Value* element = b.CreateExtractElement(vector, i);
    if (result == nullptr)
      result = element;
    else if (llvm::Instruction::isBinaryOp(opcode))
      result = b.CreateBinOp(static_cast<llvm::Instruction::BinaryOps>(opcode), result, element);
    else
      result = b.CreateBinaryIntrinsic(llvm::getMinMaxReductionIntrinsicOp(call.getIntrinsicID()),
                                       result, element);
  }
  return result;
}

llvm::Value* call_standard(Builder& b, llvm::StringRef name,
                           llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*, 2> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  return b.CreateCall(
      b.GetInsertBlock()->getModule()->getOrInsertFunction(
          ("__spirv_ocl_" + name).str(), llvm::FunctionType::get(types[0], types, false)),
      arguments);
}

/// OpenCL.std gives the second through a pointer.
llvm::Value* with_two_results(Builder& b, llvm::IntrinsicInst& call) {
  const intrinsic::ID id = call.getIntrinsicID();
  llvm::Value* x = call.getArgOperand(0);
  llvm::Value* pair = llvm::PoisonValue::get(call.getType());
  if (id == intrinsic::sincospi) {
    pair = b.CreateInsertValue(pair, call_standard(b, "sinpi", x), 0);
    return b.CreateInsertValue(pair, call_standard(b, "cospi", x), 1);
  }
  llvm::Type* type = call.getType()->getStructElementType(1);
  llvm::Type* stored = id == intrinsic::frexp ? type->getWithNewBitWidth(32) : type;
  llvm::Value* place = Builder(&call.getFunction()->front().front()).CreateAlloca(stored);
  pair = b.CreateInsertValue(pair,
                             call_standard(b, intrinsic::getBaseName(id).substr(5), {x, place}), 0);
  llvm::Value* second = b.CreateLoad(stored, place);
  return b.CreateInsertValue(pair, stored == type ? second : b.CreateSExtOrTrunc(second, type), 1);
}

/// A NaN wins, and -0 is less than 0.
llvm::Value* strict_extreme(Builder& b, llvm::Value* x, llvm::Value* y, bool is_maximum) {
  llvm::Type* bits = x->getType()->getWithNewType(b.getIntNTy(x->getType()->getScalarSizeInBits()));
  llvm::Value* is_negative = b.CreateIsNeg(b.CreateBitCast(x, bits));
  llvm::Value* is_equal = b.CreateFCmpOEQ(x, y);
  llvm::Value* is_less = b.CreateSelect(is_equal, is_negative, b.CreateFCmpOLT(x, y));
  llvm::Value* extreme = b.CreateSelect(is_less, is_maximum ? y : x, is_maximum ? x : y);
  return b.CreateSelect(b.CreateFCmpUNO(x, y), llvm::ConstantFP::getNaN(x->getType()), extreme);
}

} // namespace

llvm::Value* expand_intrinsic(llvm::IntrinsicInst& call) {
  Builder b(&call);
  if (auto* arithmetic = llvm::dyn_cast<llvm::WithOverflowInst>(&call))
    return with_overflow(b, *arithmetic);
  if (auto* comparison = llvm::dyn_cast<llvm::CmpIntrinsic>(&call))
    return three_way_compare(b, *comparison);
  const auto argument = [&](unsigned index) { return call.getArgOperand(index); };
  switch (const intrinsic::ID id = call.getIntrinsicID()) {
  case intrinsic::expect:
  case intrinsic::expect_with_probability:
  case intrinsic::annotation:
  case intrinsic::ptr_annotation:
  case intrinsic::arithmetic_fence:
  case intrinsic::launder_invariant_group:
  case intrinsic::strip_invariant_group: return argument(0);
  case intrinsic::invariant_start:
  case intrinsic::is_constant: return llvm::Constant::getNullValue(call.getType());
  case intrinsic::fshl:
  case intrinsic::fshr:
    return funnel_shift(b, argument(0), argument(1), argument(2), id == intrinsic::fshl);
  case intrinsic::bswap: return reverse_fields(b, argument(0), 8);
  case intrinsic::bitreverse: return reverse_fields(b, argument(0), 1);
  case intrinsic::is_fpclass:
    return is_in_class(b, argument(0), llvm::cast<llvm::ConstantInt>(argument(1))->getZExtValue());
  case intrinsic::frexp:
  case intrinsic::modf:
  case intrinsic::sincos:
  case intrinsic::sincospi: return with_two_results(b, call);
  case intrinsic::lrint:
  case intrinsic::llrint:
    return b.CreateFPToSI(b.CreateUnaryIntrinsic(intrinsic::rint, argument(0)), call.getType());
  case intrinsic::lround:
  case intrinsic::llround:
    return b.CreateFPToSI(b.CreateUnaryIntrinsic(intrinsic::round, argument(0)), call.getType());
  case intrinsic::maximum:
  case intrinsic::minimum:
    return strict_extreme(b, argument(0), argument(1), id == intrinsic::maximum);
  case intrinsic::canonicalize:
    return b.CreateFMul(argument(0), llvm::ConstantFP::get(call.getType(), 1));
  case intrinsic::ptrmask:
    return b.CreatePtrAdd(
        argument(0), b.CreateNeg(b.CreateAnd(b.CreatePtrToInt(argument(0), argument(1)->getType()),
                                             b.CreateNot(argument(1)))));
  default:
    return call.getCalledFunction()->getName().starts_with("llvm.vector.reduce.") &&
                   id != intrinsic::not_intrinsic && id != intrinsic::vector_reduce_fmaximum &&
                   id != intrinsic::vector_reduce_fminimum
               ? reduce_vector(b, call)
               : nullptr;
  }
}

} // namespace specfold::llvm_to_spirv
