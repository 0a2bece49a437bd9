#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

bool is_mask(const Value* value) {
  return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1);
}

class MaskWidener {
public:
  void run(Function& function) {
    auto masks = find_all<Instruction>(function);
    erase_if(masks, [](const Instruction* value) { return !is_mask(value); });

    SmallVector<Use*> distant;
    for (Instruction* mask : masks)
      for (Use& use : mask->uses())
        if (const auto* user = cast<Instruction>(use.getUser());
            !isa<PHINode>(user) && (isa<PHINode>(mask) || user->getParent() != mask->getParent()))
          distant.push_back(&use);

    const auto wide_forms = map_to_vector(distant, [&](Use* use) { return wide(*use); });
    while (!unfinished_.empty()) finish(*unfinished_.pop_back_val());
    for (const auto [use, form] : zip_equal(distant, wide_forms))
      use->set(IRBuilder<>(cast<Instruction>(use->getUser())).CreateIsNeg(form));
  }

private:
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
    Value* left = nullptr;
    Value* right = nullptr;
    const auto combine = [&](Instruction::BinaryOps operation) {
      Value* second = wide(right);
      // A select hides its other operand's poison, which `and` and `or` would spread.
      if (isa<SelectInst>(mask)) second = builder.CreateFreeze(second);
      return builder.CreateBinOp(operation, wide(left), second);
    };
    if (match(mask, m_LogicalAnd(m_Value(left), m_Value(right)))) return combine(Instruction::And);
    if (match(mask, m_LogicalOr(m_Value(left), m_Value(right)))) return combine(Instruction::Or);
    if (match(mask, m_Xor(m_Value(left), m_Value(right)))) return combine(Instruction::Xor);
    return builder.CreateSExt(mask, type);
  }

  void finish(PHINode& phi) {
    auto* form = cast<PHINode>(wide_.lookup(&phi));
    for (const auto [value, block] : zip_equal(phi.incoming_values(), phi.blocks()))
      form->addIncoming(wide(value), block);
  }

  DenseMap<const Value*, Value*> wide_;
  SmallVector<PHINode*> unfinished_;
};

} // namespace

void widen_masks(Kernel& kernel) {
  if (!kernel.simd.has_mask_registers) MaskWidener().run(*kernel.function);
}

} // namespace specfold::codegen::cpu
