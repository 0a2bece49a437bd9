#pragma once

#include <cstddef>
#include <functional>

namespace specfold::frontend {

/// Runs `work` in a forked child, which may take `memory` more bytes. Throws `errc::invalid` with
/// the message of the `Error` that it threw there, or with `on_crash` if it ended any other way.
/// Does nothing where the system refuses a fork.
void run_trial(const std::function<void()>& work, std::size_t memory, const char* on_crash);

} // namespace specfold::frontend
