#include "spirv/pieces.hpp"

#include "spirv/amend.hpp"
#include "spirv/parameters.hpp"

namespace specfold::spirv {

Module for_pieces(const Module& module) {
  Writer decorations;
  for (Id parameter = module.bound(); const spv::BuiltIn which : piece_parameters)
    decorations.add(spv::Op::OpDecorate, {parameter++, static_cast<Word>(spv::Decoration::BuiltIn),
                                          static_cast<Word>(which)});
  const std::vector extents(piece_parameters.size(), NewParameter{.bits = 64, .components = 3});
  using enum spv::ExecutionMode;
  return amend(append_parameters(module, extents, decorations),
               {.dropped_modes = {LocalSize, LocalSizeId}});
}

} // namespace specfold::spirv
