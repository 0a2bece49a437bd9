#pragma once

#include "codegen/common/request.hpp"

namespace specfold::codegen::nvptx {

/// The variants to time against the code for `request`.
Offer offer_variants(const Request& request);

/// `Knobs::draft` for a launch of `items` work-items.
std::uint32_t draft_allowance(std::uint64_t items, unsigned multiprocessors);

} // namespace specfold::codegen::nvptx
