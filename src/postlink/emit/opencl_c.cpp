#include "postlink/emit/function.hpp"

#include "spirv/grammar.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::postlink {
namespace {

using llvm::StringRef;

StringRef queried_builtin(StringRef function) {
  return llvm::StringSwitch<StringRef>(function)
      .Case("get_global_id", "GlobalInvocationId")
      .Case("get_global_size", "GlobalSize")
      .Case("get_global_offset", "GlobalOffset")
      .Case("get_local_id", "LocalInvocationId")
      .Case("get_local_size", "WorkgroupSize")
      .Case("get_group_id", "WorkgroupId")
      .Case("get_num_groups", "NumWorkgroups")
      .Case("get_work_dim", "WorkDim")
      .Default("");
}

bool is_unsigned(StringRef mangled_parameters) {
  if (mangled_parameters.starts_with("Dv"))
    mangled_parameters = mangled_parameters.split('_').second;
  return mangled_parameters.find_first_of("htjm") == 0;
}

} // namespace

/// OpenCL C's work-item functions, barrier and maths, which IR from other front ends than DPC++
/// has.
std::optional<Id> FunctionEmitter::emit_opencl_c(const llvm::CallInst& call,
                                                 const MangledName& callee) {
  if (callee.parameters.empty()) return std::nullopt;
  if (const StringRef builtin = queried_builtin(callee.name); !builtin.empty())
    return emit_builtin_query(call, builtin);
  if (callee.name == "barrier") {
    using enum spv::MemorySemanticsMask;
    const Id group = globals_.number32(word(spv::Scope::Workgroup));
    const Word all =
        word(SequentiallyConsistent) | word(WorkgroupMemory) | word(CrossWorkgroupMemory);
    return emit(OpControlBarrier, Id{}, {group, group, globals_.number32(all)});
  }
  if (call.arg_empty()) return std::nullopt;

  std::string name = callee.name.str();
  if (call.getArgOperand(0)->getType()->isIntOrIntVectorTy()) {
    const std::string with_sign = (is_unsigned(callee.parameters) ? "u_" : "s_") + name;
    if (spirv::find_opencl_syntax(with_sign)) name = with_sign;
  } else if (name == "min" || name == "max" || name == "clamp") {
    name.insert(0, "f");
  }
  if (spirv::find_opencl_syntax(name) == nullptr) return std::nullopt;
  return emit_extended(call, name, call.arg_size());
}

} // namespace specfold::postlink
