#include "api/c/boundary.hpp"

namespace specfold::capi {
namespace {

static_assert(SPECFOLD_ERROR_INTERNAL == static_cast<int>(errc::internal));

thread_local std::string last_message;

} // namespace

specfold_status record_failure() noexcept {
  return static_cast<specfold_status>(describe_failure(last_message));
}

Value to_value(const specfold_value& value) {
  switch (value.kind) {
  case SPECFOLD_VALUE_BOOL: return value.integer != 0;
  case SPECFOLD_VALUE_INT: return static_cast<std::int64_t>(value.integer);
  case SPECFOLD_VALUE_UINT: return value.integer;
  case SPECFOLD_VALUE_FLOAT: return value.real;
  case SPECFOLD_VALUE_BYTES: return need_bytes(value.address, value.integer, "data");
  case SPECFOLD_VALUE_MEMORY:
    return Memory(need(static_cast<const specfold_memory*>(value.address), "memory"));
  case SPECFOLD_VALUE_POINTER: return Pointer{value.address};
  case SPECFOLD_VALUE_LOCAL: return Local{value.integer};
  case SPECFOLD_VALUE_IMAGE:
    return Image(need(static_cast<const specfold_image*>(value.address), "image"));
  case SPECFOLD_VALUE_SAMPLER: return to_sampler(value.integer);
  }
  fail(errc::invalid, "{} is not a kind of value", static_cast<int>(value.kind));
}

MapAccess to_map_access(specfold_map_access access) {
  static_assert(SPECFOLD_MAP_OVERWRITE == static_cast<int>(MapAccess::overwrite));
  if (static_cast<unsigned>(access) > SPECFOLD_MAP_OVERWRITE)
    fail(errc::invalid, "{} is not a kind of access", static_cast<int>(access));
  return static_cast<MapAccess>(access);
}

} // namespace specfold::capi

const char* specfold_status_name(specfold_status status) {
  if (static_cast<unsigned>(status) > SPECFOLD_ERROR_INTERNAL) return "unknown";
  return specfold::to_string(static_cast<specfold::errc>(status)).data(); // NOLINT: a literal.
}

const char* specfold_last_error() { return specfold::capi::last_message.c_str(); }
