#pragma once

// While any kernel is checked, freed memory is kept back for a time. A pointer to it is then known
// to dangle, and is not taken for one into a new allocation.

#include "runtime/memory/allocation.hpp"

#include <functional>
#include <vector>

namespace specfold::runtime::quarantine {

/// There is a quarantine for as long as `reason` lives, or if `SPECFOLD_CHECK` is set.
void keep_for(std::weak_ptr<const void> reason);

bool is_open();
/// Calls `release` now, or when the bytes have served their time.
void release_later(const Bounds& bounds, std::function<void()> release) noexcept;
void release_all();

std::vector<Bounds> held();

} // namespace specfold::runtime::quarantine
