#pragma once

// The numbers that the CPU's code generator and back end choose for speed. No result depends on
// any of them.

namespace specfold::codegen::cpu::tuning {

// Loops that may wait

/// Rounds after which a work-item gives way to others. Most probes of a hash table and most retries
/// end sooner, so their lanes never part.
inline constexpr unsigned rounds_before_pause = 16;
/// One in this many turns goes to a single lane. A long loop that waits for no one loses that
/// share.
inline constexpr unsigned turns_per_solo = 4;

} // namespace specfold::codegen::cpu::tuning
