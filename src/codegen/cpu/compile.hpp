#pragma once

#include "codegen/common/request.hpp"
#include "codegen/cpu/abi.hpp"

#include <string>
#include <string_view>

namespace specfold::codegen::cpu {

struct Target {
  std::string triple;
  std::string processor;
  std::string features; ///< As LLVM spells them: "+avx2,-avx512f".

  bool operator==(const Target&) const = default;

  static Target host();
  /// An x86-64 or AArch64 processor, by LLVM's name. Throws `errc::invalid`.
  static Target named(std::string_view processor);
};

/// The sizes that a kernel may require of its sub-groups, and the widths that can be asked for.
inline constexpr std::array<unsigned, 7> vector_widths{1, 2, 4, 8, 16, 32, 64};

/// How much memory the code needs. Plain data, so that a cache can store it as it is.
struct Footprint {
  std::uint64_t local_bytes = 0;   ///< For each group, without `Local` arguments.
  std::uint64_t private_bytes = 0; ///< For each work-item.
  std::uint64_t fixed_scratch_bytes = 0;
  std::uint64_t scratch_bytes_per_vector = 0;
  std::uint32_t vector_width = 1;
  std::uint32_t sub_group_size = 1;
  std::uint64_t row_dimension = 0; ///< Of a `GroupRow`.

  /// The size of `Entry`'s `scratch`.
  std::uint64_t scratch_bytes(const std::array<std::uint64_t, 3>& group_size) const;
};

enum class Output : std::uint8_t { object, assembly, llvm };

struct Program {
  Bytes code; ///< A relocatable object that defines `entry_symbol`, or text.
  Footprint footprint;
  std::string fallback_reason; ///< Why the vector width is 1.
  std::string remarks{};       ///< As in `KernelReport`.
};

inline constexpr std::string_view entry_symbol = "specfold_entry";

Program compile(const Request& request, const Target& target, Output output = Output::object);

/// The address of a function that generated code calls (maths, memcpy, printf); null if unknown.
void* find_support_function(std::string_view name);

} // namespace specfold::codegen::cpu
