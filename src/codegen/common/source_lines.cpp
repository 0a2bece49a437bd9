#include "codegen/common/source_lines.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

namespace specfold::codegen {

using namespace llvm;

namespace {

constexpr StringLiteral remarks_name = "specfold.remarks";

} // namespace

DISubprogram* find_subprogram(const Function& kernel) {
  if (kernel.getParent()->getNamedMetadata("llvm.dbg.cu") == nullptr) return nullptr;
  for (const Instruction& instruction : instructions(kernel))
    if (const DILocation* location = instruction.getDebugLoc())
      return location->getInlinedAtScope()->getSubprogram();
  return nullptr;
}

void remark(Module& module, StringRef file, unsigned line, const Twine& text) {
  if (line == 0) return;
  LLVMContext& context = module.getContext();
  const std::string whole = (sys::path::filename(file) + ":" + Twine(line) + ": " + text).str();
  module.getOrInsertNamedMetadata(remarks_name)
      ->addOperand(MDNode::get(context, MDString::get(context, whole)));
}

void remark(const Instruction& instruction, const Twine& text) {
  if (const DILocation* location = instruction.getDebugLoc())
    remark(const_cast<Module&>(*instruction.getModule()), location->getFilename(),
           location->getLine(), text);
}

std::string collect_remarks(const Module& module) {
  const NamedMDNode* remarks = module.getNamedMetadata(remarks_name);
  if (remarks == nullptr) return {};
  std::string text;
  for (const MDNode* each :
       SmallSetVector<const MDNode*, 8>(remarks->op_begin(), remarks->op_end()))
    text += cast<MDString>(each->getOperand(0))->getString().str() + '\n';
  return text;
}

} // namespace specfold::codegen
