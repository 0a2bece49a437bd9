#include "codegen/cpu/maths/maths.hpp"

#include "codegen/common/instructions.hpp"
#include "codegen/cpu/maths/elementary.hpp"
#include "codegen/cpu/maths/library.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/Module.h>

#include <numbers>
#include <optional>

namespace specfold::codegen::cpu {

using namespace llvm;
using maths::Lanes;

namespace {

std::optional<Lanes> compute_inline(StringRef name, Lanes x, Lanes y) {
  if (name == "rsqrt") return rsqrt(x);

  if (!x.simd().has_fma) return std::nullopt;
  if (name == "exp") return exp(x);
  if (name == "exp2") return exp2(x);
  if (name == "log") return log(x);
  if (name == "log2") return log2(x);
  if (name == "sin") return sin(x);
  if (name == "cos") return cos(x);
  if (name == "tanh") return tanh(x);

  if (x.is_double()) return std::nullopt;
  if (name == "tan") return tan(x);
  if (name == "erf") return erf(x);
  if (name == "erfc") return erfc(x);
  if (name == "pow") return pow(x, y);
  return std::nullopt;
}

Lanes compute(StringRef name, ArrayRef<Lanes> arguments) {
  const Lanes x = arguments.front();
  const Lanes y = arguments.back();
  if (name == "native_divide") return x / y;
  if (name == "native_sqrt") return sqrt(x);
  if (name == "native_rsqrt") return estimate_rsqrt(x);
  if (name == "native_exp10") return compute("exp2", x * (std::numbers::ln10 / std::numbers::ln2));
  if (name == "native_log10") return compute("log2", x) * (std::numbers::ln2 / std::numbers::ln10);
  if (name == "native_pow") return compute("exp2", y * compute("log2", x));
  name.consume_front("native_");

  if (const std::optional<Lanes> result = compute_inline(name, x, y)) return *result;
  return call_library(name, arguments);
}

bool is_short(StringRef name) { return name == "native_divide" || name.ends_with("sqrt"); }

} // namespace

Value* build_math(IRBuilderBase& builder, const Simd& simd, StringRef name,
                  ArrayRef<Value*> arguments) {
  // The error bounds count on every operation being rounded as it is written.
  const IRBuilderBase::FastMathFlagGuard restore_flags(builder);
  builder.clearFastMathFlags();

  const maths::Emitter emitter{builder, simd};
  SmallVector<Lanes, 2> operands;
  for (Value* argument : arguments) operands.emplace_back(emitter, builder.CreateFreeze(argument));
  return compute(name, operands).value();
}

Value* call_shared_math(IRBuilderBase& builder, const Simd& simd, StringRef name,
                        ArrayRef<Value*> arguments) {
  if (is_short(name)) return build_math(builder, simd, name, arguments);
  Module& module = *builder.GetInsertBlock()->getModule();
  Type* type = arguments.front()->getType();
  std::string symbol;
  raw_string_ostream(symbol) << "shared " << name << ' ' << *type;
  Function* function = module.getFunction(symbol);
  if (function == nullptr) {
    const SmallVector<Type*, 2> parameters(arguments.size(), type);
    function = Function::Create(FunctionType::get(type, parameters, /*isVarArg=*/false),
                                Function::PrivateLinkage, symbol, module);
    function->setDoesNotAccessMemory();
    function->setDoesNotThrow();
    function->setWillReturn();
    function->addFnAttr(Attribute::NoInline);
    IRBuilder<> inside(BasicBlock::Create(module.getContext(), "entry", function));
    inside.CreateRet(build_math(inside, simd, name,
                                SmallVector<Value*, 2>(make_pointer_range(function->args()))));
  }
  return builder.CreateCall(function, arguments);
}

bool has_many_maths(Function& function) {
  auto calls = find_calls(function, spirv_to_llvm::Builtin::math);
  erase_if(calls,
           [](const CallInst* call) { return is_short(spirv_to_llvm::math_function(*call)); });
  return calls.size() > tuning::max_inlined_maths;
}

} // namespace specfold::codegen::cpu
