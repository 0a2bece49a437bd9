#pragma once

#include "program/kernel_code.hpp"
#include "runtime/access.hpp"
#include "runtime/launch/variables.hpp"
#include "spirv/alignment.hpp"

#include <list>

namespace specfold::runtime {

/// A kernel's code, and how a launch passes its arguments.
struct FrozenKernel : program::KernelCode {
  explicit FrozenKernel(const program::KernelSource& source);

  spirv::PointerAlignments alignments;
  codegen::ArgumentBlock block;
  std::vector<std::size_t> folded; ///< The positions of parameters to compile in.
};

/// Safe from any thread.
class SpecializedKernel {
public:
  SpecializedKernel(Device device, program::KernelSource source,
                    std::shared_ptr<VariableStore> variables);

  const Device& device() const { return device_; }
  const KernelInfo& info() const { return source_.unit->kernels[source_.index]; }
  const FrozenKernel& frozen();
  const Memory& variables();
  KernelLimits limits();

  bool allows_partial_groups() const { return source_.options.non_uniform_groups; }
  bool is_for_pieces() const { return source_.is_for_pieces; }
  /// The same kernel, with the same variables, as spirv/pieces.hpp describes it.
  std::shared_ptr<SpecializedKernel> for_pieces();

  /// Code that serves a launch with these facts and arguments. It lives as long as this object.
  const backend::Executable& executable(const codegen::LaunchFacts& facts, const std::byte* block);
  /// That of the latest launch, or else the code that makes no promises.
  const backend::Executable& latest_executable();

private:
  struct Variant {
    codegen::LaunchFacts facts;
    std::vector<std::uint64_t> folded_bits; ///< Empty when no argument is compiled in.
    std::shared_ptr<const backend::Executable> executable;
  };

  const Variant& obtain(Variant wanted);
  const Variant* find(const Variant& wanted) const;
  std::shared_ptr<const backend::Executable> build(const Variant& variant);
  /// Throws the current exception again, with the names of the kernel and the device.
  [[noreturn]] void fail_to_build() const;

  const Device device_;
  const program::KernelSource source_;
  const std::shared_ptr<VariableStore> variables_;

  ForkSafeMutex mutex_;
  std::optional<FrozenKernel> frozen_;
  std::optional<KernelLimits> limits_;
  std::shared_ptr<SpecializedKernel> for_pieces_;
  std::list<Variant> variants_;
  // What a warm launch reads, without the lock.
  std::atomic<bool> is_frozen_;
  std::atomic<const Variant*> latest_;
};

} // namespace specfold::runtime
