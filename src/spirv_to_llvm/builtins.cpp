#include "spirv_to_llvm/builtins.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include <array>

namespace specfold::spirv_to_llvm {
namespace {

enum class Effect : std::uint8_t {
  none,
  /// Its result depends on which lanes reach it together, but it touches none of their memory.
  exchange,
  synchronization,
  output,
};

struct Description {
  llvm::StringLiteral name;
  Effect effect;
};

// In the order of `Builtin`.
constexpr auto descriptions = std::to_array<Description>({
    {"global_id", Effect::none},
    {"local_id", Effect::none},
    {"group_id", Effect::none},
    {"global_size", Effect::none},
    {"local_size", Effect::none},
    {"group_count", Effect::none},
    {"global_offset", Effect::none},
    {"work_dimensions", Effect::none},
    {"barrier", Effect::synchronization},
    {"sub_group_width", Effect::none},
    {"sub_group_barrier", Effect::synchronization},
    {"sub_group_ballot", Effect::exchange},
    {"sub_group_shuffle", Effect::exchange},
    {"sub_group_reduce", Effect::exchange},
    {"sub_group_inclusive_scan", Effect::exchange},
    {"sub_group_exclusive_scan", Effect::exchange},
    {"points_into", Effect::none},
    {"filter_texture", Effect::none},
    {"printf", Effect::output},
    {"assertion_failed", Effect::output},
    {"math", Effect::none},
});
static_assert(descriptions.size() == static_cast<std::size_t>(Builtin::math) + 1);

// A declaration is named "specfold.BUILTIN.TYPE" or "specfold.math.FUNCTION.TYPE".
constexpr llvm::StringLiteral prefix = "specfold.";

void add_attributes(llvm::Function& function, Effect effect) {
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setDoesNotFreeMemory();
  switch (effect) {
  case Effect::none:
    function.setDoesNotAccessMemory();
    function.setSpeculatable();
    function.setNoSync();
    break;
  case Effect::exchange:
    // Pretending to write hidden state keeps two calls from being taken for one.
    function.setOnlyAccessesInaccessibleMemory();
    [[fallthrough]];
  case Effect::synchronization:
    function.setConvergent();
    function.addFnAttr(llvm::Attribute::NoMerge);
    break;
  case Effect::output: break;
  }
}

llvm::CallInst* call(llvm::IRBuilderBase& builder, Builtin builtin, llvm::StringRef variant,
                     llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  const Description& description = descriptions[static_cast<std::size_t>(builtin)];
  llvm::SmallString<48> name;
  llvm::raw_svector_ostream stream(name);
  stream << prefix << description.name << '.';
  if (!variant.empty()) stream << variant << '.';
  stream << *result;

  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Function* function = module.getFunction(name);
  if (function == nullptr) {
    const bool variadic = builtin == Builtin::printf;
    llvm::SmallVector<llvm::Type*, 4> parameters;
    for (const llvm::Value* argument : variadic ? arguments.take_front() : arguments)
      parameters.push_back(argument->getType());
    function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, variadic),
                                      llvm::Function::ExternalLinkage, name, module);
    add_attributes(*function, description.effect);
  }
  return builder.CreateCall(function, arguments);
}

} // namespace

llvm::CallInst* call_builtin(llvm::IRBuilderBase& builder, Builtin builtin, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments) {
  return call(builder, builtin, {}, result, arguments);
}

std::optional<Builtin> builtin_of(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || !callee->isDeclaration()) return std::nullopt;
  llvm::StringRef name = callee->getName();
  if (!name.consume_front(prefix)) return std::nullopt;
  name = name.split('.').first;
  for (std::size_t i = 0; i < descriptions.size(); ++i)
    if (descriptions[i].name == name) return static_cast<Builtin>(i);
  return std::nullopt;
}

llvm::CallInst* call_math(llvm::IRBuilderBase& builder, llvm::StringRef name,
                          llvm::ArrayRef<llvm::Value*> arguments) {
  return call(builder, Builtin::math, name, arguments.front()->getType(), arguments);
}

llvm::StringRef math_function(const llvm::CallInst& call) {
  return call.getCalledFunction()->getName().rsplit('.').first.rsplit('.').second;
}

llvm::Value* identity_of(Reduction reduction, llvm::Type* type) {
  const unsigned bits = type->getScalarSizeInBits();
  switch (reduction) {
  case Reduction::add:
  case Reduction::umax:
  case Reduction::bit_or:
  case Reduction::bit_xor:
  case Reduction::fadd: return llvm::Constant::getNullValue(type);
  case Reduction::mul: return llvm::ConstantInt::get(type, 1);
  case Reduction::smin: return llvm::ConstantInt::get(type, llvm::APInt::getSignedMaxValue(bits));
  case Reduction::smax: return llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(bits));
  case Reduction::umin:
  case Reduction::bit_and: return llvm::Constant::getAllOnesValue(type);
  case Reduction::fmul: return llvm::ConstantFP::get(type, 1.0);
  case Reduction::fmin: return llvm::ConstantFP::getInfinity(type);
  case Reduction::fmax: return llvm::ConstantFP::getInfinity(type, /*Negative=*/true);
  }
  llvm_unreachable("unknown reduction");
}

llvm::Value* combine(llvm::IRBuilderBase& builder, Reduction reduction, llvm::Value* left,
                     llvm::Value* right) {
  const auto intrinsic = [&](llvm::Intrinsic::ID id) {
    return builder.CreateBinaryIntrinsic(id, left, right);
  };
  switch (reduction) {
  case Reduction::add: return builder.CreateAdd(left, right);
  case Reduction::mul: return builder.CreateMul(left, right);
  case Reduction::smin: return intrinsic(llvm::Intrinsic::smin);
  case Reduction::umin: return intrinsic(llvm::Intrinsic::umin);
  case Reduction::smax: return intrinsic(llvm::Intrinsic::smax);
  case Reduction::umax: return intrinsic(llvm::Intrinsic::umax);
  case Reduction::bit_and: return builder.CreateAnd(left, right);
  case Reduction::bit_or: return builder.CreateOr(left, right);
  case Reduction::bit_xor: return builder.CreateXor(left, right);
  case Reduction::fadd: return builder.CreateFAdd(left, right);
  case Reduction::fmul: return builder.CreateFMul(left, right);
  case Reduction::fmin: return intrinsic(llvm::Intrinsic::minnum);
  case Reduction::fmax: return intrinsic(llvm::Intrinsic::maxnum);
  }
  llvm_unreachable("unknown reduction");
}

} // namespace specfold::spirv_to_llvm
