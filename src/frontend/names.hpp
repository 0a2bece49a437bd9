#pragma once

#include <string>
#include <string_view>

namespace specfold::frontend {

/// The name that an author wrote: "Nested" for the kernel "_ZTS6Nested", "tuning::table" for the
/// constant "uid1f____ZN6tuningL5tableE". Any other name comes back as it is.
std::string source_name(std::string_view raw_name);

} // namespace specfold::frontend
