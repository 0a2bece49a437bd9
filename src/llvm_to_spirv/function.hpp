#pragma once

#include "llvm_to_spirv/globals.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <optional>

namespace llvm {
class Loop;
} // namespace llvm

namespace specfold::llvm_to_spirv {

struct EmittedFunction {
  spirv::Writer names, decorations, code;
  llvm::SmallSetVector<llvm::Function*, 4> callees;
  std::set<Id> builtin_variables;
  bool forbids_contraction = false;
};

/// Writes one function that `prepare_for_spirv` has been through. Throws what `refuse` throws.
class FunctionEmitter {
public:
  FunctionEmitter(Globals& globals, llvm::Function& function)
      : globals_(globals), function_(function) {}

  EmittedFunction run();

private:
  // function.cpp
  Id emit(spv::Op opcode, Id type, const Words& operands);
  Id emit(spv::Op opcode, llvm::Type* type, const Words& operands);
  void decorate(Id id, spv::Decoration decoration, std::optional<Word> operand = {});
  void decorate_with_error_bound(Id id, const llvm::Instruction& instruction);
  void emit_signature();
  void emit_unroll_hint(const llvm::Loop& loop);
  void emit_phis(const llvm::BasicBlock& block);
  Id label(const llvm::BasicBlock* block);

  /// A pointer comes as one to `pointee_of(value)`.
  Id own_value(const llvm::Value* value);
  /// A pointer comes as one to bytes.
  Id value(const llvm::Value* value);
  Id pointer_to(const llvm::Value* pointer, llvm::Type* pointee);
  llvm::Type* pointee_of(const llvm::Value* pointer);

  // instructions.cpp. All give zero for an instruction without a result.
  Id emit_instruction(const llvm::Instruction& instruction);
  Id emit_operator(const llvm::Operator& operation);
  Id emit_arithmetic(const llvm::Operator& operation);
  Id emit_comparison(const llvm::CmpInst& comparison);
  Id emit_cast(const llvm::Operator& cast);
  Id emit_address(const llvm::GEPOperator& address);
  Id emit_select(const llvm::SelectInst& select);
  Id emit_alloca(const llvm::AllocaInst& alloca);
  Id emit_atomic(const llvm::Instruction& instruction);
  Id emit_terminator(const llvm::Instruction& terminator);
  Id widen_bool(Id condition, llvm::Type* type, std::int64_t when_true);

  // calls.cpp
  Id emit_call(const llvm::CallInst& call);
  Id emit_intrinsic(const llvm::CallInst& call, const llvm::Function& callee);
  Id emit_builtin(const llvm::CallInst& call, llvm::StringRef name);
  Id emit_extended(const llvm::CallInst& call, llvm::StringRef name, unsigned argument_count);
  Id emit_spec_constant(const llvm::CallInst& call, spv::Op opcode);

  // builtin_variables.cpp
  static bool addresses_builtin(const llvm::Value* pointer);
  Id emit_builtin_load(const llvm::LoadInst& load);
  Id emit_builtin_query(const llvm::CallInst& call, llvm::StringRef builtin);
  Id read_builtin(llvm::StringRef builtin, const llvm::Value* index, llvm::Type* type);

  Globals& globals_;
  llvm::Function& function_;
  EmittedFunction result_;
  spirv::Writer variables_;
  /// A phi can name a later value, so each block is kept apart until the end.
  llvm::DenseMap<const llvm::BasicBlock*, spirv::Writer> bodies_;
  spirv::Writer* body_ = nullptr;
  llvm::DenseMap<const llvm::Value*, Id> ids_;
  llvm::DenseMap<const llvm::Argument*, llvm::Type*> parameter_pointees_;
  std::set<Id> spec_constants_;
};

} // namespace specfold::llvm_to_spirv
