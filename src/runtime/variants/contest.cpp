#include "runtime/variants/contest.hpp"

#include "runtime/background.hpp"
#include "support/fail.hpp"

#include <climits>
#include <cstdlib>
#include <utility>

namespace specfold::runtime {

using std::chrono::nanoseconds;

struct Contest::Candidate {
  codegen::Variant variant;
  cache::Key attempt;
};

/// All that the background thread shares with us, so that neither waits for the other.
struct Contest::Compilation {
  codegen::Variant variant;
  Code code; ///< Without an executable if it failed.
  nanoseconds time{};
  std::atomic<bool> has_ended;
};

namespace {

/// A step is tried once for each set of known values, whatever other steps win meanwhile.
cache::Key key_of_attempt(const codegen::Variant& known, const codegen::Knobs& step) {
  return cache::KeyBuilder()
      .bytes(std::as_bytes(std::span(known.scalars)))
      .value(known.global_size)
      .value(step)
      .finish();
}

bool applies(const codegen::Knobs& step, bool may_regroup, const codegen::LaunchFacts& facts) {
  return step.group_size[0] == 0 || (may_regroup && step.group_size != facts.group_size);
}

} // namespace

Variants resolve(Variants asked) {
  const char* setting = std::getenv("SPECFOLD_VARIANTS");
  const std::string_view word = setting != nullptr ? setting : "";
  if (asked != Variants::automatic || word.empty() || word == "on") return asked;
  if (word == "off") return Variants::off;
  if (word == "each") return Variants::each;
  fail(errc::invalid, "SPECFOLD_VARIANTS must be on, off or each, not '{}'", word);
}

Contest::Contest(Subject subject, Code first)
    : subject_(std::move(subject)), first_(subject_.request.info, {}, std::move(first)),
      key_(first_.code.key),
      compile_time_(std::max(first_.code.compile_time, tuning::min_compile_time)),
      // The first launch finds nothing in any cache, and its time says little.
      pause_(subject_.mode == Variants::each ? 0 : 1) {
  if (subject_.mode == Variants::automatic) restore();
}

void Contest::restore() try {
  SearchRecord record = SearchRecord::load(key_);
  Winners ranking;
  for (const codegen::Variant& variant : record.winners)
    if (const Entrant* winner = enter_now(variant)) ranking.push_back(winner);
  if (!ranking.empty()) winners_ = &rankings_.emplace_back(std::move(ranking));
  tried_ = std::move(record.tried);
} catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the search starts anew.
}

KernelReport Contest::report() const {
  const Entrant& latest = *latest_.load(std::memory_order_acquire);
  KernelReport report = latest.code.executable->report();
  report.variant = describe(latest.variant, subject_.request.info);
  return report;
}

const Entrant& Contest::attend(backend::Launch& launch, bool may_regroup, const Entrant& champion) {
  const std::scoped_lock lock(mutex_);
  if (!search_ && subject_.mode != Variants::off)
    search_.emplace(Search{subject_.device.offer_variants(subject_.request, first().report()),
                           ScalarWatch(subject_.request.info, subject_.folded)});
  if (search_ && search_->offer.share != 0) {
    search_->scalars.observe(launch, search_->meter.used());
    if (subject_.mode == Variants::each) return *(latest_ = &next_in_turn(*search_, may_regroup));
    try {
      return search(*search_, launch, may_regroup, champion);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the launch needs no search.
    }
  }
  pause_ = UINT_MAX;
  return champion;
}

const Entrant& Contest::search(Search& state, backend::Launch& launch, bool may_regroup,
                               const Entrant& champion) {
  if (std::exchange(state.generation, process_generation()) != process_generation()) {
    state.compilation.reset();
    state.meter.forget_samples();
  }
  Meter& meter = state.meter;
  meter.collect(state.duel);
  const bool is_decided = state.duel && state.duel->verdict() != Duel::Verdict::open;
  if (is_decided) {
    end_duel(state);
  } else if (state.compilation) {
    if (state.compilation->has_ended) start_duel(state);
  } else if (!state.duel && meter.usual().elapsed >= tuning::min_launch_time &&
             state.spent + compile_time_ <= state.offer.share * meter.used()) {
    state.rival = &champion;
    if (auto candidate = next_candidate(state, may_regroup, champion))
      start_compiling(state, std::move(*candidate));
  }

  const Entrant* chosen = &champion;
  if (!meter.is_full()) {
    std::optional<Duel::Turn> turn;
    if (state.duel && &champion == state.rival && state.challenger->admits(launch, may_regroup))
      turn = state.duel->next_turn(state.scalars.likeness());
    else if (state.duel)
      state.duel->pass();
    if (turn && turn->is_challengers) chosen = state.challenger;
    launch.stopwatch = meter.sample(turn);
  }
  pause_.store(meter.pause(state.duel.has_value()), std::memory_order_relaxed);
  return *chosen;
}

/// Folding comes first, since what it makes constant decides which other steps pay.
std::optional<Contest::Candidate> Contest::next_candidate(const Search& state, bool may_regroup,
                                                          const Entrant& champion) const {
  if (tried_.size() >= tuning::max_tried_variants) return std::nullopt;
  const auto if_new = [&](codegen::Variant variant,
                          const codegen::Knobs& step) -> std::optional<Candidate> {
    const cache::Key attempt = key_of_attempt(variant, step);
    if (variant == champion.variant || std::ranges::count(tried_, attempt) != 0)
      return std::nullopt;
    return Candidate{std::move(variant), attempt};
  };
  if (auto folding = if_new(state.scalars.with_steady(champion.variant), {})) return folding;
  for (const codegen::Knobs& step : state.offer.steps)
    if (applies(step, may_regroup, subject_.request.facts))
      if (auto candidate = if_new(with_step(champion.variant, step), step)) return candidate;
  return std::nullopt;
}

void Contest::start_compiling(Search& state, Candidate candidate) {
  auto compilation = std::make_shared<Compilation>();
  compilation->variant = std::move(candidate.variant);
  const auto compile = [compilation, &device = subject_.device, digest = subject_.digest,
                        request = request_for(subject_.request, compilation->variant)] {
    const auto start = std::chrono::steady_clock::now();
    try {
      compilation->code = find_or_compile(device, request, digest);
    } catch (...) { // NOLINT(bugprone-empty-catch): the variant has lost.
    }
    compilation->time = std::chrono::steady_clock::now() - start;
    compilation->has_ended = true;
  };
  if (!start_in_background(Errand::variant, compile)) return;
  state.compilation = std::move(compilation);
  state.attempt = candidate.attempt;
}

void Contest::start_duel(Search& state) {
  const std::shared_ptr<Compilation> done = std::move(state.compilation);
  state.spent += done->time;
  compile_time_ = std::max(done->code.compile_time, tuning::min_compile_time);
  const bool differs = done->code.executable && done->code.digest != state.rival->code.digest;
  state.challenger = differs ? enter(done->variant, done->code) : nullptr;
  if (state.challenger == nullptr) return conclude(state);
  state.duel.emplace(state.meter.usual().elapsed < tuning::brief_launch ? tuning::brief_warm_ups
                                                                        : 1);
}

void Contest::end_duel(Search& state) {
  const Duel duel = *std::exchange(state.duel, std::nullopt);
  state.meter.forget_turns();
  // The lesser of two samples in a duel is the faster one's.
  const double delay = std::max(duel.ratio() - 1, 0.0) * duel.challengers_launches();
  state.spent += std::chrono::duration_cast<nanoseconds>(delay * state.meter.usual().used);
  if (duel.verdict() == Duel::Verdict::won) crown(*state.challenger, *state.rival);
  conclude(state);
}

void Contest::conclude(const Search& state) {
  tried_.push_back(state.attempt);
  SearchRecord record{.tried = tried_};
  if (const Winners* winners = winners_)
    for (const Entrant* winner : *winners) record.winners.push_back(winner->variant);
  record.store(key_);
}

/// The first code, then each step alone, then all values folded with more and more steps,
/// then a draft.
const Entrant& Contest::next_in_turn(Search& state, bool may_regroup) {
  std::vector<codegen::Variant> turns(1);
  std::vector<codegen::Variant> together{state.scalars.with_all()};
  for (const codegen::Knobs& step : state.offer.steps) {
    if (!applies(step, may_regroup, subject_.request.facts)) continue;
    turns.push_back(with_step({}, step));
    together.push_back(with_step(together.back(), step));
  }
  turns.insert(turns.end(), together.begin(), together.end());
  if (subject_.device.draft_allowance(subject_.request, 1) != 0)
    turns.push_back(with_step(together.front(), {.draft = codegen::Knobs::any_draft}));
  for (;;) {
    const std::size_t turn = state.turns++ % turns.size();
    if (turn == 0) return first_;
    if (const Entrant* entrant = enter_now(turns[turn])) return *entrant;
  }
}

const Entrant* Contest::enter(const codegen::Variant& variant, Code code) {
  if (!can_stand_in(code.executable->report(), first().report())) return nullptr;
  const auto known = std::ranges::find(entrants_, variant, &Entrant::variant);
  if (known != entrants_.end()) return &*known;
  return &entrants_.emplace_back(subject_.request.info, variant, std::move(code));
}

const Entrant* Contest::enter_now(const codegen::Variant& variant) {
  return enter(variant, find_or_compile(subject_.device, request_for(subject_.request, variant),
                                        subject_.digest));
}

/// The winner admits no launch that its rival does not. Just ahead of that, it takes launches from
/// no code that it has not beaten.
void Contest::crown(const Entrant& winner, const Entrant& rival) {
  Winners ranking = winners_ != nullptr ? *winners_ : Winners();
  ranking.insert(std::ranges::find(ranking, &rival), &winner);
  if (winner.admits_as(rival)) std::erase(ranking, &rival);
  if (ranking.size() > tuning::max_winners)
    ranking.erase(ranking.begin() + (ranking.front() == &winner ? 1 : 0));
  winners_ = &rankings_.emplace_back(std::move(ranking));
}

} // namespace specfold::runtime
