#include "runtime/variants/background.hpp"

#include "support/fork.hpp"
#include "support/threads.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace specfold::runtime {
namespace {

/// One more than the generation of the process whose job is running, so that a forked child, which
/// lacks the thread, finds itself idle.
std::atomic<unsigned> busy_process;
std::atomic<bool> is_exiting;

unsigned this_process() { return process_generation() + 1; }

void close_background() {
  is_exiting = true;
  wait_for_background();
}

} // namespace

bool start_in_background(std::function<void()> job) {
  unsigned seen = busy_process;
  if (seen == this_process() || !busy_process.compare_exchange_strong(seen, this_process()))
    return false;
  try {
    if (!is_exiting) {
      // It must run before the handler of a GPU's driver, which may have started since the last
      // job.
      std::atexit(close_background);
      start_thread("specfold-tuner", [job = std::move(job)]() mutable {
        job();
        job = nullptr;
        busy_process = 0;
      });
      return true;
    }
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the caller may ask again.
  }
  busy_process = 0;
  return false;
}

void wait_for_background() {
  while (busy_process == this_process()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

} // namespace specfold::runtime
