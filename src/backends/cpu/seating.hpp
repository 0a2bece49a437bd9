#pragma once

#include <atomic>
#include <vector>

namespace specfold::backend::cpu {

/// Keeps the device's threads on different cores. While any other thread spins, as a BLAS library's
/// do after each call, Linux sees no idle core and is content to run two of ours on one.
class Seating {
public:
  explicit Seating(unsigned seats) : cores_(seats) {}

  /// Notes where the calling thread is. If it is a worker and shares its core with an earlier seat,
  /// it moves first. No thread stays pinned, and the one in seat 0 is never moved.
  void take(unsigned seat);

private:
  std::vector<std::atomic<int>> cores_;
};

} // namespace specfold::backend::cpu
