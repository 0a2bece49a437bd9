#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace specfold {

/// Runs `work` on a detached thread to which none of the host's signals are delivered. Throws
/// `errc::runtime` when the system has no thread to give.
void start_thread(std::string name, std::function<void()> work);

/// Runs `work` on such a thread with `stack_size` bytes of stack, and waits for it as if it were a
/// call: `fork` waits too, and what `work` throws is thrown here. Returns false, and leaves the
/// thread to itself, once it has used `max_time` of a processor.
bool run_on_thread(std::size_t stack_size, std::chrono::seconds max_time,
                   std::function<void()> work);

} // namespace specfold
