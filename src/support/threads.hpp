#pragma once

#include <functional>
#include <string>

namespace specfold {

/// Runs `work` on a detached thread to which none of the host's signals are delivered. Throws
/// `errc::runtime` when the system has no thread to give.
void start_thread(std::string name, std::function<void()> work);

} // namespace specfold
