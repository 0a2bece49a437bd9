// DLPack capsules, both ways. Streams and devices are settled in `specfold.interop`.

#include "bindings.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <bit>

namespace specfold::python {
namespace {

struct Tensor {
  nb::ndarray<nb::ro> array;
  bool readonly = false;
};

Tensor import_tensor(const nb::capsule& capsule) {
  // A failed attempt leaves the capsule unconsumed.
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false))
    return {nb::ndarray<nb::ro>(writable), false};
  if (nb::ndarray<nb::ro> array; nb::try_cast(capsule, array, false)) return {array, true};
  throw Error(errc::invalid, "__dlpack__ did not give an unused DLPack capsule of version 1");
}

template <class... Access>
nb::object export_tensor(nb::handle owner, const std::vector<std::size_t>& shape,
                         nb::dlpack::dtype dtype, std::pair<int, int> device) {
  return nb::cast(nb::ndarray<nb::array_api, Access...>(
      nb::cast<const Buffer&>(owner).memory.data(), shape.size(), shape.data(), owner, nullptr,
      dtype, device.first, device.second));
}

} // namespace

void bind_dlpack(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor", "Consumes a DLPack capsule and keeps its memory alive.")
      .def("__init__",
           [](Tensor* self, const nb::capsule& capsule) {
             new (self) Tensor(import_tensor(capsule));
           })
      .def_ro("readonly", &Tensor::readonly)
      .def_prop_ro(
          "address",
          [](const Tensor& self) { return std::bit_cast<std::uintptr_t>(self.array.data()); })
      .def_prop_ro("shape",
                   [](const Tensor& self) {
                     return std::vector(self.array.shape_ptr(),
                                        self.array.shape_ptr() + self.array.ndim());
                   })
      .def_prop_ro("strides",
                   [](const Tensor& self) {
                     return std::vector(self.array.stride_ptr(),
                                        self.array.stride_ptr() + self.array.ndim());
                   })
      .def_prop_ro("dtype", [](const Tensor& self) {
        const nb::dlpack::dtype dtype = self.array.dtype();
        return nb::make_tuple(dtype.code, dtype.bits, dtype.lanes);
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
