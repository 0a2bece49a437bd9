#pragma once

#include "specfold/error.hpp"

#include <fmt/core.h>

#include <utility>

namespace specfold {

template <class... Args>
[[noreturn]] void fail(errc code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

} // namespace specfold
