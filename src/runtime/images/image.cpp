#include "runtime/access.hpp"
#include "runtime/commands/box.hpp"
#include "runtime/images/image_data.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace specfold {
namespace {

void check_layout(const Device& device, const ImageLayout& layout) {
  const auto& [type, format, size] = layout;
  if (!device.info().abilities.has_images)
    fail(errc::feature_not_supported, "{} has no images", device.info().id);
  if (std::ranges::count(image_formats(), format) == 0)
    fail(errc::feature_not_supported, "no image has the channels {} with the type {}",
         to_string(format.order), to_string(format.type));
  if (std::ranges::count(size, 0) != 0 ||
      !std::ranges::equal(size, max_size_of(type), std::less_equal<>()))
    fail(errc::invalid, "an {} has from 1 x 1 x 1 to {} pixels, not {}", to_string(type),
         fmt::join(max_size_of(type), " x "), fmt::join(size, " x "));
}

std::size_t row_bytes(const ImageLayout& layout) { return layout.size[0] * size_of(layout.format); }

std::size_t bytes_spanned(const ImageLayout& layout, Pitches& pitches) {
  return runtime::measure({row_bytes(layout), layout.size[1], layout.size[2]}, pitches);
}

/// Kernels take a pitch as a number of 31 bits.
bool is_multiple(std::size_t pitch, std::size_t unit, std::size_t least) {
  return pitch % unit == 0 && pitch / unit >= least && pitch / unit <= INT32_MAX;
}

Image allocate_image(const Device& device, const ImageLayout& layout, MemoryKind kind) {
  check_layout(device, layout);
  const DeviceAbilities& abilities = device.info().abilities;
  Pitches pitches;
  if (dimensions_of(layout.type) > 1)
    pitches.row = round_up(row_bytes(layout), abilities.image_row_alignment);
  const Memory memory(device, bytes_spanned(layout, pitches), kind, abilities.image_alignment);
  return {memory, layout, pitches};
}

} // namespace

const backend::Texture* runtime::ImageData::texture() const {
  std::call_once(has_asked_, [&] {
    if (dimensions_of(layout.type) < 2 || layout.type == ImageType::image1d_array ||
        memory.kind() != MemoryKind::device)
      return;
    const std::size_t rows = divide_rounding_up(memory.size(), pitches.row);
    texture_ = backend_of(memory.device())
                   .make_texture({memory.data(), layout.format, layout.size[0], rows, pitches.row});
  });
  return texture_.get();
}

Image::Image(const Device& device, const ImageLayout& layout, MemoryKind kind)
    : Image(allocate_image(device, layout, kind)) {}

Image::Image(const Memory& memory, const ImageLayout& layout, Pitches pitches) {
  check_layout(memory.device(), layout);
  const std::size_t bytes = bytes_spanned(layout, pitches);
  if (!is_multiple(pitches.row, size_of(layout.format), layout.size[0]))
    fail(errc::invalid, "the row pitch {} is not room for {} or more whole pixels of {} bytes",
         pitches.row, layout.size[0], size_of(layout.format));
  if (!is_multiple(pitches.slice, pitches.row, layout.size[1]))
    fail(errc::invalid, "the slice pitch {} is not room for {} or more whole rows of {} bytes",
         pitches.slice, layout.size[1], pitches.row);
  if (bytes > memory.size())
    fail(errc::invalid, "the image takes {} bytes, but its memory has {}", bytes, memory.size());
  impl_ = std::make_shared<runtime::ImageData>(memory.slice(0, bytes), layout, pitches);
}

const ImageLayout& Image::layout() const noexcept { return impl_->layout; }

Pitches Image::pitches() const noexcept { return impl_->pitches; }

const Memory& Image::memory() const noexcept { return impl_->memory; }

Image Image::part(const Pixels& origin, const Pixels& size) const {
  const auto& [type, format, whole] = layout();
  for (std::size_t d = 0; d < whole.size(); ++d)
    if (origin[d] >= whole[d] || size[d] > whole[d] - origin[d])
      fail(errc::invalid, "{} pixels from ({}) do not lie inside an image of {}",
           fmt::join(size, " x "), fmt::join(origin, ", "), fmt::join(whole, " x "));
  if (size == whole) return *this;
  const std::size_t offset = (origin[0] * impl_->pixel_bytes) + (origin[1] * pitches().row) +
                             (origin[2] * pitches().slice);
  return {memory().slice(offset, memory().size() - offset), {type, format, size}, pitches()};
}

std::size_t Image::bytes_with(Pitches pitches) const noexcept {
  return bytes_spanned(layout(), pitches);
}

} // namespace specfold
