#include "codegen/common/variables.hpp"

#include "codegen/common/instructions.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace specfold::codegen {

using namespace llvm;

std::vector<AllocaInst*> move_values_to_variables(Function& function) {
  std::vector<AllocaInst*> variables;
  for (Instruction* value : find_all<Instruction>(function))
    if (!isa<AllocaInst>(value) && passes_between_blocks(*value))
      variables.push_back(DemoteRegToStack(*value));
  for (PHINode* phi : find_all<PHINode>(function))
    if (AllocaInst* variable = DemotePHIToStack(phi)) variables.push_back(variable);
  // The CPU's vectorizer may test a lane's value for a stride before that lane has set it.
  for (AllocaInst* variable : variables)
    IRBuilder<>(variable->getNextNode())
        .CreateStore(Constant::getNullValue(variable->getAllocatedType()), variable);
  return variables;
}

void move_variables_to_values(Function& function, const std::vector<AllocaInst*>& variables) {
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}

} // namespace specfold::codegen
