#include "codegen/nvptx/stages.hpp"
#include "spirv/alignment.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::Attribute;

/// The kernel's own name where PTX allows it, since profilers show it.
std::string entry_name(llvm::StringRef raw_name) {
  std::string name = raw_name.str();
  for (char& letter : name)
    if (!llvm::isAlnum(letter)) letter = '_';
  const bool legal = raw_name.starts_with("_Z") || (!name.empty() && llvm::isAlpha(name[0]));
  const bool reserved = llvm::is_contained({"vprintf", "WARP_SZ"}, llvm::StringRef(name));
  return legal && !reserved ? name : "kernel_" + name;
}

bool is_only_read(const llvm::Value& pointer) {
  return llvm::all_of(pointer.uses(), [](const llvm::Use& use) {
    const llvm::User* user = use.getUser();
    if (llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user))
      return is_only_read(*user);
    if (const auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(user))
      return &use == &copy->getRawSourceUse();
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
    return load != nullptr && load->isSimple();
  });
}

/// A struct that is never written is read where it lies, among the parameters.
void pass_in_place(llvm::Argument& argument, llvm::Type* type, llvm::Align alignment) {
  argument.addAttr(Attribute::getWithByValType(argument.getContext(), type));
  argument.addAttr(Attribute::getWithAlignment(argument.getContext(), alignment));
  argument.addAttr(Attribute::NoAlias);
  argument.addAttr(Attribute::ReadOnly);
}

llvm::Value* receive_struct(Builder& builder, const llvm::Argument& old, llvm::Argument& argument,
                            const Layout& layout) {
  llvm::Type* bytes = llvm::ArrayType::get(builder.getInt8Ty(), std::max(layout.size, 1U));
  // LLVM drops a copy that the kernel makes and only reads, unless the copy is better aligned.
  const llvm::Align alignment(
      std::max<std::uint64_t>({layout.alignment, old.getParamAlign().valueOrOne().value(), 16}));
  pass_in_place(argument, bytes, alignment);
  if (is_only_read(old)) return &argument;

  llvm::BasicBlock& entry = *builder.GetInsertBlock();
  llvm::AllocaInst* copy = Builder(&entry, entry.begin()).CreateAlloca(bytes);
  copy->setAlignment(alignment);
  builder.CreateMemCpy(copy, alignment, &argument, alignment, layout.size);
  return copy;
}

llvm::Value* receive_local(Builder& builder, llvm::Argument& offset) {
  // The mask only tells the optimizer what holds anyway.
  constexpr std::uint64_t aligned_and_small = (1U << 24) - ArgumentBlock::local_alignment;
  return builder.CreatePtrAdd(&local_arguments(*offset.getParent()->getParent()),
                              builder.CreateAnd(&offset, aligned_and_small));
}

/// NVPTX reads a `readonly noalias` buffer through the non-coherent cache, which no fence
/// refreshes, and LLVM moves accesses to any `noalias` buffer across barriers and atomics.
void describe_buffers(llvm::Function& kernel, const Request& request, bool is_exposed) {
  for (auto [index, parameter] : llvm::enumerate(request.info.parameters)) {
    if (index >= 64 || (parameter.kind != ParameterKind::global_pointer &&
                        parameter.kind != ParameterKind::constant_pointer &&
                        parameter.kind != ParameterKind::image))
      continue;
    llvm::Argument& argument = *kernel.getArg(index);
    if ((request.facts.aligned_pointers >> index & 1) != 0)
      argument.addAttr(Attribute::getWithAlignment(kernel.getContext(),
                                                   llvm::Align(LaunchFacts::pointer_alignment)));
    if (!parameter.written) argument.addAttr(Attribute::ReadOnly);
    const bool communicates = is_exposed || (parameter.written && request.traits.synchronizes);
    if ((request.facts.unaliased_pointers >> index & 1) != 0 && !communicates)
      argument.addAttr(Attribute::NoAlias);
  }
}

/// For each parameter, the most that an access through it may assume. The last entry is for
/// pointers of unknown origin, which may come from any parameter.
llvm::SmallVector<llvm::Align> alignment_limits(const Request& request) {
  const llvm::Align unlimited(llvm::Value::MaximumAlignment);
  const spirv::PointerAlignments checked =
      spirv::pointer_alignments(request.module, request.module.entry_points().front());
  llvm::SmallVector<llvm::Align> limits;
  llvm::Align least = unlimited;
  for (auto [index, parameter] : llvm::enumerate(request.info.parameters)) {
    const bool is_struct = parameter.kind == ParameterKind::structure;
    const bool has_pointers =
        parameter.kind != ParameterKind::local_pointer &&
        llvm::is_contained(
            llvm::map_range(parameter.layout.leaves, [](const Leaf& leaf) { return leaf.type; }),
            ScalarType::pointer);
    const bool is_aligned = index < 64 && (request.facts.aligned_pointers >> index & 1) != 0;
    const llvm::Align limit =
        !has_pointers ? unlimited
        : is_aligned
            ? llvm::Align(LaunchFacts::pointer_alignment)
            : llvm::Align(is_struct
                              ? 1
                              : std::min(checked.declared[index], LaunchFacts::pointer_alignment));
    // The launch checks that pixels are aligned, and no other pointer comes from an image.
    const bool is_image = parameter.kind == ParameterKind::image;
    if (!is_image) least = std::min(least, limit);
    limits.push_back(is_struct || is_image ? unlimited : limit);
  }
  limits.push_back(least);
  return limits;
}

/// A kernel may cast a pointer to a wider type, whose alignment the launch does not check. A wide
/// access to a misaligned view would end the whole context.
void limit_alignment(llvm::Function& kernel, const Request& request) {
  const llvm::SmallVector<llvm::Align> limits = alignment_limits(request);
  const auto limited = [&](const llvm::Value* pointer, llvm::MaybeAlign claimed) {
    llvm::Align alignment = claimed.valueOrOne();
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (space == shared_space) return alignment;
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
    for (const llvm::Value* object : objects) {
      if (const auto* argument = llvm::dyn_cast<llvm::Argument>(object))
        alignment = std::min(alignment, limits[argument->getArgNo()]);
      else if (!llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(object))
        alignment = std::min(alignment, limits.back());
    }
    return alignment;
  };
  for (llvm::Instruction& access : llvm::instructions(kernel)) {
    if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access)) {
      // Scalars stay whole, since splitting them would slow every kernel that casts from bytes.
      const llvm::Align claimed = llvm::getLoadStoreAlignment(&access);
      const llvm::Align scalar =
          kernel.getDataLayout().getABITypeAlign(llvm::getLoadStoreType(&access)->getScalarType());
      llvm::setLoadStoreAlignment(&access,
                                  std::max(limited(pointer, claimed), std::min(claimed, scalar)));
    }
    if (auto* write = llvm::dyn_cast<llvm::MemIntrinsic>(&access))
      write->setDestAlignment(limited(write->getRawDest(), write->getDestAlign()));
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&access))
      copy->setSourceAlignment(limited(copy->getRawSource(), copy->getSourceAlign()));
  }
}

} // namespace

llvm::Function& make_entry(llvm::Function& kernel, const Request& request, bool is_exposed) {
  const std::vector<Parameter>& parameters = request.info.parameters;
  Builder builder(kernel.getContext());
  llvm::SmallVector<llvm::Type*> types;
  for (auto [argument, parameter] : llvm::zip_equal(kernel.args(), parameters))
    types.push_back(parameter.kind == ParameterKind::local_pointer ? builder.getInt64Ty()
                                                                   : argument.getType());
  types.push_back(builder.getPtrTy());

  llvm::Function& entry =
      move_body(kernel, llvm::FunctionType::get(builder.getVoidTy(), types, false));
  entry.setName(entry_name(request.info.raw_name));
  entry.setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry.setConvergent();
  entry.setDoesNotThrow();

  builder.SetInsertPointPastAllocas(&entry);
  for (auto [old, argument, parameter] : llvm::zip(kernel.args(), entry.args(), parameters)) {
    llvm::Value* value = &argument;
    if (old.hasByValAttr()) value = receive_struct(builder, old, argument, parameter.layout);
    if (parameter.kind == ParameterKind::local_pointer) value = receive_local(builder, argument);
    old.replaceAllUsesWith(value);
  }
  pass_in_place(*entry.getArg(parameters.size()),
                llvm::ArrayType::get(builder.getInt8Ty(), sizeof(LaunchContext)),
                llvm::Align::Of<LaunchContext>());
  kernel.eraseFromParent();
  describe_buffers(entry, request, is_exposed);
  limit_alignment(entry, request);
  return entry;
}

void unmask_parameter_loads(llvm::Function& kernel) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    auto* load = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (load == nullptr || load->getIntrinsicID() != llvm::Intrinsic::masked_load) continue;
    llvm::Value* start = load->getArgOperand(0);
    if (start->getType()->getPointerAddressSpace() == global_space) continue;

    Builder builder(load);
    const auto* mask = llvm::cast<llvm::Constant>(load->getArgOperand(1));
    const auto* vector = llvm::cast<llvm::FixedVectorType>(load->getType());
    llvm::Type* element = vector->getElementType();
    llvm::Value* result = load->getArgOperand(2);
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
      if (mask->getAggregateElement(lane)->isNullValue()) continue;
      const std::uint64_t offset = lane * kernel.getDataLayout().getTypeStoreSize(element);
      llvm::Value* field = builder.CreateAlignedLoad(
          element, builder.CreatePtrAdd(start, builder.getInt64(offset)),
          llvm::commonAlignment(load->getParamAlign(0).valueOrOne(), offset));
      result = builder.CreateInsertElement(result, field, lane);
    }
    replace(*load, result);
  }
}

} // namespace specfold::codegen::nvptx
