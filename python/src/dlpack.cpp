// DLPack, both ways. Importing is on the path of a launch, so all of it is here.

#include "bindings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace specfold::python {
namespace {

// nanobind's arrays neither show nor set a tensor's flags, so the capsules are handled here.
using Tensor = nb::dlpack::dltensor;
using TypeCode = nb::dlpack::dtype_code;

/// `DLManagedTensor`, from before version 1.
struct LegacyTensor {
  Tensor tensor;
  void* context;
  void (*deleter)(LegacyTensor*);

  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";
};

/// `DLManagedTensorVersioned`. Another major version may differ after `deleter`.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;

  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";
  static constexpr std::uint32_t our_major = 1;
  static constexpr std::uint32_t our_minor = 1;
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t is_copied = 2;
};

/// DLPack forbids 0, which could mean either default stream.
constexpr std::uintptr_t legacy_stream = 1;

template <class... Parts>
[[noreturn]] void refuse_tensor(fmt::format_string<Parts...> message, Parts&&... parts) {
  throw Error(errc::invalid, fmt::format(message, std::forward<Parts>(parts)...));
}

bool is_on_host(int place) {
  return place == nb::device::cpu::value || place == nb::device::cuda_host::value ||
         place == nb::device::rocm_host::value;
}

void check_place(const DeviceInfo& device, int place, int index) {
  if (is_on_host(place)) return;
  const bool managed = place == nb::device::cuda_managed::value;
  const int type = managed ? nb::device::cuda::value : place;
  if (type != 0 && type == device.abilities.dlpack_device_type &&
      (managed || std::cmp_equal(index, device.index)))
    return;
  if (type == nb::device::cuda::value)
    refuse_tensor("{} cannot reach the memory of cuda:{}", device.id, index);
  refuse_tensor("{} cannot reach the memory of a device of DLPack type {}", device.id, place);
}

/// The `stream` to ask the producer for. Throws if the queue's device cannot reach the tensor.
nb::object consumer_stream(const Queue& queue, nb::handle object) {
  const auto [place, index] = nb::cast<std::pair<int, int>>(object.attr("__dlpack_device__")());
  check_place(queue.device().info(), place, index);
  if (is_on_host(place)) return nb::none();
  return nb::int_(std::max(queue.native_handle(), legacy_stream));
}

/// Null if the producer is too old for the arguments that `call` passes.
template <class Call> nb::object unless_too_old(const Call& call) {
  try {
    return call();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return {};
  }
}

nb::object request_capsule(nb::handle object, nb::handle stream, bool may_copy) {
  const nb::object dlpack = object.attr("__dlpack__");
  const nb::tuple version = nb::make_tuple(VersionedTensor::our_major, VersionedTensor::our_minor);
  try {
    nb::object capsule;
    if (!may_copy)
      capsule = unless_too_old(
          [&] { return dlpack("stream"_a = stream, "max_version"_a = version, "copy"_a = false); });
    if (!capsule.is_valid())
      capsule =
          unless_too_old([&] { return dlpack("stream"_a = stream, "max_version"_a = version); });
    return capsule.is_valid() ? capsule : dlpack("stream"_a = stream);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError) && !error.matches(PyExc_RuntimeError) &&
        !error.matches(PyExc_ValueError))
      throw;
    refuse_tensor("the array cannot be shared: {}", nb::str(error.value()).c_str());
  }
}

struct Consumed {
  const Tensor* tensor;
  std::uint64_t flags;
  std::shared_ptr<const void> owner;
};

/// Null unless `capsule` is an unused one of this type.
template <class Managed> std::shared_ptr<Managed> take_from(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Managed::name) == 0) return nullptr;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  return {managed, [](Managed* released) {
            if (released->deleter == nullptr || !nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            const nb::error_scope pending;
            released->deleter(released);
          }};
}

Consumed consume(nb::handle capsule) {
  if (auto managed = take_from<VersionedTensor>(capsule)) {
    if (managed->major != VersionedTensor::our_major)
      refuse_tensor("version {}.{} of DLPack is not supported", managed->major, managed->minor);
    return {&managed->tensor, managed->flags, std::move(managed)};
  }
  if (auto managed = take_from<LegacyTensor>(capsule))
    return {&managed->tensor, 0, std::move(managed)};
  refuse_tensor("__dlpack__ did not give an unused DLPack capsule");
}

/// As NumPy's `dtype.kind`, or 'x' for a type that NumPy lacks.
char kind_of(nb::dlpack::dtype dtype) {
  if (dtype.lanes != 1 || dtype.bits < 8 || !std::has_single_bit(dtype.bits))
    refuse_tensor("elements of {} lanes of {} bits are not supported", dtype.lanes, dtype.bits);
  const auto sized = [&](char kind, unsigned least, unsigned most) {
    if (dtype.bits < least || dtype.bits > most)
      refuse_tensor("elements of DLPack type {} with {} bits are not supported", dtype.code,
                    dtype.bits);
    return kind;
  };
  switch (static_cast<TypeCode>(dtype.code)) {
  case TypeCode::Int: return sized('i', 8, 64);
  case TypeCode::UInt: return sized('u', 8, 64);
  case TypeCode::Float: return sized('f', 16, 64);
  case TypeCode::Bfloat: return sized('x', 16, 16);
  case TypeCode::Complex: return sized('c', 32, 128);
  case TypeCode::Bool: return sized('b', 8, 8);
  default: return sized('x', 8, 64);
  }
}

std::span<const std::int64_t> shape_of(const Tensor& tensor) {
  if (tensor.ndim < 0 || (tensor.ndim != 0 && tensor.shape == nullptr))
    refuse_tensor("the tensor has {} dimensions, and no such shape", tensor.ndim);
  return {tensor.shape, static_cast<std::size_t>(tensor.ndim)};
}

/// Throws unless the tensor is compact and in C order, as it is when it has no strides.
std::size_t compact_bytes(const Tensor& tensor) {
  const std::span<const std::int64_t> shape = shape_of(tensor);
  const auto refuse_shape = [&] {
    refuse_tensor("an array cannot have the shape ({})", fmt::join(shape, ", "));
  };
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) refuse_shape();
  if (std::ranges::count(shape, 0) != 0) return 0;
  std::int64_t count = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (tensor.strides != nullptr && shape[axis] != 1 && tensor.strides[axis] != count)
      refuse_tensor("the array is not contiguous in C order (shape ({}), strides ({})); "
                    "pass a contiguous copy",
                    fmt::join(shape, ", "),
                    fmt::join(std::span(tensor.strides, shape.size()), ", "));
    if (__builtin_mul_overflow(count, shape[axis], &count)) refuse_shape();
  }
  if (__builtin_mul_overflow(count, tensor.dtype.bits / 8, &count)) refuse_shape();
  return count;
}

struct Imported {
  Memory memory; ///< It keeps `tensor` alive.
  const Tensor* tensor;
  char kind;
};

Imported import_tensor(const Queue& queue, nb::handle object, bool only_read) {
  auto [tensor, flags, owner] =
      consume(request_capsule(object, consumer_stream(queue, object), only_read));
  if (!only_read && (flags & VersionedTensor::is_copied) != 0)
    refuse_tensor("the array cannot be shared: its producer gave a copy, so writes would be lost");
  check_place(queue.device().info(), tensor->device.device_type, tensor->device.device_id);
  // The producer has made only one of an out-of-order queue's streams wait.
  if (queue.options().out_of_order && queue.device().info().abilities.takes_cuda_stream)
    without_gil([&] { queue.follow_stream(queue.native_handle()); });
  const char kind = kind_of(tensor->dtype);
  const std::size_t bytes = compact_bytes(*tensor);
  void* data = tensor->data == nullptr
                   ? nullptr
                   : static_cast<std::byte*>(tensor->data) + tensor->byte_offset;
  const MemoryAccess access = to_access(only_read || (flags & VersionedTensor::read_only) != 0);
  return {Memory::wrap(queue.device(), data, bytes, std::move(owner), access), tensor, kind};
}

/// What an exported tensor points to. Its consumer may delete it on any thread.
template <class Managed> struct Exported {
  Managed managed{};
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::shared_ptr<const void> owner;
};

template <class Managed>
nb::object make_capsule(Managed header, std::vector<std::int64_t> shape, nb::object owner) {
  auto exported = std::make_unique<Exported<Managed>>(Exported<Managed>{header, std::move(shape)});
  exported->owner = share(std::make_unique<nb::object>(std::move(owner)));
  exported->strides.assign(exported->shape.size(), 1);
  for (std::size_t axis = exported->shape.size(); axis-- > 1;)
    exported->strides[axis - 1] =
        exported->strides[axis] * std::max<std::int64_t>(exported->shape[axis], 1);

  Managed& managed = exported->managed;
  managed.tensor.ndim = static_cast<std::int32_t>(exported->shape.size());
  managed.tensor.shape = exported->shape.data();
  managed.tensor.strides = exported->strides.data();
  managed.context = exported.get();
  managed.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->context); };
  PyObject* capsule = PyCapsule_New(&managed, Managed::name, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::name) == 0) return; // A consumer has taken it.
    const nb::error_scope pending;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) nb::raise_python_error();
  std::ignore = exported.release(); // NOLINT(bugprone-unused-return-value)
  return nb::steal(capsule);
}

nb::object export_tensor(nb::object owner, std::uintptr_t address, std::vector<std::int64_t> shape,
                         std::pair<std::uint8_t, std::uint8_t> type, std::pair<int, int> device,
                         bool versioned, bool readonly, bool copied) {
  const bool is_empty = std::ranges::count(shape, 0) != 0;
  const Tensor tensor{.data = is_empty ? nullptr : reinterpret_cast<void*>(address),
                      .device = {device.first, device.second},
                      .dtype = {type.first, type.second, 1}};
  if (!versioned)
    return make_capsule(LegacyTensor{.tensor = tensor}, std::move(shape), std::move(owner));
  return make_capsule(VersionedTensor{.major = VersionedTensor::our_major,
                                      .minor = VersionedTensor::our_minor,
                                      .flags = (readonly ? VersionedTensor::read_only : 0) |
                                               (copied ? VersionedTensor::is_copied : 0),
                                      .tensor = tensor},
                      std::move(shape), std::move(owner));
}

} // namespace

bool is_tensor(nb::handle object) {
  return nb::hasattr(object, "__dlpack__") && !nb::hasattr(object, "__array_interface__");
}

Buffer borrow_tensor(const Queue& queue, nb::handle object, bool only_read) {
  auto [memory, tensor, kind] = import_tensor(queue, object, only_read);
  return make_buffer(std::move(memory), kind, tensor->dtype.bits / 8);
}

void bind_dlpack(nb::module_& module) {
  module.def("is_tensor", is_tensor, "object"_a.none());
  module.def("import_tensor", [](nb::handle queue, nb::handle object, bool only_read) {
    const auto [memory, tensor, kind] = import_tensor(native_queue(queue), object, only_read);
    const std::span<const std::int64_t> shape = shape_of(*tensor);
    return nb::make_tuple(Memory(memory),
                          nb::tuple(nb::cast(std::vector(shape.begin(), shape.end()))),
                          nb::make_tuple(tensor->dtype.code, tensor->dtype.bits));
  });
  module.def("export_tensor", export_tensor, "owner"_a, "address"_a, "shape"_a, "type"_a,
             "device"_a, nb::kw_only(), "versioned"_a, "readonly"_a, "copied"_a);
}

} // namespace specfold::python
