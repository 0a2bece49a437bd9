#include "codegen/checks/checks.hpp"

#include "codegen/checks/bounds.hpp"
#include "codegen/checks/races.hpp"
#include "llvm_host/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::checks {

using namespace llvm;

namespace {

/// Copying more accesses would take too long to compile, and too many blocks to vectorize.
constexpr std::size_t max_copied_accesses = 150;

Function& with_check_parameters(Function& original) {
  SmallVector<Type*> types(original.getFunctionType()->params());
  types.resize(CheckParameters{types.size()}.total(), Type::getInt64Ty(original.getContext()));
  Function& kernel = *Function::Create(FunctionType::get(original.getReturnType(), types, false),
                                       original.getLinkage(), "", original.getParent());
  kernel.takeName(&original);
  kernel.setAttributes(original.getAttributes());
  kernel.splice(kernel.begin(), &original);
  for (auto [old, parameter] : zip_first(original.args(), kernel.args()))
    old.replaceAllUsesWith(&parameter);
  original.eraseFromParent();
  return kernel;
}

/// Moving a variable to registers would drop such an access without a word.
bool is_fixed_overrun(const MemoryUse& use) {
  const DataLayout& layout = use.instruction->getDataLayout();
  APInt offset(64, 0);
  const auto* variable = dyn_cast<AllocaInst>(
      use.pointer()->stripAndAccumulateConstantOffsets(layout, offset, /*AllowNonInbounds=*/true));
  const auto* bytes = dyn_cast<ConstantInt>(use.bytes());
  return variable != nullptr && bytes != nullptr &&
         SaturatingAdd(offset.getZExtValue(), bytes->getZExtValue()) >
             *variable->getAllocationSize(layout);
}

bool is_in_image(const MemoryUse& use, const Request& request) {
  const auto* parameter = dyn_cast<Argument>(getUnderlyingObject(use.pointer()));
  return parameter != nullptr &&
         request.info.parameters[parameter->getArgNo()].kind == ParameterKind::image;
}

/// A load that is repeated need be checked only once.
void merge_repeats(Module& module, llvm_host::Passes& passes) {
  // A load from beyond a constant would be folded.
  SmallVector<GlobalVariable*> constants;
  for (GlobalVariable& variable : module.globals())
    if (variable.isConstant()) constants.push_back(&variable);
  for (GlobalVariable* variable : constants) variable->setConstant(false);
  passes.run(module, "function(early-cse)");
  for (GlobalVariable* variable : constants) variable->setConstant(true);
}

/// Those of private memory must stay plain enough to fold once a loop is unrolled.
bool gains_by_vectors(const TracedUse& traced) {
  const auto object = traced.extent.known_object();
  return isa<LoadInst, StoreInst>(traced.use.instruction) && !traced.use.instruction->isAtomic() &&
         !traced.use.instruction->isVolatile() &&
         (!object || object->sharing != Object::Sharing::none);
}

} // namespace

Function& add_checks(Function& original, const Request& request, llvm_host::Passes& passes,
                     Lanes lanes) {
  const Checks checks = spirv::checks_of(request.module);
  if (checks == Checks::none) return original;
  const CheckParameters added{original.arg_size()};
  Function& kernel = with_check_parameters(original);
  const spirv::Lines lines(request.module);
  BoundsGuard bounds(kernel, lines.files());

  // Pointers are followed through values, so variables become values first.
  passes.run(*kernel.getParent(), "function(mem2reg,undef-to-zero)");
  if (has(checks, Checks::bounds)) {
    Provenance provenance(kernel, added);
    for (const MemoryUse& use : find_memory_uses(kernel))
      if (is_fixed_overrun(use)) bounds.guard(use, provenance.of(use.pointer()), Lanes::apart);
  }
  passes.run(*kernel.getParent(), "function(sroa<preserve-cfg>,undef-to-zero)");
  if (checks == Checks::bounds) merge_repeats(*kernel.getParent(), passes);

  Provenance provenance(kernel, added);
  std::vector<TracedUse> uses;
  for (MemoryUse& use : find_memory_uses(kernel)) {
    // The launch has found an image to be as aligned as its device needs.
    if (is_in_image(use, request)) use.alignment = Align(1);
    uses.push_back({use, provenance.of(use.pointer())});
  }
  if (has(checks, Checks::bounds)) {
    const bool copies = lanes == Lanes::in_vectors && !has(checks, Checks::races) &&
                        std::cmp_less_equal(count_if(uses, gains_by_vectors), max_copied_accesses);
    for (const TracedUse& each : uses)
      bounds.guard(each.use, each.extent,
                   copies && gains_by_vectors(each) ? Lanes::in_vectors : Lanes::apart);
  }
  if (has(checks, Checks::races)) trace_steps(kernel, request, std::move(uses), lines.files());
  return kernel;
}

} // namespace specfold::codegen::checks
