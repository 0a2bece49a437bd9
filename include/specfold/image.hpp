#pragma once

#include "specfold/image_format.hpp"
#include "specfold/memory.hpp"

namespace specfold {

namespace runtime {
class ImageData;
} // namespace runtime

/// A place or a size in pixels. An array's layers come after its other dimensions.
using Pixels = std::array<std::size_t, 3>;
/// Red, green, blue and alpha, as a kernel would write them.
using Color = std::array<double, 4>;

struct ImageLayout {
  ImageType type = ImageType::image2d;
  ImageFormat format{};
  Pixels size{1, 1, 1}; ///< One in the dimensions that the type lacks.
};

/// Rows of pixels in a `Memory`. Copies and parts share the pixels. Safe to use from many threads.
///
/// Constructors throw `errc::feature_not_supported` for a format outside `image_formats` or a
/// device without images, and `errc::invalid` for a size or pitches that do not suit.
class SPECFOLD_API Image {
public:
  /// Uninitialized, with the pitches that the device reads fastest.
  Image(const Device& device, const ImageLayout& layout, MemoryKind kind = MemoryKind::device);
  /// Over the start of `memory`. A row pitch is whole pixels, and a slice pitch is whole rows.
  Image(const Memory& memory, const ImageLayout& layout, Pitches pitches = {});

  const ImageLayout& layout() const noexcept;
  /// Neither is zero.
  Pitches pitches() const noexcept;
  /// From the first pixel to the last.
  const Memory& memory() const noexcept;

  /// The `size` pixels that start at `origin`, as an image of the same type.
  Image part(const Pixels& origin, const Pixels& size) const;
  /// How many bytes lie from the first pixel to the last in a copy that has these pitches.
  std::size_t bytes_with(Pitches pitches) const noexcept;

private:
  friend detail::Access;

  std::shared_ptr<const runtime::ImageData> impl_;
};

} // namespace specfold
