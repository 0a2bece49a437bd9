#pragma once

// What a debugger must know of a variable travels through SPIR-V in its `OpName`, which every
// transformation keeps: the name, a space, and a JSON object with its scope and type.

#include <optional>
#include <string>
#include <string_view>

namespace llvm {
class DIBuilder;
class DIType;
class DIVariable;
} // namespace llvm

namespace specfold::llvm_host {

/// The variable is in scope from its declaration up to `last_line`.
std::string write_variable_note(const llvm::DIVariable& variable, unsigned last_line);

struct VariableNote {
  std::string name;
  unsigned first_line = 0;
  unsigned last_line = 0;
  bool is_parameter = false;
  llvm::DIType* type = nullptr;
};

/// Nothing for an ordinary name.
std::optional<VariableNote> read_variable_note(std::string_view note, llvm::DIBuilder& builder);

} // namespace specfold::llvm_host
