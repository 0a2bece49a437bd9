#include "bindings.hpp"

namespace specfold::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return; // A signal ended a wait.
    const nb::object raised = nb::module_::import_("specfold.errors")
                                  .attr("error_for")(to_python(to_string(error.code())),
                                                     to_python(std::string_view(error.what())));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

} // namespace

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
  bind_image(module);
  bind_dlpack(module);
  bind_dpctl(module);
  bind_value(module);
  bind_bundle(module);
  bind_threads(module);
  bind_event(module);
  bind_queue(module);
}
