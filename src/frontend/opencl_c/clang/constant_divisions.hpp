#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
} // namespace clang

namespace specfold::embedded_clang {

/// Clang folds `7 / 0` to poison as it emits it, and with it every operator above whose other
/// operands are constant. OpenCL C leaves only the quotient open. This consumer, which must come
/// before the code generator, makes such a divisor one.
std::unique_ptr<clang::ASTConsumer> make_constant_division_guard();

} // namespace specfold::embedded_clang
