#pragma once

// Other code for the same launch, which the runtime times against the first. A variant gives the
// same bits: see docs/variants.md before letting a pass choose its arithmetic by what is constant.

#include "specfold/reflection.hpp"

#include <array>
#include <cstdint>
#include <vector>

namespace specfold::codegen {

/// Choices that are otherwise left to a target's heuristics, for which zero stands. Every member is
/// made of `uint32_t`, so that knobs can be merged, hashed and stored without naming them.
struct Knobs {
  /// Unlike `Request::vector_width`, it never changes the size of a sub-group.
  std::uint32_t vector_width = 0;
  /// One unrolls as little as possible; more multiplies the target's budgets.
  std::uint32_t unrolling = 0;
  /// Work-items for each thread of a GPU.
  std::uint32_t coarsening = 0;
  /// Registers that a thread of a GPU may use.
  std::uint32_t max_registers = 0;
  /// The runtime puts it in the launch facts, and only where the kernel cannot tell.
  std::array<std::uint32_t, 3> group_size{};
  /// Makes a draft, whose compile time counts for more than its speed. It is refused unless a
  /// work-item is proved to run at most about this many instructions.
  std::uint32_t draft = 0;

  static constexpr std::uint32_t any_draft = UINT32_MAX;

  bool operator==(const Knobs&) const = default;
};

/// The value of a scalar argument, or of a scalar inside a vector or struct argument.
struct KnownScalar {
  std::uint32_t parameter = 0;
  std::uint32_t leaf = 0; ///< In the parameter's layout.
  std::uint64_t bits = 0;

  bool operator==(const KnownScalar&) const = default;
};

/// The default is a kernel's first code. What a variant knows is checked at every launch.
struct Variant {
  Knobs knobs;
  std::vector<KnownScalar> scalars;
  std::array<std::uint64_t, 3> global_size{}; ///< Zeros when it is not known.

  bool knows_global_size() const { return global_size[0] != 0; }
  bool is_draft() const { return knobs.draft != 0; }
  bool operator==(const Variant&) const = default;
};

/// What a target would like to have tried.
struct Offer {
  /// The likeliest first. Each is laid over the best knobs so far, and its zeros change nothing.
  std::vector<Knobs> steps;
  /// The part of a kernel's running time that may be spent on its variants; zero for none at all.
  double share = 0;
};

} // namespace specfold::codegen
