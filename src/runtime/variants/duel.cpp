#include "runtime/variants/duel.hpp"

#include "runtime/variants/tuning.hpp"

#include <utility>

namespace specfold::runtime {

Duel::Turn Duel::next_turn(std::uint64_t likeness) {
  const Turn turn = choose_turn(likeness);
  challengers_launches_ += turn.is_challengers ? 1 : 0;
  ++launches_without_pair_;
  return turn;
}

Duel::Turn Duel::choose_turn(std::uint64_t likeness) {
  if (challengers_launches_ < warm_ups_) return {.is_challengers = true};
  const auto [entry, is_new] = first_turns_.try_emplace(likeness);
  if (const std::optional<Turn> first = std::exchange(entry->second, std::nullopt))
    return {!first->is_challengers, first->pair};
  // A kind of launch that is new may never come again.
  return entry->second.emplace(Turn{!is_new && dice_() % 2 == 0, ++pairs_begun_});
}

void Duel::record(Turn turn, std::chrono::nanoseconds time) {
  if (turn.pair == 0 || verdict() != Verdict::open) return;
  const auto [first, is_first] = first_times_.try_emplace(turn.pair, time);
  if (is_first) return;
  const std::chrono::duration<double> challenger = turn.is_challengers ? time : first->second;
  const std::chrono::duration<double> champion = turn.is_challengers ? first->second : time;
  first_times_.erase(first);

  if (challenger < tuning::winning_ratio * champion)
    ++lead_;
  else
    lead_ -= challenger > tuning::routed_ratio * champion ? 2 : 1;
  challengers_time_ += challenger;
  champions_time_ += champion;
  ++pairs_ended_;
  launches_without_pair_ = 0;
}

Duel::Verdict Duel::verdict() const {
  if (lead_ >= tuning::lead_to_win) return Verdict::won;
  const bool is_over = lead_ <= -tuning::deficit_to_lose || pairs_ended_ >= tuning::max_pairs ||
                       launches_without_pair_ >= tuning::patience_for_a_pair;
  return is_over ? Verdict::lost : Verdict::open;
}

double Duel::ratio() const {
  return champions_time_.count() > 0 ? challengers_time_ / champions_time_ : 1;
}

} // namespace specfold::runtime
