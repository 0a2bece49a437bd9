#pragma once

// One compilation at a time, beside the program's own threads.

#include <functional>

namespace specfold::runtime {

/// Runs `job`, which does not throw, on a thread of its own. Returns false and does nothing while
/// another job runs, or once the process is ending. `exit` waits for the job.
bool start_in_background(std::function<void()> job);

/// Until the job that is running, if any, has ended.
void wait_for_background();

} // namespace specfold::runtime
