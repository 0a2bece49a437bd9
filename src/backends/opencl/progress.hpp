#pragma once

#include "backends/backend.hpp"

namespace specfold::backend::opencl {

/// How far a queue has come. Safe from any thread. The process waits for its commands at exit,
/// because a driver crashes when its static objects are destroyed under a running command.
class Progress {
public:
  static std::shared_ptr<Progress> create();

  void submitted(EventPtr event);
  void failed(std::exception_ptr failure);

  /// Waits for the commands so far, and keeps any failure. False when the time ran out.
  bool drain(Timeout timeout);
  /// As `Queue::finish`.
  bool finish(Timeout timeout);

private:
  std::mutex mutex_;
  EventPtr last_;
  std::exception_ptr failure_;
};

} // namespace specfold::backend::opencl
