#pragma once

#include "program/kernel_code.hpp"
#include "specfold/memory.hpp"
#include "spirv/variables.hpp"
#include "support/fork.hpp"

#include <mutex>
#include <optional>

namespace specfold::runtime {

/// The program-scope variables that the kernels of one unit share in one executable bundle.
/// Safe from any thread.
class VariableStore {
public:
  VariableStore() = default;
  explicit VariableStore(Memory memory) : memory_(std::move(memory)) {}

  /// The first call allocates the variables, gives them their initial values, and runs the unit's
  /// initializers. If one fails, the next call starts afresh. `user` is any kernel of the unit.
  const Memory& memory(const Device& device, const program::KernelSource& user);
  /// The part of `memory` that is `variable`; nothing for one that is compiled into the kernels.
  std::optional<Memory> slice(const Device& device, const program::KernelSource& user,
                              spirv::Id variable);

private:
  ForkSafeMutex mutex_;
  std::mutex initializing_;
  std::optional<Memory> memory_;
  std::map<spirv::Id, spirv::ProgramVariables::Extent> extents_; ///< Set with `memory_`.
};

/// The source of the unit's initializer at `index`, with the constants of `user`.
program::KernelSource initializer_source(const program::KernelSource& user, std::size_t index);

} // namespace specfold::runtime
