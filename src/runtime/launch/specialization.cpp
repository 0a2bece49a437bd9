#include "runtime/launch/specialization.hpp"

#include "runtime/variants/background.hpp"
#include "support/fail.hpp"

#include <utility>

namespace specfold::runtime {

const backend::Executable* Specialization::draft(const backend::Launch& launch) {
  const auto& [device, request, digest, mode, folded] = subject_;
  const std::uint32_t allowance = device.draft_allowance(launch.global_size);
  if (allowance == 0 || mode != Variants::automatic || !start_first_code()) return nullptr;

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
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_started_, true) ||
      is_cached(subject_.device, subject_.request, subject_.digest))
    return false;
  const auto task = std::make_shared<std::packaged_task<Code()>>([subject = subject_] {
    return find_or_compile(subject.device, subject.request, subject.digest);
  });
  std::future<Code> code = task->get_future();
  if (!start_in_background(Errand::first_code, [task] { (*task)(); })) return false;
  first_code_ = std::move(code);
  return true;
}

// Threads that come at once share a compilation through the cache, and all but one contest go.
Contest& Specialization::open_contest() try {
  std::unique_lock lock(mutex_);
  is_started_ = true;
  std::future<Code> promised = std::move(first_code_);
  lock.unlock();
  auto contest = std::make_unique<Contest>(
      subject_, promised.valid()
                    ? promised.get()
                    : find_or_compile(subject_.device, subject_.request, subject_.digest));
  lock.lock();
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
