#include "llvm_to_spirv/opencl/lower.hpp"

#include "llvm_to_spirv/ir.hpp"
#include "llvm_to_spirv/opencl/call.hpp"
#include "support/fail.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Module.h>

namespace specfold::llvm_to_spirv {
namespace opencl {
namespace {

/// Empty for a substitution, which among the first two parameters repeats the first.
StringRef take_element(StringRef& parameters) {
  std::size_t length = 0;
  while (true) {
    parameters = parameters.ltrim("PKV");
    if (!parameters.consume_front("U") || parameters.consumeInteger(10, length)) break;
    parameters = parameters.substr(length);
  }
  if (parameters.starts_with("S")) return {};
  length = parameters.starts_with("Dv") ? parameters.find('_') + 1 : 0;
  length += parameters.substr(length).starts_with("Dh") ? 2 : 1;
  const StringRef element = parameters.take_front(length);
  parameters = parameters.substr(length);
  return element;
}

Value* lower(Call& call) {
  for (const auto family :
       {lower_work_item, lower_synchronization, lower_collective, lower_image, lower_numerical})
    if (Value* replacement = family(call)) {
      call.require(call.type->isVoidTy() || replacement->getType() == call.type);
      return replacement;
    }
  return nullptr;
}

bool may_be_builtin(const llvm::Function& function) {
  const StringRef symbol = function.getName();
  const MangledName mangled(symbol);
  return function.isDeclaration() && !mangled.name.starts_with("__spirv_") &&
         (!mangled.parameters.empty() || symbol == "printf" || symbol == sampler_initializer ||
          symbol.starts_with("__to_"));
}

} // namespace

Call::Call(llvm::CallInst& call)
    : builder(&call), name(MangledName(call.getCalledOperand()->getName()).name),
      type(call.getType()), call_(call) {}

void Call::require(bool condition) const {
  if (!condition)
    fail(errc::invalid, "'{}' is not an overload of OpenCL C's {}", spelling(call_), name.str());
}

Value* Call::argument(unsigned index) const {
  require(index < size());
  return call_.getArgOperand(index);
}

Value* Call::argument(unsigned index, Type* expected) const {
  require(argument(index)->getType() == expected);
  return argument(index);
}

Value* Call::integers(unsigned index) const {
  require(argument(index)->getType()->isIntOrIntVectorTy());
  return argument(index);
}

Value* Call::floats(unsigned index) const {
  require(argument(index)->getType()->isFPOrFPVectorTy());
  return argument(index);
}

Value* Call::pointer(unsigned index) const {
  require(argument(index)->getType()->isPointerTy());
  return argument(index);
}

StringRef Call::element(unsigned index) const {
  StringRef parameters = MangledName(call_.getCalledOperand()->getName()).parameters;
  const StringRef first = take_element(parameters);
  const StringRef second = take_element(parameters);
  return index == 0 || second.empty() ? first : second;
}

bool Call::is_unsigned(unsigned index) const {
  const StringRef scalar = element(index).substr(element(index).find('_') + 1);
  return llvm::is_contained({"h", "t", "j", "m"}, scalar);
}

Value* Call::spirv(const llvm::Twine& instruction, Type* result, llvm::ArrayRef<Value*> operands) {
  return external(("__spirv_" + instruction).str(), result, operands);
}

/// One declaration serves every overload: the emitter looks only at the call.
Value* Call::external(StringRef symbol, Type* result, llvm::ArrayRef<Value*> operands) {
  llvm::SmallVector<Type*> types;
  for (const Value* operand : operands) types.push_back(operand->getType());
  auto* signature = llvm::FunctionType::get(result, types, /*isVarArg=*/false);
  return builder.CreateCall(call_.getModule()->getOrInsertFunction(symbol, signature), operands);
}

Value* Call::truth(Value* condition) {
  require(type->isIntOrIntVectorTy() && type->getWithNewBitWidth(1) == condition->getType());
  return builder.CreateIntCast(condition, type, /*isSigned=*/type->isVectorTy());
}

} // namespace opencl

llvm::Type* declared_pointee(const llvm::Argument& parameter) {
  const llvm::MDNode* types = parameter.getParent()->getMetadata("kernel_arg_base_type");
  if (!is_kernel(*parameter.getParent()) || types == nullptr ||
      parameter.getArgNo() >= types->getNumOperands())
    return nullptr;
  const auto* text =
      llvm::dyn_cast_or_null<llvm::MDString>(types->getOperand(parameter.getArgNo()));
  if (text == nullptr) return nullptr;

  // As in "uint*", "_Atomic(int)*", "struct Pair*" or "float __attribute__((ext_vector_type(3)))*".
  llvm::LLVMContext& context = parameter.getContext();
  llvm::StringRef name = text->getString();
  name.consume_back("*");
  if (name.consume_front("_Atomic(")) name.consume_back(")");
  name.consume_front("struct ");
  auto* structure = llvm::StructType::getTypeByName(context, ("struct." + name).str());
  if (structure != nullptr && structure->isSized()) return structure;

  auto [scalar_name, length] = name.split(" __attribute__((ext_vector_type(");
  llvm::Type* scalar = llvm::StringSwitch<llvm::Type*>(scalar_name)
                           .Cases({"short", "ushort"}, llvm::Type::getInt16Ty(context))
                           .Cases({"int", "uint"}, llvm::Type::getInt32Ty(context))
                           .Cases({"long", "ulong"}, llvm::Type::getInt64Ty(context))
                           .Case("half", llvm::Type::getHalfTy(context))
                           .Case("float", llvm::Type::getFloatTy(context))
                           .Case("double", llvm::Type::getDoubleTy(context))
                           .Default(llvm::Type::getInt8Ty(context));
  unsigned count = 0;
  if (length.consumeInteger(10, count) || count == 0 || length != ")))")
    return length.empty() ? scalar : llvm::Type::getInt8Ty(context);
  return llvm::FixedVectorType::get(scalar, count);
}

void lower_opencl_builtins(llvm::Module& module) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::Function& function : module)
    if (opencl::may_be_builtin(function))
      for (llvm::Use& use : function.uses())
        if (auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
            call && call->isCallee(&use))
          calls.push_back(call);

  for (llvm::CallInst* instruction : calls) {
    opencl::Call call(*instruction);
    llvm::Value* replacement = opencl::lower(call);
    if (replacement == nullptr) continue;
    if (auto* renamed = llvm::dyn_cast<llvm::CallInst>(replacement))
      renamed->copyMetadata(*instruction, llvm::LLVMContext::MD_fpmath);
    if (!instruction->use_empty()) instruction->replaceAllUsesWith(replacement);
    instruction->eraseFromParent();
  }
}

} // namespace specfold::llvm_to_spirv
