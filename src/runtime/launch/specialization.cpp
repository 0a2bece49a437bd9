#include "runtime/launch/specialization.hpp"

#include "runtime/variants/background.hpp"
#include "support/fail.hpp"
#include "support/stage_log.hpp"

namespace specfold::runtime {

const backend::Executable* Specialization::draft(const backend::Launch& launch) {
  const auto& [device, request, digest, mode, folded] = subject_;
  if (mode != Variants::automatic || is_dumping() || is_started_.exchange(true) ||
      is_cached(device, request, digest))
    return nullptr;
  const auto [x, y, z] = launch.global_size;
  const std::uint32_t allowance = device.draft_allowance(request, x * y * z);
  if (allowance == 0 || !start_first_code()) return nullptr;

  ScalarWatch numbers(request.info, folded);
  numbers.observe(launch, {});
  try {
    const codegen::Variant variant = with_step(numbers.with_all(), {.draft = allowance});
    draft_ = find_or_compile(device, request_for(request, variant), digest);
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the launch waits for the first code.
  }
  return draft_.executable.get();
}

bool Specialization::start_first_code() {
  const auto compile = [subject = subject_] {
    try {
      find_or_compile(subject.device, subject.request, subject.digest, Hit::planned);
    } catch (...) { // NOLINT(bugprone-empty-catch): whoever needs the code will fail likewise.
    }
  };
  return is_shared_with_background_ = start_in_background(Errand::first_code, compile);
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
