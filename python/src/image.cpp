// The native parts of `specfold.Image` and `specfold.Sampler`. Enumerators travel as their names.

#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>

namespace specfold::python {
namespace {

template <class Enum> Enum enumerator_named(std::string_view name, std::string_view noun) {
  std::vector<std::string_view> known;
  for (unsigned number = 0; number < 32; ++number) {
    const std::string_view candidate = to_string(static_cast<Enum>(number));
    if (candidate == "unknown") continue;
    if (candidate == name) return static_cast<Enum>(number);
    known.push_back(candidate);
  }
  throw Error(errc::invalid, fmt::format("unknown {} '{}'; expected one of {}", noun, name,
                                         fmt::join(known, ", ")));
}

ImageType to_image_type(std::string_view name) {
  return enumerator_named<ImageType>(name, "type of image");
}

void bind_sampler(nb::module_& module) {
  const auto modes = [](const Sampler& self) {
    return nb::make_tuple(to_string(self.addressing), to_string(self.filter), self.normalized);
  };
  nb::class_<Sampler>(module, "Sampler", "The argument for a `sampler_t`.")
      .def(
          "__init__",
          [](Sampler* self, std::string_view addressing, std::string_view filter, bool normalized) {
            new (self) Sampler{normalized, enumerator_named<Addressing>(addressing, "addressing"),
                               enumerator_named<Filter>(filter, "filter")};
          },
          "addressing"_a = "clamp_to_edge", "filter"_a = "nearest", "normalized"_a = false)
      .def_prop_ro("addressing", [](const Sampler& self) { return to_string(self.addressing); })
      .def_prop_ro("filter", [](const Sampler& self) { return to_string(self.filter); })
      .def_ro("normalized", &Sampler::normalized)
      .def("__reduce__",
           [=](const Sampler& self) { return nb::make_tuple(nb::type<Sampler>(), modes(self)); })
      .def("__repr__",
           [=](const Sampler& self) { return nb::str("Sampler{}").format(modes(self)); });
}

} // namespace

void bind_image(nb::module_& module) {
  bind_sampler(module);
  module.def("image_dimensions",
             [](std::string_view type) { return dimensions_of(to_image_type(type)); });

  nb::class_<ImageLayout>(module, "ImageLayout")
      .def("__init__",
           [](ImageLayout* self, std::string_view type, std::string_view order,
              std::string_view channel_type, const Pixels& size) {
             new (self) ImageLayout{to_image_type(type),
                                    {enumerator_named<ChannelOrder>(order, "channel order"),
                                     enumerator_named<ChannelType>(channel_type, "channel type")},
                                    size};
           })
      .def_prop_ro("pixel_bytes", [](const ImageLayout& self) { return size_of(self.format); });

  nb::class_<Image>(module, "Image")
      .def(nb::init<const Image&>())
      .def(nb::init<const Memory&, const ImageLayout&>())
      .def(nb::init<const Device&, const ImageLayout&>(), nb::call_guard<WithoutGil>())
      .def("_part", &Image::part)
      .def_prop_ro("_memory", [](const Image& self) { return self.memory(); })
      .def_prop_ro("device", [](const Image& self) { return self.memory().device(); })
      .def_prop_ro("type", [](const Image& self) { return to_string(self.layout().type); })
      .def_prop_ro("order", [](const Image& self) { return to_string(self.layout().format.order); })
      .def_prop_ro("channel_type",
                   [](const Image& self) { return to_string(self.layout().format.type); })
      .def_prop_ro("size",
                   [](const Image& self) {
                     const auto [width, height, depth] = self.layout().size;
                     return nb::make_tuple(width, height, depth);
                   })
      .def_prop_ro("pitches", [](const Image& self) {
        return nb::make_tuple(self.pitches().row, self.pitches().slice);
      });
}

} // namespace specfold::python
