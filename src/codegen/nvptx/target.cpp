#include "codegen/nvptx/compile.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace specfold::codegen::nvptx {
namespace {

/// Each with the first PTX version that has it. Older GPUs lack the memory model that atomics need.
constexpr auto architectures = std::to_array<Target>({
    {70, 63},
    {72, 63},
    {75, 63},
    {80, 70},
    {86, 71},
    {87, 74},
    {89, 78},
    {90, 78},
    {100, 86},
    {103, 88},
    {110, 90},
    {120, 87},
    {121, 88},
});

struct Release {
  unsigned driver_version;
  unsigned ptx_version;
};

constexpr auto releases = std::to_array<Release>({
    {11080, 78},
    {12000, 80},
    {12010, 81},
    {12070, 86},
    {12080, 87},
    {12090, 88},
    {13000, 90},
});

/// The first that allows more than 4 KiB of parameters.
constexpr unsigned preferred_ptx_version = 81;

} // namespace

Target Target::named(std::string_view name) {
  std::vector<std::string> names;
  for (const Target& target : architectures) {
    names.push_back(fmt::format("sm_{}", target.architecture));
    if (names.back() == name)
      return {target.architecture, std::max(target.ptx_version, preferred_ptx_version)};
  }
  fail(errc::invalid, "unknown CUDA target '{}': expected one of {}", name, fmt::join(names, ", "));
}

Target Target::for_device(unsigned capability, unsigned driver_version) {
  unsigned accepted = 0;
  for (const Release& release : releases)
    if (release.driver_version <= driver_version) accepted = release.ptx_version;
  if (accepted == 0)
    fail(errc::feature_not_supported, "the driver is for CUDA {}.{}, and 11.8 or later is needed",
         driver_version / 1000, driver_version % 1000 / 10);

  for (const Target& target : std::views::reverse(architectures))
    if (target.architecture <= capability && target.ptx_version <= accepted)
      return {target.architecture, accepted};
  fail(errc::feature_not_supported, "its compute capability is {}.{}, and 7.0 or later is needed",
       capability / 10, capability % 10);
}

} // namespace specfold::codegen::nvptx
