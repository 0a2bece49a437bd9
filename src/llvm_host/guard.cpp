#include "llvm_host/guard.hpp"

#include "support/float_environment.hpp"
#include "support/fork.hpp"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

#include <csetjmp>
#include <memory>
#include <mutex>
#include <utility>

namespace specfold::llvm_host {
namespace {

struct Escape {
  std::jmp_buf target;
  std::string message;
};

thread_local Escape* innermost = nullptr;

// Throwing would run our destructors but not LLVM's, which are compiled without exceptions, and the
// IR's would then follow handles into dead stack frames. Jumping runs none.
[[noreturn]] void escape(const char* message) {
  if (innermost == nullptr) throw Error(errc::internal, std::string("LLVM: ") + message);
  innermost->message = message;
  std::longjmp(innermost->target, 1);
}

void on_failure(void* /*user*/, const char* message, bool /*crash_report*/) { escape(message); }

void on_diagnostic(const llvm::DiagnosticInfo* diagnostic, void* /*user*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string message;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  escape(message.c_str());
}

bool completes(Escape& escape, const std::function<void(llvm::LLVMContext&)>& work) {
  if (setjmp(escape.target) != 0) return false;
  const auto context = std::make_unique<llvm::LLVMContext>();
  context->setDiagnosticHandlerCallBack(on_diagnostic);
  work(*context);
  return true;
}

} // namespace

void with_context(errc code, const std::function<void(llvm::LLVMContext&)>& work) {
  const DelayFork llvm_has_locks_of_its_own;
  // LLVM folds constants with the host's maths library, and clears the exception flags.
  const DefaultFloatEnvironment environment;
  // These belong to our hidden copy of LLVM, not to the process.
  static std::once_flag installed;
  std::call_once(installed, [] {
    llvm::install_fatal_error_handler(on_failure);
    llvm::install_bad_alloc_error_handler(on_failure);
  });

  Escape escape;
  const struct Restore {
    Escape* outer;
    ~Restore() { innermost = outer; }
  } restore{std::exchange(innermost, &escape)};
  if (!completes(escape, work)) throw Error(code, "LLVM: " + escape.message);
}

} // namespace specfold::llvm_host
