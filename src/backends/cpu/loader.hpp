#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace specfold::backend::cpu {

/// Links a relocatable object into this process, and tells nothing else in the process about it.
/// If it has lines, debuggers and profilers learn of it as `name`.
/// The result is the address of `symbol`, and owns the code. Throws `errc::build`.
std::shared_ptr<void> load_object(std::span<const std::byte> object, std::string_view symbol,
                                  std::string_view name);

} // namespace specfold::backend::cpu
