#include "fuzzer.hpp"
#include "npy.hpp"

void specfold::fuzz::test(std::span<const std::byte> input) {
  const tools::NpyArray array = tools::parse_npy(input);
  const tools::NpyArray again =
      forbid_refusal([&] { return tools::parse_npy(tools::serialize_npy(array)); });
  require(again.dtype == array.dtype && again.shape == array.shape && again.data == array.data,
          "the array changed when it was saved");
}
