#include "codegen/common/communication.hpp"
#include "codegen/cpu/abi.hpp"
#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

void promise_unchanging(Argument& pointer, std::uint64_t bytes, Align alignment) {
  AttrBuilder attributes(pointer.getContext());
  attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
  pointer.addAttrs(attributes.addDereferenceableAttr(bytes).addAlignmentAttr(alignment));
}

void describe_buffer(const Request& request, Argument& pointer) {
  const unsigned index = pointer.getArgNo();
  const bool is_written = request.info.parameters[index].written;
  if (index >= 64 || ((request.facts.unaliased_pointers >> index) & 1) == 0) return;
  // `noalias` would also deny that other work-items write there while this one waits for them.
  if (is_written && request.traits.synchronizes) return;
  pointer.addAttr(Attribute::NoAlias);
  if (!is_written) pointer.addAttr(Attribute::ReadOnly);
}

void add_extra_arguments(Kernel& kernel) {
  Function& original = *kernel.function;
  IRBuilder<> builder(original.getContext());
  SmallVector<Type*> types(original.getFunctionType()->params());
  types.append({builder.getPtrTy(), builder.getPtrTy()});
  kernel.function = Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                     Function::ExternalLinkage, "work", original.getParent());
  kernel.function->setDoesNotThrow();
  kernel.function->splice(kernel.function->begin(), &original);
  promise_unchanging(*kernel.argument(Kernel::Extra::context), sizeof(LaunchContext),
                     Align::Of<LaunchContext>());
  promise_unchanging(*kernel.argument(Kernel::Extra::row), sizeof(GroupRow), Align::Of<GroupRow>());

  const bool is_exposed = acquires_from_outside(*kernel.function);
  builder.SetInsertPointPastAllocas(kernel.function);
  for (auto [old, argument] : zip_first(original.args(), kernel.function->args())) {
    const Parameter& parameter = kernel.request.info.parameters[old.getArgNo()];
    argument.takeName(&old);
    Value* value = &argument;
    if (old.hasByValAttr()) {
      // Each work-item may change its copy. The optimizer removes those that none does.
      const Align alignment(parameter.layout.alignment);
      promise_unchanging(argument, parameter.layout.size, alignment);
      AllocaInst* copy = builder.CreateAlloca(old.getParamByValType());
      copy->setAlignment(std::max(alignment, old.getParamAlign().valueOrOne()));
      builder.CreateMemCpy(copy, alignment, &argument, alignment, parameter.layout.size);
      value = copy;
    } else if (parameter.kind == ParameterKind::global_pointer ||
               parameter.kind == ParameterKind::constant_pointer ||
               parameter.kind == ParameterKind::image) {
      if (!is_exposed) describe_buffer(kernel.request, argument);
    }
    old.replaceAllUsesWith(value);
  }
  original.eraseFromParent();
}

/// Computes IDs in 32 bits where they fit, which spares vectors from being twice as long.
class Identity {
public:
  Identity(const Kernel& kernel, IRBuilder<>& builder)
      : kernel_(kernel), facts_(kernel.facts()), builder_(builder),
        type_(builder.getIntNTy(facts_.small_range ? 32 : 64)) {}

  Value* read(Builtin builtin, unsigned dimension) {
    switch (builtin) {
    case Builtin::global_id: return add(position(dimension), offset(dimension));
    case Builtin::local_id: return local_id(dimension);
    case Builtin::group_id: return group_id(dimension);
    case Builtin::global_size: return field(offsetof(LaunchContext, global_size), dimension);
    case Builtin::local_size: return local_size(dimension);
    case Builtin::group_count: return field(offsetof(LaunchContext, group_count), dimension);
    default: return offset(dimension);
    }
  }

  Value* is_in_range() {
    Value* inside = builder_.getTrue();
    for (unsigned dimension = 0; dimension < 3; ++dimension)
      if (facts_.group_size[dimension] != 1)
        inside = builder_.CreateAnd(
            builder_.CreateICmpULT(position(dimension), read(Builtin::global_size, dimension)),
            inside);
    return inside;
  }

private:
  Value* add(Value* left, Value* right) {
    return builder_.CreateAdd(left, right, "", facts_.small_range, facts_.small_range);
  }

  Value* field(std::size_t offset, unsigned dimension) {
    return builder_.CreateTrunc(kernel_.read_context(builder_, offset, dimension), type_);
  }

  Value* offset(unsigned dimension) {
    if (facts_.zero_offset) return ConstantInt::get(type_, 0);
    return field(offsetof(LaunchContext, global_offset), dimension);
  }

  Value* local_size(unsigned dimension) {
    return builder_.CreateZExt(kernel_.group_size(builder_, dimension), type_);
  }

  Value* local_id(unsigned dimension) {
    const auto limit = facts_.has_group_size() ? facts_.group_size[dimension] : max_group_size;
    return builder_.CreateZExt(read_index(builder_, {Index::work_item, dimension}, limit), type_);
  }

  Value* group_id(unsigned dimension) {
    const std::uint64_t items = std::uint64_t{1} << (facts_.small_range ? 31 : 63);
    const std::uint64_t limit = divideCeil(items, std::max(facts_.group_size[dimension], 1U));
    return builder_.CreateTrunc(read_index(builder_, {Index::group, dimension}, limit), type_);
  }

  Value* position(unsigned dimension) {
    return add(builder_.CreateMul(group_id(dimension), local_size(dimension), "", /*HasNUW=*/true,
                                  /*HasNSW=*/true),
               local_id(dimension));
  }

  const Kernel& kernel_;
  const LaunchFacts& facts_;
  IRBuilder<>& builder_;
  IntegerType* type_;
};

} // namespace

void bind_launch(Kernel& kernel, unsigned sub_group_size) {
  add_extra_arguments(kernel);
  IRBuilder<> builder(kernel.function->getContext());
  Identity identity(kernel, builder);

  for (CallInst* call : find_all<CallInst>(*kernel.function)) {
    const auto builtin = spirv_to_llvm::builtin_of(call);
    builder.SetInsertPoint(call);
    if (builtin == Builtin::sub_group_width) {
      replace(*call, builder.getInt32(sub_group_size));
    } else if (builtin == Builtin::work_dimensions) {
      Value* dimensions = kernel.read_context(builder, offsetof(LaunchContext, dimensions));
      replace(*call, builder.CreateTrunc(dimensions, call->getType()));
    } else if (builtin && *builtin <= Builtin::global_offset) {
      const auto dimension = cast<ConstantInt>(call->getArgOperand(0))->getZExtValue();
      replace(*call, builder.CreateZExt(identity.read(*builtin, dimension), call->getType(), "",
                                        /*IsNonNeg=*/true));
    }
  }

  if (kernel.facts().ragged)
    return_unless(*kernel.function,
                  [&](IRBuilder<>& guard) { return Identity(kernel, guard).is_in_range(); });
}

} // namespace specfold::codegen::cpu
