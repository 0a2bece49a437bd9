#include "codegen/cpu/variants.hpp"

#include "codegen/cpu/compile.hpp"
#include "codegen/cpu/debugging.hpp"
#include "codegen/cpu/tuning.hpp"
#include "spirv/control.hpp"

#include <bit>

namespace specfold::codegen::cpu {
namespace {

bool could_see_order_of_work_items(const Request& request) {
  return request.traits.synchronizes && spirv::polls_memory(request.module);
}

} // namespace

Offer offer_variants(const Request& request, unsigned width) {
  Offer offer{.share = tuning::share_for_variants};
  if (could_see_order_of_work_items(request)) return offer;

  const auto [x, y, z] = request.facts.group_size;
  const bool may_choose_width =
      width > 1 && request.vector_width == 0 && !request.info.required_sub_group_size;
  for (const unsigned other : {2 * width, width / 2})
    if (may_choose_width && other >= tuning::min_row_length && other <= vector_widths.back() &&
        other <= std::bit_ceil(x * y * z))
      offer.steps.push_back({.vector_width = other});

  const bool has_loops = spirv::has_loops(request.module);
  if (has_loops) offer.steps.push_back({.unrolling = tuning::eager_unrolling});
  if (y > 1)
    for (const auto& [row, rows] : tuning::other_tiles)
      offer.steps.push_back({.group_size = {row, rows, 1}});
  if (x == tuning::long_row) offer.steps.push_back({.group_size = {tuning::longest_row, 1, 1}});
  if (has_loops) offer.steps.push_back({.unrolling = 1});
  // Gathers and lanes that part can cost more than vectors gain.
  if (may_choose_width && has_loops) offer.steps.push_back({.vector_width = 1});
  return offer;
}

std::uint32_t draft_allowance(const Request& request, std::uint64_t items, unsigned threads) {
  if (could_see_order_of_work_items(request) || shows_variables(request)) return 0;
  return std::min(tuning::draft_weight_per_thread * threads / items, tuning::draft_weight_per_item);
}

} // namespace specfold::codegen::cpu
