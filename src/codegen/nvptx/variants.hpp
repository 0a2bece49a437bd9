#pragma once

#include "codegen/common/request.hpp"

namespace specfold::codegen::nvptx {

/// The variants to time against the code for `request`.
Offer offer_variants(const Request& request);

/// `Knobs::draft` for a launch over `range`.
std::uint32_t draft_allowance(const std::array<std::uint64_t, 3>& range, unsigned multiprocessors);

} // namespace specfold::codegen::nvptx
