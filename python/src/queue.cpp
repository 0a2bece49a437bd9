#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <memory_resource>

namespace specfold::python {
namespace {

/// The native part of `specfold.Queue`.
class QueueBase {
public:
  QueueBase(const Device& device, const QueueOptions& options, nb::object stream_owner)
      : stream_owner_(std::move(stream_owner)),
        queue_(without_gil([&] { return std::make_unique<Queue>(device, options); })) {}
  QueueBase(const QueueBase&) = delete;
  QueueBase& operator=(const QueueBase&) = delete;

  /// Waits for the commands, unless Ctrl-C has ended a wait for them or is ending the script.
  ~QueueBase() {
    struct GiveUp final : Interruption {
      bool requested() override { return true; }
    };
    const bool abandoned =
        is_being_interrupted() ||
        (last_use_ != interruptions && (wait_was_cut_short_ || Py_IsInitialized() == 0));
    const nb::error_scope in_flight;
    without_gil([&] {
      std::optional<GiveUp> give_up;
      if (abandoned) give_up.emplace();
      queue_.reset();
    });
  }

  const Queue& operator*() const {
    last_use_.store(interruptions, std::memory_order_relaxed);
    return *queue_;
  }
  const Queue* operator->() const { return &**this; }

  bool wait(std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max()) const {
    wait_was_cut_short_.store(true, std::memory_order_relaxed);
    const bool finished = (*this)->wait_for(timeout);
    wait_was_cut_short_.store(false, std::memory_order_relaxed);
    return finished;
  }

private:
  nb::object stream_owner_;
  std::unique_ptr<Queue> queue_;
  mutable std::atomic<unsigned> last_use_ = interruptions.load();
  mutable std::atomic<bool> wait_was_cut_short_;
};

nb::object item(nb::handle sequence, std::size_t index) {
  PyObject* found = PySequence_GetItem(sequence.ptr(), static_cast<Py_ssize_t>(index));
  if (found == nullptr) nb::raise_python_error();
  return nb::steal(found);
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

/// The part of a copy's side from `offset` on.
Memory from_offset(const Buffer& buffer, std::size_t offset) {
  return buffer.memory.slice(offset, buffer.memory.size() - offset);
}

/// A rectangular copy's shape, and where it starts on each side.
struct Placement {
  Box box;
  std::size_t to = 0;
  std::size_t from = 0;
};

Event copy(const QueueBase& self, const Buffer& to, const Buffer& from, const Placement* part,
           nb::handle after) {
  return without_gil([&, events = to_events(after)] {
    if (part == nullptr) return self->copy(to.memory, from.memory, events);
    return self->copy_box(from_offset(to, part->to), from_offset(from, part->from), part->box,
                          events);
  });
}

/// Copies between the device and a host buffer, and waits. Earlier commands are waited for first,
/// so that Ctrl-C nearly always leaves nothing queued.
template <bool ToHost>
Event copy_with_host(const QueueBase& self, const Buffer& buffer, nb::handle host,
                     const Placement* part, nb::handle after) {
  auto view = std::make_unique<BufferView>(host, ToHost ? PyBUF_WRITABLE : PyBUF_SIMPLE);
  if (!*view) {
    throw Error(errc::invalid, ToHost ? "the destination must be a contiguous, writable array"
                                      : "the source must be a contiguous array");
  }
  const auto start = [&, bytes = view->bytes()] {
    if (part == nullptr)
      return ToHost ? self->copy(bytes, buffer.memory) : self->copy(buffer.memory, bytes);
    return ToHost
               ? self->copy_box(bytes.subspan(part->to), from_offset(buffer, part->from), part->box)
               : self->copy_box(from_offset(buffer, part->to), bytes.subspan(part->from),
                                part->box);
  };
  return without_gil([&, events = to_events(after)] {
    if (!events.empty()) self->marker(events);
    self.wait();
    Event copied = start();
    try {
      copied.wait();
    } catch (const Error&) {
      if (!copied.is_complete()) std::ignore = view.release(); // The copy still needs the buffer.
      throw;
    }
    return copied;
  });
}

MapAccess to_map_access(std::string_view name) {
  if (name == "read") return MapAccess::read;
  if (name == "read_write") return MapAccess::read_write;
  if (name == "overwrite") return MapAccess::overwrite;
  throw Error(errc::invalid,
              fmt::format("unknown access '{}'; expected read, read_write or overwrite", name));
}

template <Event (Queue::*Mark)(After) const> Event mark(const QueueBase& self, nb::handle after) {
  return without_gil([&, events = to_events(after)] { return (*self.*Mark)(events); });
}

void bind_transfers(nb::module_& module, nb::class_<QueueBase>& queue) {
  using Three = std::array<std::size_t, 3>;
  nb::class_<Placement>(module, "Placement")
      .def("__init__", [](Placement* self, const Three& size, const Three& to, const Three& from) {
        new (self) Placement{
            {size[0], size[1], size[2], {to[1], to[2]}, {from[1], from[2]}}, to[0], from[0]};
      });
  nb::class_<Mapping>(module, "Mapping")
      .def_prop_ro("ready", [](const Mapping& self) { return self.ready(); })
      .def_prop_ro("pitches",
                   [](const Mapping& self) {
                     return nb::make_tuple(self.pitches().row, self.pitches().slice);
                   })
      .def_prop_ro("nbytes", [](const Mapping& self) { return self.bytes().size(); })
      .def_prop_ro("address", [](const Mapping& self) {
        return reinterpret_cast<std::uintptr_t>(self.bytes().data());
      });

  queue
      .def("_fill",
           [](const QueueBase& self, const Buffer& to, std::size_t offset, const nb::bytes& pattern,
              std::size_t count, nb::handle after) {
             const Memory rest = from_offset(to, offset);
             return without_gil([&, bytes = bytes_of(pattern), events = to_events(after)] {
               return self->fill_bytes(rest, bytes, count, events);
             });
           })
      .def("_copy", copy, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("_read", copy_with_host<true>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("_write", copy_with_host<false>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("_map",
           [](const QueueBase& self, const Buffer& buffer, std::string_view access,
              nb::handle after) {
             return without_gil([&, events = to_events(after)] {
               return self->map(buffer.memory, to_map_access(access), events);
             });
           })
      .def("_unmap", [](const QueueBase& self, const Mapping& mapping, nb::handle after) {
        return without_gil([&, events = to_events(after)] { return self->unmap(mapping, events); });
      });
}

void bind_image_commands(nb::class_<QueueBase>& queue) {
  queue
      .def("_fill_image",
           [](const QueueBase& self, const Image& to, const Color& color, nb::handle after) {
             return without_gil(
                 [&, events = to_events(after)] { return self->fill_image(to, color, events); });
           })
      .def("_copy_image",
           [](const QueueBase& self, const Image& to, const Image& from, nb::handle after) {
             return without_gil(
                 [&, events = to_events(after)] { return self->copy_image(to, from, events); });
           })
      .def("_map", [](const QueueBase& self, const Image& image, std::string_view access,
                      nb::handle after) {
        return without_gil([&, events = to_events(after)] {
          return self->map_image(image, to_map_access(access), events);
        });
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
  nb::class_<QueueBase> queue(module, "Queue");
  bind_transfers(module, queue);
  bind_image_commands(queue);
  queue
      .def(
          "__init__",
          [](QueueBase* self, const Device& device, bool profiling,
             std::optional<std::uintptr_t> stream, nb::object stream_owner, bool out_of_order,
             unsigned max_threads) {
            new (self) QueueBase(device, {profiling, stream, out_of_order, max_threads},
                                 std::move(stream_owner));
          },
          "device"_a, "profiling"_a, "stream"_a.none(), "stream_owner"_a.none(), "out_of_order"_a,
          "max_threads"_a = 0)
      .def_prop_ro("device", [](const QueueBase& self) { return self->device(); })
      .def_prop_ro("profiling", [](const QueueBase& self) { return self->options().profiling; })
      .def_prop_ro("out_of_order",
                   [](const QueueBase& self) { return self->options().out_of_order; })
      .def_prop_ro(
          "native_handle", [](const QueueBase& self) { return self->native_handle(); },
          nb::call_guard<WithoutGil>())
      .def("launch", launch, "kernel"_a, "arguments"_a, "global_size"_a,
           "local_size"_a = nb::none(), nb::kw_only(), "offset"_a = nb::none(),
           "after"_a = nb::tuple(),
           "Queues one run of `kernel`. Sizes are in SPIR-V order: entry 0 is x.")
      .def("prepare", prepare, "kernel"_a, "arguments"_a, "global_size"_a,
           "local_size"_a = nb::none(), nb::kw_only(), "offset"_a = nb::none(),
           "Checks and compiles as `launch` would, and runs nothing.")
      .def(
          "wait",
          [](const QueueBase& self, std::optional<double> timeout) {
            const std::chrono::nanoseconds limit = to_timeout(timeout);
            // On the host, asking costs less than releasing the GIL.
            if (self->device().info().abilities.runs_on_host && self.wait({})) return true;
            return without_gil([&] { return self.wait(limit); });
          },
          "timeout"_a = nb::none(),
          "Waits for all commands so far. False when `timeout` seconds pass first.")
      .def("marker", mark<&Queue::marker>, "after"_a = nb::tuple(),
           "An event that follows `after` and all earlier commands.")
      .def("barrier", mark<&Queue::barrier>, "after"_a = nb::tuple(),
           "A marker that all later commands wait for.")
      .def(
          "host_task",
          [](const QueueBase& self, nb::callable task, nb::handle after) {
            return without_gil([&, events = to_events(after), run = to_host_task(std::move(task))] {
              return self->host_task(run, events);
            });
          },
          "task"_a, nb::kw_only(), "after"_a = nb::tuple(),
          "Calls `task()` on another thread, as a command.")
      .def(
          "_follow_stream",
          [](const QueueBase& self, std::uintptr_t stream) { self->follow_stream(stream); },
          nb::call_guard<WithoutGil>())
      .def(
          "_precede_stream",
          [](const QueueBase& self, std::uintptr_t stream) { self->precede_stream(stream); },
          nb::call_guard<WithoutGil>());
}

} // namespace specfold::python
