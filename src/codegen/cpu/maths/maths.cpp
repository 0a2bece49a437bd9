#include "codegen/cpu/maths/maths.hpp"

#include "codegen/cpu/maths/library.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;
using maths::Lanes;

Value* build_math(IRBuilderBase& builder, const Simd& simd, StringRef name,
                  ArrayRef<Value*> arguments) {
  // The error bounds count on every operation being rounded as it is written.
  const IRBuilderBase::FastMathFlagGuard restore_flags(builder);
  builder.clearFastMathFlags();

  const maths::Emitter emitter{builder, simd};
  SmallVector<Lanes, 2> operands;
  for (Value* argument : arguments) operands.emplace_back(emitter, builder.CreateFreeze(argument));
  const Lanes x = operands.front();

  name.consume_front("native_");
  if (name == "divide") return (x / operands.back()).value();
  if (name == "sqrt") return sqrt(x).value();
  if (name == "rsqrt") return (x.constant(1) / sqrt(x)).value();
  return call_library(name, operands).value();
}

} // namespace specfold::codegen::cpu
