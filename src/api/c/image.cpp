// Images and their commands.

#include "specfold/image.h"

#include "api/c/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::capi;

namespace {

/// The library refuses a number that fits but has no enumerator.
template <class Enum> Enum to_enumerator(std::uint64_t number, std::string_view noun) {
  if (number > UINT8_MAX) fail(errc::invalid, "{} is not {}", number, noun);
  return static_cast<Enum>(number);
}

template <class T, std::size_t count>
std::array<T, count> to_entries(const T* first, std::string_view name) {
  std::array<T, count> entries{};
  std::ranges::copy(need_array(first, count, name), entries.begin());
  return entries;
}

ImageLayout to_layout(const specfold_image_layout* layout) {
  const specfold_image_layout& given = need(layout, "layout");
  return {to_enumerator<ImageType>(given.type, "a type of image"),
          {to_enumerator<ChannelOrder>(given.order, "a channel order"),
           to_enumerator<ChannelType>(given.channel_type, "a channel type")},
          std::to_array(given.size)};
}

} // namespace

Sampler capi::to_sampler(std::uint64_t modes) {
  return {(modes & 1) != 0, to_enumerator<Addressing>(modes >> 32, "an addressing mode"),
          to_enumerator<Filter>((modes & UINT32_MAX) >> 1, "a filter")};
}

specfold_status specfold_image_allocate(const specfold_device* device,
                                        const specfold_image_layout* layout,
                                        specfold_image** out_image) {
  return give(out_image, [&] { return Image(need(device, "device"), to_layout(layout)); });
}

specfold_status specfold_image_wrap(const specfold_memory* memory,
                                    const specfold_image_layout* layout, specfold_pitches pitches,
                                    specfold_image** out_image) {
  return give(out_image, [&] {
    return Image(need(memory, "memory"), to_layout(layout), {pitches.row, pitches.slice});
  });
}

specfold_status specfold_image_part(const specfold_image* image, const size_t origin[3],
                                    const size_t size[3], specfold_image** out_part) {
  return give(out_part, [&] {
    return need(image, "image")
        .part(to_entries<size_t, 3>(origin, "origin"), to_entries<size_t, 3>(size, "size"));
  });
}

specfold_status specfold_image_get_layout(const specfold_image* image,
                                          specfold_image_layout* out_layout,
                                          specfold_pitches* out_pitches) {
  return guarded([&] {
    const auto& [type, format, size] = need(image, "image").layout();
    specfold_image_layout& layout = need(out_layout, "out_layout");
    need(out_pitches, "out_pitches") = {image->pitches().row, image->pitches().slice};
    layout = {static_cast<specfold_image_type>(type),
              static_cast<specfold_channel_order>(format.order),
              static_cast<specfold_channel_type>(format.type),
              {size[0], size[1], size[2]}};
  });
}

void specfold_image_release(specfold_image* image) { delete image; }

specfold_status specfold_queue_copy_image(specfold_queue* queue, specfold_image* to,
                                          const specfold_image* from, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.copy_image(need(to, "to"), need(from, "from"), target.after);
  });
}

specfold_status specfold_queue_write_image(specfold_queue* queue, specfold_image* to,
                                           const void* from, size_t from_bytes,
                                           specfold_pitches pitches, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.write_image(need(to, "to"), need_bytes(from, from_bytes, "from"),
                              {pitches.row, pitches.slice}, target.after);
  });
}

specfold_status specfold_queue_read_image(specfold_queue* queue, void* to, size_t to_bytes,
                                          specfold_pitches pitches, const specfold_image* from,
                                          specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.read_image(need_bytes(to, to_bytes, "to"), need(from, "from"),
                             {pitches.row, pitches.slice}, target.after);
  });
}

specfold_status specfold_queue_fill_image(specfold_queue* queue, specfold_image* to,
                                          const double color[4], specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.fill_image(need(to, "to"), to_entries<double, 4>(color, "color"), target.after);
  });
}

specfold_status specfold_queue_map_image(specfold_queue* queue, specfold_image* image,
                                         specfold_map_access access, specfold_mapping** out_mapping,
                                         specfold_pitches* out_pitches,
                                         specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    specfold_mapping*& mapping = need(out_mapping, "out_mapping") = nullptr;
    specfold_pitches& pitches = need(out_pitches, "out_pitches");
    mapping = new specfold_mapping{
        target.map_image(need(image, "image"), to_map_access(access), target.after)};
    pitches = {mapping->pitches().row, mapping->pitches().slice};
    return mapping->ready();
  });
}
