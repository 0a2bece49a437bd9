#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <memory_resource>

namespace specfold::python {
namespace {

using namespace std::chrono_literals;

/// Whether the latest wait ended with Ctrl-C. The GIL guards it.
bool interrupted = false;

/// The native part of `specfold.Queue`.
class QueueBase {
public:
  QueueBase(const Device& device, const QueueOptions& options, nb::object stream_owner)
      : stream_owner_(std::move(stream_owner)),
        queue_(without_gil([&] { return std::make_unique<Queue>(device, options); })) {}
  QueueBase(const QueueBase&) = delete;
  QueueBase& operator=(const QueueBase&) = delete;
  ~QueueBase() {
    if (interrupted && Py_IsInitialized() == 0) {
      // A script that Ctrl-C ended must not go on to wait for the same work.
      std::ignore = queue_.release(); // NOLINT(bugprone-unused-return-value)
      stream_owner_.release();
      return;
    }
    without_gil([&] { queue_.reset(); }); // Waits for the commands.
  }

  const Queue& operator*() const { return *queue_; }
  const Queue* operator->() const { return queue_.get(); }

private:
  nb::object stream_owner_;
  std::unique_ptr<Queue> queue_;
};

/// Waits in short spells, between which Ctrl-C is seen.
template <class Waitable> bool wait(const Waitable& waitable, std::optional<double> seconds) {
  constexpr std::chrono::nanoseconds spell = 50ms;
  if (seconds && !(*seconds >= 0)) throw Error(errc::invalid, "a timeout cannot be negative");
  for (;;) {
    const std::chrono::duration<double> left = seconds ? *seconds * 1s : spell;
    const auto next = left < spell ? duration_cast<std::chrono::nanoseconds>(left) : spell;
    const bool complete = without_gil([&] { return waitable.wait_for(next); });
    interrupted = !complete && PyErr_CheckSignals() != 0;
    if (interrupted) nb::raise_python_error();
    if (complete) return true;
    if (seconds && left <= spell) return false;
    if (seconds) *seconds -= spell / 1.0s;
  }
}

nb::object item(nb::handle sequence, std::size_t index) {
  PyObject* found = PySequence_GetItem(sequence.ptr(), static_cast<Py_ssize_t>(index));
  if (found == nullptr) nb::raise_python_error();
  return nb::steal(found);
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

void read_arguments(nb::handle arguments, const Kernel& kernel, QueuePair queue,
                    std::pmr::vector<Value>& values) {
  if (!PyList_Check(arguments.ptr()) && !PyTuple_Check(arguments.ptr())) {
    throw Error(errc::kernel_argument,
                fmt::format("the arguments of kernel '{}' must be a list or a tuple, not {}",
                            kernel.info().name, nb::inst_name(arguments).c_str()));
  }
  const std::size_t count = nb::len(arguments);
  values.reserve(count);
  if (count == kernel.info().parameters.size()) {
    for (std::size_t i = 0; i < count; ++i)
      values.push_back(to_argument(item(arguments, i), kernel, i, queue));
  } else {
    values.assign(count, nullptr); // `submit` reports the wrong count.
  }
}

Event launch(nb::pointer_and_handle<QueueBase> self, const Kernel& kernel, nb::handle arguments,
             nb::handle global_size, nb::handle local_size, nb::handle offset, nb::handle after) {
  const NdRange range{to_range(global_size, "global_size"), to_range(local_size, "local_size"),
                      to_range(offset, "offset")};

  alignas(Value) std::array<std::byte, 24 * sizeof(Value)> stack;
  std::pmr::monotonic_buffer_resource arena(stack.data(), stack.size());
  std::pmr::vector<Value> values(&arena);
  read_arguments(arguments, kernel, {**self.p, self.h}, values);

  const std::vector<Event> events = to_events(after);
  // Any launch may compile: the code depends on the range and on folded arguments too.
  return without_gil([&] { return (*self.p)->submit(kernel, range, values, events); });
}

void prepare(nb::pointer_and_handle<QueueBase> self, const Kernel& kernel, nb::handle arguments,
             nb::handle global_size, nb::handle local_size, nb::handle offset) {
  const NdRange range{to_range(global_size, "global_size"), to_range(local_size, "local_size"),
                      to_range(offset, "offset")};
  std::pmr::vector<Value> values;
  read_arguments(arguments, kernel, {**self.p, self.h}, values);
  without_gil([&] { (*self.p)->prepare(kernel, range, values); });
}

/// Copies between the device and a host buffer, and waits. Ctrl-C can only interrupt the wait for
/// earlier commands, since the buffer must outlive the copy.
template <bool ToHost>
Event copy_with_host(const QueueBase& self, const Buffer& buffer, nb::handle host,
                     nb::handle after) {
  const BufferView view(host, ToHost ? PyBUF_WRITABLE : PyBUF_SIMPLE);
  if (!view) {
    throw Error(errc::invalid, ToHost ? "the destination must be a contiguous, writable array"
                                      : "the source must be a contiguous array");
  }
  const std::vector<Event> events = to_events(after);
  if (!events.empty()) without_gil([&] { return self->barrier(events); });
  wait(*self, std::nullopt);
  return without_gil([&] {
    Event copied = ToHost ? self->copy(view.bytes(), buffer.memory)
                          : self->copy(buffer.memory, std::span<const std::byte>(view.bytes()));
    copied.wait();
    return copied;
  });
}

void bind_event(nb::module_& module) {
  nb::class_<Event>(module, "Event", "The completion of one command.", nb::pooled())
      .def(nb::init<>())
      .def("wait", wait<Event>, "timeout"_a = nb::none())
      .def_prop_ro("is_complete", &Event::is_complete, nb::call_guard<WithoutGil>())
      .def_prop_ro("times", [](const Event& self) {
        wait(self, std::nullopt);
        const EventTimes times = without_gil([&] { return self.times(); });
        return record("EventTimes")(times.submitted, times.started, times.ended);
      });
}

} // namespace

const Queue& native_queue(nb::handle queue) { return *nb::cast<const QueueBase&>(queue); }

Range to_range(nb::handle object, std::string_view name) {
  if (object.is_none()) return {};
  std::array<std::size_t, 3> entries{};
  const auto read = [&](nb::handle entry, std::size_t& to) {
    return PyIndex_Check(entry.ptr()) != 0 && nb::try_cast(entry, to);
  };
  Py_ssize_t count = 1;
  bool valid = true;
  if (PySequence_Check(object.ptr()) == 0) {
    valid = read(object, entries[0]);
  } else {
    count = PySequence_Size(object.ptr());
    if (count < 0) PyErr_Clear();
    valid = count >= 1 && count <= 3;
    for (Py_ssize_t i = 0; valid && i < count; ++i) valid = read(item(object, i), entries[i]);
  }
  if (valid) return Range(std::span<const std::size_t>(entries.data(), count));
  throw Error(errc::nd_range,
              fmt::format("{} must be one to three integers from 0 to 2**64 - 1, not {}", name,
                          nb::repr(object).c_str()));
}

void bind_queue(nb::module_& module) {
  bind_event(module);
  nb::class_<QueueBase>(module, "Queue")
      .def(
          "__init__",
          [](QueueBase* self, const Device& device, bool profiling,
             std::optional<std::uintptr_t> stream, nb::object stream_owner) {
            new (self) QueueBase(device, {profiling, stream}, std::move(stream_owner));
          },
          "device"_a, "profiling"_a, "stream"_a.none(), "stream_owner"_a.none())
      .def_prop_ro("device", [](const QueueBase& self) { return self->device(); })
      .def_prop_ro("profiling", [](const QueueBase& self) { return self->options().profiling; })
      .def_prop_ro("native_handle", [](const QueueBase& self) { return self->native_handle(); })
      .def("launch", launch, "kernel"_a, "arguments"_a, "global_size"_a,
           "local_size"_a = nb::none(), nb::kw_only(), "offset"_a = nb::none(),
           "after"_a = nb::tuple(),
           "Queues one run of `kernel`. Sizes are in SPIR-V order: entry 0 is x.")
      .def("prepare", prepare, "kernel"_a, "arguments"_a, "global_size"_a,
           "local_size"_a = nb::none(), nb::kw_only(), "offset"_a = nb::none(),
           "Checks and compiles as `launch` would, and runs nothing.")
      .def(
          "wait",
          [](const QueueBase& self, std::optional<double> timeout) { return wait(*self, timeout); },
          "timeout"_a = nb::none(),
          "Waits for all commands so far. False when `timeout` seconds pass first.")
      .def(
          "barrier",
          [](const QueueBase& self, nb::handle after) {
            return without_gil(
                [&self, events = to_events(after)] { return self->barrier(events); });
          },
          "after"_a = nb::tuple(), "An event that follows `after` and all earlier commands.")
      .def("_fill",
           [](const QueueBase& self, const Buffer& to, std::size_t offset, const nb::bytes& pattern,
              std::size_t count, nb::handle after) {
             const Memory rest = to.memory.slice(offset, to.memory.size() - offset);
             return without_gil([&, bytes = bytes_of(pattern), events = to_events(after)] {
               return self->fill_bytes(rest, bytes, count, events);
             });
           })
      .def("_copy",
           [](const QueueBase& self, const Buffer& to, const Buffer& from, nb::handle after) {
             return without_gil([&, events = to_events(after)] {
               return self->copy(to.memory, from.memory, events);
             });
           })
      .def("_read", copy_with_host<true>)
      .def("_write", copy_with_host<false>);
}

} // namespace specfold::python
