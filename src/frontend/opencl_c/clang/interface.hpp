#pragma once

// What specfold_clang.so offers. It holds clang and a copy of LLVM's core, and shares neither
// with the library, which opens it at the first compilation. Both come from one build, so C++ types
// may cross.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace specfold::embedded_clang {

/// The stack that the calling thread must have. Only what is touched takes memory.
constexpr std::size_t stack_size = std::size_t{512} << 20;

/// Holds clang's own headers, which are built in.
constexpr std::string_view header_folder = "/<clang>";

/// Function metadata with the last number that made a value's name unique. Bitcode lacks it, and
/// optimizers count on from there.
constexpr const char* name_counter_metadata = "specfold.name_counter";

/// What lies at a path.
struct File {
  enum class Kind : std::uint8_t { missing, folder, text, too_large, unreadable };

  Kind kind = Kind::missing;
  std::string text{};
  std::uint64_t device = 0; ///< With `inode`, equal for two paths to one file.
  std::uint64_t inode = 0;
};

struct Request {
  std::span<const std::string> arguments; ///< Of `clang -cc1`, with one input file.
  /// Clang reads nothing but through this. It must not throw, and its results must stay in place.
  std::function<const File&(const std::string& path)> look_up;
  /// Leaves the syntax tree as clang made it, and keeps what else the optimizer's output depends
  /// on: name counters, and the order of uses.
  bool as_released = false;
};

struct Response {
  std::string bitcode; ///< Not optimized. Empty after an error.
  std::string log;
};

} // namespace specfold::embedded_clang

/// Any number of threads may call this at once.
extern "C" [[gnu::visibility("default")]] void
specfold_clang_compile(const specfold::embedded_clang::Request& request,
                       specfold::embedded_clang::Response& response);
