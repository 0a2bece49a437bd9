#pragma once

namespace clang {
class Preprocessor;
} // namespace clang

namespace specfold::embedded_clang {

/// Makes it an error for the source to expand without end, to nest deeper than the stack allows, or
/// to use the pragmas that crash, print or compile modules. Needs `run_guarded`.
void enforce_source_limits(clang::Preprocessor& preprocessor);

} // namespace specfold::embedded_clang
