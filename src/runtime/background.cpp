#include "runtime/background.hpp"

#include "support/fork.hpp"
#include "support/host.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <thread>

namespace specfold::runtime {
namespace {

/// First code may take several times as long as its draft, and a kernel gets none if all are busy.
constexpr unsigned max_codes_behind_drafts = 6;

/// A forked child, which lacks the threads, finds none.
class ThreadCount {
public:
  bool is_zero() const { return own(tally_) == 0; }

  bool add_below(unsigned limit = UINT_MAX) {
    for (Tally seen = tally_; own(seen) < limit;)
      if (tally_.compare_exchange_weak(seen, {process_generation(), own(seen) + 1})) return true;
    return false;
  }

  void remove() {
    Tally seen = tally_;
    while (!tally_.compare_exchange_weak(seen, {seen.generation, seen.threads - 1})) {
    }
  }

private:
  struct alignas(8) Tally {
    unsigned generation;
    unsigned threads;
  };

  static unsigned own(Tally tally) {
    return tally.generation == process_generation() ? tally.threads : 0;
  }

  std::atomic<Tally> tally_;
};

struct Crew {
  ThreadCount jobs;
  ThreadCount waiters; ///< No job starts while there is one, so that it does not wait for ever.
};

std::array<Crew, 2> crews;
std::atomic<bool> is_exiting;

Crew& crew_of(Errand errand) { return crews[static_cast<std::size_t>(errand)]; }

unsigned limit_of(Errand errand) {
  if (errand == Errand::variant) return 1;
  static const unsigned spare_cores = usable_threads() - 1;
  return std::min(spare_cores, max_codes_behind_drafts);
}

void close_background() {
  is_exiting = true;
  wait_for_background(Errand::variant);
  wait_for_background(Errand::first_code);
}

} // namespace

bool start_in_background(Errand errand, std::function<void()> job) {
  ThreadCount& jobs = crew_of(errand).jobs;
  if (!crew_of(errand).waiters.is_zero() || !jobs.add_below(limit_of(errand))) return false;
  try {
    if (!is_exiting) {
      // It must run before the handler of a GPU's driver, which may have started since the last
      // job.
      std::atexit(close_background);
      start_thread(
          errand == Errand::variant ? "specfold-tuner" : "specfold-build",
          [&jobs, job = std::move(job)]() mutable {
            job();
            job = nullptr;
            jobs.remove();
          },
          Start::on_another_core);
      return true;
    }
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the caller may ask again.
  }
  jobs.remove();
  return false;
}

void wait_for_background(Errand errand) {
  auto& [jobs, waiters] = crew_of(errand);
  if (jobs.is_zero()) return;
  waiters.add_below();
  while (!jobs.is_zero()) std::this_thread::sleep_for(std::chrono::microseconds(200));
  waiters.remove();
}

} // namespace specfold::runtime
