#pragma once

#include "backends/backend.hpp"
#include "cache/key.hpp"

namespace specfold::runtime {

struct Code {
  std::shared_ptr<const backend::Executable> executable;
  std::size_t size = 0;
  cache::Key key;                          ///< Of the request.
  cache::Key digest;                       ///< Of the code itself.
  std::chrono::nanoseconds compile_time{}; ///< Zero if it came from the disk.
};

/// A hit is `planned` if two threads ask on behalf of one launch. The statistics leave it out.
enum class Hit : std::uint8_t { counted, planned };

/// Loaded code for `request`, whose module hashes to `digest`. Threads that ask for the same code
/// share one compilation; other compilations run in parallel.
Code find_or_compile(backend::Device& device, const codegen::Request& request,
                     const cache::Key& digest, Hit hit = Hit::counted);

/// Starts on first code that `find_or_compile` will be asked for. False if a cache has it, or no
/// core is spare.
bool compile_in_background(backend::Device& device, const codegen::Request& request,
                           const cache::Key& digest);

} // namespace specfold::runtime
