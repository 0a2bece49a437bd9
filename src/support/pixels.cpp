#include "support/pixels.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace specfold {
namespace {

using Kind = PixelLayout::Kind;

/// The channel types that go with an order.
enum class Takes : std::uint8_t { any, bytes, floats, depths, unorm8 };

struct OrderRow {
  ChannelOrder key;
  std::string_view name;
  std::string_view sources;
  Takes takes;
};

struct TypeRow {
  ChannelType key;
  std::string_view name;
  unsigned bits;
  Kind kind;
  bool is_signed;
};

constexpr auto order_rows = std::to_array<OrderRow>({
    {ChannelOrder::r, "r", "0---", Takes::any},
    {ChannelOrder::a, "a", "---0", Takes::any},
    {ChannelOrder::rg, "rg", "01--", Takes::any},
    {ChannelOrder::ra, "ra", "0--1", Takes::any},
    {ChannelOrder::rgba, "rgba", "0123", Takes::any},
    {ChannelOrder::bgra, "bgra", "2103", Takes::bytes},
    {ChannelOrder::argb, "argb", "1230", Takes::bytes},
    {ChannelOrder::abgr, "abgr", "3210", Takes::bytes},
    {ChannelOrder::intensity, "intensity", "0000", Takes::floats},
    {ChannelOrder::luminance, "luminance", "000-", Takes::floats},
    {ChannelOrder::depth, "depth", "0---", Takes::depths},
    {ChannelOrder::srgba, "srgba", "0123", Takes::unorm8},
    {ChannelOrder::sbgra, "sbgra", "2103", Takes::unorm8},
});

constexpr auto type_rows = std::to_array<TypeRow>({
    {ChannelType::unorm8, "unorm8", 8, Kind::normalized, false},
    {ChannelType::unorm16, "unorm16", 16, Kind::normalized, false},
    {ChannelType::snorm8, "snorm8", 8, Kind::normalized, true},
    {ChannelType::snorm16, "snorm16", 16, Kind::normalized, true},
    {ChannelType::uint8, "uint8", 8, Kind::integer, false},
    {ChannelType::uint16, "uint16", 16, Kind::integer, false},
    {ChannelType::uint32, "uint32", 32, Kind::integer, false},
    {ChannelType::int8, "int8", 8, Kind::integer, true},
    {ChannelType::int16, "int16", 16, Kind::integer, true},
    {ChannelType::int32, "int32", 32, Kind::integer, true},
    {ChannelType::float16, "float16", 16, Kind::floating, true},
    {ChannelType::float32, "float32", 32, Kind::floating, true},
});

template <class Row, std::size_t count>
Row row_of(const std::array<Row, count>& rows, decltype(Row::key) key) {
  const auto found = std::ranges::find(rows, key, &Row::key);
  return found != rows.end() ? *found : Row{key, "unknown"};
}

bool go_together(const OrderRow& order, const TypeRow& type) {
  switch (order.takes) {
  case Takes::bytes: return type.bits == 8;
  case Takes::floats: return type.kind != Kind::integer;
  case Takes::depths: return type.key == ChannelType::unorm16 || type.key == ChannelType::float32;
  case Takes::unorm8: return type.key == ChannelType::unorm8;
  default: return true;
  }
}

std::string_view name_at(std::initializer_list<std::string_view> names, auto enumerator) {
  const auto index = static_cast<std::size_t>(enumerator);
  return index < names.size() ? names.begin()[index] : "unknown";
}

} // namespace

PixelLayout::PixelLayout(ImageFormat format) {
  const OrderRow order = row_of(order_rows, format.order);
  const TypeRow type = row_of(type_rows, format.type);
  if (order.sources.empty()) return;
  sources = order.sources;
  channels = std::ranges::max(sources) - '0' + 1;
  bits = type.bits;
  kind = type.kind;
  is_signed = type.is_signed;
  is_srgb = specfold::is_srgb(format.order);
}

unsigned PixelLayout::channel_of(unsigned component) const {
  return sources[component] == '-' ? channels : sources[component] - '0';
}

unsigned PixelLayout::component_of(unsigned channel) const {
  return sources.find(static_cast<char>('0' + channel));
}

double srgb_to_linear(double encoded) {
  return encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4);
}

double linear_to_srgb(double linear) {
  return linear < 0.0031308 ? linear * 12.92 : (1.055 * std::pow(linear, 1 / 2.4)) - 0.055;
}

std::string_view to_string(ImageType type) noexcept {
  return name_at(
      {"image1d", "image1d_buffer", "image1d_array", "image2d", "image2d_array", "image3d"}, type);
}

std::string_view to_string(ChannelOrder order) noexcept { return row_of(order_rows, order).name; }

std::string_view to_string(ChannelType type) noexcept { return row_of(type_rows, type).name; }

std::string_view to_string(Addressing addressing) noexcept {
  return name_at({"none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"}, addressing);
}

std::string_view to_string(Filter filter) noexcept {
  return name_at({"nearest", "linear"}, filter);
}

std::span<const ImageFormat> image_formats() {
  // Never destroyed: a program's own destructors may still make images.
  static const auto& formats = *new std::vector([] {
    std::vector<ImageFormat> found;
    for (const OrderRow& order : order_rows)
      for (const TypeRow& type : type_rows)
        if (go_together(order, type)) found.push_back({order.key, type.key});
    return found;
  }());
  return formats;
}

std::size_t size_of(ImageFormat format) noexcept {
  const PixelLayout pixel(format);
  return std::size_t{pixel.channels} * pixel.bits / 8;
}

unsigned dimensions_of(ImageType type) noexcept {
  return 3 - std::ranges::count(max_size_of(type), 1);
}

std::array<std::size_t, 3> max_size_of(ImageType type) noexcept {
  constexpr std::size_t side = 32768, layers = 2048, volume_side = 4096;
  switch (type) {
  case ImageType::image1d: return {side, 1, 1};
  case ImageType::image1d_buffer: return {1 << 28, 1, 1};
  case ImageType::image1d_array: return {side, layers, 1};
  case ImageType::image2d: return {side, side, 1};
  case ImageType::image2d_array: return {side, side, layers};
  case ImageType::image3d: return {volume_side, volume_side, volume_side};
  }
  return {};
}

} // namespace specfold
