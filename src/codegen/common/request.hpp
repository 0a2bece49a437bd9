#pragma once

#include "codegen/common/variant.hpp"
#include "specfold/reflection.hpp"
#include "spirv/module.hpp"
#include "spirv/reflect.hpp"

#include <array>
#include <cstdint>

namespace specfold::codegen {

/// What is known of a launch and compiled in like a constant. The default promises nothing, so code
/// built for it serves every launch whose group size divides its range.
struct LaunchFacts {
  /// Bit N is set when parameter N is a global or constant pointer aligned to `pointer_alignment`.
  std::uint64_t aligned_pointers = 0;
  /// Bit N is set when no other pointer of the kernel can write what parameter N reaches, nor read
  /// what is written through it.
  std::uint64_t unaliased_pointers = 0;
  std::array<std::uint32_t, 3> group_size{}; ///< Zeros when it is only known at run time.
  /// The group size need not divide the range, and work-items past its end must not run. Only for
  /// kernels that do not observe their groups.
  bool ragged = false;
  bool zero_offset = false;
  /// In each dimension, the offset plus the size is at most `small_range_end`, so that it stays
  /// below 2^31 when it is rounded up to whole groups or tiles.
  bool small_range = false;
  /// No pointer argument lies in an allocation of more than `small_buffer_bytes`, so a valid offset
  /// from one fits 32 bits.
  bool small_buffers = false;
  /// There are at least `many_work_items`, so a GPU stays full if each thread runs several.
  bool plentiful = false;
  /// There are at most `few_work_items`, so a GPU has registers to spare and little to hide waits.
  bool scarce = false;
  /// There are `many_work_items`, and the buffers together hold at least `cache_bytes`.
  bool outgrows_caches = false;
  /// Bit N is set when the size in dimension N is a multiple of `groups_per_tile` whole groups.
  std::uint8_t whole_tiles = 0;
  /// Bit N is set when dimension N has at least two tiles, so that a partial one matters little.
  std::uint8_t long_dimensions = 0;
  /// The `Local` arguments take at most `small_local_bytes` together.
  bool small_local_arguments = false;
  /// The first parameter is a struct of one 64-bit integer for each dimension, last dimension
  /// first, and none is more than the global size.
  bool covers_first_range = false;

  static constexpr unsigned pointer_alignment = 16;
  static constexpr std::uint64_t small_buffer_bytes = (1U << 31) - (1U << 24);
  static constexpr std::uint64_t small_range_end = (1U << 31) - (1U << 16);
  static constexpr unsigned small_local_bytes = 4096;
  static constexpr std::uint64_t few_work_items = 1 << 17;
  static constexpr std::uint64_t many_work_items = 1 << 20;
  static constexpr std::uint64_t cache_bytes = 32 << 20;
  static constexpr unsigned groups_per_tile = 8;

  bool has_group_size() const { return group_size[0] != 0; }
  bool operator==(const LaunchFacts&) const = default;
};

/// One kernel to compile.
struct Request {
  spirv::Module module; ///< One entry point, with its constants frozen.
  KernelInfo info;      ///< Of `module`, so with any hidden parameters.
  spirv::KernelTraits traits;
  LaunchFacts facts;
  unsigned vector_width = 0; ///< As in `BuildOptions`.
  Variant variant{};
};

/// Arguments travel as one block in which each lies at its natural alignment. The slot of a local
/// pointer holds a 64-bit offset, a multiple of `local_alignment`, into the launch's local memory.
struct ArgumentBlock {
  explicit ArgumentBlock(const KernelInfo& kernel);

  std::vector<std::uint32_t> offsets;
  std::uint32_t size = 0;

  static constexpr unsigned local_alignment = 128;
};

} // namespace specfold::codegen
