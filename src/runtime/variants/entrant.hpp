#pragma once

#include "runtime/launch/code_cache.hpp"
#include "runtime/variants/scalars.hpp"

#include <algorithm>

namespace specfold::runtime {

/// A variant's code, and the check that a launch must pass to run it.
class Entrant {
public:
  Entrant(const KernelInfo& kernel, codegen::Variant variant, Code code);

  /// `may_regroup` if nobody chose the launch's group size, and its kernel cannot tell.
  bool admits(const backend::Launch& launch, bool may_regroup) const {
    return (may_regroup || !regroups()) &&
           (!variant.knows_global_size() || variant.global_size == launch.global_size) &&
           std::ranges::all_of(
               guards_, [&](const Guard& guard) { return guard.slot.read(launch) == guard.bits; });
  }

  void take(backend::Launch& launch) const {
    launch.executable = code.executable.get();
    if (regroups()) std::ranges::copy(variant.knobs.group_size, launch.group_size.begin());
  }

  bool admits_as(const Entrant& other) const {
    return regroups() == other.regroups() && variant.global_size == other.variant.global_size &&
           variant.scalars == other.variant.scalars;
  }

  const codegen::Variant variant;
  const Code code;

private:
  struct Guard {
    ScalarSlot slot;
    std::uint64_t bits;
  };

  bool regroups() const { return variant.knobs.group_size[0] != 0; }

  std::vector<Guard> guards_;
};

/// `first`, as it must be to compile `variant`.
codegen::Request request_for(codegen::Request first, const codegen::Variant& variant);

/// Whether code with this report can serve every launch that was checked against the `first`.
bool can_stand_in(const KernelReport& report, const KernelReport& first);

/// `variant`, with the knobs that `step` sets.
codegen::Variant with_step(codegen::Variant variant, const codegen::Knobs& step);

} // namespace specfold::runtime
