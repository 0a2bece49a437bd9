#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/maths/maths.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

void report_assertion(const Kernel& kernel, CallInst& call) {
  IRBuilder<> builder(&call);
  Values arguments{kernel.argument(Kernel::Extra::context)};
  append_range(arguments, call.args());
  const auto types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  Value* handler = builder.CreateIntToPtr(
      kernel.read_context(builder, offsetof(LaunchContext, assertion_failed)), builder.getPtrTy());
  builder.CreateCall(FunctionType::get(builder.getVoidTy(), types, false), handler, arguments);
  call.eraseFromParent();
}

} // namespace

void lower_calls(Kernel& kernel) {
  Module& module = *kernel.function->getParent();
  const auto maths = find_calls(*kernel.function, Builtin::math);
  const auto build = has_many_maths(*kernel.function) ? call_shared_math : build_math;
  for (CallInst* call : reverse(maths))
    expand(*call, [&](IRBuilderBase& builder) {
      return build(builder, kernel.simd, spirv_to_llvm::math_function(*call), Values(call->args()));
    });
  for (CallInst* call : find_calls(*kernel.function, Builtin::printf))
    call->setCalledFunction(module.getOrInsertFunction("printf", call->getFunctionType()));
  for (CallInst* call : find_calls(*kernel.function, Builtin::assertion_failed))
    report_assertion(kernel, *call);
}

} // namespace specfold::codegen::cpu
