#pragma once

#include "codegen/common/request.hpp"

namespace specfold::codegen::cpu {

/// The variants to time against the code for `request`, whose vectors are `width` wide.
Offer offer_variants(const Request& request, unsigned width);

/// `Knobs::draft` for a launch of `items` work-items on `threads`.
std::uint32_t draft_allowance(const Request& request, std::uint64_t items, unsigned threads);

} // namespace specfold::codegen::cpu
