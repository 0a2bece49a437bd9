#pragma once

#include "specfold/export.h"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace specfold {

/// SYCL's error codes, in SYCL's order, followed by our own.
enum class errc : std::uint8_t {
  success,
  runtime,
  kernel,
  accessor,
  nd_range,
  event,
  kernel_argument,
  build,
  invalid,
  memory_allocation,
  platform,
  profiling,
  feature_not_supported,
  kernel_not_supported,
  backend_mismatch,
  internal, ///< A fault in specfold, never the caller's mistake.
};

SPECFOLD_API std::string_view to_string(errc code) noexcept;

/// The one exception type of the library. The message names the cause.
class SPECFOLD_API Error : public std::runtime_error {
public:
  Error(errc code, const std::string& message);
  ~Error() override;

  errc code() const noexcept { return code_; }

private:
  errc code_;
};

} // namespace specfold
