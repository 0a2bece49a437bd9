#include "codegen/cpu/maths/library.hpp"

#include "codegen/cpu/control_flow.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>

#include <limits>

namespace specfold::codegen::cpu::maths {

using namespace llvm;

namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

struct Routine {
  std::string_view name;
  /// SLEEF's error bound in tenths of an ULP: the loosest that OpenCL's bound admits.
  std::string_view accuracy;
  // The largest argument, or quotient of two, for which that bound holds.
  double float_limit = unlimited;
  double double_limit = unlimited;
  /// SLEEF gives infinity for some results just under the largest number.
  bool overflows_early = false;
};

constexpr auto routines = std::to_array<Routine>({
    {"acos", "u35"},
    {"acosh", "u10", 1e19, 1e154},
    {"asin", "u35"},
    {"asinh", "u10", 1e19, 1e154},
    {"atan", "u35"},
    {"atan2", "u35"},
    {"atanh", "u10"},
    {"cbrt", "u10"},
    {"cos", "u35"},
    {"cosh", "u35", 88, 709},
    {"cospi", "u05"},
    {"erf", "u10"},
    {"erfc", "u15", 9, 26},
    {.name = "exp", .accuracy = "u10", .overflows_early = true},
    {"exp10", "u10"},
    {"exp2", "u10"},
    {"expm1", "u10"},
    {"fmod", "", 1e7, 1e15},
    {"hypot", "u35"},
    {.name = "lgamma", .accuracy = "u10", .overflows_early = true},
    {"log", "u10"},
    {"log10", "u10"},
    {"log1p", "u10", 1e37, 1e306},
    {"log2", "u10"},
    {.name = "pow", .accuracy = "u10", .overflows_early = true},
    {"remainder", "", 1e6, 1e15},
    {"sin", "u35"},
    {"sinh", "u35", 88, 709},
    {"sinpi", "u05"},
    {"tan", "u35"},
    {"tanh", "u35"},
    {"tgamma", "u10", 33, 170},
});

const Routine& find_routine(std::string_view name) {
  for (const Routine& routine : routines)
    if (routine.name == name) return routine;
  fail(errc::internal, "the CPU has no maths function named '{}'", name);
}

Value* call_pure(IRBuilderBase& builder, StringRef symbol, ArrayRef<Value*> arguments) {
  Type* type = arguments.front()->getType();
  const SmallVector<Type*, 2> parameters(arguments.size(), type);
  FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      symbol, FunctionType::get(type, parameters, /*isVarArg=*/false));
  auto* function = cast<Function>(callee.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return builder.CreateCall(callee, arguments);
}

Lanes call_sleef(const Routine& routine, ArrayRef<Lanes> arguments) {
  const Lanes x = arguments.front();
  const Simd& simd = x.simd();
  // These are the deterministic forms. The others choose one algorithm for a whole vector.
  const std::string symbol =
      fmt::format("Sleef_{}_{}{}{}_{}{}", simd.has_fma ? "finz" : "cinz", routine.name,
                  x.is_double() ? 'd' : 'f', simd.bits / x.type()->getScalarSizeInBits(),
                  routine.accuracy, simd.sleef_suffix);
  return by_registers(
      arguments, [&](ArrayRef<Value*> parts) { return call_pure(x.builder(), symbol, parts); });
}

Lanes call_libm(const Routine& routine, ArrayRef<Lanes> arguments) {
  const Lanes x = arguments.front();
  IRBuilderBase& builder = x.builder();
  const std::string symbol = fmt::format("{}{}", routine.name, x.is_double() ? "" : "f");
  Type* element = x.type()->getScalarType();

  Values arrays;
  for (const Lanes argument : arguments) {
    arrays.push_back(new_temporary(builder, x.type()));
    builder.CreateStore(argument.value(), arrays.back());
  }
  repeat(builder, builder.getInt64(x.count()), [&](Value* lane) {
    Values scalars;
    for (Value* array : arrays)
      scalars.push_back(builder.CreateLoad(element, builder.CreateGEP(element, array, lane)));
    builder.CreateStore(call_pure(builder, symbol, scalars),
                        builder.CreateGEP(element, arrays.front(), lane));
  });
  return x.with(builder.CreateLoad(x.type(), arrays.front()));
}

/// sinpi and cospi, whose argument is cut down to one period without error.
Lanes call_periodic(const Routine& routine, Lanes x) {
  const Lanes result = call_sleef(routine, x - rint(x * 0.5) * 2);
  // OpenCL gives the sine's zeros the argument's sign, and the cosine's none.
  if (routine.name == "cospi") return result + 0;
  return select(result.equals(0), copysign(result, x), result);
}

} // namespace

Lanes call_library(StringRef name, ArrayRef<Lanes> arguments) {
  const Routine& routine = find_routine(name);
  const Lanes x = arguments.front();
  if (name.ends_with("pi")) return call_periodic(routine, x);

  const Lanes result = call_sleef(routine, arguments);
  const auto ask_libm = [&] { return call_libm(routine, arguments); };
  if (routine.overflows_early) return patch(result, abs(result).equals(unlimited), ask_libm);
  const double limit = x.by_type(routine.float_limit, routine.double_limit);
  if (limit == unlimited) return result;
  return patch(result, abs(arguments.size() == 1 ? x : x / arguments.back()) > limit, ask_libm);
}

} // namespace specfold::codegen::cpu::maths
