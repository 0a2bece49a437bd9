// Python objects as kernel arguments and constants. The common ones are read here, with no Python
// frame; `specfold.values` rewrites all others in terms of those.

#include "bindings.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace specfold::python {
namespace {

Value from_int(nb::handle number) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return value;
  if (std::uint64_t large = 0; nb::try_cast(number, large)) return large;
  throw Error(errc::invalid, "the integer does not fit in 64 bits");
}

template <class T> std::optional<Value> read_as(const BufferView& view) {
  // ctypes describes packed structures and unions as one large byte.
  if (view.bytes().size() != sizeof(T)) return Value(std::span<const std::byte>(view.bytes()));
  T value;
  std::memcpy(&value, view->buf, sizeof(T));
  return value;
}

/// NumPy and ctypes scalars and structures.
std::optional<Value> from_item(nb::handle object) {
  const BufferView view(object, PyBUF_ND | PyBUF_FORMAT);
  if (!view || view->ndim != 0) return std::nullopt;
  switch (view.letter()) {
  case 'b': return read_as<signed char>(view);
  case 'B': return read_as<unsigned char>(view);
  case 'h': return read_as<short>(view);
  case 'H': return read_as<unsigned short>(view);
  case 'i': return read_as<int>(view);
  case 'I': return read_as<unsigned>(view);
  case 'l': return read_as<long>(view);
  case 'L': return read_as<unsigned long>(view);
  case 'q': return read_as<long long>(view);
  case 'Q': return read_as<unsigned long long>(view);
  case 'f': return read_as<float>(view);
  case 'd': return read_as<double>(view);
  case 'P': return read_as<const void*>(view);
  default: break;
  }
  if (view->format != nullptr && std::string_view(view->format).starts_with("T{"))
    return Value(std::span<const std::byte>(view.bytes()));
  return std::nullopt;
}

std::optional<Value> from_single(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return from_int(object);
  if (PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
  if (raw == Py_None) return nullptr;
  if (PyBytes_CheckExact(raw)) return bytes_of(nb::borrow<nb::bytes>(object));
  if (const Buffer* buffer = nullptr; nb::try_cast(object, buffer, false)) return buffer->memory;
  if (const Local* local = nullptr; nb::try_cast(object, local, false)) return *local;
  return from_item(object);
}

std::optional<Value> from_plain(nb::handle object) {
  if (!PyTuple_Check(object.ptr()) && !PyList_Check(object.ptr())) return from_single(object);
  Value::List leaves;
  for (const nb::handle item : object) {
    std::optional<Value> leaf = from_single(item);
    if (!leaf) return std::nullopt;
    leaves.push_back(*std::move(leaf));
  }
  return Value(std::move(leaves));
}

Value to_value(nb::handle object, const Layout& layout, nb::handle queue) {
  if (std::optional<Value> value = from_plain(object)) return *std::move(value);
  const nb::object plain =
      nb::module_::import_("specfold.values").attr("simplify")(object, to_python(layout), queue);
  if (std::optional<Value> value = from_plain(plain)) return *std::move(value);
  throw Error(errc::invalid, fmt::format("a value of type {} cannot be converted to {}",
                                         nb::inst_name(object).c_str(), layout.spelling));
}

/// A half travels as its bits as often as not, and a pointer to bytes may point to anything.
bool agree(ScalarType held, ScalarType declared) {
  const auto two_bytes = [](ScalarType type) {
    return type == ScalarType::i16 || type == ScalarType::f16;
  };
  return held == declared || declared == ScalarType::i8 || declared == ScalarType::boolean ||
         (two_bytes(held) && two_bytes(declared));
}

Value checked(const Buffer& buffer, const Parameter& parameter) {
  if (buffer.is_encoded && parameter.element && parameter.element != ScalarType::i8 &&
      parameter.element != buffer.element) {
    throw Error(errc::invalid, "the array holds a type that kernels lack, such as bfloat16; take "
                               "its bits as integers of their size, or convert it");
  }
  if (buffer.element && parameter.element && !agree(*buffer.element, *parameter.element)) {
    throw Error(errc::invalid,
                fmt::format("the array holds {}; convert it, or pass array.view('u1') to have its "
                            "bytes reinterpreted",
                            to_string(*buffer.element)));
  }
  return buffer.memory;
}

Value to_pointer(nb::handle object, const Parameter& parameter, QueuePair queue) {
  if (object.is_none()) return nullptr;
  if (const Buffer* buffer = nullptr; nb::try_cast(object, buffer, false))
    return checked(*buffer, parameter);
  if (const Device& device = queue.native.device(); device.info().abilities.runs_on_host) {
    if (const auto buffer = borrow_host_buffer(device, object)) return checked(*buffer, parameter);
  }
  if (is_tensor(object))
    return checked(borrow_tensor(queue.native, object, !parameter.written), parameter);
  const nb::object pointer =
      nb::module_::import_("specfold.values").attr("as_pointer")(object, queue.object);
  if (nb::isinstance<Buffer>(pointer)) return checked(nb::cast<const Buffer&>(pointer), parameter);
  return to_value(pointer, parameter.layout, queue.object);
}

template <class T> Value to_instance(nb::handle object, std::string_view name) {
  if (nb::isinstance<T>(object)) return nb::cast<const T&>(object);
  throw Error(errc::invalid,
              fmt::format("expected a specfold.{}, got {}", name, nb::inst_name(object).c_str()));
}

/// The message of the error being handled, if it is one of ours from C++ or Python. Rethrows
/// others.
std::string current_refusal() {
  try {
    throw;
  } catch (const Error& error) {
    return error.what();
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("specfold.errors").attr("Error"))) throw;
    return nb::str(error.value()).c_str();
  }
}

} // namespace

Value to_argument(nb::handle object, const Kernel& kernel, std::size_t position, QueuePair queue) {
  const Parameter& parameter = kernel.info().parameters[position];
  try {
    if (parameter.kind == ParameterKind::global_pointer ||
        parameter.kind == ParameterKind::constant_pointer)
      return to_pointer(object, parameter, queue);
    if (parameter.kind == ParameterKind::image) return to_instance<Image>(object, "Image");
    if (parameter.kind == ParameterKind::sampler) return to_instance<Sampler>(object, "Sampler");
    return to_value(object, parameter.layout, queue.object);
  } catch (const std::exception&) {
    const std::string name = parameter.name.empty() ? "" : fmt::format(" '{}'", parameter.name);
    throw Error(errc::kernel_argument,
                fmt::format("kernel '{}', parameter {}{} ({}): {}", kernel.info().name, position,
                            name, parameter.layout.spelling, current_refusal()));
  }
}

Value to_constant(nb::handle object, const ConstantInfo& constant, const Layout& layout) {
  try {
    return to_value(object, layout, nb::none());
  } catch (const std::exception&) {
    const std::string name = constant.name.empty() ? fmt::format("ID {}", constant.ids.front())
                                                   : fmt::format("'{}'", constant.name);
    throw Error(errc::invalid, fmt::format("constant {}: {}", name, current_refusal()));
  }
}

void bind_value(nb::module_& module) {
  nb::class_<Local>(module, "Local", "Fills a work-group pointer with `nbytes` of local memory.")
      .def(
          "__init__",
          [](Local* self, std::int64_t nbytes) {
            if (nbytes < 0)
              throw Error(errc::invalid, fmt::format("local memory cannot have {} bytes", nbytes));
            new (self) Local{static_cast<std::size_t>(nbytes)};
          },
          "nbytes"_a)
      .def_ro("nbytes", &Local::bytes)
      .def("__reduce__",
           [](const Local& self) {
             return nb::make_tuple(nb::type<Local>(), nb::make_tuple(self.bytes));
           })
      .def("__repr__", [](const Local& self) { return nb::str("Local({})").format(self.bytes); });
}

} // namespace specfold::python
