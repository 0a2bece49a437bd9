#pragma once

#include "backends/cuda/memory.hpp"

#include <span>

namespace specfold::backend::cuda {

/// Safe from any thread.
class Filler {
public:
  Filler(Context& context, MemoryPool& memory) : context_(context), memory_(memory) {}

  /// The context is current. What this returns must live until the fill is complete.
  std::shared_ptr<void> fill(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern,
                             CUstream stream);

  static const std::string_view ptx;

private:
  using Vector = std::array<std::byte, 16>;

  bool try_memset(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern,
                  CUstream stream);
  void repeat(std::byte* to, std::uint64_t count, std::uint32_t period, Vector value,
              CUstream stream);
  CUfunction kernel();

  Context& context_;
  MemoryPool& memory_;
  std::mutex mutex_;
  CUfunction kernel_ = nullptr;
};

} // namespace specfold::backend::cuda
