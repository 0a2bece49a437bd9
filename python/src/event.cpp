#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

namespace specfold::python {

std::chrono::nanoseconds to_timeout(std::optional<double> seconds) {
  constexpr double century = 3e9;
  if (!seconds || *seconds > century) return std::chrono::nanoseconds::max();
  if (!(*seconds >= 0)) throw Error(errc::invalid, "a timeout cannot be negative");
  return duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(*seconds));
}

std::vector<Event> to_events(nb::handle after) {
  if (PyTuple_Check(after.ptr()) && nb::len(after) == 0) return {};
  if (nb::isinstance<Event>(after)) return {nb::cast<Event>(after)};
  std::vector<Event> events;
  for (const nb::handle event : after) {
    if (!nb::isinstance<Event>(event))
      throw Error(errc::invalid,
                  fmt::format("`after` takes events, not {}", nb::inst_name(event).c_str()));
    events.push_back(nb::cast<Event>(event));
  }
  return events;
}

void bind_event(nb::module_& module) {
  nb::class_<Event>(module, "Event", "The progress of one command.", nb::pooled())
      .def(nb::init<>())
      .def(
          "wait",
          [](const Event& self, std::optional<double> timeout) {
            return self.wait_for(to_timeout(timeout));
          },
          "timeout"_a = nb::none(), nb::call_guard<WithoutGil>())
      .def_prop_ro("is_complete", &Event::is_complete, nb::call_guard<WithoutGil>())
      .def_prop_ro(
          "status", [](const Event& self) { return to_string(self.status()); },
          nb::call_guard<WithoutGil>())
      .def_prop_ro("times",
                   [](const Event& self) {
                     const EventTimes times = without_gil([&] {
                       self.wait();
                       return self.times();
                     });
                     return record("EventTimes")(times.submitted, times.started, times.ended);
                   })
      .def(
          "when_submitted",
          [](const Event& self, nb::callable callback) {
            without_gil(
                [&, call = to_callback(std::move(callback))] { self.when_submitted(call); });
          },
          "callback"_a)
      .def(
          "when_started",
          [](const Event& self, nb::callable callback) {
            without_gil([&, call = to_callback(std::move(callback))] { self.when_started(call); });
          },
          "callback"_a)
      .def(
          "when_ended",
          [](const Event& self, nb::callable callback) {
            without_gil([&, call = to_callback(std::move(callback))] { self.when_ended(call); });
          },
          "callback"_a);

  nb::class_<UserEvent, Event>(module, "UserEvent")
      .def(nb::init<>())
      .def("complete", &UserEvent::complete)
      .def("fail", &UserEvent::fail, "reason"_a);
}

} // namespace specfold::python
