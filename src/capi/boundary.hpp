#pragma once

// What every function of the C interface does at its edge: check pointers and stop exceptions.

#include "specfold/bundle.hpp"
#include "specfold/queue.hpp"
#include "specfold/specfold.h"
#include "support/fail.hpp"

struct specfold_device : specfold::Device {};
struct specfold_memory : specfold::Memory {};
struct specfold_input_bundle : specfold::InputBundle {};
struct specfold_executable_bundle : specfold::ExecutableBundle {};
struct specfold_kernel : specfold::Kernel {};
struct specfold_queue : specfold::Queue {};
struct specfold_event : specfold::Event {};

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

template <class T> T& need(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(errc::invalid, "`{}` is NULL", name);
  return *pointer;
}

inline const char* need_text(const char* text, std::string_view name) { return &need(text, name); }

template <class T> std::span<T> need_array(T* first, std::size_t count, std::string_view name) {
  return count == 0 ? std::span<T>() : std::span(&need(first, name), count);
}

inline std::span<std::byte> need_bytes(void* data, std::size_t size, std::string_view name) {
  return need_array(static_cast<std::byte*>(data), size, name);
}

inline std::span<const std::byte> need_bytes(const void* data, std::size_t size,
                                             std::string_view name) {
  return need_array(static_cast<const std::byte*>(data), size, name);
}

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

Value to_value(const specfold_value& value);

} // namespace specfold::capi
