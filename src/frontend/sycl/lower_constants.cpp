#include "frontend/sycl/lower_constants.hpp"

#include "frontend/sycl/constant_reads.hpp"
#include "frontend/sycl/emulation.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/NoFolder.h>

#include <map>

namespace specfold::frontend {
namespace {

/// Folding would lose the names that mark a read from a null buffer.
using ReadBuilder = llvm::IRBuilder<llvm::NoFolder>;

constexpr const char* descriptors_metadata = "sycl.specialization-constants";
constexpr const char* defaults_metadata = "sycl.specialization-constants-default-values";

std::string type_code(llvm::Type* type) {
  if (type->isArrayTy())
    return fmt::format("A{}_{}", type->getArrayNumElements(), type_code(type->getContainedType(0)));
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type))
    return fmt::format("Dv{}_{}", vector->getNumElements(), type_code(vector->getElementType()));
  if (const auto* structure = llvm::dyn_cast<llvm::StructType>(type))
    return structure->hasName() ? structure->getName().str() : "struct";
  if (type->isFloatingPointTy()) return type->isHalfTy() ? "Dh" : type->isFloatTy() ? "f" : "d";
  switch (type->getScalarSizeInBits()) {
  case 1: return "b";
  case 8: return "a";
  case 16: return "s";
  case 32: return "i";
  default: return "x";
  }
}

llvm::Value* call_spirv(ReadBuilder& builder, std::string_view name, llvm::Type* result,
                        llvm::ArrayRef<llvm::Value*> arguments) {
  std::string symbol = fmt::format("_Z{}{}", name.size(), name);
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) {
    types.push_back(argument->getType());
    symbol += type_code(argument->getType());
  }
  if (result->isAggregateType() || result->isVectorTy()) symbol += "_R" + type_code(result);

  // Structs without names share a code, so a symbol can be taken by another type.
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  auto* type = llvm::FunctionType::get(result, types, false);
  llvm::Function* function = module.getFunction(symbol);
  if (function == nullptr || function->getFunctionType() != type) {
    function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
    function->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  }
  llvm::CallInst* call = builder.CreateCall(function, arguments);
  call->setCallingConv(function->getCallingConv());
  return call;
}

llvm::Value* read_native(ReadBuilder& builder, const Shape& shape) {
  if (shape.is_padding) return shape.default_value;
  if (shape.members.empty())
    return call_spirv(builder, "__spirv_SpecConstant", shape.type,
                      {builder.getInt32(shape.id), shape.default_value});
  std::vector<llvm::Value*> members;
  members.reserve(shape.members.size());
  for (const Shape& member : shape.members) members.push_back(read_native(builder, member));
  return call_spirv(builder, "__spirv_SpecConstantComposite", shape.type, members);
}

llvm::Value* read_emulated(ReadBuilder& builder, const Shape& shape, llvm::Value* buffer,
                           std::uint32_t start, llvm::Align alignment) {
  if (!shape.holds_padding) {
    llvm::Value* address =
        builder.CreatePtrAdd(buffer, builder.getInt32(start + shape.offset), emulated_address_name);
    return builder.CreateAlignedLoad(shape.type, address,
                                     llvm::commonAlignment(alignment, shape.offset),
                                     llvm::Twine(emulated_load_name));
  }
  llvm::Value* whole = llvm::Constant::getNullValue(shape.type);
  for (const auto [index, member] : llvm::enumerate(shape.members))
    if (!member.is_padding)
      whole = builder.CreateInsertValue(
          whole, read_emulated(builder, member, buffer, start, alignment), index);
  return whole;
}

void replace_read(ReadBuilder& builder, const ConstantRead& read, llvm::Value* value) {
  llvm::CallInst& call = *read.call;
  if (read.destination) {
    builder.CreateAlignedStore(value, read.destination, call.getParamAlign(0).valueOrOne());
  } else if (read.sizes_alloca) {
    llvm::AllocaInst* array = builder.CreateAlloca(call.getArgOperand(3)->getType(), value);
    array->setAlignment(llvm::cast<llvm::ConstantInt>(call.getArgOperand(4))->getAlignValue());
    call.replaceAllUsesWith(builder.CreateAddrSpaceCast(array, call.getType()));
  } else {
    call.replaceAllUsesWith(builder.CreateTrunc(value, call.getType()));
  }
  call.eraseFromParent();
}

/// Past the IDs that the code has chosen for itself, apart from the far-off ones of Intel's tools.
std::uint32_t first_free_id(const llvm::Module& module) {
  std::uint32_t free = 0;
  for (const llvm::Function& function : module) {
    if (llvm_to_spirv::MangledName(function.getName()).name != "__spirv_SpecConstant") continue;
    for (const llvm::User* user : function.users())
      if (const auto* id = llvm::dyn_cast<llvm::ConstantInt>(user->getOperand(0)))
        if (!id->uge(1U << 30)) free = std::max<std::uint32_t>(free, id->getZExtValue() + 1);
  }
  return free;
}

class Lowerer {
public:
  Lowerer(llvm::Module& module, Lowering lowering)
      : module_(module), layout_(module.getDataLayout()), lowering_(lowering),
        next_id_(first_free_id(module)) {}

  void lower(const ConstantRead& read) {
    // An array cannot be sized by a load. The kernel's aspects keep it from such devices.
    if (read.sizes_alloca && lowering_ == Lowering::emulation &&
        module_.getTargetTriple().str().starts_with("spir"))
      return;
    const auto [known, is_new] = index_.try_emplace(read.name, constants_.size());
    const FlatConstant flat = flatten(*read.type, *read.default_value,
                                      is_new ? next_id_ : constants_[known->second].id, layout_);
    const llvm::Align alignment = layout_.getABITypeAlign(read.type);
    if (is_new) add(read.name, flat, alignment);
    const Constant& constant = constants_[known->second];
    if (flat.descriptors != constant.flat.descriptors)
      fail(errc::invalid, "the constant '{}' is read as two different types", read.name);

    ReadBuilder builder(read.call);
    llvm::Value* value = flat.shape.default_value;
    if (lowering_ == Lowering::native) value = read_native(builder, flat.shape);
    if (lowering_ == Lowering::emulation)
      value = read_emulated(builder, flat.shape, read.buffer, constant.start, alignment);
    replace_read(builder, read, value);
  }

  void write_metadata() const {
    llvm::LLVMContext& context = module_.getContext();
    llvm::Type* word = llvm::Type::getInt32Ty(context);
    const auto add_default = [&](llvm::Constant* value) {
      module_.getOrInsertNamedMetadata(defaults_metadata)
          ->addOperand(llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(value)));
    };
    for (const Constant& constant : constants_) {
      std::vector<llvm::Metadata*> fields{llvm::MDString::get(context, constant.name)};
      for (const auto [id, offset, size] : descriptors(constant))
        for (const std::uint32_t field : {id, offset, size})
          fields.push_back(llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(word, field)));
      module_.getOrInsertNamedMetadata(descriptors_metadata)
          ->addOperand(llvm::MDNode::get(context, fields));
      add_default(constant.flat.shape.default_value);
      if (constant.gap != 0)
        add_default(llvm::Constant::getNullValue(
            llvm::ArrayType::get(llvm::Type::getInt8Ty(context), constant.gap)));
    }
  }

private:
  struct Constant {
    std::string name;
    FlatConstant flat;
    std::uint32_t id = 0;
    std::uint32_t start = 0; ///< In the emulation buffer.
    std::uint32_t gap = 0;   ///< Before the next constant there.
  };

  void add(const std::string& name, const FlatConstant& flat, llvm::Align alignment) {
    const std::uint32_t start = llvm::alignTo(buffer_size_, alignment);
    if (lowering_ == Lowering::emulation && !constants_.empty())
      constants_.back().gap = start - buffer_size_;
    buffer_size_ = start + flat.default_value.size();
    constants_.push_back({name, flat, next_id_, start});
    next_id_ = lowering_ == Lowering::emulation ? next_id_ + 1 : flat.next_id;
  }

  std::vector<Descriptor> descriptors(const Constant& constant) const {
    if (lowering_ == Lowering::native) return constant.flat.descriptors;
    const auto size = static_cast<std::uint32_t>(constant.flat.default_value.size());
    if (constant.gap == 0) return {{constant.id, 0, size}};
    return {{constant.id, 0, size}, {Descriptor::padding, size, constant.gap}};
  }

  llvm::Module& module_;
  const llvm::DataLayout& layout_;
  Lowering lowering_;
  std::uint32_t next_id_;
  std::uint32_t buffer_size_ = 0;
  std::vector<Constant> constants_;
  llvm::StringMap<std::size_t> index_;
};

/// So that nothing else is taken for an emulated read.
void clear_marker_names(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (is_numbered(instruction.getName(), emulated_load_name)) instruction.setName("");
}

struct LoweredConstant {
  DescribedConstant described;
  const llvm::Constant* default_value = nullptr;
};

std::vector<LoweredConstant> read_metadata(const llvm::Module& module) {
  std::vector<LoweredConstant> constants;
  const llvm::NamedMDNode* nodes = module.getNamedMetadata(descriptors_metadata);
  if (nodes == nullptr) return constants;
  const llvm::NamedMDNode* defaults = module.getNamedMetadata(defaults_metadata);
  const auto default_at = [&](unsigned index) -> const llvm::Constant* {
    if (!defaults || index >= defaults->getNumOperands()) return nullptr;
    const llvm::MDNode& node = *defaults->getOperand(index);
    if (node.getNumOperands() != 1) return nullptr;
    return llvm::mdconst::dyn_extract_or_null<llvm::Constant>(node.getOperand(0));
  };

  for (unsigned next = 0; const llvm::MDNode* node : nodes->operands()) {
    const std::vector<std::int64_t> fields = llvm_to_spirv::integers_of(node);
    const llvm::Constant* value = default_at(next++);
    if (!value || !value->getType()->isSized() || fields.empty() || fields.size() % 3 != 0 ||
        !llvm::isa_and_nonnull<llvm::MDString>(node->getOperand(0)))
      fail(errc::invalid, "!{} is malformed", descriptors_metadata);
    DescribedConstant constant{llvm::cast<llvm::MDString>(node->getOperand(0))->getString().str()};
    for (std::size_t i = 0; i < fields.size(); i += 3)
      constant.descriptors.push_back({static_cast<std::uint32_t>(fields[i]),
                                      static_cast<std::uint32_t>(fields[i + 1]),
                                      static_cast<std::uint32_t>(fields[i + 2])});
    const llvm::DataLayout& layout = module.getDataLayout();
    constant.default_value =
        ConstantBytes(*value, described_size(constant.descriptors), layout).bytes;

    // The gap after an emulated constant has a default of its own.
    const Descriptor& last = constant.descriptors.back();
    if (const llvm::Constant* gap = default_at(next);
        gap && last.id == Descriptor::padding && constant.descriptors.size() == 2 &&
        last.offset == layout.getTypeAllocSize(value->getType()) && gap->getType()->isArrayTy() &&
        gap->getType()->getArrayNumElements() == last.size)
      ++next;
    constants.push_back({std::move(constant), value});
  }
  return constants;
}

/// The address of an emulated read: a constant offset in bytes from the buffer.
llvm::GetElementPtrInst* emulated_address(llvm::Instruction& instruction) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (!load || !is_numbered(load->getName(), emulated_load_name)) return nullptr;
  llvm::Value* pointer = load->getPointerOperand();
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(pointer)) pointer = cast->getOperand(0);
  auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer);
  return address && is_numbered(address->getName(), emulated_address_name) &&
                 address->getSourceElementType()->isIntegerTy(8) && address->getNumIndices() == 1 &&
                 address->hasAllConstantIndices()
             ? address
             : nullptr;
}

} // namespace

bool lower_constants(llvm::Module& module, Lowering lowering) {
  const std::vector<llvm::CallInst*> calls = find_constant_reads(module);
  if (calls.empty()) return false;
  if (lowering == Lowering::emulation) clear_marker_names(module);
  Lowerer lowerer(module, lowering);
  for (llvm::CallInst* call : calls) lowerer.lower(parse_constant_read(*call));
  if (lowering != Lowering::defaults) lowerer.write_metadata();
  return true;
}

std::vector<DescribedConstant> lowered_constants(const llvm::Module& module) {
  std::vector<DescribedConstant> constants;
  for (LoweredConstant& constant : read_metadata(module))
    constants.push_back(std::move(constant.described));
  return constants;
}

void skip_emulated_padding(llvm::Module& module) {
  const llvm::DataLayout& layout = module.getDataLayout();
  const std::vector<LoweredConstant> constants = read_metadata(module);
  std::map<std::uint64_t, const LoweredConstant*> by_start;
  for (std::uint64_t start = 0; const LoweredConstant& constant : constants) {
    by_start[start] = &constant;
    start += constant.described.default_value.size();
  }

  for (llvm::Function& function : module)
    for (llvm::Instruction& load : llvm::make_early_inc_range(llvm::instructions(function))) {
      llvm::GetElementPtrInst* address = emulated_address(load);
      if (address == nullptr) continue;
      const auto found =
          by_start.find(llvm::cast<llvm::ConstantInt>(address->getOperand(1))->getLimitedValue());
      if (found == by_start.end()) continue;
      const Shape shape = flatten(*load.getType(), *found->second->default_value, 0, layout).shape;
      if (!shape.holds_padding) continue;
      ReadBuilder builder(&load);
      load.replaceAllUsesWith(
          read_emulated(builder, shape, address->getPointerOperand(), found->first, llvm::Align()));
      load.eraseFromParent();
    }
}

} // namespace specfold::frontend
