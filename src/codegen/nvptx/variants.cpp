#include "codegen/nvptx/variants.hpp"

#include "codegen/nvptx/tuning.hpp"
#include "spirv/control.hpp"

#include <algorithm>

namespace specfold::codegen::nvptx {

Offer offer_variants(const Request& request) {
  Offer offer{.share = tuning::share_for_variants};
  const auto [x, y, z] = request.facts.group_size;
  const bool has_loops = spirv::has_loops(request.module);

  if (has_loops) offer.steps.push_back({.unrolling = tuning::eager_unrolling});
  for (const std::uint32_t registers : tuning::register_limits)
    if (registers * x * y * z <= tuning::registers_per_multiprocessor)
      offer.steps.push_back({.max_registers = registers});
  if (request.facts.plentiful)
    for (const std::uint32_t copies : tuning::coarsenings)
      offer.steps.push_back({.coarsening = copies});
  for (const auto& [row, rows] : y == 1 ? tuning::other_rows : tuning::other_tiles)
    if (z == 1 || rows > 1) offer.steps.push_back({.group_size = {row, rows, 1}});
  if (has_loops) offer.steps.push_back({.unrolling = 1});
  return offer;
}

std::uint32_t draft_allowance(std::uint64_t items, unsigned multiprocessors) {
  return std::min(tuning::draft_weight_per_multiprocessor * multiprocessors / items,
                  tuning::draft_weight_per_item);
}

} // namespace specfold::codegen::nvptx
