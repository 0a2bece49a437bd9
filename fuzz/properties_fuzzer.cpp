#include "fuzzer.hpp"
#include "image/descriptors.hpp"
#include "support/files.hpp"

void specfold::fuzz::test(std::span<const std::byte> input) {
  const image::Properties properties = image::parse_properties(as_text(input), "fuzz.prop");
  const std::string text = image::to_text(properties);
  require(forbid_refusal([&] { return to_text(image::parse_properties(text, "")); }) == text,
          "the properties changed when they were saved");
  for (const image::DescribedConstant& constant : image::read_constants(properties))
    for (const image::Descriptor& leaf : constant.descriptors)
      require(std::uint64_t{leaf.offset} + leaf.size <= constant.default_value.size(),
              "a descriptor reaches past the default value");
}
