#pragma once

#include "runtime/variants/entrant.hpp"
#include "runtime/variants/meter.hpp"
#include "runtime/variants/record.hpp"
#include "specfold/bundle.hpp"

namespace specfold::runtime {

/// A kernel's first code for some launch facts, and the search for a faster variant of it. All the
/// searching but the compiling happens inside launches. Safe from any thread.
class Contest {
public:
  struct Subject {
    backend::Device& device;
    codegen::Request request;
    cache::Key digest; ///< Of the request's module.
    Variants mode;
    std::vector<std::size_t> folded; ///< The parameters that are constants in that module.
  };

  /// Finds or compiles the variants that earlier processes chose.
  Contest(Subject subject, Code first);

  const backend::Executable& first() const { return *first_.code.executable; }
  /// Of the code that was chosen for the latest launch.
  KernelReport report() const;

  /// Gives a launch that suits the first code to the fastest variant that admits it, or to one that
  /// is being tried. That code lives as long as this object. See `Entrant` for `may_regroup`.
  void direct(backend::Launch& launch, bool may_regroup) {
    const Entrant* chosen = &first_;
    if (const Winners* winners = winners_.load(std::memory_order_acquire))
      for (const Entrant* winner : *winners)
        if (winner->admits(launch, may_regroup)) {
          chosen = winner;
          break;
        }
    latest_.store(chosen, std::memory_order_release);
    // Threads that race here only miscount.
    if (const unsigned pause = pause_.load(std::memory_order_relaxed); pause != 0)
      pause_.store(pause - 1, std::memory_order_relaxed);
    else
      chosen = &attend(launch, may_regroup, *chosen);
    chosen->take(launch);
  }

private:
  using Winners = std::vector<const Entrant*>; ///< A launch runs the first that admits it.
  struct Candidate;
  struct Compilation;

  /// What only a kernel that is launched again needs.
  struct Search {
    codegen::Offer offer;
    ScalarWatch scalars;
    Meter meter{};
    std::chrono::nanoseconds spent{};
    std::shared_ptr<Compilation> compilation{};
    /// The champion that the compilation or the challenger was derived from.
    const Entrant* rival = nullptr;
    const Entrant* challenger = nullptr;
    std::optional<Duel> duel{};
    cache::Key attempt{};  ///< Of the compilation or the duel.
    std::size_t turns = 0; ///< For `Variants::each`.
    unsigned generation = process_generation();
  };

  const Entrant& attend(backend::Launch& launch, bool may_regroup, const Entrant& champion);
  const Entrant& search(Search& state, backend::Launch& launch, bool may_regroup,
                        const Entrant& champion);
  const Entrant& next_in_turn(Search& state, bool may_regroup);

  std::optional<Candidate> next_candidate(const Search& state, bool may_regroup,
                                          const Entrant& champion) const;
  void start_compiling(Search& state, Candidate candidate);
  void start_duel(Search& state);
  void end_duel(Search& state);
  void conclude(const Search& state);

  /// Null if the code cannot stand in for the first.
  const Entrant* enter(const codegen::Variant& variant, Code code);
  const Entrant* enter_now(const codegen::Variant& variant);
  void crown(const Entrant& winner, const Entrant& rival);
  void restore();

  const Subject subject_;
  const Entrant first_;
  const cache::Key key_; ///< Of the first code.

  ForkSafeMutex mutex_;
  std::list<Entrant> entrants_;
  std::list<Winners> rankings_; ///< A launch may still be reading an old one.
  std::vector<cache::Key> tried_;
  std::chrono::nanoseconds compile_time_; ///< The latest.
  std::optional<Search> search_;

  // What every launch uses, without the lock.
  std::atomic<const Winners*> winners_;
  std::atomic<const Entrant*> latest_{&first_};
  std::atomic<unsigned> pause_; ///< Launches until the next that is attended.
};

/// `asked`, or for `automatic` what `SPECFOLD_VARIANTS` says. Throws `errc::invalid` for a word
/// that it does not know.
Variants resolve(Variants asked);

} // namespace specfold::runtime
