// A queue's commands on images, each made of those on memory.

#include "runtime/access.hpp"
#include "runtime/commands/schedule.hpp"
#include "runtime/images/image_data.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

namespace specfold {
namespace {

Box box_of(const Image& image, Pitches to, Pitches from) {
  const auto& [type, format, size] = image.layout();
  return {size[0] * size_of(format), size[1], size[2], to, from};
}

} // namespace

Event Queue::copy_image(const Image& to, const Image& from, After after) const {
  const ImageLayout& target = to.layout();
  const ImageLayout& source = from.layout();
  if (target.format != source.format || target.size != source.size)
    fail(errc::invalid, "copy: the destination is {} of {} {}, but the source is {} of {} {}",
         fmt::join(target.size, " x "), to_string(target.format.order),
         to_string(target.format.type), fmt::join(source.size, " x "),
         to_string(source.format.order), to_string(source.format.type));
  return copy_box(to.memory(), from.memory(), box_of(to, to.pitches(), from.pitches()), after);
}

Event Queue::write_image(const Image& to, std::span<const std::byte> from, Pitches pitches,
                         After after) const {
  return copy_box(to.memory(), from, box_of(to, to.pitches(), pitches), after);
}

Event Queue::read_image(std::span<std::byte> to, const Image& from, Pitches pitches,
                        After after) const {
  return copy_box(to, from.memory(), box_of(from, pitches, from.pitches()), after);
}

// Fills the rows that touch the first, and then doubles what is filled until it is all.
Event Queue::fill_image(const Image& to, const Color& color, After after) const {
  const Pixels& size = to.layout().size;
  const Bytes pixel = runtime::encode_color(color, to.layout().format);
  Pixels filled{size[0], 1, 1};
  if (to.pitches().row == size[0] * pixel.size()) filled[1] = size[1];
  if (to.memory().size() == to.bytes_with({})) filled = size;

  Event first = fill_bytes(to.memory(), pixel, filled[0] * filled[1] * filled[2], after);
  if (filled == size) return first;
  Event last = first;
  for (std::size_t d = 1; d < size.size(); ++d) {
    while (filled[d] < size[d]) {
      Pixels origin{};
      Pixels count = filled;
      origin[d] = filled[d];
      count[d] = std::min(filled[d], size[d] - filled[d]);
      last = copy_image(to.part(origin, count), to.part({}, count), {&last, 1});
      filled[d] += count[d];
    }
  }
  if (options().profiling) runtime::Access::impl(last)->first_piece = runtime::Access::impl(first);
  return last;
}

Mapping Queue::map_image(const Image& image, MapAccess access, After after) const {
  return map_box(image.memory(), box_of(image, {}, image.pitches()), access, after);
}

} // namespace specfold
