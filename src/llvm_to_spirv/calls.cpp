#include "llvm_to_spirv/function.hpp"

#include "spirv/grammar.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::llvm_to_spirv {
namespace {

using llvm::StringRef;

/// The OpenCL.std instruction for an intrinsic such as "smin"; empty when there is none.
StringRef extended_name(StringRef intrinsic) {
  constexpr std::array same{"acos",  "asin", "atan",  "atan2", "ceil", "copysign", "cos",
                            "cosh",  "exp",  "exp10", "exp2",  "fabs", "floor",    "fma",
                            "ldexp", "log",  "log10", "log2",  "pow",  "rint",     "round",
                            "sin",   "sinh", "sqrt",  "tan",   "tanh", "trunc"};
  if (llvm::is_contained(same, intrinsic)) return intrinsic;
  return llvm::StringSwitch<StringRef>(intrinsic)
      .Case("fmuladd", "mad")
      .Cases({"minnum", "minimumnum"}, "fmin")
      .Cases({"maxnum", "maximumnum"}, "fmax")
      .Cases({"nearbyint", "roundeven"}, "rint")
      .Case("powi", "pown")
      .Case("abs", "s_abs")
      .Case("smin", "s_min")
      .Case("smax", "s_max")
      .Case("umin", "u_min")
      .Case("umax", "u_max")
      .Case("sadd.sat", "s_add_sat")
      .Case("ssub.sat", "s_sub_sat")
      .Case("uadd.sat", "u_add_sat")
      .Case("usub.sat", "u_sub_sat")
      .Case("ctlz", "clz")
      .Case("cttz", "ctz")
      .Case("ctpop", "popcount")
      .Default("");
}

/// What the pointer of an OpenCL.std instruction points to.
llvm::Type* extended_pointee(const llvm::CallInst& call, StringRef name) {
  llvm::LLVMContext& context = call.getContext();
  llvm::Type* result = call.getType();
  if (name.contains("_half") && name.starts_with("v")) return llvm::Type::getHalfTy(context);
  if (name == "vloadn") return result->getScalarType();
  if (name == "vstoren") return call.getArgOperand(0)->getType()->getScalarType();
  if (name == "frexp" || name == "remquo" || name == "lgamma_r")
    return result->getWithNewType(llvm::Type::getInt32Ty(context));
  return name == "printf" || name == "prefetch" ? llvm::Type::getInt8Ty(context) : result;
}

/// The elements that an asynchronous copy counts, which only its mangled name tells.
llvm::Type* copied_element(const llvm::CallInst& call) {
  // As in "__spirv_GroupAsyncCopy(int, float vector[4] AS3*, ...".
  const std::string signature = llvm::demangle(call.getCalledOperand()->getName());
  const StringRef pointer = StringRef(signature).split(", ").second.split('*').first;
  unsigned width = 0;
  for (const auto [scalar, bits] : {std::pair{"char", 8U},
                                    {"short", 16U},
                                    {"half", 16U},
                                    {"_Float16", 16U},
                                    {"int", 32U},
                                    {"float", 32U},
                                    {"long", 64U},
                                    {"double", 64U}})
    if (pointer.starts_with(scalar) || pointer.contains(std::string("signed ") + scalar))
      width = bits;
  if (width == 0) refuse("an asynchronous copy through '{}*'", pointer.str());
  llvm::Type* scalar = llvm::Type::getIntNTy(call.getContext(), width);
  unsigned count = 0;
  StringRef length = pointer.split("vector[").second;
  return length.consumeInteger(10, count) || count < 2 ? scalar
                                                       : llvm::FixedVectorType::get(scalar, count);
}

/// What the pointers of a core instruction point to.
llvm::Type* core_pointee(const llvm::CallInst& call, spv::Op opcode) {
  if (opcode == OpGroupAsyncCopy) return copied_element(call);
  if (opcode == OpGroupWaitEvents)
    return llvm::TargetExtType::get(call.getContext(), "spirv.Event");
  if (opcode == OpAtomicFlagClear || opcode == OpAtomicFlagTestAndSet)
    return llvm::Type::getInt32Ty(call.getContext());
  llvm::Type* data = call.getType()->isVoidTy() ? call.getArgOperand(call.arg_size() - 1)->getType()
                                                : call.getType();
  return data->isPointerTy() ? llvm::Type::getInt8Ty(call.getContext()) : data->getScalarType();
}

bool gives_bools(spv::Op opcode) {
  return (opcode >= OpAny && opcode <= OpLogicalNot) ||
         (opcode >= OpIEqual && opcode <= OpFUnordGreaterThanEqual);
}

Word literal_argument(const llvm::CallInst& call, unsigned index) {
  const auto* literal = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(index));
  if (literal == nullptr)
    refuse("a call to {} whose argument {} is not a constant",
           llvm::demangle(call.getCalledOperand()->getName()), index);
  return literal->getLimitedValue();
}

/// The letter of each of `count` operands, as `spirv::Syntax` explains them.
std::string operand_letters(const spirv::Syntax& syntax, unsigned count) {
  std::string letters = std::string(syntax.required) + std::string(syntax.optional);
  if (syntax.repeated == "i" && letters.size() < count) letters.resize(count, 'i');
  if (count < syntax.required.size() || count > letters.size() || letters.find('s') < count)
    refuse("{} with {} arguments", syntax.name, count);
  return letters;
}

} // namespace

Id FunctionEmitter::emit_call(const llvm::CallInst& call) {
  auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
  if (callee == nullptr) refuse("{}", call.isInlineAsm() ? "inline assembly" : "an indirect call");
  if (callee->isIntrinsic()) return emit_intrinsic(call, *callee);
  if (callee->isDeclaration()) {
    const MangledName mangled(callee->getName());
    if (StringRef name = mangled.name; name.consume_front("__spirv_"))
      return emit_builtin(call, name);
    if (mangled.name.starts_with("__sycl_get"))
      refuse("a specialization constant that has not been lowered");
  }
  if (callee->getFunctionType() != call.getFunctionType() || callee->isVarArg())
    refuse("a call to '{}' with other arguments than it declares", callee->getName().str());

  result_.callees.insert(callee);
  Words operands{globals_.function(*callee)};
  for (const auto [argument, parameter] : llvm::zip(call.args(), callee->args()))
    operands.push_back(parameter.getType()->isPointerTy()
                           ? pointer_to(argument, pointee_of(&parameter))
                           : value(argument));
  return emit(OpFunctionCall, call.getType(), operands);
}

Id FunctionEmitter::emit_intrinsic(const llvm::CallInst& call, const llvm::Function& callee) {
  if (const auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&call)) {
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
    if (length && length->isZero()) return 0;
    using enum spv::MemoryAccessMask;
    const llvm::Align alignment =
        std::min(copy->getDestAlign().valueOrOne(), copy->getSourceAlign().valueOrOne());
    return emit(OpCopyMemorySized, Id{},
                {value(copy->getRawDest()), value(copy->getRawSource()), value(copy->getLength()),
                 word(Aligned) | (copy->isVolatile() ? word(Volatile) : 0),
                 word(alignment.value())});
  }
  const llvm::Intrinsic::ID id = callee.getIntrinsicID();
  // Hints.
  if (call.getType()->isVoidTy() &&
      (llvm::cast<llvm::IntrinsicInst>(call).isAssumeLikeIntrinsic() ||
       id == llvm::Intrinsic::prefetch || id == llvm::Intrinsic::donothing))
    return 0;
  if (id == llvm::Intrinsic::fptosi_sat || id == llvm::Intrinsic::fptoui_sat)
    return emit_builtin(call,
                        id == llvm::Intrinsic::fptosi_sat ? "ConvertFToS_sat" : "ConvertFToU_sat");

  StringRef name = callee.getName();
  if (name.consume_front("llvm.fpbuiltin.")) {
    // Intel's way to ask for an accuracy.
    name = name.split('.').first;
    if (llvm::is_contained({"fadd", "fsub", "fmul", "fdiv", "frem"}, name))
      return emit_builtin(call, "F" + name.substr(1, 1).upper() + name.substr(2).str());
    return emit_extended(call, name, call.arg_size());
  }
  if (id != llvm::Intrinsic::not_intrinsic)
    name = extended_name(llvm::Intrinsic::getBaseName(id).substr(5));
  if (id == llvm::Intrinsic::not_intrinsic || name.empty() || call.getType()->isIntOrIntVectorTy(1))
    refuse("the intrinsic {}", callee.getName().str());
  // What follows says that some input is poison.
  const bool takes_one = name == "s_abs" || name == "clz" || name == "ctz";
  return emit_extended(call, name, takes_one ? 1 : call.arg_size());
}

Id FunctionEmitter::emit_extended(const llvm::CallInst& call, StringRef name,
                                  unsigned argument_count) {
  const spirv::Syntax* syntax = spirv::find_opencl_syntax(name);
  if (syntax == nullptr) refuse("the OpenCL.std instruction '{}'", name.str());
  const std::string letters = operand_letters(*syntax, argument_count);
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(call.getType());
  Words operands{globals_.opencl_instructions(), syntax->code};
  for (unsigned i = 0; i < argument_count; ++i) {
    const llvm::Value* argument = call.getArgOperand(i);
    llvm::Type* type = argument->getType();
    if (letters[i] != 'i')
      operands.push_back(literal_argument(call, i));
    else if (type->isPointerTy())
      operands.push_back(pointer_to(argument, extended_pointee(call, name)));
    else if (vector && (type->isIntegerTy() || type->isFloatingPointTy()) &&
             !name.starts_with("vload"))
      operands.push_back(emit(OpCompositeConstruct, vector->getWithNewType(type),
                              Words(vector->getNumElements(), value(argument))));
    else
      operands.push_back(value(argument));
  }
  return emit(OpExtInst, call.getType(), operands);
}

/// `name` is that of an instruction, with suffixes as in "ConvertFToS_Rint4_sat_rte".
Id FunctionEmitter::emit_builtin(const llvm::CallInst& call, StringRef name) {
  if (name.consume_front("ocl_"))
    return emit_extended(call, name.split("_R").first, call.arg_size());
  if (name.consume_front("BuiltIn")) return emit_builtin_query(call, name);
  const auto [stem, suffixes] = name.split('_');
  const spirv::Syntax* syntax = spirv::find_syntax("Op" + stem.str());
  const auto opcode = static_cast<spv::Op>(syntax ? syntax->code : 0);
  if (opcode == OpSpecConstant || opcode == OpSpecConstantComposite)
    return emit_spec_constant(call, opcode);
  if (opcode == OpConstantSampler && call.arg_size() == 3) {
    globals_.require(spv::Capability::LiteralSampler);
    return globals_.declare(
        opcode, globals_.type(call.getType()),
        {literal_argument(call, 0), literal_argument(call, 1), literal_argument(call, 2)});
  }
  const unsigned first = call.hasStructRetAttr() ? 1 : 0;
  llvm::Type* type = first == 1 ? call.getParamStructRetType(0) : call.getType();
  if (!syntax ||
      !require_for(globals_, opcode, call.arg_empty() ? type : core_pointee(call, opcode)) ||
      syntax->has_type == type->isVoidTy())
    refuse("the builtin __spirv_{}", name.str());

  const std::string letters = operand_letters(*syntax, call.arg_size() - first);
  Words operands;
  for (unsigned i = first; i < call.arg_size(); ++i) {
    const llvm::Value* argument = call.getArgOperand(i);
    llvm::Type* given = argument->getType();
    if (letters[i - first] != 'i')
      operands.push_back(literal_argument(call, i));
    else if (given->isPointerTy())
      operands.push_back(pointer_to(argument, core_pointee(call, opcode)));
    else if ((opcode == OpAny || opcode == OpAll) && given->isIntOrIntVectorTy(8))
      // C++ has no vectors of bools, so bytes stand in, here and in results.
      operands.push_back(emit(OpINotEqual, given->getWithNewBitWidth(1),
                              {value(argument), globals_.number(given, 0)}));
    else
      operands.push_back(value(argument));
  }
  if (opcode >= OpGroupNonUniformIAdd && opcode <= OpGroupNonUniformLogicalXor &&
      operands.size() == 4)
    globals_.require(spv::Capability::GroupNonUniformClustered);
  if (gives_bools(opcode) && type->isIntOrIntVectorTy() && !type->isIntOrIntVectorTy(1))
    return widen_bool(emit(opcode, type->getWithNewBitWidth(1), operands), type,
                      type->isVectorTy() ? -1 : 1);

  const Id id = emit(opcode, syntax->has_type ? globals_.type(type) : 0, operands);
  if (suffixes.contains("sat")) decorate(id, spv::Decoration::SaturatedConversion);
  for (const auto [mode, suffix] : llvm::enumerate(std::array{"rte", "rtz", "rtp", "rtn"}))
    if (suffixes.ends_with(suffix)) decorate(id, spv::Decoration::FPRoundingMode, mode);
  return first == 0 ? id : emit(OpStore, Id{}, {pointer_to(call.getArgOperand(0), type), id});
}

Id FunctionEmitter::emit_spec_constant(const llvm::CallInst& call, spv::Op opcode) {
  Id id = 0;
  if (opcode == OpSpecConstant) {
    const auto* fallback =
        call.arg_size() == 2 ? llvm::dyn_cast<llvm::Constant>(call.getArgOperand(1)) : nullptr;
    if (!fallback || fallback->getType() != call.getType()) refuse("'{}'", spelling(call));
    id = globals_.spec_constant(literal_argument(call, 0), *fallback);
  } else {
    Words members;
    for (const llvm::Value* member : call.args()) {
      members.push_back(value(member));
      if (!llvm::isa<llvm::ConstantData, llvm::ConstantAggregate>(member) &&
          !spec_constants_.contains(members.back()))
        refuse("a composite constant with the member '{}'", spelling(*member));
    }
    id = globals_.declare(opcode, globals_.type(call.getType()), members);
  }
  spec_constants_.insert(id);
  return id;
}

} // namespace specfold::llvm_to_spirv
