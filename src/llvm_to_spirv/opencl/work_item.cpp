// Work-item queries, and the functions of generic pointers.

#include "llvm_to_spirv/opencl/call.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::llvm_to_spirv::opencl {
namespace {

StringRef vector_variable(StringRef function) {
  return llvm::StringSwitch<StringRef>(function)
      .Case("get_global_id", "GlobalInvocationId")
      .Case("get_global_size", "GlobalSize")
      .Case("get_global_offset", "GlobalOffset")
      .Case("get_local_id", "LocalInvocationId")
      .Case("get_local_size", "WorkgroupSize")
      .Case("get_enqueued_local_size", "EnqueuedWorkgroupSize")
      .Case("get_group_id", "WorkgroupId")
      .Case("get_num_groups", "NumWorkgroups")
      .Default("");
}

StringRef whole_variable(StringRef function) {
  return llvm::StringSwitch<StringRef>(function)
      .Case("get_work_dim", "WorkDim")
      .Case("get_global_linear_id", "GlobalLinearId")
      .Case("get_local_linear_id", "LocalInvocationIndex")
      .Case("get_sub_group_size", "SubgroupSize")
      .Case("get_max_sub_group_size", "SubgroupMaxSize")
      .Case("get_num_sub_groups", "NumSubgroups")
      .Case("get_enqueued_num_sub_groups", "NumEnqueuedSubgroups")
      .Case("get_sub_group_id", "SubgroupId")
      .Case("get_sub_group_local_id", "SubgroupLocalInvocationId")
      .Case("get_sub_group_eq_mask", "SubgroupEqMask")
      .Case("get_sub_group_ge_mask", "SubgroupGeMask")
      .Case("get_sub_group_gt_mask", "SubgroupGtMask")
      .Case("get_sub_group_le_mask", "SubgroupLeMask")
      .Case("get_sub_group_lt_mask", "SubgroupLtMask")
      .Default("");
}

/// Past the third dimension, a size is one and anything else is zero.
Value* query_dimension(Call& call, StringRef variable) {
  llvm::IRBuilder<>& b = call.builder;
  call.require(call.type->isIntegerTy());
  Value* dimension = call.argument(0, b.getInt32Ty());
  const auto read = [&](Value* index) {
    return call.spirv("BuiltIn" + variable, call.type, index);
  };
  const bool is_size = variable.ends_with("Size") || variable.starts_with("Num");
  Value* result = llvm::ConstantInt::get(call.type, is_size ? 1 : 0);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(dimension))
    return known->getZExtValue() < 3 ? read(dimension) : result;
  for (const unsigned index : {2, 1, 0}) {
    Value* component = read(b.getInt32(index));
    result = b.CreateSelect(b.CreateICmpEQ(dimension, b.getInt32(index)), component, result);
  }
  return result;
}

} // namespace

Value* lower_work_item(Call& call) {
  if (const StringRef variable = vector_variable(call.name); !variable.empty())
    return query_dimension(call, variable);
  if (const StringRef variable = whole_variable(call.name); !variable.empty())
    return call.spirv("BuiltIn" + variable, call.type, {});

  const auto cast_to = [&](spv::StorageClass storage) {
    return call.spirv("GenericCastToPtrExplicit", call.type,
                      {call.pointer(0), call.number(storage)});
  };
  if (call.name == "__to_global") return cast_to(spv::StorageClass::CrossWorkgroup);
  if (call.name == "__to_local") return cast_to(spv::StorageClass::Workgroup);
  if (call.name == "__to_private") return cast_to(spv::StorageClass::Function);
  // OpenCL C's fence flags are SPIR-V's, eight bits lower.
  if (call.name == "get_fence")
    return call.builder.CreateLShr(
        call.spirv("GenericPtrMemSemantics", call.builder.getInt32Ty(), call.pointer(0)), 8);
  return nullptr;
}

} // namespace specfold::llvm_to_spirv::opencl
