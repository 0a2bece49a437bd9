#include "llvm_to_spirv/globals.hpp"

namespace specfold::llvm_to_spirv {

using spv::Capability;

spv::StorageClass storage_class(unsigned address_space) {
  using enum spv::StorageClass;
  // The last two are Intel's, for global memory that is known to be the device's or the host's.
  constexpr std::array classes{Function, CrossWorkgroup, UniformConstant, Workgroup,
                               Generic,  CrossWorkgroup, CrossWorkgroup};
  if (address_space >= classes.size()) refuse("address space {}", address_space);
  return classes[address_space];
}

void add_linkage(spirv::Writer& decorations, Id id, const llvm::GlobalValue& symbol) {
  if (symbol.hasLocalLinkage()) return;
  const Word linkage =
      word(symbol.isDeclaration() ? spv::LinkageType::Import : spv::LinkageType::Export);
  decorations.add(OpDecorate, {id, word(spv::Decoration::LinkageAttributes)}, symbol.getName(),
                  std::span(&linkage, 1));
}

Id Globals::add(spv::Op opcode, Id type, const Words& operands) {
  const Id result = new_id();
  declarations_.add({opcode, type, result, operands});
  return result;
}

Id Globals::declare(spv::Op opcode, Id type, const Words& operands) {
  Words key = operands;
  key.insert(key.end(), {word(opcode), type});
  Id& id = declared_[std::move(key)];
  if (id == 0) id = add(opcode, type, operands);
  return id;
}

Id Globals::type(llvm::Type* type) {
  if (const Id known = types_.lookup(type)) return known;
  const Id id = new_type(*type);
  return types_[type] = id;
}

Id Globals::new_type(llvm::Type& type) {
  const Word width = type.getScalarSizeInBits();
  switch (type.getTypeID()) {
  case llvm::Type::VoidTyID: return declare(OpTypeVoid, 0, {});
  case llvm::Type::IntegerTyID:
    if (width == 1) return declare(OpTypeBool, 0, {});
    if (width == 8 || width == 16)
      require(width == 8 ? Capability::Int8 : Capability::Int16);
    else if (width != 32 && width != 64)
      require(Capability::ArbitraryPrecisionIntegersINTEL,
              "SPV_INTEL_arbitrary_precision_integers");
    return declare(OpTypeInt, 0, {width, 0});
  case llvm::Type::HalfTyID:
  case llvm::Type::DoubleTyID:
    require(width == 16 ? Capability::Float16 : Capability::Float64);
    [[fallthrough]];
  case llvm::Type::FloatTyID: return declare(OpTypeFloat, 0, {width});
  case llvm::Type::PointerTyID:
    return pointer_type(storage_class(type.getPointerAddressSpace()), this->type(byte()));
  case llvm::Type::FixedVectorTyID: {
    const Word count = llvm::cast<llvm::FixedVectorType>(type).getNumElements();
    if (type.isPtrOrPtrVectorTy()) break;
    // Optimizers make other lengths, as they recast vectors and merge variables.
    if (!llvm::is_contained({2U, 3U, 4U, 8U, 16U}, count))
      require(Capability::VectorAnyINTEL, "SPV_INTEL_vector_compute");
    else if (count > 4)
      require(Capability::Vector16);
    return declare(OpTypeVector, 0, {this->type(type.getScalarType()), count});
  }
  case llvm::Type::ArrayTyID:
    if (type.getArrayNumElements() == 0) break;
    return declare(OpTypeArray, 0,
                   {this->type(type.getArrayElementType()),
                    number(llvm::Type::getInt64Ty(type.getContext()), type.getArrayNumElements())});
  case llvm::Type::StructTyID: {
    const auto& structure = llvm::cast<llvm::StructType>(type);
    if (structure.isOpaque()) break;
    Words members;
    for (llvm::Type* member : structure.elements()) members.push_back(this->type(member));
    const Id id = add(OpTypeStruct, 0, members);
    if (structure.hasName()) names_.add(OpName, {id}, structure.getName().take_front(1000));
    if (structure.isPacked()) decorations_.add(OpDecorate, {id, word(spv::Decoration::CPacked)});
    return id;
  }
  case llvm::Type::TargetExtTyID:
    if (const Id id = opaque_type(llvm::cast<llvm::TargetExtType>(type))) return id;
    break;
  default: break;
  }
  refuse("the type {}", spelling(type));
}

/// Zero for an unknown one. Some are written only so that a device can refuse them by name.
Id Globals::opaque_type(const llvm::TargetExtType& type) {
  const auto with = [&](Capability capability, spv::Op opcode, Words operands = {}) {
    require(capability);
    llvm::append_range(operands, type.int_params());
    return declare(opcode, 0, operands);
  };
  const llvm::StringRef name = type.getName();
  if (name == "spirv.Event") return declare(OpTypeEvent, 0, {});
  if ((name == "spirv.Image" || name == "spirv.SampledImage") && type.getNumTypeParameters() == 1 &&
      type.getNumIntParameters() == 7) {
    if (type.getIntParameter(0) == word(spv::Dim::Dim1D)) require(Capability::Sampled1D);
    if (type.getIntParameter(0) == word(spv::Dim::Buffer)) require(Capability::SampledBuffer);
    if (type.getIntParameter(6) == word(spv::AccessQualifier::ReadWrite))
      require(Capability::ImageReadWrite);
    const Id image =
        with(Capability::ImageBasic, OpTypeImage, {this->type(type.getTypeParameter(0))});
    return name == "spirv.Image" ? image : declare(OpTypeSampledImage, 0, {image});
  }
  if (name == "spirv.Pipe" && type.getNumIntParameters() == 1)
    return with(Capability::Pipes, OpTypePipe);
  if (name == "spirv.Sampler") return with(Capability::ImageBasic, OpTypeSampler);
  if (name == "spirv.ReserveId") return with(Capability::Pipes, OpTypeReserveId);
  if (name == "spirv.Queue") return with(Capability::DeviceEnqueue, OpTypeQueue);
  if (name == "spirv.DeviceEvent") return with(Capability::DeviceEnqueue, OpTypeDeviceEvent);
  return 0;
}

Id Globals::pointer_type(spv::StorageClass storage, Id pointee) {
  if (storage == spv::StorageClass::Generic) require(Capability::GenericPointer);
  return declare(OpTypePointer, 0, {word(storage), pointee});
}

Id Globals::pointer_type(const llvm::Value& pointer, llvm::Type* pointee) {
  if (!pointer.getType()->isPointerTy()) refuse("{} as an address", spelling(*pointer.getType()));
  return pointer_type(storage_class(pointer.getType()->getPointerAddressSpace()), type(pointee));
}

Id Globals::scalar(spv::Op opcode, llvm::Type* type, const llvm::APInt& bits) {
  const Id type_id = this->type(type);
  if (type->isIntegerTy(1) && opcode == OpSpecConstant)
    return add(bits.isZero() ? OpSpecConstantFalse : OpSpecConstantTrue, type_id, {});
  if (type->isIntegerTy(1))
    return add(bits.isZero() ? OpConstantFalse : OpConstantTrue, type_id, {});
  Words words;
  for (unsigned at = 0; at < bits.getBitWidth(); at += 32)
    words.push_back(bits.extractBitsAsZExtValue(std::min(32U, bits.getBitWidth() - at), at));
  return add(opcode, type_id, words);
}

Id Globals::constant(const llvm::Constant& value) {
  if (const Id known = constants_.lookup(&value)) return known;
  const Id id = new_constant(value);
  return constants_[&value] = id;
}

Id Globals::new_constant(const llvm::Constant& value) {
  llvm::Type* of = value.getType();
  const Id type_id = type(of);
  if (llvm::isa<llvm::UndefValue>(value)) return declare(OpUndef, type_id, {});
  if (of->isIntegerTy() && llvm::isa<llvm::ConstantInt>(value))
    return scalar(OpConstant, of, value.getUniqueInteger());
  if (of->isFloatingPointTy() && llvm::isa<llvm::ConstantFP>(value))
    return scalar(OpConstant, of, llvm::cast<llvm::ConstantFP>(value).getValue().bitcastToAPInt());
  // OpenCL C's NULL is a generic pointer, cast to the space that it is needed in.
  if (value.stripPointerCasts()->isNullValue()) return declare(OpConstantNull, type_id, {});
  if (of->isPointerTy()) return address(value);
  if (const auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(&value);
      cast && of->isIntegerTy(64))
    return declare(
        OpSpecConstantOp, type_id,
        {word(OpConvertPtrToU), constant(*llvm::cast<llvm::Constant>(cast->getOperand(0)))});
  if (!of->isAggregateType() && !of->isVectorTy()) refuse("the constant {}", spelling(value));

  Words members;
  while (const llvm::Constant* member = value.getAggregateElement(members.size()))
    members.push_back(constant(*member));
  if (members.empty()) refuse("the constant {}", spelling(value));
  const bool computed = value.needsRelocation() || value.containsConstantExpression();
  return add(computed ? OpSpecConstantComposite : OpConstantComposite, type_id, members);
}

Id Globals::address(const llvm::Constant& pointer) {
  const llvm::DataLayout& layout = module_.getDataLayout();
  llvm::APInt offset(layout.getIndexTypeSizeInBits(pointer.getType()), 0);
  const auto* base = llvm::dyn_cast<llvm::GlobalVariable>(
      pointer.stripAndAccumulateConstantOffsets(layout, offset, true));
  if (base == nullptr)
    refuse("the address {}",
           pointer.hasName() ? "of " + pointer.getName().str() : spelling(pointer));

  const Id bytes = type(base->getType());
  Id id = variable(*base);
  if (base->getValueType() != byte()) id = declare(OpSpecConstantOp, bytes, {word(OpBitcast), id});
  if (!offset.isZero())
    id = declare(OpSpecConstantOp, bytes,
                 {word(OpPtrAccessChain), id,
                  constant(*llvm::ConstantInt::get(module_.getContext(), offset))});
  const Id wanted = type(pointer.getType());
  return wanted == bytes ? id : declare(OpSpecConstantOp, wanted, {word(OpPtrCastToGeneric), id});
}

Id Globals::number(llvm::Type* type, std::int64_t value) {
  const llvm::APInt bits = llvm::APInt(64, value).sextOrTrunc(type->getScalarSizeInBits());
  if (type->isFPOrFPVectorTy())
    return constant(*llvm::ConstantFP::get(type, static_cast<double>(value)));
  if (!type->isIntOrIntVectorTy()) refuse("a number of type {}", spelling(*type));
  return constant(*llvm::ConstantInt::get(type, bits));
}

Id Globals::number32(std::uint32_t value) {
  return number(llvm::Type::getInt32Ty(module_.getContext()), value);
}

Id Globals::spec_constant(std::uint32_t spec_id, const llvm::Constant& default_value) {
  if (const Id known = spec_constants_.lookup({spec_id, &default_value})) return known;
  const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&default_value);
  if (default_value.getType()->isVectorTy() ||
      !(real || llvm::isa<llvm::ConstantInt>(default_value)))
    refuse("a specialization constant whose default is {}", spelling(default_value));
  const Id id = scalar(OpSpecConstant, default_value.getType(),
                       real ? real->getValue().bitcastToAPInt() : default_value.getUniqueInteger());
  decorations_.add(OpDecorate, {id, word(spv::Decoration::SpecId), spec_id});
  return spec_constants_[{spec_id, &default_value}] = id;
}

Id Globals::variable(const llvm::GlobalVariable& variable) {
  if (const Id known = symbols_.lookup(&variable)) return known;
  const std::string name = variable.getName().str();
  const spv::StorageClass storage = storage_class(variable.getAddressSpace());
  if (storage == spv::StorageClass::Function || storage == spv::StorageClass::Generic)
    refuse("the variable '{}' of address space {}", name, variable.getAddressSpace());
  if (name.starts_with("__spirv_BuiltIn")) refuse("this use of {}", name);
  if (is_device_global(variable) && !has_image_scope(variable))
    refuse("the device_global '{}', which only a SYCL runtime can allocate,", name);
  // Where initial values point to each other in a circle, one variable is used before it is
  // defined.
  if (const auto [open, is_new] = being_initialized_.try_emplace(&variable, 0); !is_new)
    return open->second != 0 ? open->second : open->second = new_id();

  Words operands{word(storage)};
  try {
    if (variable.hasInitializer() && storage != spv::StorageClass::Workgroup) {
      const llvm::Constant* initial = variable.getInitializer();
      if (llvm::isa<llvm::UndefValue>(initial))
        initial = llvm::Constant::getNullValue(initial->getType());
      operands.push_back(constant(*initial));
    }
  } catch (const Error&) {
    // What already points to it is left pointing to an import, which no kernel can use.
    if (const Id promised = being_initialized_.extract(&variable).mapped()) {
      const Word import = word(spv::LinkageType::Import);
      declarations_.add(OpVariable,
                        {pointer_type(storage, this->type(byte())), promised, word(storage)});
      decorations_.add(OpDecorate, {promised, word(spv::Decoration::LinkageAttributes)}, name,
                       std::span(&import, 1));
    }
    throw;
  }
  const Id promised = being_initialized_.extract(&variable).mapped();
  const Id type = pointer_type(variable, variable.getValueType());
  const Id id = promised != 0 ? promised : new_id();
  declarations_.add({OpVariable, type, id, operands});
  names_.add(OpName, {id}, name);
  if (storage != spv::StorageClass::Workgroup) add_linkage(decorations_, id, variable);
  if (variable.isConstant()) decorations_.add(OpDecorate, {id, word(spv::Decoration::Constant)});
  if (const llvm::MaybeAlign alignment = variable.getAlign())
    decorations_.add(OpDecorate, {id, word(spv::Decoration::Alignment), word(alignment->value())});
  return symbols_[&variable] = id;
}

Id Globals::builtin_variable(spv::BuiltIn builtin, llvm::Type* type) {
  Id& id = builtins_[builtin];
  if (id != 0) return id;
  constexpr auto input = spv::StorageClass::Input;
  id = add(OpVariable, pointer_type(input, this->type(type)), {word(input)});
  decorations_.add(OpDecorate, {id, word(spv::Decoration::BuiltIn), word(builtin)});
  decorations_.add(OpDecorate, {id, word(spv::Decoration::Constant)});
  return id;
}

Id Globals::function(const llvm::Function& function) {
  Id& id = symbols_[&function];
  if (id == 0) id = new_id();
  return id;
}

Id Globals::file(llvm::StringRef path) {
  Id& id = files_[path];
  if (id == 0) id = new_id();
  return id;
}

void Globals::require(Capability capability, std::string_view extension) {
  capabilities_.insert(capability);
  if (!extension.empty()) require_extension(extension);
}

spirv::Module Globals::finish(const Sections& sections) const {
  spirv::Writer out;
  for (const Capability capability : capabilities_) out.add(OpCapability, {word(capability)});
  for (const std::string_view extension : extensions_) out.add(OpExtension, {}, extension);
  out.add(OpExtInstImport, {opencl_instructions_}, "OpenCL.std");
  out.add(OpMemoryModel, {word(spv::AddressingModel::Physical64), word(spv::MemoryModel::OpenCL)});
  out.add(sections.entry_points);
  out.add(sections.modes);
  for (const auto& [path, id] : files_) out.add(OpString, {id}, path);
  out.add(OpSource, {word(spv::SourceLanguage::OpenCL_CPP), 100000});
  for (const spirv::Writer* part : {&names_, &sections.names, &decorations_, &sections.decorations,
                                    &declarations_, &sections.imports, &sections.definitions})
    out.add(*part);
  return out.finish(version_, bound_);
}

} // namespace specfold::llvm_to_spirv
