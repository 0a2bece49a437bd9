#include "spirv_to_llvm/families.hpp"

#include <llvm/ADT/DenseSet.h>

namespace specfold::spirv_to_llvm {
namespace {

bool is_undefined(const spirv::Module& module, Id constant, llvm::DenseSet<Id>& seen) {
  const Instruction& definition = module.definition(constant);
  if (definition.opcode == spv::Op::OpUndef || !seen.insert(constant).second) return true;
  return definition.opcode == spv::Op::OpConstantComposite &&
         llvm::all_of(definition.operands, [&](Id id) { return is_undefined(module, id, seen); });
}

bool asks_for_initial_value(const spirv::Module& module, const Instruction& global) {
  if (global.opcode != spv::Op::OpVariable || global.operands.size() < 2 ||
      global.operand(0) != static_cast<Word>(spv::StorageClass::Workgroup))
    return false;
  // LLVM's back end writes a null for each variable that its source left without a value.
  constexpr Word llvm_back_end = 43;
  if (module.words()[2] >> 16 == llvm_back_end &&
      module.definition(global.operand(1)).opcode == spv::Op::OpConstantNull)
    return false;
  llvm::DenseSet<Id> seen;
  return !is_undefined(module, global.operand(1), seen);
}

} // namespace

void initialize_local_variables(Reader& reader) {
  Builder& b = reader.builder;
  bool has_written = false;
  for (const Instruction& global : reader.module.globals()) {
    if (!asks_for_initial_value(reader.module, global)) continue;
    Type* type = reader.types.pointee(global.type);
    llvm::Constant* contents = reader.constant(global.operand(1), type);
    Value* source = contents->isNullValue() ? nullptr : reader.allocate_constant(contents);
    Value* variable = reader.value(global.result);
    emit_loop(b, work_item_query(b, spv::BuiltIn::LocalInvocationIndex),
              b.getInt64(reader.types.size(type)), group_size(b), b.getFalse(),
              [&](Value* offset, Value* state) {
                Value* byte = b.getInt8(0);
                if (source) byte = b.CreateLoad(b.getInt8Ty(), b.CreatePtrAdd(source, offset));
                b.CreateStore(byte, b.CreatePtrAdd(variable, offset));
                return state;
              });
    has_written = true;
  }
  if (has_written) work_group_barrier(reader);
}

} // namespace specfold::spirv_to_llvm
