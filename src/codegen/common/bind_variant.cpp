#include "codegen/common/bind_variant.hpp"

#include "codegen/common/instructions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

Constant* constant_with_bits(Type* type, std::uint64_t bits) {
  if (type->isIntegerTy(1)) return ConstantInt::getBool(type, bits != 0);
  const APInt number = APInt(64, bits).zextOrTrunc(type->getScalarSizeInBits());
  if (type->isIntegerTy()) return ConstantInt::get(type, number);
  return ConstantFP::get(type, APFloat(type->getFltSemantics(), number));
}

/// A copy of `argument` in which `scalars` are constants.
Value* with_scalars(IRBuilder<>& builder, Argument& argument, const Layout& layout,
                    ArrayRef<KnownScalar> scalars) {
  Type* type = argument.getType();
  if (argument.hasByValAttr()) {
    const Align alignment(layout.alignment);
    AllocaInst* copy = builder.CreateAlloca(argument.getParamByValType());
    copy->setAlignment(std::max(alignment, argument.getParamAlign().valueOrOne()));
    builder.CreateMemCpy(copy, alignment, &argument, alignment, layout.size);
    for (const KnownScalar& scalar : scalars) {
      const Leaf& leaf = layout.leaves[scalar.leaf];
      builder.CreateAlignedStore(builder.getIntN(8 * size_of(leaf.type), scalar.bits),
                                 builder.CreateInBoundsPtrAdd(copy, builder.getInt64(leaf.offset)),
                                 commonAlignment(alignment, leaf.offset));
    }
    return copy;
  }
  if (!type->isVectorTy()) return constant_with_bits(type, scalars.front().bits);
  Value* vector = &argument;
  for (const KnownScalar& scalar : scalars)
    vector = builder.CreateInsertElement(
        vector, constant_with_bits(type->getScalarType(), scalar.bits), scalar.leaf);
  return vector;
}

void bind_arguments(Function& kernel, const Request& request) {
  for (Argument& argument : kernel.args()) {
    const auto scalars = filter_to_vector(request.variant.scalars, [&](const KnownScalar& scalar) {
      return scalar.parameter == argument.getArgNo();
    });
    if (scalars.empty()) continue;
    const SmallVector<Use*> uses(make_pointer_range(argument.uses()));
    IRBuilder<> builder(kernel.getContext());
    builder.SetInsertPointPastAllocas(&kernel);
    Value* known = with_scalars(builder, argument,
                                request.info.parameters[argument.getArgNo()].layout, scalars);
    for (Use* use : uses) use->set(known);
  }
}

void bind_extents(Function& kernel, Builtin builtin, const std::array<std::uint64_t, 3>& extents) {
  for (CallInst* call : find_calls(kernel, builtin)) {
    const std::uint64_t dimension = cast<ConstantInt>(call->getArgOperand(0))->getZExtValue();
    replace(*call, ConstantInt::get(call->getType(), extents[dimension]));
  }
}

} // namespace

void bind_variant(Function& kernel, const Request& request) {
  bind_arguments(kernel, request);
  if (!request.variant.knows_global_size()) return;
  std::array<std::uint64_t, 3> extents = request.variant.global_size;
  bind_extents(kernel, Builtin::global_size, extents);
  if (!request.facts.has_group_size()) return;
  for (auto [extent, group] : zip_equal(extents, request.facts.group_size))
    extent = divideCeil(extent, group);
  bind_extents(kernel, Builtin::group_count, extents);
}

} // namespace specfold::codegen
