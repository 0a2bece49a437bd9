#include "api/opencl/binary.hpp"

#include "api/opencl/error.hpp"
#include "specfold/toolchain.hpp"

#include <algorithm>
#include <array>

namespace specfold::icd {
namespace {

struct Heading {
  cl_program_binary_type type;
  std::string_view line;

  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(line)); }
};

constexpr auto headings = std::to_array<Heading>({
    {CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, "specfold object\n"},
    {CL_PROGRAM_BINARY_TYPE_LIBRARY, "specfold library\n"},
    {CL_PROGRAM_BINARY_TYPE_EXECUTABLE, ""},
});

} // namespace

Bytes Binary::save() const {
  const auto heading = std::ranges::find(headings, type, &Heading::type)->bytes();
  Bytes bytes = serialize(bundle);
  bytes.insert(bytes.begin(), heading.begin(), heading.end());
  return bytes;
}

Binary Binary::open(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const Heading& heading = *std::ranges::find_if(
      headings, [&](const Heading& one) { return text.starts_with(one.line); });
  try {
    return {deserialize(bytes.subspan(heading.line.size())), heading.type};
  } catch (const Error& error) {
    refuse(CL_INVALID_BINARY, "{}", error.what());
  }
}

} // namespace specfold::icd
