#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <string>

namespace specfold {

/// A thread that is started while this lives gets none of the host's signals. It inherits the mask,
/// so there is no moment at which it can take one.
class BlockSignals {
public:
  BlockSignals();
  ~BlockSignals();
  BlockSignals(const BlockSignals&) = delete;
  BlockSignals& operator=(const BlockSignals&) = delete;

private:
  sigset_t saved_{};
};

/// Left to itself, Linux may queue a new thread behind the one that started it.
enum class Start : std::uint8_t { anywhere, on_another_core };

/// Runs `work` on a detached thread to which none of the host's signals are delivered. Throws
/// `errc::runtime` when the system has no thread to give.
void start_thread(std::string name, std::function<void()> work, Start start = Start::anywhere);

} // namespace specfold
