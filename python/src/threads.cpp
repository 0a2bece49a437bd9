#include "threads.hpp"

#include "specfold/error.hpp"

#include <unistd.h>

#include <thread>

namespace specfold::python {
namespace {

/// Before Python 3.14, taking the GIL during exit unwinds any thread but the main one, which would
/// end the process at the first `noexcept` frame. Such a thread sleeps here instead.
template <class Work> [[gnu::noinline]] void sleep_if_exiting(const Work& work) {
  struct Sleeper {
    bool unwinding = true;
    ~Sleeper() {
      while (unwinding) pause();
    }
  } sleeper;
  work();
  sleeper.unwinding = false;
}

void take_gil(PyThreadState* state) {
  sleep_if_exiting([&] { PyEval_RestoreThread(state); });
}

/// Each Python function that the library has yet to drop holds a copy. The GIL guards it.
std::shared_ptr<const void>& outstanding = *new std::shared_ptr<const void>(new char);
std::atomic<bool> exiting;
bool raise_is_pending = false; ///< The GIL guards it.

/// A Python function for a thread of the library.
class HostCode {
public:
  explicit HostCode(nb::callable callable) : callable_(callable.release()) {}
  HostCode(const HostCode&) = delete;
  HostCode& operator=(const HostCode&) = delete;
  ~HostCode() {
    with_gil([](nb::handle callable) { callable.dec_ref(); });
  }

  /// False if the interpreter is exiting. `use` must not throw, nor own a Python object.
  template <class Use> bool with_gil(const Use& use) const {
    if (exiting) return false;
    sleep_if_exiting([&] {
      const PyGILState_STATE state = PyGILState_Ensure();
      use(callable_);
      PyGILState_Release(state);
    });
    return true;
  }

private:
  const std::shared_ptr<const void> counted_ = outstanding;
  nb::handle callable_;
};

/// Host tasks and callbacks need the interpreter, so it stays until they have run.
void finish_host_code(bool interrupted) {
  const auto close = [](std::atomic<bool>* flag) { *flag = true; };
  const std::unique_ptr<std::atomic<bool>, decltype(close)> at_the_end(&exiting);
  if (interrupted) ++interruptions;
  while (!interrupted && outstanding.use_count() > 1) {
    without_gil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    if (PyErr_CheckSignals() == 0) continue;
    ++interruptions;
    nb::raise_python_error();
  }
}

} // namespace

bool is_being_interrupted() {
  return raise_is_pending || PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0;
}

bool WithoutGil::requested() {
  take_gil(state_);
  const bool raised = PyErr_CheckSignals() != 0;
  if (raised) {
    raised_ = std::make_unique<nb::python_error>();
    ++interruptions;
  }
  state_ = PyEval_SaveThread();
  return raised;
}

WithoutGil::~WithoutGil() {
  take_gil(state_);
  if (!raised_) return;
  if (std::uncaught_exceptions() != 0) {
    raised_->restore();
    return;
  }
  // A destructor was waiting, and cannot raise. Python does when it next looks for signals.
  const auto raise = [](void* error) {
    raise_is_pending = false;
    std::unique_ptr<nb::python_error>(static_cast<nb::python_error*>(error))->restore();
    return -1;
  };
  raise_is_pending = Py_AddPendingCall(raise, raised_.release()) == 0;
}

std::function<void()> to_host_task(nb::callable callable) {
  return [code = std::make_shared<HostCode>(std::move(callable))] {
    std::string traceback;
    const bool ran = code->with_gil([&](nb::handle task) {
      PyObject* result = PyObject_CallNoArgs(task.ptr());
      if (result == nullptr) traceback = nb::python_error().what();
      Py_XDECREF(result);
    });
    if (!ran) throw Error(errc::runtime, "a host task cannot run while Python exits");
    if (!traceback.empty()) throw Error(errc::runtime, "a host task failed: " + traceback);
  };
}

Event::Callback to_callback(nb::callable callable) {
  return [code = std::make_shared<HostCode>(std::move(callable))](const Event& event) {
    code->with_gil([&](nb::handle callback) {
      PyObject* result =
          PyObject_CallFunction(callback.ptr(), "N", nb::cast(Event(event)).release().ptr());
      if (result == nullptr) PyErr_WriteUnraisable(callback.ptr());
      Py_XDECREF(result);
    });
  };
}

void bind_threads(nb::module_& module) {
  module.def("finish_host_code", finish_host_code);
  module.def("forget_host_code", [] { outstanding = std::make_shared<char>(); });
}

} // namespace specfold::python
