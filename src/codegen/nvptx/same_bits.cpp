// NVIDIA's assembler unrolls loops and folds constants too. It computes an estimate of a constant
// on the host, more accurately than the special function unit would.

#include "codegen/common/same_bits.hpp"

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::Instruction;
using llvm::Value;

/// LLVM folds these as the hardware computes them, out of range too.
Value* convert_as_hardware(Builder& builder, Value* real, llvm::Type* type, bool is_signed) {
  using namespace llvm::Intrinsic;
  constexpr std::array conversions{nvvm_f2ui_rz, nvvm_f2i_rz, nvvm_f2ull_rz, nvvm_f2ll_rz,
                                   nvvm_d2ui_rz, nvvm_d2i_rz, nvvm_d2ull_rz, nvvm_d2ll_rz};
  if (real->getType()->isHalfTy()) real = builder.CreateFPExt(real, builder.getFloatTy());
  const unsigned index = (real->getType()->isDoubleTy() ? 4 : 0) +
                         (type->getIntegerBitWidth() > 32 ? 2 : 0) + (is_signed ? 1 : 0);
  return builder.CreateIntCast(builder.CreateIntrinsic(conversions[index], {real}), type,
                               is_signed);
}

void settle_conversion(llvm::CastInst& cast) {
  Builder builder(&cast);
  const auto convert = [&](Value* real) {
    return convert_as_hardware(builder, real, cast.getType()->getScalarType(),
                               llvm::isa<llvm::FPToSIInst>(cast));
  };
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(cast.getType());
  if (vector == nullptr) return replace(cast, convert(cast.getOperand(0)));
  Value* result = llvm::PoisonValue::get(vector);
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane)
    result = builder.CreateInsertElement(
        result, convert(builder.CreateExtractElement(cast.getOperand(0), lane)), lane);
  replace(cast, result);
}

/// The values that the assembler might find to be constant, on some path or in some round.
class Foldable {
public:
  explicit Foldable(llvm::Function& kernel) {
    auto open = find_all<Instruction>(kernel);
    while (!open.empty()) {
      Instruction* instruction = open.pop_back_val();
      if (found_.contains(instruction) || !follows(*instruction)) continue;
      found_.insert(instruction);
      for (llvm::User* user : instruction->users()) open.push_back(llvm::cast<Instruction>(user));
    }
  }

  bool operator()(const Value* value) const {
    return llvm::isa<llvm::Constant>(value) || found_.contains(value);
  }

private:
  bool follows(const Instruction& instruction) const {
    const auto is_foldable = std::cref(*this);
    if (llvm::isa<llvm::PHINode>(instruction))
      return llvm::any_of(instruction.operand_values(), is_foldable);
    if (llvm::isa<llvm::SelectInst>(instruction))
      return llvm::count_if(instruction.operand_values(), is_foldable) >= 2;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
      return llvm::any_of(objects_of(load->getPointerOperand()), [](const Value* object) {
        const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(object);
        return llvm::isa<llvm::AllocaInst>(object) || (table != nullptr && table->isConstant());
      });
    // A call without arguments reads a special register.
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return (call == nullptr || !call->arg_empty()) &&
           llvm::all_of(instruction.operand_values(), [&](const Value* operand) {
             return llvm::isa<llvm::InlineAsm>(operand) || is_foldable(operand);
           });
  }

  llvm::DenseSet<const Value*> found_;
};

/// The operands that go into an estimate. Of a division, that is the divisor.
llvm::MutableArrayRef<llvm::Use> estimated_operands(llvm::CallInst& call) {
  const llvm::MutableArrayRef<llvm::Use> all(call.arg_begin(), call.arg_end());
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  // The assembler may inline a function of libdevice.
  if (assembly == nullptr && !call.getCalledFunction()->isDeclaration()) return all;
  const llvm::StringRef text =
      assembly != nullptr ? assembly->getAsmString() : call.getCalledFunction()->getName();
  return all.take_back(text.contains(".approx") || text.contains("div.full") ? 1 : 0);
}

void hide_from_assembler(llvm::Use& operand) {
  Builder builder(llvm::cast<Instruction>(operand.getUser()));
  llvm::Type* bits = builder.getIntNTy(operand->getType()->getScalarSizeInBits());
  // The upper half of a number that is at most three.
  Value* zero = read_context(builder, offsetof(LaunchContext, dimensions) + sizeof(std::uint32_t),
                             builder.getInt32Ty());
  Value* hidden = builder.CreateXor(builder.CreateBitCast(operand, bits),
                                    builder.CreateZExtOrTrunc(zero, bits));
  operand = builder.CreateBitCast(hidden, operand->getType());
}

/// Whether the hardware will compute it, rather than the assembler find it to be one operand.
bool is_surely_executed(const Instruction& operation, const Foldable& is_foldable) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&operation);
  const bool is_fma = call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fma;
  if (!is_fma && !llvm::is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul},
                                     operation.getOpcode()))
    return false;
  // LLVM has already removed what a literal makes void.
  const auto operands = operation.operand_values();
  return llvm::count_if(operands, std::not_fn(std::cref(is_foldable))) >= 2 ||
         llvm::none_of(operands, [&](const Value* operand) {
           return is_foldable(operand) && !llvm::isa<llvm::Constant>(operand);
         });
}

/// Single-precision arithmetic has only the one NaN that `settle_nans` asks for.
bool is_settled_by_hardware(Value* value, const Foldable& is_foldable) {
  if (!value->getType()->getScalarType()->isFloatTy()) return false;
  llvm::SmallSetVector<Value*, 8> sources;
  sources.insert(value);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    Value* source = sources[i];
    if (i == tuning::max_nan_sources) return false;
    if (llvm::isa<llvm::UndefValue>(source) ||
        llvm::PatternMatch::match(source, llvm::PatternMatch::m_NonNaN()))
      continue;
    auto* instruction = llvm::dyn_cast<Instruction>(source);
    if (instruction == nullptr) return false;
    if (is_surely_executed(*instruction, is_foldable)) continue;
    const llvm::MutableArrayRef<llvm::Use> carried = carried_operands(*instruction);
    if (carried.empty() || llvm::isa<llvm::UnaryOperator, llvm::CallInst>(instruction))
      return false;
    sources.insert(carried.begin(), carried.end());
  }
  return true;
}

} // namespace

void settle_arithmetic(llvm::Function& kernel) {
  const bool is_relaxed = has_relaxed_maths(kernel);
  settle_fusion(kernel, [](const llvm::Type&) { return true; });
  if (is_relaxed) return;
  settle_nans(kernel, NanPayload::ones);
  for (llvm::CastInst* cast : find_all<llvm::CastInst>(kernel))
    if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(cast)) settle_conversion(*cast);
}

void leave_to_hardware(llvm::Function& kernel) {
  keep_roots_settled(kernel);
  const Foldable is_foldable(kernel);
  for (llvm::SelectInst* select : find_all<llvm::SelectInst>(kernel))
    if (Value* original = before_settling(select);
        original != nullptr && is_settled_by_hardware(original, is_foldable))
      select->replaceAllUsesWith(original);

  for (llvm::CallInst* call : find_all<llvm::CallInst>(kernel))
    for (llvm::Use& operand : estimated_operands(*call))
      if (operand->getType()->isFloatingPointTy() && is_foldable(operand))
        hide_from_assembler(operand);
}

} // namespace specfold::codegen::nvptx
