// LLVM takes a buffer to overlap local memory, and `noalias` is too strong for a buffer that is
// written across barriers. Type-based alias tags say just enough: they part plain accesses from
// each other, and leave barriers, fences and atomics in the way of all. The "types" are a tree of
// the address spaces, and of the objects in each that are known to overlap no other.

#include "codegen/common/communication.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/MDBuilder.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

class AliasTags {
public:
  explicit AliasTags(const Kernel& kernel)
      : builder_(kernel.function->getContext()),
        unaliased_(acquires_from_outside(*kernel.function) ? 0
                                                           : kernel.facts().unaliased_pointers) {
    MDNode* memory = builder_.createTBAARoot("memory");
    local_ = builder_.createTBAAScalarTypeNode("local", memory);
    buffers_ = builder_.createTBAAScalarTypeNode("buffers", memory);
  }

  /// Null for private and generic pointers.
  MDNode* tag_for(const Value* pointer) {
    MDNode* type = space_of(pointer);
    if (type == nullptr) return nullptr;
    const Value* object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
    if (space_of(object) == type && stands_alone(object)) {
      MDNode*& own = objects_[object];
      if (own == nullptr)
        own = builder_.createTBAAScalarTypeNode(std::to_string(objects_.size()), type);
      type = own;
    }
    return builder_.createTBAAStructTagNode(type, type, 0);
  }

private:
  MDNode* space_of(const Value* pointer) const {
    switch (pointer->getType()->getPointerAddressSpace()) {
    case spirv_to_llvm::local_space: return local_;
    case spirv_to_llvm::global_space:
    case spirv_to_llvm::constant_space: return buffers_;
    default: return nullptr;
    }
  }

  bool stands_alone(const Value* object) const {
    if (space_of(object) == local_) return isa<Argument, GlobalVariable>(object);
    const auto* buffer = dyn_cast<Argument>(object);
    return buffer != nullptr && buffer->getArgNo() < 64 &&
           ((unaliased_ >> buffer->getArgNo()) & 1) != 0;
  }

  MDBuilder builder_;
  std::uint64_t unaliased_;
  MDNode* local_ = nullptr;
  MDNode* buffers_ = nullptr;
  DenseMap<const Value*, MDNode*> objects_;
};

} // namespace

void tell_memories_apart(Kernel& kernel) {
  AliasTags tags(kernel);
  for (Instruction& access : instructions(*kernel.function))
    if (is_plain_access(access))
      access.setMetadata(LLVMContext::MD_tbaa, tags.tag_for(getLoadStorePointerOperand(&access)));
}

} // namespace specfold::codegen::cpu
