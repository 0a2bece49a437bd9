#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/maths/maths.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using translate::Builtin;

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
  for (CallInst* call : find_calls(*kernel.function, Builtin::math))
    expand(*call, [&](IRBuilderBase& builder) {
      return build_math(builder, kernel.simd, translate::math_function(*call),
                        Values(call->args()));
    });
  for (CallInst* call : find_calls(*kernel.function, Builtin::printf))
    call->setCalledFunction(module.getOrInsertFunction("printf", call->getFunctionType()));
  for (CallInst* call : find_calls(*kernel.function, Builtin::assertion_failed))
    report_assertion(kernel, *call);
}

void guard_division_overflow(Kernel& kernel) {
  for (BinaryOperator* division : find_all<BinaryOperator>(*kernel.function)) {
    Value* divisor = division->getOperand(1);
    if (!is_contained({Instruction::SDiv, Instruction::SRem}, division->getOpcode()) ||
        isa<Constant>(divisor))
      continue;
    IRBuilder<> builder(division);
    Type* type = division->getType();
    Value* lowest = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    Value* overflows =
        builder.CreateAnd(builder.CreateICmpEQ(division->getOperand(0), lowest),
                          builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)));
    division->setOperand(1, builder.CreateSelect(overflows, ConstantInt::get(type, 1), divisor));
  }
}

} // namespace specfold::codegen::cpu
