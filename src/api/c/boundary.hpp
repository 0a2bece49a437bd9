#pragma once

// The C interface's handles, and what each of its functions does at its edge.

#include "specfold/bundle.hpp"
#include "specfold/queue.hpp"
#include "specfold/specfold.h"
#include "support/c_boundary.hpp"

struct specfold_device : specfold::Device {};
struct specfold_memory : specfold::Memory {};
struct specfold_image : specfold::Image {};
struct specfold_input_bundle : specfold::InputBundle {};
struct specfold_executable_bundle : specfold::ExecutableBundle {};
struct specfold_kernel : specfold::Kernel {};
struct specfold_mapping : specfold::Mapping {};

struct specfold_queue : specfold::Queue {
  std::vector<specfold::Event> after{}; ///< What each command through this handle depends on.
};

struct specfold_event : specfold::Event {
  std::optional<specfold::UserEvent> user{};
};

namespace specfold::capi {

/// Keeps the message of the exception being handled, and gives its status.
specfold_status record_failure() noexcept;

template <class Body> specfold_status guarded(const Body& body) noexcept {
  try {
    body();
    return SPECFOLD_SUCCESS;
  } catch (...) {
    return record_failure();
  }
}

inline const char* need_text(const char* text, std::string_view name) { return &need(text, name); }

template <class T> const T& need_entry(const std::vector<T>& all, std::size_t index) {
  if (index >= all.size()) fail(errc::invalid, "the index {} is not below {}", index, all.size());
  return all[index];
}

/// Gives the caller a handle to what `make` returns.
template <class Handle, class Make> specfold_status give(Handle** out, const Make& make) noexcept {
  return guarded([&] {
    if (out == nullptr) fail(errc::invalid, "the place for the new handle is NULL");
    *out = nullptr;
    *out = new Handle{make()}; // NOLINT(bugprone-unhandled-exception-at-new)
  });
}

/// The handle is allocated first, so that no call fails once its command is queued.
template <class Command>
specfold_status enqueue(specfold_queue* queue, specfold_event** out_event, const Command& command) {
  if (out_event != nullptr) return give(out_event, [&] { return command(need(queue, "queue")); });
  return guarded([&] { command(need(queue, "queue")); });
}

Value to_value(const specfold_value& value);
/// From what `specfold_sampler` has packed.
Sampler to_sampler(std::uint64_t modes);
MapAccess to_map_access(specfold_map_access access);

} // namespace specfold::capi
