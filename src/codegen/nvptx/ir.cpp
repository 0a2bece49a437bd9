#include "codegen/nvptx/ir.hpp"

#include "codegen/nvptx/tuning.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <array>

namespace specfold::codegen::nvptx {

using namespace llvm::Intrinsic;

bool is_collective(const llvm::Instruction& instruction) {
  const std::optional<Builtin> builtin = builtin_of(&instruction);
  return builtin >= Builtin::sub_group_barrier && builtin <= Builtin::sub_group_exclusive_scan;
}

unsigned constant_argument(const llvm::CallInst& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
}

llvm::Value* to_generic(Builder& builder, llvm::Value* value) {
  if (!value->getType()->isPointerTy()) return value;
  return builder.CreateAddrSpaceCast(value, builder.getPtrTy());
}

llvm::Function& move_body(llvm::Function& from, llvm::FunctionType* type) {
  auto* to = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "", from.getParent());
  to->takeName(&from);
  to->splice(to->begin(), &from);
  return *to;
}

llvm::Function& start_helper(Builder& builder, llvm::Module& module, llvm::Type* result,
                             llvm::ArrayRef<llvm::Type*> parameters) {
  auto* helper = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                        llvm::Function::InternalLinkage, "helper", module);
  helper->addFnAttr(llvm::Attribute::AlwaysInline);
  helper->setConvergent();
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", helper));
  return *helper;
}

llvm::Function& start_routine(Builder& builder, llvm::Module& module, llvm::StringRef name,
                              llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) {
  auto* routine = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                         llvm::Function::InternalLinkage, name, module);
  routine->addFnAttr(llvm::Attribute::NoInline);
  routine->setDoesNotAccessMemory();
  routine->setDoesNotThrow();
  routine->setWillReturn();
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", routine));
  return *routine;
}

llvm::Value* call_if_rare(Builder& builder, llvm::Value* usual, llvm::Value* is_rare,
                          llvm::Function& routine, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::BasicBlock* head = builder.GetInsertBlock();
  llvm::Instruction* next = &*builder.GetInsertPoint();
  llvm::Instruction* rejoin = llvm::SplitBlockAndInsertIfThen(
      is_rare, next, false, llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(next);
  llvm::PHINode* result = builder.CreatePHI(usual->getType(), 2);
  result->addIncoming(usual, head);
  result->addIncoming(Builder(rejoin).CreateCall(&routine, arguments), rejoin->getParent());
  return result;
}

llvm::BasicBlock* add_block(Builder& builder, const llvm::Twine& name) {
  return llvm::BasicBlock::Create(builder.getContext(), name,
                                  builder.GetInsertBlock()->getParent());
}

llvm::Value* read_context(Builder& builder, std::size_t offset, llvm::Type* type) {
  llvm::Function& kernel = *builder.GetInsertBlock()->getParent();
  llvm::Value* context = kernel.getArg(kernel.arg_size() - 1);
  return builder.CreateLoad(type, builder.CreateInBoundsPtrAdd(context, builder.getInt64(offset)));
}

llvm::CallInst* thread_index(Builder& builder, unsigned dimension) {
  constexpr std::array registers{nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y,
                                 nvvm_read_ptx_sreg_tid_z};
  return builder.CreateIntrinsic(registers[dimension], {});
}

llvm::CallInst* block_index(Builder& builder, unsigned dimension) {
  constexpr std::array registers{nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y,
                                 nvvm_read_ptx_sreg_ctaid_z};
  return builder.CreateIntrinsic(registers[dimension], {});
}

llvm::CallInst* block_extent(Builder& builder, unsigned dimension) {
  constexpr std::array registers{nvvm_read_ptx_sreg_ntid_x, nvvm_read_ptx_sreg_ntid_y,
                                 nvvm_read_ptx_sreg_ntid_z};
  return builder.CreateIntrinsic(registers[dimension], {});
}

unsigned weight(const llvm::Instruction& instruction) {
  using llvm::Instruction;
  if (const std::optional<Builtin> builtin = builtin_of(&instruction)) {
    if (builtin != Builtin::math) return 1;
    const llvm::StringRef name =
        spirv_to_llvm::math_function(llvm::cast<llvm::CallInst>(instruction));
    if (name == "rsqrt" || name.starts_with("native_")) return tuning::native_maths_weight;
    const bool reduces_range = name == "sin" || name == "cos" || name == "tan";
    return reduces_range || name == "pow" || instruction.getType()->isDoubleTy()
               ? tuning::long_maths_weight
               : tuning::maths_weight;
  }
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
  const unsigned lanes = vector != nullptr ? vector->getNumElements() : 1;
  switch (instruction.getOpcode()) {
  case Instruction::PHI:
  case Instruction::BitCast:
  case Instruction::AddrSpaceCast:
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::Freeze:
  case Instruction::ExtractElement:
  case Instruction::InsertElement:
  case Instruction::ShuffleVector: return 0;
  case Instruction::Load: return 1;
  case Instruction::FDiv: return tuning::float_division_weight * lanes;
  case Instruction::SDiv:
  case Instruction::UDiv:
  case Instruction::SRem:
  case Instruction::URem:
    return (llvm::isa<llvm::Constant>(instruction.getOperand(1))
                ? tuning::constant_division_weight
                : tuning::integer_division_weight) *
           lanes;
  default: return lanes;
  }
}

unsigned registers_of(const llvm::Instruction& instruction) {
  llvm::Type* type = instruction.getType();
  if (!type->isSized() || type->isIntegerTy(1)) return 0;
  return llvm::divideCeil(instruction.getDataLayout().getTypeSizeInBits(type), 32);
}

bool is_pure(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return !llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) && !instruction.isTerminator() &&
         !instruction.mayReadFromMemory() && !instruction.mayHaveSideEffects() &&
         (call == nullptr || !call->isConvergent());
}

bool is_global_load(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load != nullptr && load->getPointerAddressSpace() == global_space;
}

bool is_shared_load(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load != nullptr && load->getPointerAddressSpace() == shared_space;
}

} // namespace specfold::codegen::nvptx
