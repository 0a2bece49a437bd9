#pragma once

// What is compiled into a kernel that takes images. Enumerators have SPIR-V's numbers.

#include "specfold/export.h"

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace specfold {

/// As OpenCL C's `image2d_t` and its kin. The last dimension of an array counts its layers.
enum class ImageType : std::uint8_t {
  image1d,
  image1d_buffer,
  image1d_array,
  image2d,
  image2d_array,
  image3d,
};

/// A pixel's channels, in the order of their addresses.
enum class ChannelOrder : std::uint8_t {
  r = 0,
  a = 1,
  rg = 2,
  ra = 3,
  rgba = 5,
  bgra = 6,
  argb = 7,
  intensity = 8, ///< One channel that is read as all four.
  luminance = 9, ///< One channel that is read as red, green and blue.
  depth = 13,
  srgba = 17, ///< Kernels read it as linear light, and cannot write it.
  sbgra = 18,
  abgr = 19,
};

/// Kernels see a `unorm` as a float from 0 to 1, and an `snorm` as one from -1 to 1.
enum class ChannelType : std::uint8_t {
  snorm8 = 0,
  snorm16 = 1,
  unorm8 = 2,
  unorm16 = 3,
  int8 = 7,
  int16 = 8,
  int32 = 9,
  uint8 = 10,
  uint16 = 11,
  uint32 = 12,
  float16 = 13,
  float32 = 14,
};

struct ImageFormat {
  ChannelOrder order = ChannelOrder::rgba;
  ChannelType type = ChannelType::unorm8;

  auto operator<=>(const ImageFormat&) const = default;
};

/// What a read outside an image gives. The last two need normalized coordinates.
enum class Addressing : std::uint8_t {
  none, ///< The kernel promises to stay inside.
  clamp_to_edge,
  clamp, ///< Zeros, but one for an alpha that the image lacks.
  repeat,
  mirrored_repeat,
};

enum class Filter : std::uint8_t { nearest, linear };

/// The argument for a `sampler_t`.
struct Sampler {
  bool normalized = false; ///< Coordinates run from 0 to 1, and do not count pixels.
  Addressing addressing = Addressing::clamp_to_edge;
  Filter filter = Filter::nearest;

  auto operator<=>(const Sampler&) const = default;
};

constexpr bool is_array(ImageType type) {
  return type == ImageType::image1d_array || type == ImageType::image2d_array;
}

constexpr bool is_srgb(ChannelOrder order) {
  return order == ChannelOrder::srgba || order == ChannelOrder::sbgra;
}

// Each gives the enumerator's name, or "unknown".
SPECFOLD_API std::string_view to_string(ImageType type) noexcept;
SPECFOLD_API std::string_view to_string(ChannelOrder order) noexcept;
SPECFOLD_API std::string_view to_string(ChannelType type) noexcept;
SPECFOLD_API std::string_view to_string(Addressing addressing) noexcept;
SPECFOLD_API std::string_view to_string(Filter filter) noexcept;

/// All that an image can have, on every device that has images.
SPECFOLD_API std::span<const ImageFormat> image_formats();
/// Of a pixel.
SPECFOLD_API std::size_t size_of(ImageFormat format) noexcept;
/// The number of coordinates, an array's layer included.
SPECFOLD_API unsigned dimensions_of(ImageType type) noexcept;
/// The greatest width, height and depth.
SPECFOLD_API std::array<std::size_t, 3> max_size_of(ImageType type) noexcept;

} // namespace specfold
