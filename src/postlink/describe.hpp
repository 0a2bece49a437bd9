#pragma once

#include "image/properties.hpp"
#include "postlink/split.hpp"

namespace specfold::postlink {

/// What a SYCL runtime must know of an image whose constants have been lowered.
image::Properties describe(const Part& part, const PostLinkOptions& options, bool has_defaults);

/// A call to it needs code from another image.
bool is_undefined_user_function(const llvm::Function& function);

} // namespace specfold::postlink
