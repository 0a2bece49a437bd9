#pragma once

#include "spirv/module.hpp"

namespace specfold::spirv {

/// What a kernel uses, directly or not, in the order in which a walk from the kernel meets it.
struct Reach {
  std::vector<const Function*> functions; ///< The kernel's own comes first.
  std::vector<const Instruction*> globals;
  std::vector<const Instruction*> instruction_sets;
  /// Names an instruction whose operands are unknown, so that the lists may be short.
  std::string unknown;
  std::size_t steps = 0; ///< That the walk took.

  /// Visits the globals, then the functions with their parameters and bodies.
  template <class Visit> void for_each(Visit visit) const {
    for (const Instruction* global : globals) visit(*global);
    for (const Function* function : functions) {
      visit(function->definition);
      for (const Instruction& parameter : function->parameters) visit(parameter);
      for (const Instruction& instruction : function->body) visit(instruction);
    }
  }
};

/// A kernel's function, and the constants that its execution modes name.
std::vector<Id> roots_of(const EntryPoint& kernel);

Reach find_reach(const Module& module, std::span<const Id> roots);
inline Reach find_reach(const Module& module, const EntryPoint& kernel) {
  return find_reach(module, roots_of(kernel));
}

/// The variables that an `OpEntryPoint` with this reach must list.
std::vector<Id> interface_of(const Module& module, const Reach& reach);

/// A module of just these globals and what they reach. As in `extract_kernel`, the new IDs ascend
/// in the order of `Reach`.
Module extract_globals(const Module& module, std::span<const Id> globals);

/// Whether the operands of a decoration or an execution mode are IDs.
inline bool takes_ids(spv::Op form) {
  return form == spv::Op::OpDecorateId || form == spv::Op::OpExecutionModeId;
}

/// The name under which a function or variable is imported; empty if it is not.
std::string_view import_name(const Module& module, Id id);

} // namespace specfold::spirv
