#pragma once

#include "codegen/checks/accesses.hpp"
#include "codegen/checks/provenance.hpp"
#include "codegen/common/request.hpp"

namespace specfold::codegen::checks {

struct TracedUse {
  MemoryUse use;
  Extent extent;
};

/// Has the kernel tell its `StepHandler` of its barriers, and of those of `uses` that may race.
void trace_steps(llvm::Function& kernel, const Request& request, std::vector<TracedUse> uses,
                 std::span<const spirv::SourceFile> files);

} // namespace specfold::codegen::checks
