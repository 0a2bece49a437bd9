#include "runtime/variants/entrant.hpp"

#include <bit>
#include <utility>

namespace specfold::runtime {

Entrant::Entrant(const KernelInfo& kernel, codegen::Variant variant, Code code)
    : variant(std::move(variant)), code(std::move(code)) {
  if (this->variant.scalars.empty()) return;
  const codegen::ArgumentBlock block(kernel);
  for (const auto& [parameter, index, bits] : this->variant.scalars) {
    const Leaf& leaf = kernel.parameters.at(parameter).layout.leaves.at(index);
    const auto size = static_cast<std::uint32_t>(size_of(leaf.type));
    guards_.push_back({{block.offsets[parameter] + leaf.offset, size}, bits});
  }
}

codegen::Request request_for(codegen::Request first, const codegen::Variant& variant) {
  first.variant = variant;
  const std::array<std::uint32_t, 3>& group = variant.knobs.group_size;
  if (group[0] == 0) return first;

  // What was proved of tiles no longer holds, but is still a good hint.
  codegen::LaunchFacts& facts = first.facts;
  facts.group_size = group;
  facts.long_dimensions |= std::exchange(facts.whole_tiles, 0);
  const auto divides = [](std::uint64_t range, std::uint32_t size) { return range % size == 0; };
  facts.ragged =
      !variant.knows_global_size() || !std::ranges::equal(variant.global_size, group, divides);
  return first;
}

bool can_stand_in(const KernelReport& report, const KernelReport& first) {
  // A device may have no room for a much larger stack in every thread.
  constexpr std::size_t spare_private_bytes = 1024;
  return report.max_group_size >= first.max_group_size &&
         report.local_memory_bytes <= first.local_memory_bytes &&
         report.private_memory_bytes <= first.private_memory_bytes + spare_private_bytes;
}

codegen::Variant with_step(codegen::Variant variant, const codegen::Knobs& step) {
  using Words = std::array<std::uint32_t, sizeof step / sizeof(std::uint32_t)>;
  auto words = std::bit_cast<Words>(variant.knobs);
  std::ranges::transform(std::bit_cast<Words>(step), words, words.begin(),
                         [](std::uint32_t set, std::uint32_t old) { return set != 0 ? set : old; });
  variant.knobs = std::bit_cast<codegen::Knobs>(words);
  return variant;
}

} // namespace specfold::runtime
