#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <random>

namespace specfold::runtime {

/// Decides whether a challenger is faster than the champion. Launches that are alike are paired,
/// one for each in random order, and only who won a pair counts, so no outlier or drift decides.
class Duel {
public:
  enum class Verdict : std::uint8_t { open, won, lost };
  struct Turn {
    bool is_challengers = false;
    unsigned pair = 0; ///< Zero for a launch that only warms the challenger up.
  };

  // NOLINTNEXTLINE(bugprone-random-generator-seed): any sequence will do.
  explicit Duel(unsigned warm_ups) : warm_ups_(warm_ups) {}

  /// Who runs a launch that both could. Launches with the same `likeness` do as much work.
  Turn next_turn(std::uint64_t likeness);
  /// A launch went by that the challenger could not run.
  void pass() { ++launches_without_pair_; }
  void record(Turn turn, std::chrono::nanoseconds time);

  Verdict verdict() const;
  /// The challenger's time as a multiple of the champion's, over all pairs.
  double ratio() const;
  unsigned challengers_launches() const { return challengers_launches_; }

private:
  Turn choose_turn(std::uint64_t likeness);

  unsigned warm_ups_;
  std::minstd_rand dice_;
  std::map<std::uint64_t, std::optional<Turn>> first_turns_; ///< By likeness, until the second.
  std::map<unsigned, std::chrono::nanoseconds> first_times_; ///< By pair, until the second.
  unsigned pairs_begun_ = 0;
  unsigned pairs_ended_ = 0;
  unsigned launches_without_pair_ = 0;
  unsigned challengers_launches_ = 0;
  int lead_ = 0;
  std::chrono::duration<double> champions_time_{};
  std::chrono::duration<double> challengers_time_{};
};

} // namespace specfold::runtime
