#include "runtime/variants/meter.hpp"

#include <algorithm>
#include <utility>

namespace specfold::runtime {

void Meter::collect(std::optional<Duel>& duel) {
  unread_.remove_if([&](const Sample& sample) {
    // A launch that failed, or was captured into a graph, lets go without a word.
    if (sample.stopwatch.use_count() == 1 && !sample.stopwatch->is_connected()) return true;
    const std::optional<backend::Stopwatch::Times> times = sample.stopwatch->read();
    if (!times) return false;
    usual_ = {std::min(times->elapsed, latest_.elapsed), std::min(times->used, latest_.used)};
    latest_ = *times;
    used_ += times->used + (usual_.used * sample.earlier_launches);
    if (duel && sample.turn) duel->record(*sample.turn, times->elapsed);
    return true;
  });
}

void Meter::forget_turns() {
  for (Sample& sample : unread_) sample.turn.reset();
}

std::shared_ptr<backend::Stopwatch> Meter::sample(std::optional<Duel::Turn> turn) {
  unread_.push_back(
      {std::make_shared<backend::Stopwatch>(), std::exchange(untimed_launches_, 0), turn});
  return unread_.back().stopwatch;
}

unsigned Meter::pause(bool is_duelling) {
  std::uint64_t launches = is_full() ? tuning::launches_between_polls : 0;
  if (!is_duelling) {
    const std::uint64_t mean = std::min<std::uint64_t>(
        {static_cast<std::uint64_t>(tuning::time_between_samples /
                                    std::max(usual_.elapsed, std::chrono::nanoseconds(1))),
         tuning::max_launches_between_samples, launches_ / 2});
    // At a fixed distance, samples could keep step with a cycle of the program.
    launches += dice_() % ((2 * mean) + 1);
  }
  launches_ += launches + 1;
  untimed_launches_ += launches;
  return static_cast<unsigned>(launches);
}

} // namespace specfold::runtime
