#include "dpctl/boundary.hpp"

#include <cstdio>
#include <cstdlib>

namespace specfold::dpctl {
namespace {

thread_local std::string last_message;

errc remember(errc code, const char* message) noexcept {
  const char* setting = std::getenv("DPCTL_VERBOSITY");
  const std::string_view verbosity = setting != nullptr ? setting : "";
  if (verbosity == "error" || verbosity == "warning")
    std::fprintf(stderr, "specfold: %s\n", message);
  try {
    last_message = message;
  } catch (const std::bad_alloc&) {
    last_message = "out of memory"; // Short enough to need none.
  }
  return code;
}

} // namespace

errc record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return remember(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return remember(errc::memory_allocation, "out of memory");
  } catch (const std::exception& error) {
    return remember(errc::runtime, error.what());
  } catch (...) {
    return remember(errc::internal, "an exception of unknown type");
  }
}

} // namespace specfold::dpctl

const char* specfold_dpctl_last_error() { return specfold::dpctl::last_message.c_str(); }
