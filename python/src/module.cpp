#include "bindings.hpp"

#include <unistd.h>

namespace specfold::python {
namespace {

/// Before Python 3.14, taking the GIL during exit unwinds a daemon thread, which would end the
/// process at the first `noexcept` frame. Such a thread sleeps here instead.
[[gnu::noinline]] void take_gil_or_sleep(PyThreadState* state) {
  struct Sleeper {
    bool unwinding = true;
    ~Sleeper() {
      while (unwinding) pause();
    }
  } sleeper;
  PyEval_RestoreThread(state);
  sleeper.unwinding = false;
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = nb::module_::import_("specfold.errors")
                                  .attr("error_for")(to_python(to_string(error.code())),
                                                     to_python(std::string_view(error.what())));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

} // namespace

WithoutGil::~WithoutGil() { take_gil_or_sleep(state_); }

nb::str to_python(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) nb::raise_python_error();
  return nb::steal<nb::str>(decoded);
}

} // namespace specfold::python

NB_MODULE(_core, module) { // NOLINT(performance-unnecessary-value-param)
  using namespace specfold::python;
  // A script may end with commands in flight, and these hold objects.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = SPECFOLD_VERSION;

  bind_device(module);
  bind_memory(module);
  bind_dlpack(module);
  bind_dpctl(module);
  bind_value(module);
  bind_bundle(module);
  bind_queue(module);
}
