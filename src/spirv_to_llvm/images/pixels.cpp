// A pixel is loaded and stored whole, as 32-bit words where it is that large, and its channels are
// shifted out of them. Across work-items that is one vector access and no shuffle of bytes.

#include "spirv_to_llvm/images/images.hpp"

namespace specfold::spirv_to_llvm {
namespace {

using PixelKind = PixelLayout::Kind;

constexpr unsigned word_bits = 32;

Type* pixel_type(Builder& b, const PixelLayout& pixel, unsigned count = 1) {
  const unsigned bits = count * pixel.channels * pixel.bits;
  const bool has_floats = pixel.kind == PixelKind::floating && pixel.bits == word_bits;
  Type* word = has_floats ? b.getFloatTy() : b.getIntNTy(std::min(bits, word_bits));
  return bits <= word_bits ? word : llvm::FixedVectorType::get(word, bits / word_bits);
}

llvm::Align pixel_alignment(const ImageView& image) {
  return llvm::Align(size_of(image.fact.format));
}

Value* pixel_address(Builder& b, const ImageView& image, const Coordinates& place) {
  Type* type = b.getIntNTy(image.fact.is_large ? 64 : 32);
  const auto widened = [&](Value* number) { return b.CreateZExt(number, type); };
  Value* index = widened(place.back());
  for (unsigned d = place.size() - 1; d > 0; --d) {
    Value* pitch = widened(d == 2 ? image.slice_pitch : image.row_pitch);
    index = b.CreateAdd(b.CreateMul(index, pitch, "", /*HasNUW=*/true, /*HasNSW=*/true),
                        widened(place[d - 1]), "", /*HasNUW=*/true, /*HasNSW=*/true);
  }
  return b.CreateInBoundsGEP(pixel_type(b, image.pixel), image.start,
                             b.CreateZExt(index, b.getInt64Ty(), "", /*IsNonNeg=*/true));
}

/// Extended to 32 bits.
Value* extract_channel(Builder& b, const PixelLayout& pixel, Value* words, unsigned channel) {
  Value* word = component(b, words, channel * pixel.bits / word_bits);
  if (pixel.bits == word_bits) return word;
  word = b.CreateZExt(word, b.getInt32Ty());
  const unsigned below = channel * pixel.bits % word_bits;
  if (!pixel.is_signed || pixel.kind == PixelKind::floating)
    return b.CreateAnd(b.CreateLShr(word, below), llvm::maxUIntN(pixel.bits));
  return b.CreateAShr(b.CreateShl(word, word_bits - pixel.bits - below), word_bits - pixel.bits);
}

/// As any other unscaled channel, it runs from 0 to 255.
Value* decode_srgb(Reader& reader, Value* encoded) {
  Builder& b = reader.builder;
  if (reader.srgb_table == nullptr) {
    std::array<float, 256> table{};
    for (unsigned code = 0; code < table.size(); ++code)
      table[code] = static_cast<float>(255 * srgb_to_linear(code / 255.0));
    reader.srgb_table =
        reader.allocate_constant(llvm::ConstantDataArray::get(b.getContext(), table));
  }
  return b.CreateLoad(b.getFloatTy(), b.CreateInBoundsGEP(b.getFloatTy(), reader.srgb_table,
                                                          b.CreateZExt(encoded, b.getInt64Ty())));
}

Value* decode_channel(Reader& reader, const PixelLayout& pixel, Value* words, unsigned channel) {
  Builder& b = reader.builder;
  Value* bits = extract_channel(b, pixel, words, channel);
  if (pixel.kind == PixelKind::integer || pixel.bits == word_bits) return bits;
  if (pixel.kind == PixelKind::floating)
    return b.CreateFPExt(b.CreateBitCast(b.CreateTrunc(bits, b.getInt16Ty()), b.getHalfTy()),
                         b.getFloatTy());
  if (pixel.is_srgb && pixel.component_of(channel % pixel.channels) != alpha_component)
    return decode_srgb(reader, bits);
  // The two lowest numbers both stand for -1.
  if (pixel.is_signed)
    bits = b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, bits, whole(bits, -pixel.highest()));
  return b.CreateSIToFP(bits, b.getFloatTy());
}

// Each gives an i32 whose low bits are the channel.

Value* encode_normalized(Builder& b, const PixelLayout& pixel, Value* value) {
  if (pixel.is_signed) value = b.CreateSelect(b.CreateFCmpORD(value, value), value, real(value, 0));
  value = clamp_float(b, value, real(value, pixel.is_signed ? -1 : 0), real(value, 1));
  const Builder::FastMathFlagGuard flags(b);
  b.getFastMathFlags().setNoNaNs();
  value = b.CreateFMul(value, real(value, static_cast<double>(pixel.highest())));
  // Floats of this size are whole, so the sum rounds to even and ends in the integer's bits.
  return bits_of(b, b.CreateFAdd(value, real(value, 0x1.8p23)));
}

Value* encode_integer(Builder& b, const PixelLayout& pixel, Value* value) {
  using namespace llvm::Intrinsic;
  if (pixel.is_signed) value = b.CreateBinaryIntrinsic(smax, value, whole(value, pixel.lowest()));
  return b.CreateBinaryIntrinsic(pixel.is_signed ? smin : umin, value,
                                 whole(value, pixel.highest()));
}

Value* encode_channel(Builder& b, const PixelLayout& pixel, Value* value) {
  if (pixel.kind == PixelKind::normalized) return encode_normalized(b, pixel, value);
  if (pixel.kind == PixelKind::integer) return encode_integer(b, pixel, value);
  return b.CreateZExt(bits_of(b, b.CreateFPTrunc(value, b.getHalfTy())), b.getInt32Ty());
}

} // namespace

ImageView::ImageView(const spirv::BoundImage& bound, llvm::Function& kernel)
    : type(bound.type), dimensions(dimensions_of(type)), fact(bound.fact), pixel(fact.format),
      start(kernel.getArg(bound.parameter)) {
  // In the order of `ImageField`.
  const std::array slots{size.data(), &size[1], &size[2], &row_pitch, &slice_pitch, &texture};
  for (const auto [index, field] : llvm::enumerate(bound.fields))
    *slots[static_cast<std::size_t>(field)] = kernel.getArg(bound.first_field + index);
}

// Each comparison and choice is one instruction on x86, which `maxnum` is not.
Value* clamp_float(Builder& b, Value* value, Value* low, Value* high) {
  value = b.CreateSelect(b.CreateFCmpOGT(value, low), value, low);
  return b.CreateSelect(b.CreateFCmpOLT(value, high), value, high);
}

Channels load_channels(Reader& reader, const ImageView& image, const Coordinates& place,
                       Value* is_wanted) {
  Builder& b = reader.builder;
  Type* type = pixel_type(b, image.pixel);
  Value* words = b.CreateAlignedLoad(type, pixel_address(b, image, place), pixel_alignment(image));
  if (is_wanted != nullptr)
    words = b.CreateSelect(is_wanted, words, llvm::Constant::getNullValue(type));
  Channels channels;
  for (unsigned channel = 0; channel < image.pixel.channels; ++channel)
    channels.push_back(decode_channel(reader, image.pixel, words, channel));
  return channels;
}

std::array<Channels, 2> load_pair(Reader& reader, const ImageView& image,
                                  const Coordinates& place) {
  Builder& b = reader.builder;
  const PixelLayout& pixel = image.pixel;
  Type* type = pixel_type(b, pixel, 2);
  Value* address = pixel_address(b, image, place);
  llvm::BasicBlock* after = create_block(b);
  llvm::BasicBlock* narrow = create_block(b);
  llvm::BasicBlock* wide = create_block(b);
  llvm::PHINode* words = llvm::PHINode::Create(type, 2, "", after);
  b.CreateCondBr(b.CreateICmpSGT(image.size[0], b.getInt32(1)), wide, narrow);

  b.SetInsertPoint(wide);
  words->addIncoming(b.CreateAlignedLoad(type, address, pixel_alignment(image)), wide);
  b.CreateBr(after);
  b.SetInsertPoint(narrow);
  Value* only = b.CreateAlignedLoad(pixel_type(b, pixel), address, pixel_alignment(image));
  const auto repeated = [&](unsigned index) {
    return b.CreateZExt(component(b, only, index % member_count(only->getType())),
                        type->getScalarType());
  };
  words->addIncoming(generate(b, type, repeated), narrow);
  b.CreateBr(after);

  b.SetInsertPoint(after);
  std::array<Channels, 2> pair;
  for (unsigned channel = 0; channel < 2 * pixel.channels; ++channel)
    pair[channel / pixel.channels].push_back(decode_channel(reader, pixel, words, channel));
  return pair;
}

// With each of the four reciprocals, the highest number gives exactly one.
Channels scale_channels(Builder& b, const PixelLayout& pixel, Channels channels) {
  if (pixel.kind != PixelKind::normalized) return channels;
  for (Value*& channel : channels)
    channel = b.CreateFMul(channel, real(channel, 1.0F / static_cast<float>(pixel.highest())));
  return channels;
}

void store_channels(Builder& b, const ImageView& image, const Coordinates& place,
                    const Channels& channels) {
  const PixelLayout& pixel = image.pixel;
  Type* type = pixel_type(b, pixel);
  const unsigned in_word = std::min(word_bits / pixel.bits, pixel.channels);
  Value* words = generate(b, type, [&](unsigned index) {
    if (pixel.bits == word_bits) return channels[index];
    Value* word = b.getInt32(0);
    for (unsigned part = 0; part < in_word; ++part) {
      Value* bits = encode_channel(b, pixel, channels[(index * in_word) + part]);
      bits = b.CreateAnd(bits, llvm::maxUIntN(pixel.bits));
      word = b.CreateOr(b.CreateShl(bits, std::uint64_t{part} * pixel.bits), word);
    }
    return b.CreateTrunc(word, type->getScalarType());
  });
  b.CreateAlignedStore(words, pixel_address(b, image, place), pixel_alignment(image));
}

} // namespace specfold::spirv_to_llvm
