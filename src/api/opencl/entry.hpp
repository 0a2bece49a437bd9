#pragma once

// Makes OpenCL's entry points from ordinary functions. Such a function takes a reference where the
// entry point takes a handle, has no `errcode_ret`, and throws its errors.

#include "api/opencl/object.hpp"

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <vector>

namespace specfold::icd {

const cl_icd_dispatch& dispatch_table();

// Each file fills its own part of the table.
void serve_absent_features(cl_icd_dispatch& table);
void serve_arguments(cl_icd_dispatch& table);
void serve_buffers(cl_icd_dispatch& table);
void serve_builds(cl_icd_dispatch& table);
void serve_contexts(cl_icd_dispatch& table);
void serve_devices(cl_icd_dispatch& table);
void serve_events(cl_icd_dispatch& table);
void serve_image_transfers(cl_icd_dispatch& table);
void serve_images(cl_icd_dispatch& table);
void serve_kernel_info(cl_icd_dispatch& table);
void serve_kernels(cl_icd_dispatch& table);
void serve_launches(cl_icd_dispatch& table);
void serve_mappings(cl_icd_dispatch& table);
void serve_partitions(cl_icd_dispatch& table);
void serve_platform(cl_icd_dispatch& table);
void serve_programs(cl_icd_dispatch& table);
void serve_queues(cl_icd_dispatch& table);
void serve_samplers(cl_icd_dispatch& table);
void serve_svm(cl_icd_dispatch& table);
void serve_transfers(cl_icd_dispatch& table);

/// An entry point that the table has no place for, and that applications ask for by name.
using NamedFunction = std::pair<std::string_view, void*>;
using NamedFunctions = std::vector<NamedFunction>;

NamedFunctions usm_functions();
NamedFunctions variable_functions();

/// A string as a template argument.
template <std::size_t length> struct Text {
  // NOLINTNEXTLINE(*-explicit-constructor, *-avoid-c-arrays)
  constexpr Text(const char (&text)[length]) { std::copy_n(text, length, letters); }
  char letters[length]{}; // NOLINT(*-avoid-c-arrays)
};

/// How a parameter crosses the boundary.
template <class Parameter> struct Crossing {
  using Raw = Parameter;
  static Parameter checked(Raw raw) { return raw; }
};

template <class T> struct Crossing<T&> {
  using Raw = typename T::Handle;
  static T& checked(Raw handle) { return T::from(handle); }
};

/// The context of the first argument that has one.
template <class... Raw> const Context* listener_among(Raw... arguments) noexcept {
  const Context* found = nullptr;
  [[maybe_unused]] const auto look_at = [&]<class T>(T argument) {
    if constexpr (std::is_convertible_v<T, const void*>)
      if (const Object* object = found == nullptr ? Object::at(argument) : nullptr)
        found = object->listener();
  };
  (look_at(arguments), ...);
  return found;
}

template <Text name, auto function> struct Entry;

template <Text name, class Result, class... Parameters, Result (*function)(Parameters...)>
struct Entry<name, function> {
  static Outcome run(typename Crossing<Parameters>::Raw... arguments) noexcept {
    try {
      // Braces check the handles from left to right.
      const std::tuple<Parameters...> checked{Crossing<Parameters>::checked(arguments)...};
      if constexpr (std::is_void_v<Result>) {
        std::apply(function, checked);
        return {};
      } else {
        return {CL_SUCCESS, std::apply(function, checked)};
      }
    } catch (...) {
      return report_failure(name.letters, listener_among(arguments...));
    }
  }

  // The type of the table's member picks one of these three.

  static auto call(typename Crossing<Parameters>::Raw... arguments) noexcept {
    if constexpr (std::is_void_v<Result>)
      return run(arguments...).code;
    else
      return static_cast<Result>(run(arguments...).result);
  }

  static Result call(typename Crossing<Parameters>::Raw... arguments, cl_int* code) noexcept
    requires(!std::is_void_v<Result>)
  {
    const Outcome outcome = run(arguments...);
    if (code != nullptr) *code = outcome.code;
    return static_cast<Result>(outcome.result);
  }

  template <class = void>
  static void call(typename Crossing<Parameters>::Raw... arguments) noexcept {
    run(arguments...);
  }
};

#define SERVE(entry_point, function) table.entry_point = Entry<#entry_point, function>::call
#define BY_NAME(entry_point, function)                                                             \
  NamedFunction(#entry_point,                                                                      \
                reinterpret_cast<void*>(entry_point##_fn{Entry<#entry_point, function>::call}))

} // namespace specfold::icd
