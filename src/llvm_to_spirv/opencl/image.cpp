// Images and samplers. The overloads for mipmaps and for several samples are left alone.

#include "llvm_to_spirv/opencl/call.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::llvm_to_spirv::opencl {
namespace {

// OpenCL's numbers for formats are SPIR-V's, counted from these.
constexpr unsigned first_channel_order = 0x10B0;
constexpr unsigned first_channel_type = 0x10D0;

/// Null unless `value` is of the opaque type `name`.
llvm::TargetExtType* type_named(const Value* value, StringRef name) {
  auto* type = llvm::dyn_cast<llvm::TargetExtType>(value->getType());
  return type != nullptr && type->getName() == name ? type : nullptr;
}

/// From the `CLK_` flags.
Value* make_sampler(Call& call) {
  llvm::IRBuilder<>& b = call.builder;
  Value* flags = call.argument(0, b.getInt32Ty());
  const auto field = [&](unsigned shift, unsigned mask) {
    return b.CreateAnd(b.CreateLShr(flags, shift), mask);
  };
  return call.spirv("ConstantSampler", call.type, {field(1, 7), field(0, 1), field(5, 1)});
}

Value* lower_read(Call& call, const llvm::TargetExtType& image) {
  if (call.size() == 2) return call.spirv("ImageRead", call.type, call.arguments());
  if (call.size() != 3 || type_named(call.argument(1), "spirv.Sampler") == nullptr) return nullptr;
  Type* type = llvm::TargetExtType::get(image.getContext(), "spirv.SampledImage",
                                        image.type_params(), image.int_params());
  return call.spirv("ImageSampleExplicitLod", call.type,
                    {call.spirv("SampledImage", type, {call.argument(0), call.argument(1)}),
                     call.argument(2), call.number(spv::ImageOperandsMask::Lod),
                     llvm::ConstantFP::getZero(call.builder.getFloatTy())});
}

/// `which` is what follows "get_image_".
Value* lower_size(Call& call, const llvm::TargetExtType& image, StringRef which) {
  llvm::IRBuilder<>& b = call.builder;
  const auto shape = static_cast<spv::Dim>(image.getIntParameter(0));
  const bool is_buffer = shape == spv::Dim::Buffer;
  const unsigned spatial = is_buffer ? 1 : static_cast<unsigned>(shape) + 1;
  const unsigned count = spatial + image.getIntParameter(2);
  const int index = llvm::StringSwitch<int>(which)
                        .Cases({"width", "dim"}, 0)
                        .Case("height", 1)
                        .Case("depth", 2)
                        .Case("array_size", static_cast<int>(spatial))
                        .Default(-1);
  if (index < 0 || count > 3) return nullptr;
  call.require(static_cast<unsigned>(index) < count && call.type->isIntOrIntVectorTy() &&
               call.type->isVectorTy() == (which == "dim") && (count > 1 || which != "dim"));

  Type* type = b.getInt32Ty();
  if (count > 1) type = llvm::FixedVectorType::get(type, count);
  Value* size = is_buffer
                    ? call.spirv("ImageQuerySize", type, {call.argument(0)})
                    : call.spirv("ImageQuerySizeLod", type, {call.argument(0), b.getInt32(0)});
  if (which == "dim") {
    constexpr std::array all{0, 1, 2, 3}; // The last is the zero that follows a depth.
    return b.CreateShuffleVector(size, llvm::Constant::getNullValue(type),
                                 llvm::ArrayRef(all).take_front(spatial == 3 ? 4 : 2));
  }
  return b.CreateZExtOrTrunc(count > 1 ? b.CreateExtractElement(size, index) : size, call.type);
}

Value* lower_format(Call& call, StringRef instruction, unsigned first) {
  llvm::IRBuilder<>& b = call.builder;
  return b.CreateAdd(call.spirv(instruction, b.getInt32Ty(), {call.argument(0)}),
                     b.getInt32(first));
}

} // namespace

Value* lower_image(Call& call) {
  if (call.name == sampler_initializer) return make_sampler(call);
  const auto* image = call.size() != 0 ? type_named(call.argument(0), "spirv.Image") : nullptr;
  if (image == nullptr || image->getNumIntParameters() != 7) return nullptr;
  StringRef name = call.name;
  if (name.starts_with("read_image")) return lower_read(call, *image);
  if (name.starts_with("write_image") && call.size() == 3)
    return call.spirv("ImageWrite", call.type, call.arguments());
  if (!name.consume_front("get_image_")) return nullptr;
  if (name == "channel_order") return lower_format(call, "ImageQueryOrder", first_channel_order);
  if (name == "channel_data_type")
    return lower_format(call, "ImageQueryFormat", first_channel_type);
  return lower_size(call, *image, name);
}

} // namespace specfold::llvm_to_spirv::opencl
