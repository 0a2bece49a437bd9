#pragma once

#include "backends/backend.hpp"
#include "specfold/image.hpp"

#include <mutex>

namespace specfold::runtime {

/// What the copies of an `Image` share.
class ImageData {
public:
  ImageData(Memory memory, const ImageLayout& layout, Pitches pitches)
      : memory(std::move(memory)), layout(layout), pitches(pitches),
        pixel_bytes(size_of(layout.format)) {}

  /// With which the memory's own device filters the image; null if it cannot. Made at first need.
  const backend::Texture* texture() const;

  const Memory memory;
  const ImageLayout layout;
  const Pitches pitches;
  const std::size_t pixel_bytes;

private:
  mutable std::once_flag has_asked_;
  mutable std::shared_ptr<const backend::Texture> texture_;
};

/// The bytes of one pixel, converted as a kernel's write would.
Bytes encode_color(const Color& color, ImageFormat format);

} // namespace specfold::runtime
