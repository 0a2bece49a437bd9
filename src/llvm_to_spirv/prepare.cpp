#include "llvm_to_spirv/prepare.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

namespace specfold::llvm_to_spirv {
namespace {

using Builder = llvm::IRBuilder<>;
namespace intrinsic = llvm::Intrinsic;

constexpr unsigned global_space = 1;
constexpr unsigned constant_space = 2;
constexpr unsigned generic_space = 4;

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

/// Null for an intrinsic that stays.
llvm::Value* expand_intrinsic(Builder& b, llvm::IntrinsicInst& call) {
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

/// A vector of bools has no bits in SPIR-V.
llvm::Value* pack_bools(Builder& b, llvm::BitCastInst& cast) {
  const auto* from = llvm::dyn_cast<llvm::FixedVectorType>(cast.getSrcTy());
  if (!from || !from->isIntOrIntVectorTy(1) || !cast.getType()->isIntegerTy()) return nullptr;
  llvm::Value* bits = number_like(&cast, 0);
  for (unsigned i = 0; i < from->getNumElements(); ++i) {
    llvm::Value* bit = b.CreateZExt(b.CreateExtractElement(cast.getOperand(0), i), cast.getType());
    bits = b.CreateOr(bits, b.CreateShl(bit, i));
  }
  return bits;
}

/// Optimizers truncate an element by recasting its vector, often to a length that SPIR-V lacks.
llvm::Value* extract_from_recast(Builder& b, llvm::ExtractElementInst& extract) {
  auto* cast = llvm::dyn_cast<llvm::BitCastInst>(extract.getVectorOperand());
  if (!cast || !cast->getSrcTy()->isVectorTy()) return nullptr;
  const unsigned whole = cast->getSrcTy()->getScalarSizeInBits();
  const unsigned part = cast->getType()->getScalarSizeInBits();
  if (whole <= part || whole % part != 0) return nullptr;
  llvm::Value* bit =
      b.CreateMul(b.CreateZExtOrTrunc(extract.getIndexOperand(), b.getInt32Ty()), b.getInt32(part));
  llvm::Value* element = b.CreateBitCast(
      b.CreateExtractElement(cast->getOperand(0), b.CreateUDiv(bit, b.getInt32(whole))),
      b.getIntNTy(whole));
  llvm::Value* shift =
      b.CreateZExtOrTrunc(b.CreateURem(bit, b.getInt32(whole)), element->getType());
  extract.setOperand(0, llvm::PoisonValue::get(cast->getType()));
  if (cast->use_empty()) cast->eraseFromParent();
  return b.CreateBitCast(b.CreateTrunc(b.CreateLShr(element, shift), b.getIntNTy(part)),
                         extract.getType());
}

llvm::Value* expand(llvm::Instruction& instruction) {
  Builder b(&instruction);
  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction))
    return expand_intrinsic(b, *call);
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(&instruction)) return pack_bools(b, *cast);
  if (auto* extract = llvm::dyn_cast<llvm::ExtractElementInst>(&instruction))
    return extract_from_recast(b, *extract);
  auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
  if (!address || !address->getType()->isPointerTy() ||
      (address->getNumIndices() == 1 && address->getSourceElementType()->isSingleValueType()))
    return nullptr;
  return b.CreatePtrAdd(address->getPointerOperand(),
                        llvm::emitGEPOffset(&b, instruction.getDataLayout(), address), "",
                        address->getNoWrapFlags());
}

/// Optimizers turn a copy from constant zeros back into a fill more readily than a loop.
void expand_fill(llvm::MemSetInst& fill) {
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(fill.getLength());
  const auto* byte = llvm::dyn_cast<llvm::ConstantInt>(fill.getValue());
  if (!length || length->isZero() || length->uge(1U << 16) || !byte || !byte->isZero())
    return llvm::expandMemSetAsLoop(&fill);
  auto* type = llvm::ArrayType::get(byte->getType(), length->getZExtValue());
  auto* zeros =
      new llvm::GlobalVariable(*fill.getModule(), type, true, llvm::GlobalValue::PrivateLinkage,
                               llvm::Constant::getNullValue(type), "", nullptr,
                               llvm::GlobalValue::NotThreadLocal, constant_space);
  zeros->setAlignment(fill.getDestAlign());
  Builder(&fill).CreateMemCpy(fill.getRawDest(), fill.getDestAlign(), zeros, fill.getDestAlign(),
                              fill.getLength(), fill.isVolatile());
}

void expand_fills_and_moves(llvm::Function& function) {
  std::vector<llvm::MemIntrinsic*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (llvm::isa<llvm::MemSetInst, llvm::MemMoveInst>(instruction))
      calls.push_back(llvm::cast<llvm::MemIntrinsic>(&instruction));
  for (llvm::MemIntrinsic* call : calls) {
    if (auto* fill = llvm::dyn_cast<llvm::MemSetInst>(call))
      expand_fill(*fill);
    else if (!llvm::expandMemMoveAsLoop(llvm::cast<llvm::MemMoveInst>(call),
                                        llvm::TargetTransformInfo(function.getDataLayout())))
      continue;
    call->eraseFromParent();
  }
}

/// SPIR-V must be able to compare the two ends of a move.
void make_moves_generic(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* move = llvm::dyn_cast<llvm::MemMoveInst>(&instruction);
    if (!move || move->getSourceAddressSpace() == move->getDestAddressSpace()) continue;
    Builder b(move);
    llvm::Value* to = b.CreateAddrSpaceCast(move->getRawDest(), b.getPtrTy(generic_space));
    b.CreateMemMove(to, move->getDestAlign(),
                    b.CreateAddrSpaceCast(move->getRawSource(), b.getPtrTy(generic_space)),
                    move->getSourceAlign(), move->getLength(), move->isVolatile());
    move->eraseFromParent();
  }
}

/// Optimizers narrow a selector to as few bits as they can, and drivers crash on less than a byte.
void widen_selector(llvm::SwitchInst& choice) {
  llvm::Value* narrow = choice.getCondition();
  const unsigned width = narrow->getType()->getIntegerBitWidth();
  if (width > 64 || (width >= 8 && llvm::isPowerOf2_32(width))) return;
  Builder b(&choice);
  llvm::IntegerType* type = b.getIntNTy(width > 32 ? 64 : 32);
  auto* truncation = llvm::dyn_cast<llvm::TruncInst>(narrow);
  choice.setCondition(
      b.CreateAnd(b.CreateZExtOrTrunc(truncation ? truncation->getOperand(0) : narrow, type),
                  llvm::maxUIntN(width)));
  for (const auto& option : choice.cases())
    option.setValue(llvm::ConstantInt::get(type, option.getCaseValue()->getZExtValue()));
  if (truncation && truncation->use_empty()) truncation->eraseFromParent();
}

void cast_incoming_values(llvm::PHINode& phi) {
  for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i) {
    llvm::Value* value = phi.getIncomingValue(i);
    llvm::BasicBlock* from = phi.getIncomingBlock(i);
    if (value->getType()->isPointerTy() || llvm::isa<llvm::ConstantExpr>(value))
      phi.setIncomingValueForBlock(
          from, new llvm::BitCastInst(value, value->getType(), "", from->back().getIterator()));
  }
}

} // namespace

void place_generic_variables(llvm::Module& module) {
  for (llvm::GlobalVariable& generic : llvm::make_early_inc_range(module.globals())) {
    if (generic.getAddressSpace() != generic_space || !generic.hasInitializer()) continue;
    auto* placed = new llvm::GlobalVariable(module, generic.getValueType(), generic.isConstant(),
                                            generic.getLinkage(), generic.getInitializer(), "",
                                            &generic, generic.getThreadLocalMode(), global_space);
    placed->copyAttributesFrom(&generic);
    placed->takeName(&generic);
    generic.replaceAllUsesWith(llvm::ConstantExpr::getAddrSpaceCast(placed, generic.getType()));
    generic.eraseFromParent();
  }
}

void prepare_for_spirv(llvm::Function& function) {
  llvm::EliminateUnreachableBlocks(function);
  make_moves_generic(function);
  expand_fills_and_moves(function);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (llvm::Value* replacement = expand(instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  for (llvm::BasicBlock& block : function) {
    if (auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&block.back())) widen_selector(*choice);
    for (llvm::PHINode& phi : block.phis()) cast_incoming_values(phi);
  }
}

void split_long_table(llvm::GlobalVariable& variable) {
  constexpr std::uint64_t longest = 1U << 15;
  llvm::Constant* table = variable.hasInitializer() ? variable.getInitializer() : nullptr;
  if (!llvm::isa_and_present<llvm::ConstantArray, llvm::ConstantDataArray>(table)) return;
  const std::uint64_t length = table->getType()->getArrayNumElements();
  if (length <= longest) return;

  std::vector<llvm::Constant*> parts;
  for (std::uint64_t first = 0; first < length; first += longest) {
    std::vector<llvm::Constant*> elements;
    for (std::uint64_t index = first; index < std::min(first + longest, length); ++index)
      elements.push_back(table->getAggregateElement(index));
    parts.push_back(llvm::ConstantArray::get(
        llvm::ArrayType::get(elements.front()->getType(), elements.size()), elements));
  }
  variable.replaceInitializer(llvm::ConstantStruct::getAnon(parts));
}

} // namespace specfold::llvm_to_spirv
