#include "frontend/sycl/descriptors.hpp"
#include "fuzzer.hpp"
#include "support/files.hpp"

void specfold::fuzz::test(std::span<const std::byte> input) {
  const frontend::Properties properties = frontend::parse_properties(as_text(input), "fuzz.prop");
  const std::string text = frontend::to_text(properties);
  require(forbid_refusal([&] { return to_text(frontend::parse_properties(text, "")); }) == text,
          "the properties changed when they were saved");
  for (const frontend::DescribedConstant& constant : frontend::read_constants(properties))
    for (const frontend::Descriptor& leaf : constant.descriptors)
      require(std::uint64_t{leaf.offset} + leaf.size <= constant.default_value.size(),
              "a descriptor reaches past the default value");
}
