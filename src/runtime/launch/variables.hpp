#pragma once

#include "specfold/memory.hpp"
#include "spirv/transform.hpp"
#include "support/fork.hpp"

#include <optional>

namespace specfold::runtime {

/// The program-scope variables that the kernels of one unit share in one executable bundle.
/// Safe from any thread.
class VariableStore {
public:
  /// The first call allocates the variables and gives them their initial values.
  const Memory& memory(const Device& device, const spirv::Module& unit,
                       const spirv::SpecValues& values);

private:
  ForkSafeMutex mutex_;
  std::optional<Memory> memory_;
};

} // namespace specfold::runtime
