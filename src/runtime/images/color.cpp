#include "runtime/images/image_data.hpp"
#include "support/pixels.hpp"

#include <algorithm>
#include <cmath>

namespace specfold::runtime {
namespace {

/// Rounds to even, whatever the caller's floating-point mode.
std::int64_t saturated_whole(double number, std::int64_t lowest, std::int64_t highest) {
  if (std::isnan(number)) return 0;
  number = std::clamp(number, static_cast<double>(lowest), static_cast<double>(highest));
  return static_cast<std::int64_t>(number - std::remainder(number, 1.0));
}

Value channel_value(double number, const PixelLayout& pixel, unsigned component) {
  if (pixel.kind == PixelLayout::Kind::floating) {
    const double overflow = pixel.bits == 16 ? 0x1.ffep15 : 0x1.ffffffp127;
    return std::abs(number) >= overflow ? std::copysign(HUGE_VAL, number) : number;
  }
  if (pixel.kind == PixelLayout::Kind::integer)
    return saturated_whole(number, pixel.lowest(), pixel.highest());
  number = std::clamp(number, -1.0, 1.0);
  if (pixel.is_srgb && component != alpha_component) number = linear_to_srgb(number);
  return saturated_whole(static_cast<float>(number) * static_cast<float>(pixel.highest()),
                         pixel.lowest(), pixel.highest());
}

ScalarType channel_scalar(const PixelLayout& pixel) {
  using enum ScalarType;
  if (pixel.kind == PixelLayout::Kind::floating) return pixel.bits == 16 ? f16 : f32;
  if (pixel.bits == 8) return i8;
  return pixel.bits == 16 ? i16 : i32;
}

} // namespace

Bytes encode_color(const Color& color, ImageFormat format) {
  const PixelLayout pixel(format);
  Layout layout{.size = static_cast<std::uint32_t>(size_of(format))};
  Value::List channels;
  for (unsigned channel = 0; channel < pixel.channels; ++channel) {
    const unsigned component = pixel.component_of(channel);
    channels.push_back(channel_value(color[component], pixel, component));
    layout.leaves.push_back({channel_scalar(pixel), channel * pixel.bits / 8});
  }
  return to_bytes(channels, layout);
}

} // namespace specfold::runtime
