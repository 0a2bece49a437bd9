#pragma once

#include "backends/commands.hpp"

namespace specfold::runtime {

/// Fills in the pitches that were left out, and returns how far the box reaches with them.
std::size_t measure(const Box& box, Pitches& pitches);

/// Checks that `box` lies within both sides and that they do not overlap, and gives the copy in its
/// simplest form. Nothing for an empty box.
std::optional<backend::Copy> plan_copy(std::span<std::byte> to, std::span<const std::byte> from,
                                       Box box);

} // namespace specfold::runtime
