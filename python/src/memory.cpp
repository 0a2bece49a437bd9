#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string_view.h>

#include <bit>

namespace specfold::python {
namespace {

MemoryKind to_kind(std::string_view name) {
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::shared, MemoryKind::host})
    if (name == to_string(kind)) return kind;
  throw Error(
      errc::invalid,
      fmt::format("unknown kind of memory '{}'; the kinds are device, shared and host", name));
}

/// Hands the request on to the NumPy view that `Array` makes of itself.
int export_buffer(PyObject* self, Py_buffer* view, int flags) {
  const nb::object host = nb::steal(PyObject_CallMethod(self, "_host_view", nullptr));
  view->obj = nullptr;
  return host.is_valid() ? PyObject_GetBuffer(host.ptr(), view, flags) : -1;
}

const PyType_Slot buffer_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(export_buffer)},
                                    {0, nullptr}};

} // namespace

std::optional<ScalarType> element_of(char kind, std::size_t size) {
  if (kind == 'c') return element_of('f', size / 2);
  const bool real = kind == 'f';
  if (kind == 'b') return ScalarType::boolean;
  if (!real && kind != 'i' && kind != 'u') return std::nullopt;
  switch (size) {
  case 2: return real ? ScalarType::f16 : ScalarType::i16;
  case 4: return real ? ScalarType::f32 : ScalarType::i32;
  case 8: return real ? ScalarType::f64 : ScalarType::i64;
  default: return std::nullopt;
  }
}

BufferView::BufferView(nb::handle object, int flags) noexcept
    : held_(PyObject_CheckBuffer(object.ptr()) != 0) {
  if (held_ && PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) {
    PyErr_Clear();
    held_ = false;
  }
}

BufferView::~BufferView() {
  if (held_) PyBuffer_Release(&view_);
}

char BufferView::letter() const noexcept {
  constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';
  std::string_view format = view_.format == nullptr ? "B" : view_.format;
  if (format.starts_with('@') || format.starts_with('=') || format.starts_with(host_order))
    format.remove_prefix(1);
  return format.size() == 1 ? format[0] : '\0';
}

std::optional<Buffer> borrow_host_buffer(const Device& device, nb::handle object) {
  auto owner = std::make_unique<BufferView>(object, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT);
  const BufferView& view = *owner;
  if (!view || view->ndim == 0 || view.letter() == '\0') return std::nullopt;
  const bool real = std::string_view("efd").find(view.letter()) != std::string_view::npos;
  const bool integer = std::string_view("bBhHiIlLqQ").find(view.letter()) != std::string_view::npos;
  const auto size = static_cast<std::size_t>(view->itemsize);
  if ((!real && !integer) || std::bit_cast<std::uintptr_t>(view->buf) % size != 0)
    return std::nullopt;
  return Buffer{Memory::wrap(device, view->buf, view.bytes().size(), share(std::move(owner)),
                             to_access(view->readonly != 0)),
                element_of(real ? 'f' : 'i', size)};
}

void bind_memory(nb::module_& module) {
  nb::class_<Memory>(module, "Memory")
      .def(
          "__init__",
          [](Memory* self, const Device& device, std::size_t nbytes, std::string_view kind) {
            new (self) Memory(without_gil([&] { return Memory(device, nbytes, to_kind(kind)); }));
          },
          "device"_a, "nbytes"_a, "kind"_a)
      .def_static(
          "wrap",
          [](const Device& device, std::uintptr_t address, std::size_t nbytes, nb::object owner,
             bool readonly) {
            return Memory::wrap(device, reinterpret_cast<void*>(address), nbytes,
                                share(std::make_unique<nb::object>(std::move(owner))),
                                to_access(readonly));
          },
          "device"_a, "address"_a, "nbytes"_a, "owner"_a.none(), "readonly"_a);

  nb::class_<Buffer>(module, "Buffer", nb::type_slots(buffer_slots))
      .def(
          "__init__",
          [](Buffer* self, const Memory& memory, char kind, std::size_t itemsize) {
            new (self) Buffer{memory, element_of(kind, itemsize)};
          },
          "memory"_a, "kind"_a, "itemsize"_a)
      .def("_slice", [](const Buffer& self, std::size_t offset,
                        std::size_t nbytes) { return self.memory.slice(offset, nbytes); })
      .def_prop_ro(
          "address",
          [](const Buffer& self) { return std::bit_cast<std::uintptr_t>(self.memory.data()); })
      .def_prop_ro("nbytes", [](const Buffer& self) { return self.memory.size(); })
      .def_prop_ro("kind", [](const Buffer& self) { return to_string(self.memory.kind()); })
      .def_prop_ro("device", [](const Buffer& self) { return self.memory.device(); })
      .def_prop_ro("readonly", [](const Buffer& self) {
        return self.memory.access() == MemoryAccess::read_only;
      });
}

} // namespace specfold::python
