#include "specfold/error.hpp"

#include <array>

namespace specfold {

Error::Error(errc code, const std::string& message) : std::runtime_error(message), code_(code) {}

Error::~Error() = default;

std::string_view to_string(errc code) noexcept {
  static constexpr auto names = std::to_array<std::string_view>(
      {"success", "runtime", "kernel", "accessor", "nd_range", "event", "kernel_argument", "build",
       "invalid", "memory_allocation", "platform", "profiling", "feature_not_supported",
       "kernel_not_supported", "backend_mismatch", "internal"});
  return names[static_cast<std::size_t>(code)];
}

} // namespace specfold
