#include "fuzzer.hpp"
#include "image/table.hpp"
#include "support/files.hpp"

void specfold::fuzz::test(std::span<const std::byte> input) {
  image::parse_symbols(as_text(input));
  const std::string text = to_text(image::parse_table(as_text(input), "fuzz.table"));
  require(forbid_refusal([&] { return to_text(image::parse_table(text, "")); }) == text,
          "the table changed when it was saved");
}
