#pragma once

#include "specfold/reflection.hpp"
#include "spirv/transform.hpp"

namespace specfold::spirv {

/// The writable program-scope variables, in ascending order, with the constant ones that initial
/// values tie to them or to each other in a circle. Other constant data is compiled into each
/// kernel.
std::vector<Id> block_variables(const Module& module);

/// The one that the host knows by `name`; zero if there is none.
Id find_variable(const Module& module, std::string_view name);

/// A module's `block_variables`, laid out in one block of global memory. Kernels are compiled
/// apart, so the runtime owns the block and each kernel takes its address.
class ProgramVariables {
public:
  static constexpr std::uint64_t alignment = 128;

  struct Extent {
    std::uint64_t offset;
    std::uint64_t size;
  };

  /// Throws `errc::kernel_not_supported` for an initial value that points outside the block.
  ProgramVariables(Module module, const SpecValues& values);

  /// Never zero.
  std::uint64_t size() const { return initial_.size(); }
  const std::map<Id, Extent>& extents() const { return extents_; }
  /// What a block at `address` holds before the first launch.
  Bytes initial_bytes(std::uint64_t address) const;

  /// `frozen` is `kernel`, extracted and frozen with the same values. The result has none of the
  /// variables, and one more parameter, at the end: a global pointer to the block.
  Module bind(const EntryPoint& kernel, const Module& frozen) const;

private:
  class Initializer;

  Module module_;
  std::map<Id, Extent> extents_;
  Bytes initial_;
  /// Where `initial_` holds a pointer, as an offset into the block.
  std::vector<std::uint64_t> pointers_;
};

} // namespace specfold::spirv
