#include "codegen/nvptx/source_lines.hpp"

#include "codegen/common/instructions.hpp"
#include "codegen/common/source_lines.hpp"
#include "spirv_to_llvm/marks.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::nvptx {
namespace {

/// PTX is ASCII, and its strings have no escapes.
std::string path_for_ptx(llvm::StringRef path) {
  std::string plain = path.str();
  llvm::transform(plain, plain.begin(), [](char letter) {
    return llvm::isPrint(letter) && letter != '"' && letter != '\\' ? letter : '_';
  });
  return plain;
}

void remark_on_private_arrays(llvm::Function& kernel) {
  for (const llvm::Instruction& access : llvm::instructions(kernel))
    if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
        pointer != nullptr && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer)) &&
        !llvm::isa<llvm::AllocaInst>(pointer->stripInBoundsConstantOffsets()))
      remark(access, "spills a private array to memory, since its index is not a constant");
}

} // namespace

void finish_lines(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  if (module.getNamedMetadata("llvm.dbg.cu") == nullptr) return;
  for (llvm::AllocaInst* variable : find_all<llvm::AllocaInst>(kernel))
    variable->setMetadata(spirv_to_llvm::variable_mark, nullptr);
  const llvm::DISubprogram* original = find_subprogram(kernel);
  if (original != nullptr) remark_on_private_arrays(kernel);
  if (original == nullptr ||
      original->getUnit()->getEmissionKind() == llvm::DICompileUnit::NoDebug) {
    llvm::StripDebugInfo(module);
    return;
  }

  // A unit's kind cannot be changed, so the lines move to a new one, without their inlined calls.
  std::vector<std::pair<llvm::Instruction*, const llvm::DILocation*>> lines;
  for (llvm::Instruction& instruction : llvm::instructions(kernel))
    if (const llvm::DILocation* location = instruction.getDebugLoc())
      lines.emplace_back(&instruction, location);
  llvm::StripDebugInfo(module);

  llvm::DIBuilder builder(module);
  const auto file = [&](llvm::StringRef path) {
    return builder.createFile(path_for_ptx(path), "");
  };
  llvm::DIFile* home = file(original->getFilename());
  builder.createCompileUnit(original->getUnit()->getSourceLanguage(), home, "specfold", true, "", 0,
                            "", llvm::DICompileUnit::DebugDirectivesOnly);
  llvm::DISubprogram* subprogram = builder.createFunction(
      home, kernel.getName(), "", home, original->getLine(), original->getType(),
      original->getLine(), llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
  kernel.setSubprogram(subprogram);
  llvm::LLVMContext& context = kernel.getContext();
  for (const auto& [instruction, old] : lines)
    instruction->setDebugLoc(llvm::DILocation::get(
        context, old->getLine(), 0,
        llvm::DILexicalBlockFile::get(context, subprogram, file(old->getFilename()), 0)));
  builder.finalize();
}

} // namespace specfold::codegen::nvptx
