#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// Bitcode from outside may be damaged, and is first read in a forked child.
enum class Origin : bool { outside, own_compiler };

/// Parses bitcode or text, checks both the IR and its reads of constants, and runs `work` on it.
/// Every error starts with `name`, and with the line where text has one to blame.
void with_module(std::span<const std::byte> bytes, std::string_view name, Origin origin,
                 const std::function<void(llvm::Module&)>& work);

/// Adds the functions of DPC++'s fallback libraries that `module` calls and lacks.
void link_device_library(llvm::Module& module, const std::filesystem::path& folder);

} // namespace specfold::frontend
