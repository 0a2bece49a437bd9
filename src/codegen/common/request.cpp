#include "codegen/common/request.hpp"

#include "support/arithmetic.hpp"

namespace specfold::codegen {

ArgumentBlock::ArgumentBlock(const KernelInfo& kernel) {
  for (const Parameter& parameter : kernel.parameters) {
    offsets.push_back(static_cast<std::uint32_t>(round_up(size, parameter.layout.alignment)));
    size = offsets.back() + parameter.layout.size;
  }
}

} // namespace specfold::codegen
