#include "llvm_to_spirv/prepare.hpp"

#include "llvm_to_spirv/intrinsics.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

namespace specfold::llvm_to_spirv {
namespace {

using Builder = llvm::IRBuilder<>;

constexpr unsigned global_space = 1;
constexpr unsigned constant_space = 2;
constexpr unsigned generic_space = 4;

/// A vector of bools has no bits in SPIR-V.
llvm::Value* pack_bools(Builder& b, llvm::BitCastInst& cast) {
  const auto* from = llvm::dyn_cast<llvm::FixedVectorType>(cast.getSrcTy());
  if (!from || !from->isIntOrIntVectorTy(1) || !cast.getType()->isIntegerTy()) return nullptr;
  llvm::Value* bits = llvm::Constant::getNullValue(cast.getType());
  for (unsigned i = 0; i < from->getNumElements(); ++i) {
    llvm::Value* bit = b.CreateZExt(b.CreateExtractElement(cast.getOperand(0), i), cast.getType());
    bits = b.CreateOr(bits, b.CreateShl(bit, i));
  }
  return bits;
}

llvm::Value* unpack_bools(Builder& b, llvm::BitCastInst& cast) {
  const auto* to = llvm::dyn_cast<llvm::FixedVectorType>(cast.getType());
  if (!to || !to->isIntOrIntVectorTy(1) || !cast.getSrcTy()->isIntegerTy()) return nullptr;
  llvm::Value* bools = llvm::Constant::getNullValue(cast.getType());
  for (unsigned i = 0; i < to->getNumElements(); ++i) {
    llvm::Value* bits = i == 0 ? cast.getOperand(0) : b.CreateLShr(cast.getOperand(0), i);
    bools = b.CreateInsertElement(bools, b.CreateTrunc(bits, b.getInt1Ty()), i);
  }
  return bools;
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
    return expand_intrinsic(*call);
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(&instruction))
    return cast->getType()->isVectorTy() ? unpack_bools(b, *cast) : pack_bools(b, *cast);
  if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction) &&
      instruction.getType()->isIntOrIntVectorTy(1))
    return b.CreateIsNotNull(
        b.CreateFPToSI(instruction.getOperand(0), instruction.getType()->getWithNewBitWidth(32)));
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
