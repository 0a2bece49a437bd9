#include "cache/key.hpp"

#include "support/files.hpp"

#include <llvm/Support/xxhash.h>

namespace specfold::cache {

Key hash(std::span<const std::byte> bytes) {
  const llvm::XXH128_hash_t digest =
      llvm::xxh3_128bits({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  return {digest.high64, digest.low64};
}

KeyBuilder& KeyBuilder::bytes(std::span<const std::byte> field) {
  fields_.append(std::to_string(field.size())).append(":").append(as_text(field));
  return *this;
}

} // namespace specfold::cache
