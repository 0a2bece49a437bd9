#pragma once

#include "specfold/error.hpp"

#include <cstdio>
#include <cstdlib>
#include <span>

namespace specfold::fuzz {

/// Each fuzzer defines this. It may throw `Error` to refuse the input, and nothing else.
void test(std::span<const std::byte> input);

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

/// A refusal is fine, unless it admits to a fault of ours.
template <class Work> void allow_refusal(Work work) {
  try {
    work();
  } catch (const Error& error) {
    require(error.code() != errc::internal, error.what());
  }
}

/// For reading back what we wrote.
template <class Work> auto forbid_refusal(Work work) noexcept { return work(); }

} // namespace specfold::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer includes this once.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  specfold::fuzz::allow_refusal(
      [&] { specfold::fuzz::test(std::as_bytes(std::span(data, size))); });
  return 0;
}
