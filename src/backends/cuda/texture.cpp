#include "backends/cuda/texture.hpp"

#include "support/pixels.hpp"

namespace specfold::backend::cuda {
namespace {

// Every GPU takes this pitch. A float still has the filter's eight bits of fraction in the last
// row.
constexpr std::size_t max_texture_pitch = 1 << 20;
constexpr std::size_t max_texture_rows = 1 << 15;

std::optional<ArrayFormat> filterable_format(ImageFormat format) {
  if (is_srgb(format.order)) return std::nullopt;
  switch (format.type) {
  case ChannelType::unorm8: return ArrayFormat::uint8;
  case ChannelType::unorm16: return ArrayFormat::uint16;
  case ChannelType::snorm8: return ArrayFormat::int8;
  case ChannelType::snorm16: return ArrayFormat::int16;
  case ChannelType::float16: return ArrayFormat::float16;
  case ChannelType::float32: return ArrayFormat::float32;
  default: return std::nullopt;
  }
}

} // namespace

std::shared_ptr<const Texture> create_texture(const Device& device, Context& context,
                                              const Plane& plane) {
  const DeviceAbilities& abilities = device.info().abilities;
  const std::optional<ArrayFormat> format = filterable_format(plane.format);
  if (!format || reinterpret_cast<std::uintptr_t>(plane.data) % abilities.image_alignment != 0 ||
      plane.pitch % abilities.image_row_alignment != 0 || plane.pitch > max_texture_pitch ||
      plane.rows > max_texture_rows)
    return nullptr;

  const PitchedResource resource{.address = plane.data,
                                 .format = *format,
                                 .channels = PixelLayout(plane.format).channels,
                                 .width = plane.width,
                                 .height = plane.rows,
                                 .pitch = plane.pitch};
  const TextureModes modes;
  Texture texture;
  const Context::Scope scope(context);
  context.check(driver.cuTexObjectCreate(&texture.handle, &resource, &modes, nullptr),
                "make a texture");
  return {new Texture(texture), [&device, &context](const Texture* made) {
            const std::unique_ptr<const Texture> owned(made);
            if (device.lost_to_fork()) return;
            const Context::Scope current(context);
            driver.cuTexObjectDestroy(made->handle);
          }};
}

} // namespace specfold::backend::cuda
