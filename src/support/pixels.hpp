#pragma once

// What the formats of images mean.

#include "specfold/image_format.hpp"

namespace specfold {

struct PixelLayout {
  enum class Kind : std::uint8_t { normalized, integer, floating };

  explicit PixelLayout(ImageFormat format);

  /// The channel that gives red, green, blue or alpha; `channels` if there is none.
  unsigned channel_of(unsigned component) const;
  /// The component that is written to a channel.
  unsigned component_of(unsigned channel) const;
  /// The greatest value of a channel that holds an integer, normalized or not.
  std::int64_t highest() const { return (std::int64_t{1} << (bits - (is_signed ? 1 : 0))) - 1; }
  std::int64_t lowest() const { return is_signed ? -highest() - 1 : 0; }

  /// For each component, the digit of its channel or a dash.
  std::string_view sources = "----";
  unsigned channels = 0;
  unsigned bits = 0; ///< Of each channel.
  Kind kind = Kind::normalized;
  bool is_signed = false;
  bool is_srgb = false;
};

inline constexpr unsigned alpha_component = 3;

/// Both take and give numbers from 0 to 1.
double srgb_to_linear(double encoded);
double linear_to_srgb(double linear);

} // namespace specfold
