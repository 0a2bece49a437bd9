#include "frontend/sycl/descriptors.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <cstring>

namespace specfold::frontend {
namespace {

constexpr std::string_view descriptor_set = "SYCL/specialization constants";
constexpr std::string_view defaults_set = "SYCL/specialization constants default values";

std::vector<Descriptor> to_descriptors(const Property& property) {
  const auto* array = std::get_if<BitArray>(&property.value);
  if (array == nullptr || array->bits == 0 || array->bits % (8 * sizeof(Descriptor)) != 0)
    fail(errc::invalid, "expected descriptors of three 32-bit numbers each");
  std::vector<Descriptor> descriptors(array->bytes.size() / sizeof(Descriptor));
  std::memcpy(descriptors.data(), array->bytes.data(), array->bytes.size());
  return descriptors;
}

std::span<const std::byte> default_bytes(const Properties& properties) {
  for (const Property& property : properties.find(defaults_set))
    if (const auto* array = std::get_if<BitArray>(&property.value); array && property.key == "all")
      return array->bytes;
  return {};
}

} // namespace

std::uint64_t described_size(std::span<const Descriptor> descriptors) {
  std::uint64_t end = 0;
  std::uint64_t leaves_end = 0;
  for (const auto [id, offset, size] : descriptors) {
    if (offset < leaves_end) fail(errc::invalid, "descriptors overlap at offset {}", offset);
    end = std::max(end, std::uint64_t{offset} + size);
    // The padding at the end of a struct can cover that of its last member again.
    if (id != Descriptor::padding) leaves_end = std::uint64_t{offset} + size;
  }
  return end;
}

std::vector<DescribedConstant> read_constants(const Properties& properties) {
  std::vector<DescribedConstant> constants;
  std::span<const std::byte> defaults = default_bytes(properties);
  for (const Property& property : properties.find(descriptor_set)) {
    try {
      std::vector<Descriptor> descriptors = to_descriptors(property);
      const std::uint64_t size = described_size(descriptors);
      if (size > defaults.size())
        fail(errc::invalid, "it has {} bytes, but only {} bytes of default values are left", size,
             defaults.size());
      constants.push_back({property.key, std::move(descriptors),
                           Bytes(defaults.begin(), defaults.begin() + size), property.line});
      defaults = defaults.subspan(size);
    } catch (const Error& error) {
      fail(errc::invalid, "{}:{}: constant '{}': {}", properties.file, property.line, property.key,
           error.what());
    }
  }
  return constants;
}

void write_constants(std::span<const DescribedConstant> constants, Properties& properties) {
  if (constants.empty()) return;
  Bytes defaults;
  for (const DescribedConstant& constant : constants) {
    properties.add(descriptor_set, constant.name, BitArray::of(std::span(constant.descriptors)));
    defaults.insert(defaults.end(), constant.default_value.begin(), constant.default_value.end());
  }
  properties.add(defaults_set, "all", BitArray::of(std::span(defaults)));
}

} // namespace specfold::frontend
