#pragma once

#include "codegen/cpu/kernel.hpp"

#include <vector>

namespace llvm {
class AllocaInst;
class DILocalVariable;
class DILocation;
class Module;
} // namespace llvm

namespace specfold::codegen::cpu {

/// Whether the kernel is to run one lane wide and unoptimized, with its variables on show.
bool shows_variables(const Request& request);

/// A work-item's variables and IDs, in one private array. That moves to scratch memory, so a
/// debugger finds it through a pointer on the stack.
class DebugFrame {
public:
  /// For the function as it was translated.
  explicit DebugFrame(llvm::Function& function);

  /// Sets the pointer wherever a work-item starts or resumes. Once all barriers are there.
  void track(llvm::Function& function);
  /// Once the function is the entry.
  void describe(llvm::Function& entry) const;

private:
  struct Variable {
    llvm::DILocalVariable* origin;
    llvm::DILocation* location;
    std::uint64_t offset;
    bool is_address; ///< The frame holds its address, and not the variable itself.
  };

  llvm::AllocaInst* frame_ = nullptr;
  llvm::AllocaInst* pointer_ = nullptr;
  std::vector<Variable> variables_;
};

/// Has the register allocator's spills in loops become remarks on `module`.
void remark_on_spills(llvm::Module& module);

} // namespace specfold::codegen::cpu
