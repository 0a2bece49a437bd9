#include "codegen/cpu/indices.hpp"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <array>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

constexpr std::array<StringLiteral, 4> names{"index.group", "index.work_item", "index.vector",
                                             "index.lane"};

} // namespace

Value* read_index(IRBuilderBase& builder, Index index, std::uint64_t limit) {
  const unsigned bits = index.kind == Index::group ? 64 : 32;
  if (limit == 1) return builder.getIntN(bits, 0);

  Module& module = *builder.GetInsertBlock()->getModule();
  auto* function = cast<Function>(
      module.getOrInsertFunction(names[index.kind], builder.getIntNTy(bits), builder.getInt32Ty())
          .getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  CallInst* call = builder.CreateCall(function, builder.getInt32(index.dimension));
  call->addRangeRetAttr(ConstantRange(APInt(bits, 0), APInt(bits, limit)));
  call->addRetAttr(Attribute::NoUndef);
  return call;
}

std::optional<Index> index_of(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  if (call == nullptr || call->getCalledFunction() == nullptr) return std::nullopt;
  const auto* name = find(names, call->getCalledFunction()->getName());
  if (name == names.end()) return std::nullopt;
  return Index{static_cast<Index::Kind>(name - names.begin()),
               static_cast<unsigned>(cast<ConstantInt>(call->getArgOperand(0))->getZExtValue())};
}

void replace_indices(Function& function, Index::Kind kind,
                     function_ref<Value*(IRBuilderBase&, unsigned dimension)> replacement) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    const auto index = index_of(&instruction);
    if (!index || index->kind != kind) continue;
    IRBuilder<> builder(&instruction);
    instruction.replaceAllUsesWith(replacement(builder, index->dimension));
    instruction.eraseFromParent();
  }
}

} // namespace specfold::codegen::cpu
