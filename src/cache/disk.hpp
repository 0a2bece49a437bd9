#pragma once

// A cache of bytes that all of a user's processes share, without locks. A key need not cover our
// own build: that is added here. Trouble with the disk is never an error, only a miss.

#include "cache/key.hpp"
#include "specfold/cache.hpp"
#include "specfold/reflection.hpp"

#include <filesystem>
#include <optional>

namespace specfold::cache {

/// Empty when the cache is off. It may not exist yet.
std::filesystem::path folder();

/// The cache as the environment names it now, which another thread may then use later.
struct Place {
  /// Throws `errc::invalid` when `SPECFOLD_CACHE_SIZE` is not a size.
  static Place current();

  std::filesystem::path entries; ///< Empty when the cache is off.
  std::uint64_t max_bytes = 0;
};

std::optional<Bytes> find(const Key& key, const Place& place = Place::current());
void store(const Key& key, std::span<const std::byte> contents,
           const Place& place = Place::current());

DiskCacheInfo describe();
/// Throws `errc::runtime` if an entry cannot be removed.
void clear();

} // namespace specfold::cache
