#include "runtime/launch/kernel.hpp"

#include "runtime/launch/code_cache.hpp"
#include "runtime/launch/fold_parameters.hpp"
#include "runtime/launch/limits.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold {
namespace runtime {
namespace {

// Past these, a kernel whose launches keep changing is served by code that assumes nothing.
constexpr std::size_t max_specializations = 16;
constexpr std::size_t max_folded_specializations = 64;

std::uint64_t folded_bits(const FrozenKernel& kernel, std::size_t index, const std::byte* block) {
  const std::size_t position = kernel.folded[index];
  std::uint64_t bits = 0;
  std::memcpy(&bits, block + kernel.block.offsets[position],
              kernel.info.parameters[position].layout.size);
  return bits;
}

/// A ragged launch keeps its group size, which comes from a small set.
codegen::LaunchFacts without_promises(const codegen::LaunchFacts& facts) {
  if (!facts.ragged) return {};
  return {.group_size = facts.group_size, .ragged = true};
}

} // namespace

FrozenKernel::FrozenKernel(const program::KernelSource& source)
    : KernelCode(source),
      alignments(spirv::pointer_alignments(module, module.entry_points().front())), block(info),
      folded(folded_positions(source.options, info)) {}

SpecializedKernel::SpecializedKernel(Device device, program::KernelSource source,
                                     std::shared_ptr<VariableStore> variables)
    : device_(std::move(device)), source_(std::move(source)), variables_(std::move(variables)),
      takes_images_(std::ranges::any_of(info().parameters, [](const Parameter& parameter) {
        return parameter.kind == ParameterKind::image || parameter.kind == ParameterKind::sampler;
      })) {}

const FrozenKernel& SpecializedKernel::frozen() {
  if (is_frozen_.load(std::memory_order_acquire)) return *frozen_;
  const std::scoped_lock lock(mutex_);
  try {
    if (takes_images_ && !device_.info().abilities.has_images)
      fail(errc::kernel_not_supported, "it takes images or samplers, which the device lacks");
    if (!frozen_) frozen_.emplace(source_);
  } catch (...) {
    fail_to_build(info(), device_.info());
  }
  is_frozen_.store(true, std::memory_order_release);
  return *frozen_;
}

const Memory& SpecializedKernel::variables() { return variables_->memory(device_, source_); }

KernelLimits SpecializedKernel::limits() {
  if (const std::scoped_lock lock(mutex_); limits_) return *limits_;
  const FrozenKernel& kernel = frozen();
  const std::optional<unsigned> multiple = backend_of(device_).preferred_group_multiple();
  const KernelReport* report = multiple ? nullptr : &obtain({}).contest().first().report();
  KernelLimits found;
  try {
    found = multiple ? derive_limits(kernel, device_.info(), *multiple)
                     : reported_limits(kernel, device_.info(), *report);
  } catch (...) {
    fail_to_build(info(), device_.info());
  }
  const std::scoped_lock lock(mutex_);
  return limits_.emplace(found);
}

std::shared_ptr<SpecializedKernel> SpecializedKernel::for_pieces() {
  const std::scoped_lock lock(mutex_);
  if (for_pieces_) return for_pieces_;
  program::KernelSource source = source_;
  source.is_for_pieces = true;
  return for_pieces_ = std::make_shared<SpecializedKernel>(device_, std::move(source), variables_);
}

SpecializedKernel& SpecializedKernel::for_images(spirv::ImageFacts facts) {
  const std::scoped_lock lock(mutex_);
  const auto found = for_images_.try_emplace(std::move(facts)).first;
  if (!found->second) {
    program::KernelSource source = source_;
    source.images = found->first;
    found->second = std::make_unique<SpecializedKernel>(device_, std::move(source), variables_);
  }
  latest_for_images_.store(found->second.get(), std::memory_order_release);
  return *found->second;
}

Specialization& SpecializedKernel::specialization(const codegen::LaunchFacts& facts,
                                                  const std::byte* block) {
  const FrozenKernel& kernel = frozen();
  const Entry* latest = latest_.load(std::memory_order_acquire);
  bool serves = latest != nullptr && latest->facts == facts &&
                latest->folded_bits.size() == kernel.folded.size();
  for (std::size_t i = 0; serves && i < kernel.folded.size(); ++i)
    serves = latest->folded_bits[i] == folded_bits(kernel, i, block);
  if (serves) return *latest->code;

  Entry wanted{facts};
  for (std::size_t i = 0; i < kernel.folded.size(); ++i)
    wanted.folded_bits.push_back(folded_bits(kernel, i, block));
  return obtain(std::move(wanted));
}

Contest& SpecializedKernel::latest_contest() {
  if (SpecializedKernel* latest = latest_for_images_.load(std::memory_order_acquire))
    return latest->latest_contest();
  const Entry* latest = latest_.load(std::memory_order_acquire);
  return (latest != nullptr ? *latest->code : obtain({})).contest();
}

const SpecializedKernel::Entry* SpecializedKernel::find(const Entry& wanted) const {
  const auto found = std::ranges::find_if(specializations_, [&](const Entry& known) {
    return known.facts == wanted.facts && known.folded_bits == wanted.folded_bits;
  });
  return found == specializations_.end() ? nullptr : &*found;
}

Specialization& SpecializedKernel::obtain(Entry wanted) {
  const std::size_t cap =
      frozen().folded.empty() ? max_specializations : max_folded_specializations;
  std::unique_lock lock(mutex_);
  const Entry* known = find(wanted);
  if (known == nullptr && specializations_.size() >= cap) {
    wanted = {without_promises(wanted.facts)};
    known = find(wanted);
  }
  if (known == nullptr) {
    lock.unlock();
    wanted.code = specialize(wanted);
    lock.lock();
    known = find(wanted);
    if (known == nullptr) known = &specializations_.emplace_back(std::move(wanted));
  }
  latest_.store(known, std::memory_order_release);
  return *known->code;
}

std::unique_ptr<Specialization> SpecializedKernel::specialize(const Entry& wanted) {
  const FrozenKernel& kernel = frozen();
  backend::Device& device = backend_of(device_);
  const bool vectorizes = device.info().abilities.vectorizes;
  codegen::Request request{kernel.module, kernel.info, kernel.traits, wanted.facts,
                           vectorizes ? source_.options.vector_width : 0};
  try {
    cache::Key digest = kernel.digest;
    if (!wanted.folded_bits.empty()) {
      request.module = fold_parameters(kernel.module, kernel.folded, wanted.folded_bits);
      digest = cache::hash(std::as_bytes(request.module.words()));
    }
    return std::make_unique<Specialization>(
        Contest::Subject{device, std::move(request), digest, resolve(source_.options.variants),
                         wanted.folded_bits.empty() ? std::vector<std::size_t>() : kernel.folded});
  } catch (...) {
    fail_to_build(info(), device_.info());
  }
}

} // namespace runtime

const KernelInfo& Kernel::info() const noexcept { return impl_->info(); }

const Device& Kernel::device() const noexcept { return impl_->device(); }

KernelLimits Kernel::limits() const { return impl_->limits(); }

KernelReport Kernel::report() const { return impl_->latest_contest().report(); }

} // namespace specfold
