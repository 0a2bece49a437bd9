#pragma once

#include "codegen/common/request.hpp"

namespace specfold::codegen::nvptx {

/// The variants to time against the code for `request`.
Offer offer_variants(const Request& request);

} // namespace specfold::codegen::nvptx
