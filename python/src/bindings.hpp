#pragma once

// What the files of the extension module share. The extension holds the paths that must be fast;
// the rest of the package is Python.

#include "buffer_protocol.hpp"
#include "specfold/specfold.hpp"
#include "threads.hpp"

#include <nanobind/nanobind.h>

namespace specfold::python {

using namespace nb::literals;

void bind_bundle(nb::module_& module);
void bind_device(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_dpctl(nb::module_& module);
void bind_event(nb::module_& module);
void bind_image(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_queue(nb::module_& module);
void bind_value(nb::module_& module);

/// An exported buffer, held until destruction. False when the object offers none with `flags`.
class BufferView {
public:
  BufferView(nb::handle object, int flags) noexcept;
  BufferView(const BufferView&) = delete;
  BufferView& operator=(const BufferView&) = delete;
  ~BufferView();

  explicit operator bool() const noexcept { return held_; }
  const Py_buffer* operator->() const noexcept { return &view_; }
  std::span<std::byte> bytes() const noexcept {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }
  /// The `struct` module's letter for one item in the host's byte order, or else zero.
  char letter() const noexcept;

private:
  Py_buffer view_{};
  bool held_;
};

/// The native part of `specfold.Array`.
struct Buffer {
  Memory memory;
  /// Nothing for bytes and records, which may stand for any type.
  std::optional<ScalarType> element;
  /// The elements are the bits of a type that kernels lack, such as bfloat16, and no other's.
  bool is_encoded = false;
};

/// `kind` is a NumPy dtype's, or 'x' for encoded elements.
Buffer make_buffer(Memory memory, char kind, std::size_t itemsize);
MemoryKind to_kind(std::string_view name);

/// The library may drop its last reference during a call that we made without the GIL.
template <class T> std::shared_ptr<const void> share(std::unique_ptr<T> owner) {
  return {owner.release(), [](const T* released) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            delete released;
          }};
}

inline MemoryAccess to_access(bool read_only) {
  return read_only ? MemoryAccess::read_only : MemoryAccess::read_write;
}

/// Borrows a contiguous host buffer without running any Python code, if `object` is one.
std::optional<Buffer> borrow_host_buffer(const Device& device, nb::handle object);

/// Whether `object` is best reached through DLPack. NumPy's own protocols say more.
bool is_tensor(nb::handle object);
/// Borrows a DLPack tensor. Its producer's pending work is put ahead of later commands of `queue`.
/// If it is `only_read`, the producer may give a copy.
Buffer borrow_tensor(const Queue& queue, nb::handle object, bool only_read);

/// A queue as the library sees it and as Python does.
struct QueuePair {
  const Queue& native;
  nb::handle object;
};
const Queue& native_queue(nb::handle queue);

/// `queue` borrows other libraries' arrays. Errors name the parameter.
Value to_argument(nb::handle object, const Kernel& kernel, std::size_t position, QueuePair queue);
/// `layout` is that of `constant` or of one of its leaves. Errors name the constant.
Value to_constant(nb::handle object, const ConstantInfo& constant, const Layout& layout);

nb::object to_python(const Layout& layout);
nb::object to_python(const KernelInfo& kernel);
/// Names come from files, so they need not be UTF-8.
nb::str to_python(std::string_view text);

inline nb::bytes to_python(std::span<const std::byte> bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

inline std::span<const std::byte> bytes_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

/// A class of `specfold.reflection`.
inline nb::object record(const char* name) {
  return nb::module_::import_("specfold.reflection").attr(name);
}

/// One event, or an iterable of them.
std::vector<Event> to_events(nb::handle after);
/// None is for ever.
std::chrono::nanoseconds to_timeout(std::optional<double> seconds);

/// An integer, or a sequence of up to three. None is the empty range.
Range to_range(nb::handle object, std::string_view name);

} // namespace specfold::python
