// DLPack, both ways. Importing is on the path of a launch, so all of it is here.

#include "bindings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <utility>

namespace specfold::python {
namespace {

using Tensor = nb::ndarray<nb::ro>;

/// DLPack forbids 0, which could mean either default stream.
constexpr std::uintptr_t legacy_stream = 1;

/// The `stream` to ask the producer for. Throws if the queue's device cannot reach the tensor.
nb::object consumer_stream(const Queue& queue, nb::handle object) {
  const auto [place, index] = nb::cast<std::pair<int, int>>(object.attr("__dlpack_device__")());
  if (place == nb::device::cpu::value || place == nb::device::cuda_host::value) return nb::none();
  const DeviceInfo& device = queue.device().info();
  const bool managed = place == nb::device::cuda_managed::value;
  const bool on_cuda = managed || place == nb::device::cuda::value;
  if (on_cuda && device.backend == Backend::cuda &&
      (managed || std::cmp_equal(index, device.index)))
    return nb::int_(std::max(queue.native_handle(), legacy_stream));
  const std::string home =
      on_cuda ? fmt::format("cuda:{}", index) : fmt::format("a device of DLPack type {}", place);
  throw Error(errc::invalid, fmt::format("{} cannot reach the memory of {}", device.id, home));
}

nb::object request_capsule(nb::handle object, nb::handle stream) {
  const nb::object dlpack = object.attr("__dlpack__");
  try {
    try {
      return dlpack("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
    }
    return dlpack("stream"_a = stream); // The producer is older than DLPack 1.0.
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError) && !error.matches(PyExc_RuntimeError)) throw;
    throw Error(errc::invalid,
                fmt::format("the array cannot be shared: {}", nb::str(error.value()).c_str()));
  }
}

/// Returns whether the tensor is read-only.
bool consume(nb::handle capsule, Tensor& tensor) {
  // A failed attempt leaves the capsule unconsumed.
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false)) {
    tensor = Tensor(writable);
    return false;
  }
  if (nb::try_cast(capsule, tensor, false)) return true;
  throw Error(errc::invalid, "__dlpack__ did not give an unused DLPack capsule of version 1");
}

void check_layout(const Tensor& tensor) {
  const nb::dlpack::dtype dtype = tensor.dtype();
  if (dtype.lanes != 1 || dtype.bits < 8 || !std::has_single_bit(dtype.bits))
    throw Error(errc::invalid, fmt::format("elements of {} lanes of {} bits are not supported",
                                           dtype.lanes, dtype.bits));
  const std::span shape(tensor.shape_ptr(), tensor.ndim());
  const std::span strides(tensor.stride_ptr(), tensor.ndim());
  std::int64_t step = 1;
  for (std::size_t axis = shape.size(); tensor.size() != 0 && axis-- > 0; step *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != step)
      throw Error(errc::invalid,
                  fmt::format("the array is not contiguous in C order (shape ({}), strides ({})); "
                              "pass a contiguous copy",
                              fmt::join(shape, ", "), fmt::join(strides, ", ")));
  }
}

/// As NumPy's `dtype.kind`. Types that NumPy lacks, such as bfloat16, travel as their bits.
char kind_of(const Tensor& tensor) {
  switch (static_cast<nb::dlpack::dtype_code>(tensor.dtype().code)) {
  case nb::dlpack::dtype_code::Int: return 'i';
  case nb::dlpack::dtype_code::Float: return 'f';
  case nb::dlpack::dtype_code::Complex: return 'c';
  case nb::dlpack::dtype_code::Bool: return 'b';
  default: return 'u';
  }
}

/// The memory keeps `tensor` alive.
std::pair<Memory, const Tensor*> import_tensor(const Queue& queue, nb::handle object) {
  auto owner = std::make_unique<Tensor>();
  const Tensor& tensor = *owner;
  const bool readonly = consume(request_capsule(object, consumer_stream(queue, object)), *owner);
  check_layout(tensor);
  return {Memory::wrap(queue.device(), const_cast<void*>(tensor.data()), tensor.nbytes(),
                       share(std::move(owner)), to_access(readonly)),
          &tensor};
}

template <class... Access>
nb::object export_tensor(nb::handle owner, const std::vector<std::size_t>& shape,
                         nb::dlpack::dtype dtype, std::pair<int, int> device) {
  return nb::cast(nb::ndarray<nb::array_api, Access...>(
      nb::cast<const Buffer&>(owner).memory.data(), shape.size(), shape.data(), owner, nullptr,
      dtype, device.first, device.second));
}

} // namespace

bool is_tensor(nb::handle object) {
  return nb::hasattr(object, "__dlpack__") && !nb::hasattr(object, "__array_interface__");
}

Buffer borrow_tensor(const Queue& queue, nb::handle object) {
  auto [memory, tensor] = import_tensor(queue, object);
  return {std::move(memory), element_of(kind_of(*tensor), tensor->itemsize())};
}

void bind_dlpack(nb::module_& module) {
  module.def("is_tensor", is_tensor, "object"_a.none());
  module.def("import_tensor", [](nb::handle queue, nb::handle object) {
    const auto [memory, tensor] = import_tensor(native_queue(queue), object);
    const std::vector shape(tensor->shape_ptr(), tensor->shape_ptr() + tensor->ndim());
    const std::string dtype = fmt::format("{}{}", kind_of(*tensor), tensor->itemsize());
    return nb::make_tuple(Memory(memory), nb::tuple(nb::cast(shape)), to_python(dtype));
  });
  module.def("export_tensor", [](nb::handle array, const std::vector<std::size_t>& shape,
                                 std::uint8_t code, std::uint8_t bits, std::pair<int, int> device) {
    const nb::dlpack::dtype dtype{code, bits, 1};
    return nb::cast<const Buffer&>(array).memory.access() == MemoryAccess::read_only
               ? export_tensor<nb::ro>(array, shape, dtype, device)
               : export_tensor<>(array, shape, dtype, device);
  });
}

} // namespace specfold::python
