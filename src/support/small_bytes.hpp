#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>

namespace specfold {

/// Zeroed bytes, aligned for any kernel argument, that need no allocation when there are few.
class SmallBytes {
public:
  explicit SmallBytes(std::size_t size) : size_(size) {
    if (size > sizeof(near_)) far_ = std::make_unique<Line[]>((size / sizeof(Line)) + 1);
    std::memset(data(), 0, size);
  }

  std::byte* data() { return reinterpret_cast<std::byte*>(far_ ? far_.get() : near_.data()); }
  std::span<std::byte> span() { return {data(), size_}; }

private:
  struct alignas(128) Line {
    std::array<std::byte, 128> bytes;
  };

  std::array<Line, 2> near_;
  std::unique_ptr<Line[]> far_;
  std::size_t size_;
};

} // namespace specfold
