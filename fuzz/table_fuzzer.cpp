#include "frontend/sycl/table.hpp"
#include "fuzzer.hpp"
#include "support/files.hpp"

void specfold::fuzz::test(std::span<const std::byte> input) {
  frontend::parse_symbols(as_text(input));
  const std::string text = to_text(frontend::parse_table(as_text(input), "fuzz.table"));
  require(forbid_refusal([&] { return to_text(frontend::parse_table(text, "")); }) == text,
          "the table changed when it was saved");
}
