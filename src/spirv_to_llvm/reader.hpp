#pragma once

#include "spirv/images.hpp"
#include "spirv/module.hpp"
#include "spirv_to_llvm/builtins.hpp"
#include "spirv_to_llvm/types.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <vector>

namespace specfold::spirv_to_llvm {

using Builder = llvm::IRBuilderBase;
using llvm::Type;
using llvm::Value;
using spirv::Id;
using spirv::Instruction;
using spirv::Word;

class DebugInfo;

/// What is known while one kernel is translated: the value of each ID, and the memory and code
/// spent so far.
class Reader {
public:
  Reader(const spirv::Module& module, llvm::Module& target);

  const spirv::Module& module;
  llvm::Module& target;
  Types types;
  const spirv::ImageBindings bindings;
  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter> builder;

  /// Whether a multiplication and an addition may be fused where no decoration decides it.
  bool contracts = true;
  /// Whether the code so far lets one work-item see what another wrote.
  bool synchronizes = false;
  /// The local memory that work-group collectives share; null until one needs it.
  Value* exchange_slots = nullptr;
  /// The private variable behind C's `rand`; null until that is called.
  Value* random_state = nullptr;
  /// The linear value of each sRGB byte; null until an image needs them.
  Value* srgb_table = nullptr;
  /// The arguments that tell a piece of its whole range, if the kernel has `piece_parameters`.
  llvm::SmallDenseMap<spv::BuiltIn, Value*> whole_range;
  /// The functions that are being inlined, outermost first.
  llvm::SmallVector<Id> call_stack;
  /// Null unless the module keeps its lines.
  DebugInfo* debug = nullptr;

  /// Points the builder at the start of `kernel`, which gets a prologue for its variables.
  void begin(llvm::Function& kernel);
  /// Gives the module's variables so far their initializers.
  void initialize_variables();
  /// Joins the prologue to the body.
  void finish();

  /// Constants and module-level variables are made when they are first asked for.
  Value* value(Id id);
  llvm::Constant* constant(Id id, Type* type);
  /// A function's IDs are defined anew each time it is inlined.
  void define(Id id, Value* value) { values_[id] = value; }

  /// Counts work against `limits::inlined_size`.
  void spend(std::uint64_t steps = 1);

  /// Memory for a variable or a `byval` parameter, or for a temporary when `owner` is zero.
  Value* allocate_private(Type* type, Id owner = 0);
  Value* allocate_local(Type* type, Id owner = 0);
  Value* allocate_constant(llvm::Constant* contents);
  /// `alignment` is that of the type, or what a decoration of `id` asks for.
  llvm::Align alignment(Type* type, Id id) const;

private:
  Value* create_global(const Instruction& definition);
  llvm::Constant* create_composite(const Instruction& definition, Type* type);
  Value* create_expression(const Instruction& definition);
  Value* create_variable(const Instruction& definition);
  llvm::GlobalVariable* create_storage(Type* type, unsigned space, Id owner);

  std::vector<Value*> values_;
  llvm::BasicBlock* prologue_ = nullptr;
  llvm::DenseMap<Id, Value*> large_variables_;
  /// Variables may point to each other, so their initializers come last.
  llvm::SmallVector<std::pair<llvm::GlobalVariable*, Id>> uninitialized_;
  unsigned constant_depth_ = 0;
  std::uint64_t steps_ = 0;
  std::uint64_t private_bytes_ = 0;
  std::uint64_t local_bytes_ = 0;
  std::uint64_t constant_bytes_ = 0;
};

} // namespace specfold::spirv_to_llvm
