#pragma once

#include "codegen/common/request.hpp"

namespace specfold::codegen::cpu {

/// The variants to time against the code for `request`, whose vectors are `width` wide.
Offer offer_variants(const Request& request, unsigned width);

} // namespace specfold::codegen::cpu
