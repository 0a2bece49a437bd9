#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <bit>
#include <functional>

namespace specfold::python {
namespace {

std::optional<ScalarType> element_of(char kind, std::size_t size) {
  if (kind == 'c') return element_of('f', size / 2);
  const bool real = kind == 'f';
  if (kind == 'b') return ScalarType::boolean;
  if (!real && kind != 'i' && kind != 'u' && kind != 'x') return std::nullopt;
  switch (size) {
  case 2: return real ? ScalarType::f16 : ScalarType::i16;
  case 4: return real ? ScalarType::f32 : ScalarType::i32;
  case 8: return real ? ScalarType::f64 : ScalarType::i64;
  default: return std::nullopt;
  }
}

/// How a NumPy array begins, which is part of NumPy's stable binary interface. Its attributes would
/// take as long to read as the rest of a launch.
struct NumpyArray {
  PyObject head;
  std::byte* data;
  int rank;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* base;
  PyObject* dtype;
  int flags;

  static constexpr int owns_data = 4;

  static const NumpyArray* from(PyObject* object) {
    static PyTypeObject* type = nullptr; // The GIL guards it.
    if (type == nullptr) {
      nb::object found = nb::module_::import_("numpy").attr("ndarray");
      type = reinterpret_cast<PyTypeObject*>(found.release().ptr());
    }
    const bool is_array = object != nullptr && PyObject_TypeCheck(object, type) != 0;
    return is_array ? reinterpret_cast<const NumpyArray*>(object) : nullptr;
  }
};

/// The allocation behind `bytes`, which are all of `object`. Empty unless an object that is known
/// to own its bytes holds them.
std::span<const std::byte> allocation_of(nb::handle object, std::span<const std::byte> bytes) {
  PyObject* root = object.ptr();
  const NumpyArray* array = NumpyArray::from(root);
  while (array != nullptr && (array->flags & NumpyArray::owns_data) == 0)
    array = NumpyArray::from(root = array->base);
  if (root == nullptr) return {};
  if (array == nullptr && !PyBytes_CheckExact(root) && !PyByteArray_CheckExact(root)) return {};
  if (root == object.ptr()) return bytes;
  const BufferView whole(root, PyBUF_ANY_CONTIGUOUS);
  if (!whole) return {};
  const std::less<> before;
  const bool holds = !before(bytes.data(), whole.bytes().data()) &&
                     !before(whole.bytes().data() + whole->len, bytes.data() + bytes.size());
  return holds ? whole.bytes() : std::span<std::byte>();
}

/// `owner` is the array whose bytes these are.
ForeignMemory describe_array(std::uintptr_t address, std::size_t nbytes, nb::object owner,
                             bool readonly) {
  auto* data = reinterpret_cast<std::byte*>(address);
  const std::span<const std::byte> allocation = allocation_of(owner, {data, nbytes});
  return {data, nbytes, share(std::make_unique<nb::object>(std::move(owner))), to_access(readonly),
          allocation};
}

/// Hands the request on to the NumPy view that `Array` makes of itself.
int export_buffer(PyObject* self, Py_buffer* view, int flags) {
  const nb::object host = nb::steal(PyObject_CallMethod(self, "_export_view", nullptr));
  view->obj = nullptr;
  return host.is_valid() ? PyObject_GetBuffer(host.ptr(), view, flags) : -1;
}

const PyType_Slot buffer_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(export_buffer)},
                                    {0, nullptr}};

} // namespace

Buffer make_buffer(Memory memory, char kind, std::size_t itemsize) {
  return {std::move(memory), element_of(kind, itemsize), kind == 'x'};
}

MemoryKind to_kind(std::string_view name) {
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::shared, MemoryKind::host})
    if (name == to_string(kind)) return kind;
  throw Error(
      errc::invalid,
      fmt::format("unknown kind of memory '{}'; the kinds are device, shared and host", name));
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
  return make_buffer(
      Memory::wrap(device, {view->buf, view.bytes().size(), share(std::move(owner)),
                            to_access(view->readonly != 0), allocation_of(object, view.bytes())}),
      real ? 'f' : 'i', size);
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
            return Memory::wrap(device,
                                describe_array(address, nbytes, std::move(owner), readonly));
          },
          "device"_a, "address"_a, "nbytes"_a, "owner"_a.none(), "readonly"_a)
      .def_static(
          "use_host",
          [](const Device& device, std::uintptr_t address, std::size_t nbytes, nb::object owner,
             bool readonly) {
            const ForeignMemory host = describe_array(address, nbytes, std::move(owner), readonly);
            return without_gil([&] { return Memory::use_host(device, host); });
          },
          "device"_a, "address"_a, "nbytes"_a, "owner"_a, "readonly"_a)
      .def_prop_ro("address",
                   [](const Memory& self) { return std::bit_cast<std::uintptr_t>(self.data()); })
      .def_prop_ro("nbytes", &Memory::size)
      .def_prop_ro("kind", [](const Memory& self) { return to_string(self.kind()); })
      .def_prop_ro("device", [](const Memory& self) { return self.device(); });

  module.def(
      "find_allocation",
      [](std::uintptr_t address) { return Memory::find(reinterpret_cast<const void*>(address)); },
      "address"_a, "The whole of the allocation that holds `address`, if specfold made it.");

  nb::class_<Buffer>(module, "Buffer", nb::type_slots(buffer_slots))
      .def(
          "__init__",
          [](Buffer* self, const Memory& memory, char kind, std::size_t itemsize) {
            new (self) Buffer(make_buffer(memory, kind, itemsize));
          },
          "memory"_a, "kind"_a, "itemsize"_a)
      .def("_slice", [](const Buffer& self, std::size_t offset,
                        std::size_t nbytes) { return self.memory.slice(offset, nbytes); })
      .def_prop_ro(
          "address",
          [](const Buffer& self) { return std::bit_cast<std::uintptr_t>(self.memory.data()); })
      .def("_lend", [](const Buffer& self) { self.memory.lend(); })
      .def_prop_ro("nbytes", [](const Buffer& self) { return self.memory.size(); })
      .def_prop_ro("kind", [](const Buffer& self) { return to_string(self.memory.kind()); })
      .def_prop_ro("device", [](const Buffer& self) { return self.memory.device(); })
      .def_prop_ro("readonly", [](const Buffer& self) {
        return self.memory.access() == MemoryAccess::read_only;
      });
}

} // namespace specfold::python
