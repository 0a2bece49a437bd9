#include "frontend/opencl_c/clang/guard.hpp"

#include "frontend/opencl_c/clang/interface.hpp"

#include <llvm/Support/ErrorHandling.h>

#include <csetjmp>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

namespace specfold::embedded_clang {
namespace {

/// Freed memory is not given back to this sum, so it bounds work as well as size.
constexpr std::size_t max_allocated = std::size_t{2} << 30;

struct Guard {
  std::jmp_buf exit{};
  std::uintptr_t stack_base = 0;
  std::size_t allocated = 0;
  std::string reason;
};

thread_local Guard* current_guard = nullptr;

std::uintptr_t stack_position() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

void on_fatal_error(void* /*user*/, const char* message, bool /*crash_report*/) {
  abandon(message);
}

/// Nearly every runaway in clang allocates as it goes, so this is where they are stopped.
void charge(std::size_t bytes) {
  Guard* const guard = current_guard;
  if (guard == nullptr) return;
  if (bytes > max_allocated - guard->allocated)
    abandon("the source is too large: compiling it allocates more than 2 GiB");
  if (guard->stack_base - stack_position() > stack_size / 2)
    abandon("the source is nested too deeply");
  guard->allocated += bytes;
}

bool completes(Guard& guard, const std::function<void()>& work) {
  if (setjmp(guard.exit) != 0) return false;
  work();
  return true;
}

} // namespace

std::optional<std::string> run_guarded(const std::function<void()>& work) {
  // These belong to this library's copy of LLVM, not to the process.
  static std::once_flag installed;
  std::call_once(installed, [] {
    llvm::install_fatal_error_handler(on_fatal_error);
    llvm::install_bad_alloc_error_handler(on_fatal_error);
  });

  Guard guard{.stack_base = stack_position()};
  const struct Restore {
    Guard* outer;
    ~Restore() { current_guard = outer; }
  } restore{std::exchange(current_guard, &guard)};
  if (completes(guard, work)) return std::nullopt;
  return std::move(guard.reason);
}

void abandon(const char* reason) {
  Guard* const guard = std::exchange(current_guard, nullptr);
  guard->reason = reason;
  std::longjmp(guard->exit, 1);
}

std::size_t stack_in_use() { return current_guard->stack_base - stack_position(); }

// The linker sends this library's calls of the allocators here. The host's allocator still serves.
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define SPECFOLD_COUNTED(name, parameters, arguments, bytes)                                       \
  extern "C" void* __real_##name parameters;                                                       \
  extern "C" void* __wrap_##name parameters {                                                      \
    charge(bytes);                                                                                 \
    return __real_##name arguments;                                                                \
  }

SPECFOLD_COUNTED(malloc, (std::size_t size), (size), size)
SPECFOLD_COUNTED(calloc, (std::size_t count, std::size_t size), (count, size), (count * size))
SPECFOLD_COUNTED(realloc, (void* old, std::size_t size), (old, size), size)
SPECFOLD_COUNTED(_Znwm, (std::size_t size), (size), size)
SPECFOLD_COUNTED(_ZnwmRKSt9nothrow_t, (std::size_t size, const std::nothrow_t& tag), (size, tag),
                 size)
SPECFOLD_COUNTED(_ZnwmSt11align_val_tRKSt9nothrow_t,
                 (std::size_t size, std::align_val_t alignment, const std::nothrow_t& tag),
                 (size, alignment, tag), size)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

} // namespace specfold::embedded_clang
