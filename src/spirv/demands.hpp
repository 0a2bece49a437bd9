#pragma once

// What a module can ask for besides instructions. Each thing is honoured, or is known to change no
// result, or is refused; so is whatever these lists lack. docs/spirv-support.md has them in words.

#include "spirv/reach.hpp"

namespace specfold::spirv {

/// Throws `errc::kernel_not_supported`, with its name, for the first capability, extension,
/// execution mode, decoration or memory operand of `kernel` that is refused.
void check_demands(const Module& module, const EntryPoint& kernel, const Reach& reach);

/// Throws likewise for a `device_global` that only a SYCL runtime can give its storage.
void check_device_globals(const Module& module, const Reach& reach);

/// A hint, a promise by the author, or a request for what every kernel gets.
bool changes_no_result(spv::ExecutionMode mode);
bool changes_no_result(spv::Decoration decoration);

/// The name by which a SYCL runtime knows a `device_global`; empty for any other variable.
std::string_view host_name(const Module& module, Id variable);

/// As in "the decoration Coherent".
std::string describe(spv::Decoration decoration);

} // namespace specfold::spirv
