#pragma once

#include "backends/stopwatch.hpp"
#include "runtime/variants/duel.hpp"
#include "runtime/variants/tuning.hpp"

#include <list>
#include <memory>

namespace specfold::runtime {

/// Estimates how long a kernel has run, from the few launches that are timed.
class Meter { // NOLINT(bugprone-random-generator-seed): any sequence will do.
public:
  /// Reads the samples that have ended, and gives `duel` those that were its turns.
  void collect(std::optional<Duel>& duel);
  /// The duel that they were turns of is over.
  void forget_turns();
  /// In a forked child, launches in flight never end.
  void forget_samples() { unread_.clear(); }

  bool is_full() const { return unread_.size() >= tuning::max_unread_samples; }
  /// For the launch at hand, which also stands for those since the last sample.
  std::shared_ptr<backend::Stopwatch> sample(std::optional<Duel::Turn> turn);
  /// How many launches to leave alone now.
  unsigned pause(bool is_duelling);

  std::chrono::nanoseconds used() const { return used_; }
  /// Of a launch. It is the lesser of the last two samples, since any one may have been held up.
  const backend::Stopwatch::Times& usual() const { return usual_; }

private:
  struct Sample {
    std::shared_ptr<backend::Stopwatch> stopwatch;
    std::uint64_t earlier_launches;
    std::optional<Duel::Turn> turn;
  };

  std::list<Sample> unread_;
  std::uint64_t launches_ = 0;
  std::uint64_t untimed_launches_ = 0; ///< Since the last sample.
  std::chrono::nanoseconds used_{};
  backend::Stopwatch::Times latest_{};
  backend::Stopwatch::Times usual_{};
  std::minstd_rand dice_;
};

} // namespace specfold::runtime
