#pragma once

// Compiling beside the program's own threads.

#include <cstdint>
#include <functional>

namespace specfold::runtime {

enum class Errand : std::uint8_t {
  variant,    ///< One at a time.
  first_code, ///< As many as there are spare cores, since a launch may soon be waiting.
};

/// Runs `job`, which does not throw, on a thread of its own. Returns false and does nothing while
/// too many like it run or they are waited for, and once the process is ending. `exit` waits for
/// the job.
bool start_in_background(Errand errand, std::function<void()> job);

/// Until no such job is running.
void wait_for_background(Errand errand);

} // namespace specfold::runtime
