#include "codegen/nvptx/libdevice.hpp"
#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Linker/Linker.h>

#include <numbers>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::Intrinsic;
using llvm::Value;

/// What a float that is not NaN is at least.
enum class Floor : std::uint8_t { unknown, zero, normal };

/// Recognizes a sum of squares plus an epsilon.
Floor floor_of(const Value* value, unsigned depth = 0) {
  using namespace llvm::PatternMatch;
  if (const llvm::APFloat* constant = nullptr; match(value, m_APFloat(constant))) {
    if (constant->isNegative()) return Floor::unknown;
    return constant->isNormal() ? Floor::normal : Floor::zero;
  }
  if (depth == tuning::max_sign_depth) return Floor::unknown;
  const Value* left = nullptr;
  const Value* right = nullptr;
  if (match(value, m_FMul(m_Value(left), m_Deferred(left)))) return Floor::zero;
  if (match(value,
            m_Intrinsic<llvm::Intrinsic::fma>(m_Value(left), m_Deferred(left), m_Value(right))))
    return floor_of(right, depth + 1);
  if (!match(value, m_FAdd(m_Value(left), m_Value(right)))) return Floor::unknown;
  const auto [low, high] = std::minmax({floor_of(left, depth + 1), floor_of(right, depth + 1)});
  return low == Floor::unknown ? low : high;
}

/// Float functions that the special function unit computes well enough; null for the others.
Value* in_hardware(Builder& builder, llvm::StringRef name, Value* x, Value* y) {
  const auto unary = [&](ID id, Value* operand) -> Value* {
    return builder.CreateIntrinsic(builder.getFloatTy(), id, {operand});
  };
  const auto scaled = [&](Value* operand, double factor) {
    return builder.CreateFMul(operand, llvm::ConstantFP::get(operand->getType(), factor));
  };
  const auto divide = [&](Value* dividend, Value* divisor) {
    return builder.CreateIntrinsic(nvvm_div_approx_f, {dividend, divisor});
  };
  const auto exp2 = [&](Value* operand) { return unary(nvvm_ex2_approx, operand); };
  const auto log2 = [&](Value* operand) { return unary(nvvm_lg2_approx_f, operand); };
  using namespace std::numbers;

  // Handling subnormals takes three more instructions.
  if (name == "rsqrt" || name == "native_rsqrt")
    return unary(floor_of(x) == Floor::normal ? nvvm_rsqrt_approx_ftz_f : nvvm_rsqrt_approx_f, x);
  if (!name.consume_front("native_")) return nullptr;
  if (name == "sqrt") return unary(nvvm_sqrt_approx_f, x);
  if (name == "divide") return divide(x, y);
  if (name == "sin") return unary(nvvm_sin_approx_f, x);
  if (name == "cos") return unary(nvvm_cos_approx_f, x);
  if (name == "tan") {
    Value* sine = unary(nvvm_sin_approx_f, x);
    return divide(sine, unary(nvvm_cos_approx_f, x));
  }
  if (name == "exp2") return exp2(x);
  if (name == "exp") return exp2(scaled(x, log2e));
  if (name == "exp10") return exp2(scaled(x, ln10 / ln2));
  if (name == "log2") return log2(x);
  if (name == "log") return scaled(log2(x), ln2);
  if (name == "log10") return scaled(log2(x), ln2 / ln10);
  if (name == "pow") return exp2(builder.CreateFMul(log2(x), y));
  fail(errc::internal, "no native function '{}'", name.str());
}

/// libdevice asks how it is being compiled: we keep subnormals and round exactly.
void answer_reflection(llvm::Module& module, const Target& target) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (reflect == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef question;
    llvm::getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), question);
    const unsigned answer = llvm::StringSwitch<unsigned>(question)
                                .Case("__CUDA_ARCH", 10 * target.architecture)
                                .StartsWith("__CUDA_PREC_", 1)
                                .Default(0);
    replace(*call, llvm::ConstantInt::get(call->getType(), answer));
  }
}

void link_libdevice(llvm::Module& module, const Target& target, llvm::StringRef needed_by) {
  const llvm::MemoryBufferRef bitcode(as_text(libdevice(needed_by)), "libdevice");
  auto library = llvm::getLazyBitcodeModule(bitcode, module.getContext());
  if (!library) fail(errc::build, "cannot read libdevice: {}", llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded))
    fail(errc::build, "cannot link libdevice");

  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
      continue;
    function.setLinkage(llvm::Function::InternalLinkage);
    if (function.getNumUses() > tuning::max_inlined_calls &&
        function.getNumUses() * function.getInstructionCount() > tuning::inlining_budget) {
      function.removeFnAttr(llvm::Attribute::AlwaysInline);
      function.addFnAttr(llvm::Attribute::NoInline);
    }
  }
  answer_reflection(module, target);
}

} // namespace

void lower_maths(llvm::Function& kernel, const Target& target) {
  llvm::Module& module = *kernel.getParent();
  std::string from_library;
  for (llvm::CallInst* call : find_calls(kernel, Builtin::math)) {
    Builder builder(call);
    const llvm::StringRef name = spirv_to_llvm::math_function(*call);
    const bool single = call->getType()->isFloatTy();
    if (Value* result = single ? in_hardware(builder, name, call->getArgOperand(0),
                                             call->getArgOperand(call->arg_size() - 1))
                               : nullptr) {
      replace(*call, result);
      continue;
    }
    if (single && (name == "sin" || name == "cos")) {
      Value* result = sine_or_cosine(builder, call->getArgOperand(0), name == "cos");
      if (llvm::isa<llvm::ExtractValueInst>(result)) from_library = name;
      replace(*call, result);
      continue;
    }
    from_library = name;
    call->setCalledFunction(module.getOrInsertFunction(("__nv_" + name + (single ? "f" : "")).str(),
                                                       call->getFunctionType()));
  }
  if (!from_library.empty()) link_libdevice(module, target, from_library);
}

} // namespace specfold::codegen::nvptx
