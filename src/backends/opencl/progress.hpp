#pragma once

#include "backends/backend.hpp"

namespace specfold::backend::opencl {

/// How far a queue has come. Safe from any thread. The process waits for its commands at exit,
/// because a driver crashes when its static objects are destroyed under a running command.
class Progress {
public:
  static std::shared_ptr<Progress> create();

  void submitted(EventPtr event);
  /// Waits for the commands so far.
  void drain();

private:
  std::mutex mutex_;
  EventPtr last_;
};

} // namespace specfold::backend::opencl
