#pragma once

#include "backends/commands.hpp"
#include "specfold/error.hpp"

namespace specfold::runtime {

/// Thrown out of a wait when its thread's `Interruption` asks.
struct Interrupted : Error {
  Interrupted() : Error(errc::runtime, "the wait was interrupted") {}
};

/// One time limit for a series of waits.
class Deadline {
public:
  static Deadline never() { return {}; }
  static Deadline after(std::chrono::nanoseconds timeout);

  /// Whether `event` ended in time. Every wait of the runtime goes through here.
  bool await(backend::Event& event) const { return event.known_ended() || wait_for(event); }

private:
  bool wait_for(backend::Event& event) const;
  backend::Timeout left() const;

  std::optional<std::chrono::steady_clock::time_point> at_;
};

} // namespace specfold::runtime
