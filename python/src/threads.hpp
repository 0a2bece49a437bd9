#pragma once

// Crossing between Python and the library's threads and waits.

#include "specfold/event.hpp"

#include <nanobind/nanobind.h>

#include <atomic>

namespace specfold::python {

namespace nb = nanobind;

/// Counts the times that Ctrl-C, or another signal's exception, has ended a wait or the script.
inline std::atomic<unsigned> interruptions;
/// Whether Ctrl-C's exception is on its way up, or about to be raised. Needs the GIL.
bool is_being_interrupted();

/// Lets other Python threads run, and signals end the library's waits. Unlike nanobind's guard, it
/// is safe on a daemon thread while the interpreter exits.
class WithoutGil final : Interruption {
public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  ~WithoutGil() override;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

private:
  bool requested() override;

  PyThreadState* state_;
  std::unique_ptr<nb::python_error> raised_; ///< By a signal's handler.
};

template <class Function> decltype(auto) without_gil(Function&& function) {
  const WithoutGil released;
  return function();
}

/// What the callable raises becomes the task's failure.
std::function<void()> to_host_task(nb::callable callable);
/// What the callable raises goes to `sys.unraisablehook`.
Event::Callback to_callback(nb::callable callable);

void bind_threads(nb::module_& module);

} // namespace specfold::python
