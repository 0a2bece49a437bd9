#pragma once

// Inside the driver an error is an exception with a sentence. It becomes a code at the entry point.

#include "api/opencl/cl.hpp"
#include "specfold/error.hpp"

#include <fmt/core.h>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace specfold::icd {

class Context;

struct Refusal : std::runtime_error {
  Refusal(cl_int code, const std::string& sentence, void* result = nullptr)
      : std::runtime_error(sentence), code(code), result(result) {}

  cl_int code;
  void* result; ///< What the call returns all the same.
};

template <class... Args>
[[noreturn]] void refuse(cl_int code, fmt::format_string<Args...> sentence, Args&&... args) {
  throw Refusal(code, fmt::format(sentence, std::forward<Args>(args)...));
}

template <class... Args>
void require(bool holds, cl_int code, fmt::format_string<Args...> sentence, Args&&... args) {
  if (!holds) [[unlikely]]
    refuse(code, sentence, std::forward<Args>(args)...);
}

/// Calls `action`, and gives `code` to the runtime's errors of one `kind`.
template <class Action> auto with_code(errc kind, cl_int code, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.code() != kind) throw;
    throw Refusal(code, error.what());
  }
}

template <class T> T* not_null(T* pointer, std::string_view name) {
  require(pointer != nullptr, CL_INVALID_VALUE, "`{}` is NULL", name);
  return pointer;
}

/// A list that is NULL exactly when its length is zero.
template <class T>
std::span<T> optional_list(T* first, cl_uint count, std::string_view name,
                           cl_int code = CL_INVALID_VALUE) {
  require((first == nullptr) == (count == 0), code, "`{}` is {}NULL, but its length is {}", name,
          first == nullptr ? "" : "not ", count);
  return {first, count};
}

template <class T> std::span<T> required_list(T* first, cl_uint count, std::string_view name) {
  require(count != 0, CL_INVALID_VALUE, "`{}` is empty", name);
  return {not_null(first, name), count};
}

template <class Callback> void check_callback(Callback* callback, const void* user_data) {
  require(callback != nullptr || user_data == nullptr, CL_INVALID_VALUE,
          "there is `user_data`, but no callback");
}

/// Whether `SPECFOLD_LOG` is set.
bool is_logging() noexcept;
/// Gives a sentence to the context's callback, and to standard error if `is_logging`.
void tell(const Context* context, const std::string& sentence);

/// For a command's failure that is being handled. A kernel's own, such as an assertion, is its
/// output: it goes to standard error, once however many commands and waits it fails.
void show_kernel_failure(const Error& failure);

struct Outcome {
  cl_int code = CL_SUCCESS;
  void* result = nullptr;
};

/// Tells of the exception that is being handled, and gives its code.
Outcome report_failure(std::string_view call, const Context* context) noexcept;

} // namespace specfold::icd
