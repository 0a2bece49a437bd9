#pragma once

#include "spirv/lines.hpp"
#include "spirv_to_llvm/reader.hpp"

#include <llvm/IR/DIBuilder.h>

#include <map>

namespace specfold::spirv_to_llvm {

/// Gives instructions their lines, and variables their `variable_mark`, as a kernel is translated.
///
/// The kernel gets no subprogram, since code generators move its body from function to function.
/// They find it in the lines when they are done.
class DebugInfo {
public:
  DebugInfo(Reader& reader, std::string_view kernel_name);

  /// Around each inlined copy of a function.
  void enter(const spirv::Function& function);
  void leave();
  /// Makes the builder's line that of `instruction`.
  void locate(const Instruction& instruction);
  /// `variable` is the alloca or global of `id`.
  void declare(Value& variable, Id id);
  void finish() { builder_.finalize(); }

private:
  /// A variable is in scope from its declaration on, so each has a block of its own.
  struct Block {
    unsigned first_line;
    unsigned last_line;
    llvm::DILocalScope* scope;
  };

  struct Routine {
    llvm::DISubprogram* subprogram = nullptr;
    std::vector<Block> blocks{}; ///< In the order of their first lines.

    llvm::DILocalScope* scope_at(unsigned line) const;
  };

  struct Frame {
    const Routine* routine;
    llvm::DILocation* call;
    llvm::DebugLoc before;
    /// The line of the function's heading, until its parameters have been stored.
    spirv::SourceLine heading;
  };

  llvm::DIFile* file_of(spirv::SourceLine line) const;
  llvm::DISubprogram* create_subprogram(std::string_view name, spirv::SourceLine line);
  void add_variables(Routine& routine, const spirv::Function& function);

  Reader& reader_;
  const spirv::Lines lines_;
  const Detail detail_;
  llvm::DIBuilder builder_;
  std::vector<llvm::DIFile*> files_;
  llvm::DISubprogram* kernel_ = nullptr;
  std::map<Id, Routine> routines_;
  llvm::DenseMap<Id, llvm::DILocalVariable*> variables_;
  std::vector<Frame> frames_;
};

} // namespace specfold::spirv_to_llvm
