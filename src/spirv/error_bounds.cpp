#include "spirv/error_bounds.hpp"

#include "spirv/grammar.hpp"

#include <spirv/unified1/OpenCL.std.h>

#include <bit>
#include <cmath>

namespace specfold::spirv {

std::optional<float> allowed_error(const Module& module, Id result) {
  const Decoration* bound =
      result != 0 ? module.find_decoration(result, max_error_decoration) : nullptr;
  if (bound == nullptr || bound->operands.empty()) return std::nullopt;
  const Instruction& operation = module.definition(result);
  const bool is_exact =
      operation.opcode == spv::Op::OpFDiv ||
      (is_opencl_instruction(module, operation) && operation.operand(1) == OpenCLLIB::Sqrt);
  const auto ulps = std::bit_cast<float>(bound->operands[0]);
  if (!is_exact || !std::isfinite(ulps) || ulps < 0.5F) return std::nullopt;
  return ulps;
}

} // namespace specfold::spirv
