#include "backends/cpu/transfer.hpp"

#include "backends/cpu/tuning.hpp"
#include "support/arithmetic.hpp"
#include "support/host.hpp"

#include <algorithm>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace specfold::backend::cpu {
namespace {

constexpr std::size_t line = 64;

/// Writes a whole cache line without reading it first or keeping it afterwards.
inline void stream_line(std::byte* to, const std::byte* from) {
#if defined(__x86_64__)
  const auto* source = reinterpret_cast<const __m128i*>(from);
  auto* target = reinterpret_cast<__m128i*>(to);
  for (unsigned i = 0; i < line / sizeof(__m128i); ++i)
    _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
#else
  // AArch64 cores notice a run of whole lines and stream it by themselves.
  std::memcpy(to, from, line);
#endif
}

inline void finish_streaming() {
#if defined(__x86_64__)
  _mm_sfence();
#endif
}

std::size_t bytes_to_boundary(const std::byte* address, std::size_t unit) {
  return -reinterpret_cast<std::uintptr_t>(address) % unit;
}

void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t at = std::min(bytes, bytes_to_boundary(to, line));
  if (at != 0) std::memcpy(to, from, at);
  for (; bytes - at >= line; at += line) stream_line(to + at, from + at);
  if (at != bytes) std::memcpy(to + at, from + at, bytes - at);
}

/// Streaming pays once the cache could not have kept the data anyway.
bool outgrows_cache(std::size_t bytes) {
  static const std::size_t limit = std::min(last_level_cache_bytes(), tuning::max_own_cache_bytes);
  return bytes >= limit * 3 / 4;
}

/// At a modest 10 GB/s.
std::chrono::nanoseconds transfer_time(std::size_t bytes) {
  return std::chrono::nanoseconds(bytes / 10);
}

/// Writes a range of bytes. Units are blocks that start on cache lines, but for the first.
class Transfer : public Command {
public:
  void run(std::uint64_t first, std::uint64_t end) final {
    const auto boundary = [&](std::uint64_t block) -> std::size_t {
      return block == 0 ? 0 : std::min(lead_ + (block * tuning::transfer_block), bytes_);
    };
    write(boundary(first), boundary(end) - boundary(first));
    if (streaming_) finish_streaming();
  }

protected:
  Transfer(void* to, std::size_t bytes, std::size_t bytes_touched)
      : to_(static_cast<std::byte*>(to)), streaming_(outgrows_cache(bytes_touched)), bytes_(bytes),
        lead_(bytes_to_boundary(to_, line)) {
    units = divide_rounding_up(bytes, tuning::transfer_block);
    expected_time = transfer_time(bytes);
  }

  virtual void write(std::size_t offset, std::size_t bytes) const = 0;

  void put(std::size_t offset, const std::byte* from, std::size_t bytes) const {
    if (streaming_)
      stream(to_ + offset, from, bytes);
    else
      std::memcpy(to_ + offset, from, bytes);
  }

  std::byte* const to_;
  const bool streaming_;

private:
  std::size_t bytes_;
  std::size_t lead_;
};

class CopyBytes final : public Transfer {
public:
  CopyBytes(void* to, const void* from, std::size_t bytes)
      : Transfer(to, bytes, 2 * bytes), from_(static_cast<const std::byte*>(from)) {}

private:
  void write(std::size_t offset, std::size_t bytes) const override {
    put(offset, from_ + offset, bytes);
  }

  const std::byte* from_;
};

/// Units are runs of whole rows.
class CopyRows final : public Command {
public:
  explicit CopyRows(const Copy& copy)
      : copy_(copy), rows_per_unit_(divide_rounding_up(tuning::transfer_block, copy.box.width)) {
    units = divide_rounding_up(copy.rows(), rows_per_unit_);
    expected_time = transfer_time(copy.rows() * (copy.box.width + line));
  }

  void run(std::uint64_t first, std::uint64_t end) override {
    const std::size_t end_row = std::min(end * rows_per_unit_, copy_.rows());
    for (std::size_t row = first * rows_per_unit_; row < end_row; ++row)
      std::memcpy(copy_.row_to(row), copy_.row_from(row), copy_.box.width);
  }

private:
  Copy copy_;
  std::size_t rows_per_unit_;
};

/// Copies from a tile: the pattern, repeated so that a page's worth can start at any phase of it.
/// The tile stays in the first cache, so any pattern is as fast as any other.
class FillBytes final : public Transfer {
public:
  FillBytes(void* to, std::size_t bytes, std::span<const std::byte> pattern)
      : Transfer(to, bytes, bytes), period_(pattern.size()),
        uniform_(std::ranges::count(pattern, pattern[0]) == std::ssize(pattern)),
        tile_(period_ + std::min(bytes, page)) {
    std::ranges::copy(pattern, tile_.begin());
    for (std::size_t done = period_; done < tile_.size(); done *= 2)
      std::memcpy(&tile_[done], tile_.data(), std::min(done, tile_.size() - done));
  }

private:
  static constexpr std::size_t page = 4096;

  void write(std::size_t offset, std::size_t bytes) const override {
    if (uniform_ && !streaming_) {
      std::memset(to_ + offset, std::to_integer<int>(tile_[0]), bytes);
      return;
    }
    for (const std::size_t end = offset + bytes; offset < end;) {
      const std::size_t step =
          std::min(end - offset, 1 + bytes_to_boundary(to_ + offset + 1, page));
      put(offset, &tile_[offset % period_], step);
      offset += step;
    }
  }

  std::size_t period_;
  bool uniform_;
  Bytes tile_;
};

} // namespace

std::shared_ptr<Command> make_fill(const Fill& fill) {
  return std::make_shared<FillBytes>(fill.to, fill.bytes, fill.pattern);
}

std::shared_ptr<Command> make_copy(const Copy& copy) {
  if (copy.rows() != 1) return std::make_shared<CopyRows>(copy);
  return std::make_shared<CopyBytes>(copy.to, copy.from, copy.box.width);
}

} // namespace specfold::backend::cpu
