#include "runtime/launch/specialization.hpp"

#include "support/fail.hpp"
#include "support/stage_log.hpp"

namespace specfold::runtime {

const backend::Executable* Specialization::draft(const backend::Launch& launch) try {
  const auto& [device, request, digest, mode, folded] = subject_;
  if (mode != Variants::automatic || is_dumping() || is_started_.exchange(true)) return nullptr;
  const auto [x, y, z] = launch.global_size;
  const std::uint32_t allowance = device.draft_allowance(request, x * y * z);
  if (allowance == 0 || !compile_in_background(device, request, digest)) return nullptr;
  is_shared_with_background_ = true;

  ScalarWatch numbers(request.info, folded);
  numbers.observe(launch, {});
  try {
    const codegen::Variant variant = with_step(numbers.with_all(), {.draft = allowance});
    draft_ = find_or_compile(device, request_for(request, variant), digest);
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the first code will do.
  }
  return draft_.executable.get();
} catch (...) {
  fail_to_build(subject_.request.info, subject_.device.info());
}

// Threads that come at once share a compilation through the cache, and all but one contest go.
Contest& Specialization::open_contest() try {
  is_started_ = true;
  auto contest = std::make_unique<Contest>(
      subject_, find_or_compile(subject_.device, subject_.request, subject_.digest,
                                is_shared_with_background_ ? Hit::planned : Hit::counted));
  const std::scoped_lock lock(mutex_);
  if (!contest_) contest_ = std::move(contest);
  ready_.store(contest_.get(), std::memory_order_release);
  return *contest_;
} catch (...) {
  fail_to_build(subject_.request.info, subject_.device.info());
}

void fail_to_build(const KernelInfo& kernel, const DeviceInfo& device) {
  const std::string subject =
      fmt::format("cannot build kernel '{}' for {} ({})", kernel.name, device.id, device.name);
  try {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", subject, error.what());
  } catch (const std::bad_alloc&) {
    fail(errc::memory_allocation, "{}: out of memory", subject);
  }
}

} // namespace specfold::runtime
