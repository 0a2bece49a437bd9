#pragma once

#include "program/kernel_code.hpp"
#include "runtime/access.hpp"
#include "runtime/launch/specialization.hpp"
#include "runtime/launch/variables.hpp"
#include "spirv/alignment.hpp"

#include <list>
#include <map>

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
  Checks checks() const { return source_.options.checks; }

  bool allows_partial_groups() const { return source_.options.non_uniform_groups; }
  bool is_for_pieces() const { return source_.is_for_pieces; }
  /// The same kernel, with the same variables, as spirv/pieces.hpp describes it.
  std::shared_ptr<SpecializedKernel> for_pieces();
  /// Whether it has a parameter for an image or a sampler. Then only what `for_images` gives is
  /// run.
  bool takes_images() const { return takes_images_; }
  /// The same kernel, with the same variables, for these facts. It lives as long as this object.
  SpecializedKernel& for_images(spirv::ImageFacts facts);

  /// Code that serves a launch with these facts and arguments. It lives as long as this object.
  Specialization& specialization(const codegen::LaunchFacts& facts, const std::byte* block);
  /// That of the latest launch, or else the code that makes no promises.
  Contest& latest_contest();

private:
  struct Entry {
    codegen::LaunchFacts facts;
    std::vector<std::uint64_t> folded_bits; ///< Empty when no argument is compiled in.
    std::unique_ptr<Specialization> code;
  };

  Specialization& obtain(Entry wanted);
  const Entry* find(const Entry& wanted) const;
  std::unique_ptr<Specialization> specialize(const Entry& wanted);

  const Device device_;
  const program::KernelSource source_;
  const std::shared_ptr<VariableStore> variables_;
  const bool takes_images_;

  ForkSafeMutex mutex_;
  std::optional<FrozenKernel> frozen_;
  std::optional<KernelLimits> limits_;
  std::shared_ptr<SpecializedKernel> for_pieces_;
  std::map<spirv::ImageFacts, std::unique_ptr<SpecializedKernel>> for_images_;
  std::atomic<SpecializedKernel*> latest_for_images_;
  std::list<Entry> specializations_;
  // What a warm launch reads, without the lock.
  std::atomic<bool> is_frozen_;
  std::atomic<const Entry*> latest_;
};

} // namespace specfold::runtime
