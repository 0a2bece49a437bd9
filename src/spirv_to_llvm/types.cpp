#include "spirv_to_llvm/types.hpp"

#include "spirv/images.hpp"
#include "spirv/limits.hpp"
#include "spirv/types.hpp"
#include "spirv_to_llvm/builtins.hpp"
#include "spirv_to_llvm/limits.hpp"
#include "spirv_to_llvm/refusals.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Support/MathExtras.h>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

unsigned address_space(spv::StorageClass storage) {
  using enum spv::StorageClass;
  switch (storage) {
  case Input: // A built-in variable whose address is taken is copied to private memory.
  case Private:
  case Function: return private_space;
  case DeviceOnlyINTEL:
  case HostOnlyINTEL:
  case CrossWorkgroup: return global_space;
  case UniformConstant: return constant_space;
  case Workgroup: return local_space;
  case Generic: return generic_space;
  case CodeSectionINTEL: refuse("function pointers");
  default: refuse(fmt::format("storage class {}", static_cast<spirv::Word>(storage)));
  }
}

llvm::Type* Types::operator[](spirv::Id type) {
  const spirv::Instruction& definition = source_.definition(type);
  if (llvm::Type* known = types_.lookup(type)) return known;
  llvm::Type* created = create(definition);
  return types_[type] = created;
}

llvm::Type* Types::pointee(spirv::Id pointer_type) {
  const spirv::Instruction& pointer = source_.definition(pointer_type);
  if (pointer.opcode != OpTypePointer)
    fail(errc::build, "%{} is not a typed pointer type", pointer_type);
  const spv::Op kind = source_.definition(pointer.operand(1)).opcode;
  if (kind == OpTypeVoid || kind == OpTypeOpaque)
    return llvm::Type::getInt8Ty(target_.getContext());
  return (*this)[pointer.operand(1)];
}

std::uint64_t Types::size(llvm::Type* type) const {
  return target_.getDataLayout().getTypeAllocSize(type);
}

llvm::Type* Types::create(const spirv::Instruction& type) {
  llvm::LLVMContext& context = target_.getContext();
  switch (type.opcode) {
  case OpTypeVoid: return llvm::Type::getVoidTy(context);
  case OpTypeBool: return llvm::Type::getInt1Ty(context);
  case OpTypeInt:
    // LLVM sums a loop of 64 bits in 65.
    if (type.operand(0) == 0 || type.operand(0) > 128)
      refuse(fmt::format("integers of {} bits", type.operand(0)));
    return llvm::Type::getIntNTy(context, type.operand(0));
  case OpTypeFloat:
    if (type.operands.size() > 1) refuse("floating-point encodings other than IEEE 754's");
    if (type.operand(0) == 16) return llvm::Type::getHalfTy(context);
    if (type.operand(0) == 32) return llvm::Type::getFloatTy(context);
    if (type.operand(0) == 64) return llvm::Type::getDoubleTy(context);
    refuse(fmt::format("floats of {} bits", type.operand(0)));
  case OpTypeVector: {
    llvm::Type* component = member(type.operand(0));
    if (component->isVectorTy() || component->isAggregateType())
      fail(errc::build, "the components of vector type %{} are not scalars", type.result);
    if (component->isPointerTy()) refuse("vectors of pointers");
    if (type.operand(1) == 0 || type.operand(1) > 64)
      refuse(fmt::format("vectors of {} components", type.operand(1)));
    return llvm::FixedVectorType::get(component, type.operand(1));
  }
  case OpTypeArray: return create_array(type);
  case OpTypeStruct: return create_struct(type);
  case OpTypePointer:
    return llvm::PointerType::get(context,
                                  address_space(static_cast<spv::StorageClass>(type.operand(0))));
  // See images/instructions.cpp.
  case OpTypeImage:
    if (!spirv::image_type(type)) refuse("an image that has several samples or is a shader's");
    [[fallthrough]];
  case OpTypeSampler:
  case OpTypeSampledImage: return llvm::Type::getInt64Ty(context);
  // Copies finish before they return, so an event carries nothing.
  case OpTypeEvent: return llvm::PointerType::get(context, private_space);
  case OpTypeOpaque:
  case OpTypeFunction: fail(errc::build, "type %{} has no values", type.result);
  default:
    if (type.type != 0 || type.opcode == OpLabel)
      fail(errc::build, "%{} is used as a type but is not one", type.result);
    refuse(type.opcode);
  }
}

llvm::Type* Types::member(spirv::Id type) {
  llvm::Type* result = (*this)[type];
  if (result->isVoidTy()) fail(errc::build, "a composite type has a void member");
  return result;
}

llvm::Type* Types::create_array(const spirv::Instruction& type) {
  llvm::Type* element = member(type.operand(0));
  const spirv::Id length_type = source_.definition(type.operand(1)).type;
  const bool is_integer = source_.definition(length_type).opcode == OpTypeInt;
  const auto length = is_integer ? spirv::scalar_bits(source_, type.operand(1)) : std::nullopt;
  if (!length) fail(errc::build, "the length of array type %{} is not an integer", type.result);
  if (llvm::SaturatingMultiply(*length, size(element)) > spirv::limits::type_bytes)
    fail(errc::build, "array type %{} is too large; the limit is {} bytes", type.result,
         spirv::limits::type_bytes);

  const Extent inner = extent(element);
  llvm::Type* array = llvm::ArrayType::get(element, *length);
  extents_[array] = {inner.members + 1,
                     llvm::SaturatingMultiplyAdd<std::uint64_t>(*length, inner.elements, 1)};
  return array;
}

llvm::Type* Types::create_struct(const spirv::Instruction& type) {
  llvm::SmallVector<llvm::Type*> members;
  Extent whole;
  for (const spirv::Id id : type.operands) {
    const Extent inner = extent(members.emplace_back(member(id)));
    whole.members += inner.members;
    whole.elements = llvm::SaturatingAdd(whole.elements, inner.elements);
  }
  if (whole.members > limits::type_members)
    fail(errc::build, "struct type %{} has too many members; the limit is {}", type.result,
         limits::type_members);

  const bool packed = source_.find_decoration(type.result, spv::Decoration::CPacked) != nullptr;
  llvm::Type* structure = llvm::StructType::get(target_.getContext(), members, packed);
  if (size(structure) > spirv::limits::type_bytes)
    fail(errc::build, "struct type %{} is too large; the limit is {} bytes", type.result,
         spirv::limits::type_bytes);
  extents_[structure] = whole;
  return structure;
}

} // namespace specfold::spirv_to_llvm
