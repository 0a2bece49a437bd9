#pragma once

#include <array>
#include <string_view>

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// What `clang -cc1` needs, beside `-O2` or `-O0`, to make the input of `optimize_opencl_c`.
/// Without the second, clang folds `(int)1e30f` and the expression around it to poison as it emits
/// them.
inline constexpr auto unoptimized_ir_arguments =
    std::to_array<std::string_view>({"-disable-llvm-passes", "-fno-strict-float-cast-overflow"});

/// Takes the place of clang's optimizer, which treats a division by zero, a float that fits no
/// integer or an unset variable as C does, and deletes the code around them. In OpenCL C each gives
/// some value. Linkage stays as it is, and a module compiled with `-O0` is not optimized.
void optimize_opencl_c(llvm::Module& module);

} // namespace specfold::frontend
