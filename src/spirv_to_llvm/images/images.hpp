#pragma once

// Reads and writes of an image whose format is known, as plain loads, stores and arithmetic. None
// touches memory outside the image, whatever its coordinates.

#include "spirv/images.hpp"
#include "spirv_to_llvm/emit.hpp"
#include "support/pixels.hpp"

namespace specfold::spirv_to_llvm {

/// One of the kernel's images. Sizes and pitches are i32s; those that its type lacks are null.
struct ImageView {
  ImageView(const spirv::BoundImage& bound, llvm::Function& kernel);

  ImageType type;
  unsigned dimensions;
  spirv::ImageFact fact;
  PixelLayout pixel;
  Value* start;
  std::array<Value*, 3> size{};
  Value* row_pitch = nullptr;
  Value* slice_pitch = nullptr;
  Value* texture = nullptr;
};

/// One number for each dimension.
using Coordinates = llvm::SmallVector<Value*, 3>;
/// In the order of their addresses: i32s for a format of integers, and otherwise floats.
using Channels = llvm::SmallVector<Value*, 4>;

// pixels.cpp. A place is inside the image.
/// Zeros where `is_wanted`, which may be null, is false. Normalized channels are not yet scaled,
/// so that a filter can scale its result once.
Channels load_channels(Reader& reader, const ImageView& image, const Coordinates& place,
                       Value* is_wanted);
/// The pixel at `place` and the one to its right, in one access. An image of one column has no
/// second, and gives some value for it.
std::array<Channels, 2> load_pair(Reader& reader, const ImageView& image, const Coordinates& place);
Channels scale_channels(Builder& builder, const PixelLayout& pixel, Channels channels);
void store_channels(Builder& builder, const ImageView& image, const Coordinates& place,
                    const Channels& channels);
/// A NaN gives `low`.
Value* clamp_float(Builder& builder, Value* value, Value* low, Value* high);

// sampling.cpp. Coordinates are all i32s or all floats.
Channels sample(Reader& reader, const ImageView& image, Sampler sampler,
                const Coordinates& coordinates);

} // namespace specfold::spirv_to_llvm
