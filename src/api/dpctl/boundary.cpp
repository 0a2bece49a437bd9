#include "api/dpctl/boundary.hpp"

#include <cstdio>
#include <cstdlib>

namespace specfold::dpctl {
namespace {

thread_local std::string last_message;

} // namespace

errc record_failure() noexcept {
  const errc code = describe_failure(last_message);
  const char* setting = std::getenv("DPCTL_VERBOSITY");
  const std::string_view verbosity = setting != nullptr ? setting : "";
  if (verbosity == "error" || verbosity == "warning")
    std::fprintf(stderr, "specfold: %s\n", last_message.c_str());
  return code;
}

} // namespace specfold::dpctl

const char* specfold_dpctl_last_error() { return specfold::dpctl::last_message.c_str(); }
