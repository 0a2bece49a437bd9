#include "codegen/cpu/group/scratch.hpp"

#include "codegen/cpu/simd.hpp"
#include "spirv_to_llvm/builtins.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

void move_variable(IRBuilderBase& builder, GlobalVariable& variable, Value* address) {
  if (variable.getAlign().valueOrOne() > scratch_alignment)
    fail(errc::kernel_not_supported, "a variable's alignment of {} bytes is over the CPU's {}",
         variable.getAlign()->value(), scratch_alignment);
  convertUsersOfConstantsToInstructions({&variable});
  variable.removeDeadConstantUsers();
  variable.replaceAllUsesWith(builder.CreateAddrSpaceCast(address, variable.getType()));
  variable.eraseFromParent();
}

/// Adds a constant `offset` last, at each access, where it is free. Otherwise the back end would
/// keep the start of every area in a register of its own.
void fold_into_accesses(GlobalVariable& variable, Value* base, Value* offset) {
  if (!isa<Constant>(offset)) return;
  for (User* user : variable.users()) {
    auto* element = dyn_cast<GetElementPtrInst>(user);
    if (element == nullptr) continue;
    for (Use& use : make_early_inc_range(element->uses())) {
      if (getLoadStorePointerOperand(use.getUser()) != element) continue;
      IRBuilder<> builder(cast<Instruction>(use.getUser()));
      const SmallVector<Value*> indices(element->indices());
      use = builder.CreatePtrAdd(builder.CreateGEP(element->getSourceElementType(), base, indices),
                                 offset);
    }
  }
}

} // namespace

GlobalVariable* Scratch::reserve(std::uint64_t bytes, Align alignment, Copies copies,
                                 const Twine& name) {
  auto* variable =
      new GlobalVariable(module_, ArrayType::get(Type::getInt8Ty(module_.getContext()), 0),
                         /*isConstant=*/false, GlobalValue::ExternalLinkage, nullptr, name);
  variable->setAlignment(alignment);
  areas_.push_back({variable, bytes, alignment, copies});
  return variable;
}

Scratch::Bounds Scratch::place(IRBuilderBase& builder, Value* base, Value* vectors,
                               Footprint& footprint) {
  std::uint64_t fixed = 0;
  std::uint64_t for_each = 0;
  const auto next_offset = [&] {
    Value* repeated = for_each == 0 ? builder.getInt64(0)
                                    : builder.CreateMul(vectors, builder.getInt64(for_each));
    return builder.CreateAdd(repeated, builder.getInt64(fixed));
  };
  const auto next_address = [&] { return builder.CreatePtrAdd(base, next_offset()); };

  for (GlobalVariable& variable : make_early_inc_range(module_.globals())) {
    if (variable.getAddressSpace() != spirv_to_llvm::local_space) continue;
    const std::uint64_t bytes = module_.getDataLayout().getTypeAllocSize(variable.getValueType());
    // Vector accesses to an array then split no cache line.
    fixed = round_up(
        fixed, std::max<std::uint64_t>(cache_line_bytes, variable.getAlign().valueOrOne().value()));
    move_variable(builder, variable, next_address());
    fixed += bytes;
    footprint.local_bytes += bytes;
  }
  fixed = round_up(fixed, scratch_alignment);
  Value* private_start = next_address();

  // In falling order of alignment, no area needs padding.
  for (std::uint64_t alignment = Value::MaximumAlignment; alignment != 0; alignment /= 2) {
    for (const Area& area : areas_) {
      if (area.alignment != alignment) continue;
      fold_into_accesses(*area.variable, base, next_offset());
      move_variable(builder, *area.variable, next_address());
      (area.copies == Copies::one ? fixed : for_each) += area.bytes;
    }
  }

  const auto* known = dyn_cast<ConstantInt>(vectors);
  footprint.fixed_scratch_bytes = fixed + (known != nullptr ? known->getZExtValue() * for_each : 0);
  footprint.scratch_bytes_per_vector = known != nullptr ? 0 : for_each;
  return {base, private_start, next_address()};
}

std::uint64_t Footprint::scratch_bytes(const std::array<std::uint64_t, 3>& group_size) const {
  const std::uint64_t most_vectors =
      divide_rounding_up(group_size[0], vector_width) * group_size[1] * group_size[2];
  return fixed_scratch_bytes + (scratch_bytes_per_vector * most_vectors);
}

} // namespace specfold::codegen::cpu
