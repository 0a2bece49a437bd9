#pragma once

#include "frontend/sycl/properties.hpp"
#include "frontend/sycl/split.hpp"

namespace specfold::frontend {

/// What a SYCL runtime must know of an image whose constants have been lowered.
Properties describe(const Part& part, const PostLinkOptions& options, bool has_defaults);

/// A call to it needs code from another image.
bool is_undefined_user_function(const llvm::Function& function);

} // namespace specfold::frontend
