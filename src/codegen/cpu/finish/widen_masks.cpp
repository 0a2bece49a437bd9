#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/vectorize/masks.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

bool is_mask(const Value* value) {
  return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1);
}

/// Makes a mask from other masks.
bool is_logic(const Value* value) {
  if (!is_mask(value)) return false;
  const auto* instruction = dyn_cast<Instruction>(value);
  return instruction != nullptr &&
         (isa<PHINode, SelectInst, FreezeInst>(instruction) || instruction->isBitwiseLogicOp());
}

class MaskWidener {
public:
  explicit MaskWidener(const Simd& simd) : simd_(simd) {}

  void run(Function& function) {
    const auto all = find_all<Instruction>(function);
    // In order, so that a long chain of masks needs no deep recursion.
    for (Instruction* instruction : all)
      if (is_logic(instruction)) wide(instruction);
    while (!unfinished_.empty()) finish(*unfinished_.pop_back_val());

    for (Instruction* user : all) {
      if (is_logic(user) || rewrite_test(*user)) continue;
      for (Use& use : user->operands()) {
        const auto* mask = dyn_cast<Instruction>(use);
        if (mask != nullptr && is_mask(mask) &&
            (!isa<CmpInst>(mask) || mask->getParent() != user->getParent()))
          use.set(narrow(wide(use), *user));
      }
    }
  }

private:
  /// Whether any or all lanes are set: the registers are combined before their signs are read.
  bool rewrite_test(Instruction& test) {
    Value* mask = nullptr;
    const APInt* bits = nullptr;
    CmpPredicate predicate;
    if (!match(&test, m_ICmp(predicate, m_BitCast(m_Value(mask)), m_APInt(bits))) ||
        !is_mask(mask) || !ICmpInst::isEquality(predicate) ||
        !(bits->isZero() || bits->isAllOnes()))
      return false;
    IRBuilder<> builder(&test);
    Value* vector = wide(mask);
    for (unsigned half = width_of(vector) / 2; half >= simd_.lanes(); half /= 2)
      vector =
          builder.CreateBinOp(bits->isZero() ? Instruction::Or : Instruction::And,
                              slice(builder, vector, 0, half), slice(builder, vector, half, half));
    test.replaceAllUsesWith(builder.CreateICmp(predicate,
                                               mask_bits(builder, builder.CreateIsNeg(vector)),
                                               builder.getInt(bits->trunc(width_of(vector)))));
    return true;
  }

  Value* narrow(Value* form, Instruction& user) {
    Value* mask = IRBuilder<>(&user).CreateIsNeg(form);
    wide_[mask] = form;
    return mask;
  }

  Value* wide(Value* mask) {
    if (Value* known = wide_.lookup(mask)) return known;
    Value* form = build(mask);
    wide_[mask] = form;
    return form;
  }

  Value* build(Value* mask) {
    Type* type = mask->getType()->getWithNewBitWidth(32);
    auto* instruction = dyn_cast<Instruction>(mask);
    IRBuilder<> builder(mask->getContext());
    if (instruction == nullptr) return builder.CreateSExt(mask, type);
    if (auto* phi = dyn_cast<PHINode>(mask)) {
      unfinished_.push_back(phi);
      return IRBuilder<>(phi).CreatePHI(type, phi->getNumIncomingValues());
    }

    builder.SetInsertPoint(instruction->getNextNode());
    if (is_logic(mask)) return build_logic(builder, *instruction);
    Value* shared = getSplatValue(mask);
    Value* extended = shared == nullptr
                          ? builder.CreateSExt(mask, type)
                          : builder.CreateVectorSplat(
                                width_of(mask), builder.CreateSExt(shared, builder.getInt32Ty()));
    // The fence costs nothing, and keeps instruction selection from narrowing the logic again.
    Type* floats = FixedVectorType::get(builder.getFloatTy(), width_of(mask));
    return builder.CreateBitCast(
        builder.CreateArithmeticFence(builder.CreateBitCast(extended, floats), floats), type);
  }

  Value* build_logic(IRBuilderBase& builder, Instruction& logic) {
    const auto operand = [&](unsigned index) { return wide(logic.getOperand(index)); };
    if (isa<FreezeInst>(logic)) return builder.CreateFreeze(operand(0));
    if (const auto* binary = dyn_cast<BinaryOperator>(&logic))
      return builder.CreateBinOp(binary->getOpcode(), operand(0), operand(1));
    if (!is_mask(logic.getOperand(0)))
      return builder.CreateSelect(logic.getOperand(0), operand(1), operand(2));
    // A select hides the poison of the arm that it does not take; `and` and `or` would spread it.
    if (match(&logic, m_LogicalAnd()))
      return builder.CreateAnd(operand(0), builder.CreateFreeze(operand(1)));
    if (match(&logic, m_LogicalOr()))
      return builder.CreateOr(operand(0), builder.CreateFreeze(operand(2)));
    return builder.CreateSelect(builder.CreateIsNeg(operand(0)), operand(1), operand(2));
  }

  void finish(PHINode& phi) {
    auto* form = cast<PHINode>(wide_.lookup(&phi));
    for (const auto [value, block] : zip_equal(phi.incoming_values(), phi.blocks()))
      form->addIncoming(wide(value), block);
  }

  const Simd& simd_;
  DenseMap<const Value*, Value*> wide_;
  SmallVector<PHINode*> unfinished_;
};

} // namespace

void widen_masks(Kernel& kernel) {
  if (!kernel.simd.has_mask_registers) MaskWidener(kernel.simd).run(*kernel.function);
}

} // namespace specfold::codegen::cpu
