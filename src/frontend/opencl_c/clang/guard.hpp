#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace specfold::embedded_clang {

/// Runs `work`, and says why if it had to be abandoned: LLVM met a fatal error, it took too much
/// memory or stack, or it called `abandon`. Clang cannot unwind, so what `work` held is then lost.
std::optional<std::string> run_guarded(const std::function<void()>& work);

/// Leaves the `run_guarded` of this thread.
[[noreturn]] void abandon(const char* reason);

/// Bytes of stack, since `run_guarded`.
std::size_t stack_in_use();

} // namespace specfold::embedded_clang
