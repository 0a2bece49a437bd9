#pragma once

// A cache of bytes that all of a user's processes share, without locks. A key need not cover our
// own build: that is added here. Trouble with the disk is never an error, only a miss.

#include "cache/key.hpp"
#include "specfold/reflection.hpp"

#include <filesystem>
#include <optional>

namespace specfold::cache {

/// Empty when the cache is off. It may not exist yet.
std::filesystem::path folder();

std::optional<Bytes> find(const Key& key);
/// Throws only when `SPECFOLD_CACHE_SIZE` is not a size.
void store(const Key& key, std::span<const std::byte> contents);

} // namespace specfold::cache
