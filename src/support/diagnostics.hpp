#pragma once

// What the environment asks of every program in the process; see docs/debugging.md.

#include "specfold/device.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <cstdlib>

namespace specfold {

/// How much code remembers of its source. Each level has all of the one before.
enum class Detail : std::uint8_t {
  none,
  places,    ///< Lines for our own reports. Machine code has none.
  lines,     ///< Debuggers and profilers are told too.
  variables, ///< The code is not optimized, so that a debugger can show them.
};

constexpr Checks operator|(Checks a, Checks b) {
  return static_cast<Checks>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr Checks operator&(Checks a, Checks b) {
  return static_cast<Checks>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}
constexpr bool has(Checks set, Checks check) { return (set & check) == check; }

struct Diagnostics {
  Checks checks = Checks::none;
  Detail debug = Detail::none;
  bool profiles = false; ///< Commands and compilations go to the journal.

  static constexpr const char* checks_variable = "SPECFOLD_CHECK";
  static constexpr const char* debug_variable = "SPECFOLD_DEBUG";
  static constexpr const char* profile_variable = "SPECFOLD_PROFILE";

  /// Throws `errc::invalid` for a value that means nothing.
  static Diagnostics from_environment() {
    return {choose<Checks>(checks_variable, {{"bounds", Checks::bounds},
                                             {"races", Checks::races},
                                             {"all", Checks::all},
                                             {"none", Checks::none}}),
            choose<Detail>(debug_variable, {{"lines", Detail::lines},
                                            {"variables", Detail::variables},
                                            {"none", Detail::none}}),
            choose<bool>(profile_variable, {{"1", true}, {"0", false}})};
  }

  /// For a version number, by which programs cache their binaries. Empty if nothing is asked for.
  static std::string tag() {
    std::string tag;
    for (const char* variable : {checks_variable, debug_variable, profile_variable})
      if (const char* value = std::getenv(variable); value != nullptr && *value != '\0')
        tag += fmt::format(" {}={}", variable, value);
    return tag;
  }

  Detail detail() const {
    return std::max(debug, checks != Checks::none || profiles ? Detail::places : Detail::none);
  }

  bool operator==(const Diagnostics&) const = default;

private:
  template <class T>
  static T choose(const char* variable,
                  std::initializer_list<std::pair<std::string_view, T>> meanings) {
    const char* value = std::getenv(variable);
    if (value == nullptr || *value == '\0') return {};
    std::string names;
    for (const auto& [name, meaning] : meanings) {
      if (name == value) return meaning;
      names.append(names.empty() ? "" : ", ").append(name);
    }
    fail(errc::invalid, "{} is '{}', but must be one of: {}", variable, value, names);
  }
};

/// What the code generators add to the parameters of a checked kernel, all of 64 bits: the bounds
/// of the first of its `own`, which a GPU reads far sooner there, and the address of its table.
struct CheckParameters {
  static constexpr std::size_t words_per_region = 4;
  static constexpr std::size_t max_regions = 24;

  std::size_t own = 0;

  std::size_t regions() const { return std::min(own, max_regions); }
  std::size_t first_of(std::size_t region) const { return own + (region * words_per_region); }
  std::size_t total() const { return first_of(regions()) + 1; }
};

} // namespace specfold
