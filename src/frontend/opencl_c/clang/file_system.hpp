#pragma once

#include "frontend/opencl_c/clang/interface.hpp"

#include <llvm/Support/VirtualFileSystem.h>

namespace specfold::embedded_clang {

/// Clang's own headers, and whatever `request.look_up` finds.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> make_file_system(const Request& request);

} // namespace specfold::embedded_clang
