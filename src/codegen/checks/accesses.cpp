#include "codegen/checks/accesses.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace specfold::codegen::checks {

using namespace llvm;

Value* MemoryUse::bytes() const {
  if (const auto* call = dyn_cast<MemIntrinsic>(instruction)) return call->getLength();
  const Value* value =
      isa<LoadInst>(instruction) ? instruction : instruction->getOperand(1 - operand);
  return ConstantInt::get(Type::getInt64Ty(instruction->getContext()),
                          instruction->getDataLayout().getTypeStoreSize(value->getType()));
}

std::vector<MemoryUse> find_memory_uses(Function& function) {
  std::vector<MemoryUse> uses;
  for (Instruction& instruction : instructions(function)) {
    if (instruction.hasMetadata(LLVMContext::MD_invariant_load)) continue; // Of the table.
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      uses.push_back({load, 0, load->getAlign(), false});
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      uses.push_back({store, 1, store->getAlign(), true});
    } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      uses.push_back({update, 0, update->getAlign(), true});
    } else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      uses.push_back({exchange, 0, exchange->getAlign(), true});
    } else if (auto* call = dyn_cast<MemIntrinsic>(&instruction)) {
      if (auto* copy = dyn_cast<MemTransferInst>(call))
        uses.push_back({call, 1, copy->getSourceAlign().valueOrOne(), false});
      uses.push_back({call, 0, call->getDestAlign().valueOrOne(), true});
    }
  }
  return uses;
}

Place place_of(const Instruction& instruction, std::span<const spirv::SourceFile> files) {
  const DILocation* location = instruction.getDebugLoc();
  if (location == nullptr) return 0;
  const auto file =
      std::ranges::find(files, std::string_view(location->getFilename()), &spirv::SourceFile::path);
  if (file == files.end()) return 0;
  return to_place({static_cast<std::uint32_t>(file - files.begin()), location->getLine()});
}

} // namespace specfold::codegen::checks
