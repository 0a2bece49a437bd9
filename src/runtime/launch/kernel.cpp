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
constexpr std::size_t max_variants = 16;
constexpr std::size_t max_folded_variants = 64;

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
    : device_(std::move(device)), source_(std::move(source)), variables_(std::move(variables)) {}

const FrozenKernel& SpecializedKernel::frozen() {
  if (is_frozen_.load(std::memory_order_acquire)) return *frozen_;
  const std::scoped_lock lock(mutex_);
  try {
    if (!frozen_) frozen_.emplace(source_);
  } catch (...) {
    fail_to_build();
  }
  is_frozen_.store(true, std::memory_order_release);
  return *frozen_;
}

const Memory& SpecializedKernel::variables() { return variables_->memory(device_, source_); }

KernelLimits SpecializedKernel::limits() {
  if (const std::scoped_lock lock(mutex_); limits_) return *limits_;
  const FrozenKernel& kernel = frozen();
  const std::optional<unsigned> multiple = backend_of(device_).preferred_group_multiple();
  const KernelReport* report = multiple ? nullptr : &obtain({}).executable->report();
  KernelLimits found;
  try {
    found = multiple ? derive_limits(kernel, device_.info(), *multiple)
                     : reported_limits(kernel, device_.info(), *report);
  } catch (...) {
    fail_to_build();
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

const backend::Executable& SpecializedKernel::executable(const codegen::LaunchFacts& facts,
                                                         const std::byte* block) {
  const FrozenKernel& kernel = frozen();
  const Variant* latest = latest_.load(std::memory_order_acquire);
  bool serves = latest != nullptr && latest->facts == facts &&
                latest->folded_bits.size() == kernel.folded.size();
  for (std::size_t i = 0; serves && i < kernel.folded.size(); ++i)
    serves = latest->folded_bits[i] == folded_bits(kernel, i, block);
  if (serves) return *latest->executable;

  Variant wanted{facts};
  for (std::size_t i = 0; i < kernel.folded.size(); ++i)
    wanted.folded_bits.push_back(folded_bits(kernel, i, block));
  return *obtain(std::move(wanted)).executable;
}

const backend::Executable& SpecializedKernel::latest_executable() {
  const Variant* latest = latest_.load(std::memory_order_acquire);
  return *(latest != nullptr ? *latest : obtain({})).executable;
}

const SpecializedKernel::Variant* SpecializedKernel::find(const Variant& wanted) const {
  const auto found = std::ranges::find_if(variants_, [&](const Variant& variant) {
    return variant.facts == wanted.facts && variant.folded_bits == wanted.folded_bits;
  });
  return found == variants_.end() ? nullptr : &*found;
}

const SpecializedKernel::Variant& SpecializedKernel::obtain(Variant wanted) {
  const std::size_t cap = frozen().folded.empty() ? max_variants : max_folded_variants;
  std::unique_lock lock(mutex_);
  const Variant* variant = find(wanted);
  if (variant == nullptr && variants_.size() >= cap) {
    wanted = {without_promises(wanted.facts)};
    variant = find(wanted);
  }
  if (variant == nullptr) {
    lock.unlock();
    wanted.executable = build(wanted);
    lock.lock();
    variant = find(wanted);
    if (variant == nullptr) variant = &variants_.emplace_back(std::move(wanted));
  }
  latest_.store(variant, std::memory_order_release);
  return *variant;
}

std::shared_ptr<const backend::Executable> SpecializedKernel::build(const Variant& variant) {
  const FrozenKernel& kernel = frozen();
  backend::Device& device = backend_of(device_);
  const bool vectorizes = device.info().abilities.vectorizes;
  codegen::Request request{kernel.module, kernel.info, kernel.traits, variant.facts,
                           vectorizes ? source_.options.vector_width : 0};
  try {
    if (variant.folded_bits.empty()) return find_or_compile(device, request, kernel.digest);
    request.module = fold_parameters(kernel.module, kernel.folded, variant.folded_bits);
    return find_or_compile(device, request, cache::hash(std::as_bytes(request.module.words())));
  } catch (...) {
    fail_to_build();
  }
}

void SpecializedKernel::fail_to_build() const {
  const std::string subject = fmt::format("cannot build kernel '{}' for {} ({})", info().name,
                                          device_.info().id, device_.info().name);
  try {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", subject, error.what());
  } catch (const std::bad_alloc&) {
    fail(errc::memory_allocation, "{}: out of memory", subject);
  }
}

} // namespace runtime

const KernelInfo& Kernel::info() const noexcept { return impl_->info(); }

const Device& Kernel::device() const noexcept { return impl_->device(); }

KernelLimits Kernel::limits() const { return impl_->limits(); }

KernelReport Kernel::report() const { return impl_->latest_executable().report(); }

} // namespace specfold
