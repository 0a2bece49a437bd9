#pragma once

#include "runtime/checks/race_detector.hpp"

namespace specfold::runtime {

/// What it takes to put one launch's faults into words.
struct CheckedScene {
  spirv::Module module;
  KernelInfo kernel;
  /// For each parameter, the bytes of its object that lie before where it points.
  std::vector<std::uint64_t> bytes_before;
  backend::Launch launch; ///< Only its range counts.
};

/// An `errc::kernel` that tells of them all, or null if there are none. The journal is told too.
std::exception_ptr report_faults(const CheckedScene& scene,
                                 std::span<const codegen::checks::Fault> faults,
                                 std::span<const Hazard> hazards);

} // namespace specfold::runtime
