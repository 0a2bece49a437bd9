#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace specfold::frontend {

/// LLVM bitcode or text, and what to call it in messages.
struct IrSource {
  std::string_view name;
  std::string_view contents;

  /// The name, and the line if the source is text that has `fragment` at or after `anchor`.
  std::string locate(std::string_view fragment, std::string_view anchor = "") const;
};

bool is_bitcode(std::span<const std::byte> bytes);

/// For bitcode that can be trusted.
std::unique_ptr<llvm::Module> parse_bitcode(const IrSource& source, llvm::LLVMContext& context);

/// Bitcode from outside may be damaged, and is first read in a forked child.
enum class Origin : bool { outside, own_compiler };

/// Parses bitcode or text, verifies it, and runs `work` on it.
/// Every error starts with `name`, and with the line where text has one to blame.
void with_module(std::span<const std::byte> bytes, std::string_view name, Origin origin,
                 const std::function<void(llvm::Module&)>& work);

} // namespace specfold::frontend
