#include "llvm_host/guard.hpp"

#include <gmock/gmock.h>
#include <llvm/ADT/Twine.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ErrorHandling.h>

namespace specfold::llvm_host {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(LlvmGuard, TurnsFatalErrorsIntoExceptions) {
  const auto fails = [](llvm::LLVMContext&) { llvm::report_fatal_error("cannot select"); };
  EXPECT_THAT([&] { with_context(errc::build, fails); },
              ThrowsMessage<Error>(HasSubstr("cannot select")));
}

TEST(LlvmGuard, TurnsDiagnosticsIntoExceptions) {
  const auto fails = [](llvm::LLVMContext& context) { context.emitError("unsupported call"); };
  EXPECT_THAT([&] { with_context(errc::build, fails); },
              ThrowsMessage<Error>(HasSubstr("unsupported call")));
}

} // namespace
} // namespace specfold::llvm_host
