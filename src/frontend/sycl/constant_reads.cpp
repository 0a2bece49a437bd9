#include "frontend/sycl/constant_reads.hpp"

#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cstring>

namespace specfold::frontend {
namespace {

constexpr std::uint64_t largest_constant = 1U << 20;

bool is_alloca_intrinsic(const llvm::Function& function) {
  return function.getName().starts_with("llvm.sycl.alloca");
}

bool reads_constant(const llvm::Function& function) {
  const llvm::StringRef name = llvm_to_spirv::MangledName(function.getName()).name;
  return name == "__sycl_getScalar2020SpecConstantValue" ||
         name == "__sycl_getComposite2020SpecConstantValue" || is_alloca_intrinsic(function);
}

/// Null unless exactly one store writes `slot` and its address goes nowhere else.
llvm::Value* only_value_stored(llvm::AllocaInst& slot) {
  llvm::Value* stored = nullptr;
  for (llvm::SmallVector<llvm::Value*> addresses{&slot}; !addresses.empty();) {
    llvm::Value* address = addresses.pop_back_val();
    for (llvm::User* user : address->users()) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      if (store && !stored && store->getValueOperand() != address)
        stored = store->getValueOperand();
      else if (llvm::isa<llvm::AddrSpaceCastInst, llvm::BitCastInst>(user))
        addresses.push_back(user);
      else if (!llvm::isa<llvm::LoadInst, llvm::LifetimeIntrinsic>(user))
        return nullptr;
    }
  }
  return stored;
}

/// Unoptimized code passes a pointer through the stack, once for each function that was inlined.
llvm::GlobalVariable* trace_to_variable(llvm::Value* pointer) {
  for (llvm::SmallPtrSet<llvm::Value*, 4> seen; pointer && seen.insert(pointer).second;) {
    pointer = pointer->stripPointerCasts();
    if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(pointer))
      return variable->hasInitializer() ? variable : nullptr;
    auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer);
    if (load == nullptr) break;
    auto* slot = llvm::dyn_cast<llvm::AllocaInst>(load->getPointerOperand()->stripPointerCasts());
    pointer = slot ? only_value_stored(*slot) : nullptr;
  }
  return nullptr;
}

llvm::Type* length_type(const llvm::CallInst& call, llvm::Type* type) {
  const auto* alignment = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(4));
  if (!call.getType()->isPointerTy() || !call.getArgOperand(3)->getType()->isSized() ||
      !alignment || !alignment->getValue().isPowerOf2() || alignment->uge(1U << 30))
    fail(errc::invalid, "llvm.sycl.alloca must take an element and its alignment");
  while (type->isStructTy() && type->getStructNumElements() == 1)
    type = type->getStructElementType(0);
  if (!type->isIntegerTy()) fail(errc::invalid, "the length of llvm.sycl.alloca is no integer");
  return type;
}

std::uint32_t checked_size(llvm::Type& type, const llvm::DataLayout& layout) {
  if (!type.isSized() || type.isScalableTy())
    fail(errc::invalid, "a constant cannot have the type {}", llvm_to_spirv::spelling(type));
  const std::uint64_t size = layout.getTypeAllocSize(&type);
  if (size > largest_constant)
    fail(errc::invalid, "a constant has {} bytes; the limit is {}", size, largest_constant);
  return size;
}

struct Member {
  llvm::Type* type;
  std::uint32_t offset;
};

bool is_composite(const llvm::Type& type) { return type.isAggregateType() || type.isVectorTy(); }

std::vector<Member> members_of(llvm::Type& type, const llvm::DataLayout& layout) {
  std::vector<Member> members;
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(&type)) {
    const llvm::StructLayout* offsets = layout.getStructLayout(structure);
    for (const auto [index, member] : llvm::enumerate(structure->elements()))
      members.push_back({member, static_cast<std::uint32_t>(offsets->getElementOffset(index))});
    return members;
  }
  llvm::Type* element = type.getContainedType(0);
  const std::uint32_t stride = checked_size(*element, layout);
  const std::uint64_t count = type.isArrayTy()
                                  ? type.getArrayNumElements()
                                  : llvm::cast<llvm::FixedVectorType>(type).getNumElements();
  if (count > largest_constant || (type.isVectorTy() && element->isIntegerTy(1)))
    fail(errc::invalid, "a constant cannot have the type {}", llvm_to_spirv::spelling(type));
  for (std::uint32_t index = 0; index < count; ++index)
    members.push_back({element, index * stride});
  return members;
}

void store_bytes(const llvm::Constant& value, std::size_t offset, const llvm::DataLayout& layout,
                 ConstantBytes& to) {
  if (llvm::isa<llvm::UndefValue>(value) || offset >= to.bytes.size()) return;
  const std::size_t size = checked_size(*value.getType(), layout);
  if (is_composite(*value.getType()) && !llvm::isa<llvm::ConstantExpr>(value)) {
    for (unsigned index = 0; const Member& member : members_of(*value.getType(), layout))
      store_bytes(*value.getAggregateElement(index++), offset + member.offset, layout, to);
    return;
  }
  llvm::APInt bits(8, 0);
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value))
    bits = integer->getValue();
  else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value))
    bits = real->getValueAPF().bitcastToAPInt();
  else if (!value.isNullValue())
    fail(errc::invalid, "a constant's default holds an address");
  const std::size_t count = std::min(size, to.bytes.size() - offset);
  std::memcpy(&to.bytes[offset], bits.zext(size * 8).getRawData(), count);
  std::fill_n(to.defined.begin() + offset, count, true);
}

class Flattener {
public:
  Flattener(llvm::Type& type, const llvm::Constant& default_value, std::uint32_t first_id,
            const llvm::DataLayout& layout)
      : layout_(layout), default_(default_value, checked_size(type, layout), layout) {
    flat_.next_id = first_id;
    flat_.default_value.resize(default_.bytes.size());
    flat_.shape = visit(type, 0);
  }

  FlatConstant take() { return std::move(flat_); }

private:
  Shape visit(llvm::Type& type, std::uint32_t offset) {
    return is_composite(type) ? visit_composite(type, offset) : visit_scalar(type, offset);
  }

  Shape visit_scalar(llvm::Type& type, std::uint32_t offset) {
    const std::uint32_t size = checked_size(type, layout_);
    const unsigned width = type.getScalarSizeInBits();
    if (!(type.isIntegerTy() || type.isIEEELikeFPTy()) || type.isBFloatTy() || size > 8 ||
        (width != size * 8 && width != 1))
      fail(errc::invalid, "a constant cannot hold a value of type {}",
           llvm_to_spirv::spelling(type));
    std::uint64_t bits = 0;
    std::memcpy(&bits, &default_.bytes[offset], size);
    std::memcpy(&flat_.default_value[offset], &bits, size);
    llvm::Constant* value =
        llvm::ConstantInt::get(type.getContext(), llvm::APInt(64, bits).trunc(width));
    flat_.descriptors.push_back({flat_.next_id, offset, size});
    return {&type, offset, flat_.next_id++, llvm::ConstantExpr::getBitCast(value, &type)};
  }

  Shape visit_composite(llvm::Type& type, std::uint32_t offset) {
    Shape shape{&type, offset};
    std::vector<llvm::Constant*> defaults;
    std::uint32_t used = 0;
    for (const Member& member : members_of(type, layout_)) {
      const std::uint32_t start = offset + member.offset;
      const std::uint32_t size = checked_size(*member.type, layout_);
      const auto first = default_.defined.begin() + start;
      if (type.isVectorTy() || std::find(first, first + size, true) != first + size) {
        shape.members.push_back(visit(*member.type, start));
        used = member.offset + size;
      } else {
        // Padding uses up an ID, as it does in DPC++.
        shape.members.push_back(
            {member.type, start, flat_.next_id++, llvm::UndefValue::get(member.type), true, true});
        used = member.offset;
      }
      shape.holds_padding |= shape.members.back().holds_padding;
      defaults.push_back(shape.members.back().default_value);
    }
    if (const std::uint32_t size = checked_size(type, layout_); used < size)
      flat_.descriptors.push_back({Descriptor::padding, offset + used, size - used});

    if (auto* structure = llvm::dyn_cast<llvm::StructType>(&type))
      shape.default_value = llvm::ConstantStruct::get(structure, defaults);
    else if (auto* array = llvm::dyn_cast<llvm::ArrayType>(&type))
      shape.default_value = llvm::ConstantArray::get(array, defaults);
    else
      shape.default_value = llvm::ConstantVector::get(defaults);
    return shape;
  }

  const llvm::DataLayout& layout_;
  ConstantBytes default_;
  FlatConstant flat_;
};

} // namespace

std::vector<llvm::CallInst*> find_constant_reads(llvm::Module& module) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() || !reads_constant(function)) continue;
    for (const llvm::Use& use : function.uses()) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      if (!call || !call->isCallee(&use))
        fail(errc::invalid, "'{}' can only be called", function.getName().str());
      calls.push_back(call);
    }
  }
  return calls;
}

ConstantRead parse_constant_read(llvm::CallInst& call) {
  ConstantRead read{&call};
  read.sizes_alloca = is_alloca_intrinsic(llvm::cast<llvm::Function>(*call.getCalledOperand()));
  const unsigned first = call.hasStructRetAttr() ? 1 : 0;
  if (call.arg_size() != (read.sizes_alloca ? 5 : first + 3) || (read.sizes_alloca && first != 0) ||
      llvm::any_of(llvm::seq(first + 3),
                   [&](unsigned i) { return !call.getArgOperand(i)->getType()->isPointerTy(); }))
    fail(errc::invalid, "a constant is read with pointers to its name, its default and a buffer");

  const llvm::GlobalVariable* text = trace_to_variable(call.getArgOperand(first));
  llvm::StringRef name;
  if (!text || !llvm::getConstantStringInfo(text, name) || name.empty())
    fail(errc::invalid, "the name of a specialization constant is not a constant string");
  read.name = name.str();
  llvm::GlobalVariable* holder = trace_to_variable(call.getArgOperand(first + 1));
  if (!holder) fail(errc::invalid, "the default of '{}' is not an initialized variable", read.name);
  read.default_value = holder->getInitializer();
  read.buffer = call.getArgOperand(first + 2);

  read.type = call.getType();
  if (read.sizes_alloca) {
    read.type = length_type(call, holder->getValueType());
  } else if (first != 0) {
    read.destination = call.getArgOperand(0);
    read.type = call.getParamStructRetType(0);
  }
  if (read.type->isIntegerTy(1)) read.type = llvm::Type::getInt8Ty(call.getContext());
  return read;
}

ConstantBytes::ConstantBytes(const llvm::Constant& value, std::size_t size,
                             const llvm::DataLayout& layout) {
  if (size > largest_constant)
    fail(errc::invalid, "a constant has {} bytes; the limit is {}", size, largest_constant);
  bytes.resize(size);
  defined.resize(size);
  store_bytes(value, 0, layout, *this);
}

FlatConstant flatten(llvm::Type& type, const llvm::Constant& default_value, std::uint32_t first_id,
                     const llvm::DataLayout& layout) {
  if (checked_size(type, layout) == 0) fail(errc::invalid, "a constant has no bytes");
  return Flattener(type, default_value, first_id, layout).take();
}

} // namespace specfold::frontend
