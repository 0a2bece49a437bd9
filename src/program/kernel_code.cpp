#include "program/kernel_code.hpp"

#include "spirv/variables.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::program {
namespace {

KernelInfo reflect(const spirv::Module& module, const KernelInfo& declared) {
  KernelInfo info = spirv::reflect_kernel(module, module.entry_points().front());
  info.name = declared.name;
  for (std::size_t i = 0; i < std::min(info.parameters.size(), declared.parameters.size()); ++i)
    info.parameters[i].name = declared.parameters[i].name;
  return info;
}

spirv::Module freeze_kernel(const KernelSource& source, bool has_variables) {
  spirv::Module frozen = spirv::freeze(source.unit->extracted(source.index).module, source.values);
  if (!has_variables) return frozen;
  const spirv::Module& unit = source.unit->code();
  const spirv::EntryPoint& kernel = unit.entry_points()[source.index];
  frozen = spirv::ProgramVariables(unit, source.values).bind(kernel, frozen);
  const bool has_run = kernel.has_mode(spv::ExecutionMode::Initializer) && !source.initializes;
  return has_run ? spirv::without_body(frozen) : frozen;
}

void check_parameters(const KernelInfo& kernel) {
  for (const Parameter& parameter : kernel.parameters)
    if (parameter.kind == ParameterKind::unsupported)
      fail(errc::kernel_not_supported, "parameters of type {} are not supported",
           parameter.layout.spelling);
}

} // namespace

KernelCode::KernelCode(const KernelSource& source)
    : has_variables(source.unit->extracted(source.index).needs_variables),
      module(freeze_kernel(source, has_variables)),
      digest(cache::hash(std::as_bytes(module.words()))),
      info(reflect(module, source.unit->kernels[source.index])),
      traits(spirv::kernel_traits(module, module.entry_points().front())) {
  check_parameters(info);
}

} // namespace specfold::program
