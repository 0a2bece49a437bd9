#include "runtime/variants/background.hpp"

#include "runtime/variants/tuning.hpp"
#include "support/fork.hpp"
#include "support/host.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

namespace specfold::runtime {
namespace {

/// Counts running jobs. A forked child, which lacks their threads, finds none.
class JobCount {
public:
  unsigned running() const { return own(tally_); }

  bool add_below(unsigned limit) {
    for (Tally seen = tally_; own(seen) < limit;)
      if (tally_.compare_exchange_weak(seen, {process_generation(), own(seen) + 1})) return true;
    return false;
  }

  void remove() {
    Tally seen = tally_;
    while (!tally_.compare_exchange_weak(seen, {seen.generation, seen.jobs - 1})) {
    }
  }

private:
  struct alignas(8) Tally {
    unsigned generation;
    unsigned jobs;
  };

  static unsigned own(Tally tally) {
    return tally.generation == process_generation() ? tally.jobs : 0;
  }

  std::atomic<Tally> tally_;
};

std::array<JobCount, 2> job_counts;
std::atomic<bool> is_exiting;

JobCount& jobs_of(Errand errand) { return job_counts[static_cast<std::size_t>(errand)]; }

unsigned limit_of(Errand errand) {
  if (errand == Errand::variant) return 1;
  static const unsigned spare_cores = usable_threads() - 1;
  return std::min(spare_cores, tuning::max_codes_behind_drafts);
}

void close_background() {
  is_exiting = true;
  wait_for_background(Errand::variant);
  wait_for_background(Errand::first_code);
}

} // namespace

bool start_in_background(Errand errand, std::function<void()> job) {
  JobCount& jobs = jobs_of(errand);
  if (!jobs.add_below(limit_of(errand))) return false;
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
  while (jobs_of(errand).running() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

} // namespace specfold::runtime
