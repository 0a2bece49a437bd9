#pragma once

#include "specfold/reflection.hpp"

#include <map>
#include <memory>

namespace specfold::backend::cpu {

using SectionAddresses = std::map<std::string, std::uint64_t, std::less<>>;

/// Tells perf of a loaded object's lines, and a debugger for as long as the result lives.
std::shared_ptr<void> announce(const Bytes& object, const SectionAddresses& sections,
                               std::string_view name);

} // namespace specfold::backend::cpu
