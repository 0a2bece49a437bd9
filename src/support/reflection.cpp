#include "specfold/reflection.hpp"

namespace specfold {

std::string_view to_string(ScalarType type) noexcept {
  static constexpr auto names = std::to_array<std::string_view>(
      {"bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "pointer"});
  return names[static_cast<std::size_t>(type)];
}

std::size_t size_of(ScalarType type) noexcept {
  static constexpr auto sizes = std::to_array<std::size_t>({1, 1, 2, 4, 8, 2, 4, 8, 8});
  return sizes[static_cast<std::size_t>(type)];
}

std::string_view to_string(AddressQualifier qualifier) noexcept {
  static constexpr std::array names{"private", "global", "constant", "local"};
  return names[static_cast<std::size_t>(qualifier)];
}

std::string_view to_string(AccessQualifier qualifier) noexcept {
  static constexpr std::array names{"none", "read_only", "write_only", "read_write"};
  return names[static_cast<std::size_t>(qualifier)];
}

std::string_view to_string(ParameterKind kind) noexcept {
  static constexpr auto names = std::to_array<std::string_view>(
      {"scalar", "vector", "struct", "global_pointer", "constant_pointer", "local_pointer",
       "unsupported", "image", "sampler"});
  return names[static_cast<std::size_t>(kind)];
}

} // namespace specfold
