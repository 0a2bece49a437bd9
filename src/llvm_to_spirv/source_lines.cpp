#include "llvm_to_spirv/source_lines.hpp"

#include "llvm_host/variable_notes.hpp"
#include "llvm_to_spirv/globals.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/InstIterator.h>

namespace specfold::llvm_to_spirv {
namespace {

constexpr llvm::StringLiteral keeping_mark = "specfold.keeps_debug_info";

llvm::DenseMap<const llvm::DIScope*, unsigned> last_lines(const llvm::Function& function) {
  llvm::DenseMap<const llvm::DIScope*, unsigned> last;
  for (const llvm::Instruction& instruction : llvm::instructions(function))
    if (const llvm::DILocation* location = instruction.getDebugLoc())
      for (const llvm::DIScope* scope = location->getScope(); scope; scope = scope->getScope())
        last[scope] = std::max(last[scope], location->getLine());
  return last;
}

} // namespace

void keep_debug_info(llvm::Module& module) { module.getOrInsertNamedMetadata(keeping_mark); }

bool keeps_debug_info(const llvm::Module& module) {
  return module.getNamedMetadata(keeping_mark) != nullptr;
}

void write_line(Globals& globals, const llvm::DebugLoc& location, spirv::Writer& out) {
  if (!location || location.getLine() == 0) return;
  out.add(OpLine, {globals.file(location->getFilename()), location.getLine(), location.getCol()});
}

void write_line(Globals& globals, const llvm::Function& function, spirv::Writer& out) {
  if (const llvm::DISubprogram* origin = function.getSubprogram();
      origin != nullptr && !function.isDeclaration())
    out.add(OpLine, {globals.file(origin->getFilename()), origin->getLine(), 0});
}

void write_variable_notes(Globals& globals, const llvm::Function& function,
                          const std::function<Id(const llvm::Value*)>& id_of,
                          spirv::Writer& names) {
  const auto last = last_lines(function);
  llvm::SmallPtrSet<const llvm::Value*, 8> seen;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const llvm::DbgVariableRecord& record :
         llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      const llvm::DILocalVariable& variable = *record.getVariable();
      if (const Id id = record.isDbgDeclare() ? id_of(record.getAddress()) : 0)
        names.add(OpName, {id},
                  llvm_host::write_variable_note(variable, last.lookup(variable.getScope())));
    }
    for (const llvm::Value* operand : instruction.operand_values()) {
      const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(operand->stripInBoundsOffsets());
      if (global == nullptr || !seen.insert(global).second) continue;
      llvm::SmallVector<llvm::DIGlobalVariableExpression*> origins;
      global->getDebugInfo(origins);
      if (!origins.empty() && !origins[0]->getVariable()->getName().empty())
        names.add(OpName, {globals.variable(*global)},
                  llvm_host::write_variable_note(*origins[0]->getVariable(), 0));
    }
  }
}

} // namespace specfold::llvm_to_spirv
