// The instructions on images. An image's value is the position of its parameter, a sampler's is its
// `sampler_bits`, and a sampled image has the sampler above the image. All are i64s, so they pass
// through calls and variables as any number does. Where one is not a constant, a switch covers all
// that it can be, and the optimizer usually leaves one case.

#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/images/images.hpp"

#include <llvm/ADT/SetVector.h>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

constexpr unsigned sampler_shift = 32;

/// Gives what `emit` gives for the case that `key` holds. Any other key takes the first.
Value* choose_case(const Operation& op, Value* key, llvm::ArrayRef<Word> cases,
                   llvm::function_ref<Value*(Word)> emit) {
  Builder& b = op.builder;
  if (cases.empty()) return op.type->isVoidTy() ? nullptr : llvm::Constant::getNullValue(op.type);
  key = b.CreateTrunc(key, b.getInt32Ty());
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(key);
  if (known != nullptr && llvm::is_contained(cases, known->getZExtValue()))
    return emit(known->getZExtValue());
  if (cases.size() == 1) return emit(cases.front());

  llvm::BasicBlock* after = create_block(b);
  llvm::PHINode* result =
      op.type->isVoidTy() ? nullptr : llvm::PHINode::Create(op.type, cases.size(), "", after);
  llvm::SwitchInst* choice = b.CreateSwitch(key, after);
  for (const Word each : cases) {
    op.reader.spend();
    b.SetInsertPoint(create_block(b));
    if (each == cases.front())
      choice->setDefaultDest(b.GetInsertBlock());
    else
      choice->addCase(b.getInt32(each), b.GetInsertBlock());
    Value* value = emit(each);
    if (result != nullptr) result->addIncoming(value, b.GetInsertBlock());
    llvm::BasicBlock* last = b.CreateBr(after)->getParent();
    after->moveAfter(last);
  }
  b.SetInsertPoint(after);
  return result;
}

Value* handle(const Operation& op, std::size_t index) {
  return op.value(index, op.builder.getInt64Ty());
}

/// Of operand 0, which may be a sampled image.
const Instruction& declared_image(const Operation& op) {
  const spirv::Module& module = op.reader.module;
  handle(op, 0);
  const Instruction* type = &module.definition(module.definition(op.word(0)).type);
  if (type->opcode == OpTypeSampledImage) type = &module.definition(type->operand(0));
  op.require(spirv::image_type(*type).has_value(), "its first operand is not an image");
  return *type;
}

Value* with_image(const Operation& op, llvm::function_ref<Value*(const ImageView&)> emit) {
  const Instruction& type = declared_image(op);
  const std::vector<spirv::BoundImage>& images = op.reader.bindings.images;
  llvm::SmallVector<Word> cases;
  for (const spirv::BoundImage& image : images)
    if (image.type == spirv::image_type(type) &&
        image.is_writable == spirv::is_writable_image(type))
      cases.push_back(image.parameter);
  return choose_case(op, handle(op, 0), cases, [&](Word parameter) {
    const auto bound = std::ranges::find(images, parameter, &spirv::BoundImage::parameter);
    return emit({*bound, *op.builder.GetInsertBlock()->getParent()});
  });
}

Value* with_sampler(const Operation& op, llvm::function_ref<Value*(Sampler)> emit) {
  if (op.opcode != OpImageSampleExplicitLod) return emit({});
  llvm::SmallSetVector<Word, 4> cases;
  for (const spirv::BoundSampler& bound : op.reader.bindings.sampler_parameters)
    cases.insert(spirv::sampler_bits(bound.sampler));
  for (const Sampler sampler : op.reader.bindings.constant_samplers)
    cases.insert(spirv::sampler_bits(sampler));
  return choose_case(op, op.builder.CreateLShr(handle(op, 0), sampler_shift), cases.getArrayRef(),
                     [&](Word bits) { return emit(spirv::sampler_of(bits)); });
}

/// An image has one level, and its format says how channels are extended.
void check_image_operands(const Operation& op, std::size_t index) {
  using enum spv::ImageOperandsMask;
  const auto harmless = static_cast<Word>(Lod | SignExtend | ZeroExtend | Nontemporal);
  if (index < op.size() && (op.word(index) & ~harmless) != 0)
    refuse(fmt::format("the image operand {:#x}", op.word(index) & ~harmless));
}

/// As a float or an i32.
Value* as_32_bits(Builder& b, Value* number, bool is_signed) {
  return number->getType()->isIntegerTy() ? b.CreateIntCast(number, b.getInt32Ty(), is_signed)
                                          : b.CreateFPCast(number, b.getFloatTy());
}

Coordinates coordinates_of(const Operation& op, const ImageView& image) {
  Value* given = op.opcode == OpImageSampleExplicitLod ? op.numbers(1) : op.integers(1);
  op.require(member_count(given->getType()) >= image.dimensions, "it has too few coordinates");
  Coordinates place;
  for (unsigned d = 0; d < image.dimensions; ++d)
    place.push_back(as_32_bits(op.builder, component(op.builder, given, d), true));
  return place;
}

// To take floats for integers, or the reverse, is undefined. Their bits are passed on.

Value* read_image(const Operation& op, const ImageView& image, Sampler sampler) {
  Builder& b = op.builder;
  const Channels channels = sample(op.reader, image, sampler, coordinates_of(op, image));
  Type* scalar = op.type->getScalarType();
  return generate(b, op.type, [&](unsigned index) -> Value* {
    const unsigned channel = image.pixel.channel_of(index);
    const int absent = index == alpha_component ? 1 : 0;
    if (scalar->isIntegerTy())
      return channel == channels.size()
                 ? llvm::ConstantInt::get(scalar, absent)
                 : b.CreateIntCast(b.CreateBitCast(channels[channel], b.getInt32Ty()), scalar,
                                   image.pixel.is_signed);
    return channel == channels.size()
               ? llvm::ConstantFP::get(scalar, absent)
               : b.CreateFPCast(b.CreateBitCast(channels[channel], b.getFloatTy()), scalar);
  });
}

/// A write outside the image is dropped.
Value* write_image(const Operation& op, const ImageView& image) {
  Builder& b = op.builder;
  Value* color = op.numbers(2);
  const unsigned given = member_count(color->getType());
  Type* held = image.pixel.kind == PixelLayout::Kind::integer ? b.getInt32Ty() : b.getFloatTy();
  Channels channels;
  for (unsigned channel = 0; channel < image.pixel.channels; ++channel) {
    Value* value = component(b, color, std::min(image.pixel.component_of(channel), given - 1));
    channels.push_back(b.CreateBitCast(as_32_bits(b, value, image.pixel.is_signed), held));
  }
  const Coordinates place = coordinates_of(op, image);
  Value* is_inside = b.getTrue();
  for (const auto [coordinate, size] : llvm::zip_first(place, image.size))
    is_inside = b.CreateAnd(b.CreateICmpULT(coordinate, size), is_inside);
  emit_if(b, is_inside, [&] { store_channels(b, image, place, channels); });
  return nullptr;
}

Value* query_image(const Operation& op, const ImageView& image) {
  Builder& b = op.builder;
  const bool asks_size = op.opcode == OpImageQuerySize || op.opcode == OpImageQuerySizeLod;
  op.require(member_count(op.yields_integers()) == (asks_size ? image.dimensions : 1),
             "its result has the wrong number of components");
  const ImageFormat format = image.fact.format;
  Value* code = b.getInt32(op.opcode == OpImageQueryOrder ? static_cast<Word>(format.order)
                                                          : static_cast<Word>(format.type));
  return generate(b, op.type, [&](unsigned d) {
    return b.CreateZExtOrTrunc(asks_size ? image.size[d] : code, op.type->getScalarType());
  });
}

} // namespace

void receive_images(Reader& reader, llvm::MutableArrayRef<Value*> arguments) {
  for (const spirv::BoundImage& image : reader.bindings.images)
    arguments[image.parameter] = reader.builder.getInt64(image.parameter);
  for (const auto& [parameter, sampler] : reader.bindings.sampler_parameters)
    arguments[parameter] = reader.builder.getInt64(spirv::sampler_bits(sampler));
}

Outcome translate_image(const Operation& op) {
  Builder& b = op.builder;
  switch (op.opcode) {
  case OpSampledImage: return b.CreateOr(handle(op, 0), b.CreateShl(handle(op, 1), sampler_shift));
  case OpImage: return b.CreateAnd(handle(op, 0), llvm::maxUIntN(sampler_shift));
  case OpImageFetch:
  case OpImageRead:
  case OpImageSampleExplicitLod:
    op.require((op.type->isIntOrIntVectorTy() || op.type->isFPOrFPVectorTy()) &&
                   member_count(op.type) <= 4,
               "its result must be up to four numbers");
    check_image_operands(op, 2);
    return with_image(op, [&](const ImageView& image) {
      return with_sampler(op, [&](Sampler sampler) { return read_image(op, image, sampler); });
    });
  case OpImageWrite:
    op.require(spirv::is_writable_image(declared_image(op)), "the image is read-only");
    check_image_operands(op, 3);
    return with_image(op, [&](const ImageView& image) { return write_image(op, image); });
  case OpImageQueryFormat:
  case OpImageQueryOrder:
  case OpImageQuerySize:
  case OpImageQuerySizeLod:
    return with_image(op, [&](const ImageView& image) { return query_image(op, image); });
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
