#pragma once

// Checked runs, in target-neutral IR. Both functions do nothing for a kernel that asks for none.

#include "codegen/common/request.hpp"

namespace llvm {
class BasicBlock;
class Function;
class Value;
} // namespace llvm

namespace specfold::llvm_host {
class Passes;
} // namespace specfold::llvm_host

namespace specfold::codegen::checks {

enum class Lanes : bool { apart, in_vectors };

/// For the kernel as it was translated. Gives it back with its last parameter, and with calls to
/// functions that `finish_checks` defines.
llvm::Function& add_checks(llvm::Function& kernel, const Request& request,
                           llvm_host::Passes& passes, Lanes lanes);

/// i1 (i64 value, i64 limit), for `Lanes::in_vectors`: true only if the value is below the limit in
/// all active lanes. It may be false even then, and is the same for all of them.
bool is_all_below(const llvm::Value* value);

/// For heuristics, which should see the kernel as it was written. A check's branch is as good as
/// never taken, and what lies behind it runs only in a faulty kernel or at the edge of an array.
bool is_check_call(const llvm::Value* value);
bool ends_in_check(const llvm::BasicBlock& block);

/// After any vectorizing.
void finish_checks(llvm::Function& kernel);

} // namespace specfold::codegen::checks
