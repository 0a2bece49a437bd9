#include "codegen/common/rounded_range.hpp"

#include "codegen/common/instructions.hpp"
#include "llvm_host/passes.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

namespace specfold::codegen {
namespace {

using spirv_to_llvm::Builtin;

// The loop's state is in arrays, and is stepped by a loop over the dimensions.
constexpr std::string_view expose_step_passes =
    "function(sroa,undef-to-zero,loop-unroll<no-partial;no-peeling;no-profile-peeling;no-runtime;"
    "full-unroll-max=3>,sroa,undef-to-zero,instsimplify)";
constexpr std::string_view remove_loop_passes = "function(sccp,loop(loop-rotate),simplifycfg)";

bool is_only_loaded(const llvm::Value& pointer) {
  return llvm::all_of(pointer.users(), [](const llvm::User* user) {
    if (llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user))
      return is_only_loaded(*user);
    return llvm::isa<llvm::LoadInst>(user);
  });
}

/// The dimension whose extent in `range` is `value`. SYCL's last dimension is the first.
std::optional<std::uint64_t> dimension_of_extent(llvm::Value* value, const llvm::Argument& range,
                                                 std::uint64_t dimensions) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  if (load == nullptr || !load->getType()->isIntegerTy(64)) return std::nullopt;
  llvm::APInt offset(64, 0);
  const llvm::Value* base = load->getPointerOperand()->stripAndAccumulateConstantOffsets(
      load->getDataLayout(), offset, /*AllowNonInbounds=*/true);
  if (base != &range || offset.urem(8) != 0 || offset.uge(8 * dimensions)) return std::nullopt;
  return dimensions - 1 - (offset.getZExtValue() / 8);
}

bool is_global_size(const llvm::Value* value, std::uint64_t dimension) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && spirv_to_llvm::builtin_of(call) == Builtin::global_size &&
         llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->equalsInt(dimension);
}

/// `id + global size < extent`, where the extent is at most the global size. Only a sum that wraps
/// around could pass it.
class StepTest {
public:
  StepTest(llvm::ICmpInst& test, const llvm::DominatorTree& dominators)
      : test_(test), dominators_(dominators) {}

  /// Whether `id` is always a small constant, a global ID, or a sum that has passed the test.
  bool stays_small(const llvm::Value* id) {
    if (!seen_.insert(id).second) return true;
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(id)) return !number->isNegative();
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(id))
      return spirv_to_llvm::builtin_of(call) == Builtin::global_id;
    const auto is_small = [&](const llvm::Use& use) { return has_passed(use) || stays_small(use); };
    if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(id))
      return llvm::all_of(llvm::drop_begin(choice->operands()), is_small);
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(id);
    return phi != nullptr && llvm::all_of(phi->incoming_values(), is_small);
  }

private:
  bool has_passed(const llvm::Use& use) const {
    if (use.get() != test_.getOperand(0)) return false;
    return llvm::any_of(test_.users(), [&](const llvm::User* user) {
      if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(user))
        return dominators_.dominates({branch->getParent(), branch->getSuccessor(0)}, use);
      const auto* choice = llvm::dyn_cast<llvm::SelectInst>(user);
      return choice != nullptr && choice->getCondition() == &test_ &&
             &use == &choice->getOperandUse(1);
    });
  }

  llvm::ICmpInst& test_;
  const llvm::DominatorTree& dominators_;
  llvm::SmallPtrSet<const llvm::Value*, 8> seen_;
};

bool always_fails(llvm::ICmpInst& test, const llvm::Argument& range, std::uint64_t dimensions,
                  const llvm::DominatorTree& dominators) {
  const auto* sum = llvm::dyn_cast<llvm::AddOperator>(test.getOperand(0));
  if (test.getPredicate() != llvm::CmpInst::ICMP_ULT || sum == nullptr) return false;
  const auto dimension = dimension_of_extent(test.getOperand(1), range, dimensions);
  if (!dimension) return false;
  const unsigned step = is_global_size(sum->getOperand(0), *dimension) ? 0 : 1;
  return is_global_size(sum->getOperand(step), *dimension) &&
         StepTest(test, dominators).stays_small(sum->getOperand(1 - step));
}

} // namespace

void unwrap_rounded_range(llvm::Function& kernel, const Request& request,
                          llvm_host::Passes& passes) {
  if (!request.facts.covers_first_range || !request.facts.small_range ||
      find_calls(kernel, Builtin::global_size).empty())
    return;
  passes.run(*kernel.getParent(), expose_step_passes);
  const llvm::Argument& range = *kernel.getArg(0);
  if (!is_only_loaded(range)) return;
  const std::uint64_t dimensions = request.info.parameters.front().layout.leaves.size();
  const llvm::DominatorTree dominators(kernel);
  auto tests = find_all<llvm::ICmpInst>(kernel);
  llvm::erase_if(tests, [&](llvm::ICmpInst* test) {
    return !always_fails(*test, range, dimensions, dominators);
  });
  for (llvm::ICmpInst* test : tests) replace(*test, llvm::ConstantInt::getFalse(test->getType()));
  if (!tests.empty()) passes.run(*kernel.getParent(), remove_loop_passes);
}

} // namespace specfold::codegen
