#include "program/kernel_code.hpp"

#include "spirv/amend.hpp"
#include "spirv/demands.hpp"
#include "spirv/lines.hpp"
#include "spirv/pieces.hpp"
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
  if (source.is_for_pieces) frozen = spirv::for_pieces(frozen);
  frozen = spirv::bind_images(frozen, source.images);
  const spirv::Module& unit = source.unit->code();
  const spirv::EntryPoint& kernel = unit.entry_points()[source.index];
  if (has_variables && !source.options.sets_device_globals)
    spirv::check_device_globals(unit, spirv::find_reach(unit, kernel));
  if (has_variables) frozen = spirv::ProgramVariables(unit, source.values).bind(kernel, frozen);

  using spv::ExecutionMode::Finalizer, spv::ExecutionMode::Initializer;
  if (!kernel.has_mode(Initializer) && !kernel.has_mode(Finalizer)) return frozen;
  // We launch it as any other kernel. A driver would call it by itself, without the variables.
  frozen = spirv::amend(frozen, {.dropped_modes = {Initializer, Finalizer}});
  return kernel.has_mode(Initializer) && !source.initializes ? spirv::without_body(frozen) : frozen;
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
      module(spirv::with_checks(freeze_kernel(source, has_variables), source.options.checks)),
      digest(cache::hash(std::as_bytes(module.words()))),
      info(reflect(module, source.unit->kernels[source.index])),
      traits(spirv::kernel_traits(module, module.entry_points().front())),
      bindings(spirv::find_image_bindings(module)), checks(source.options.checks),
      own_parameters(info.parameters.size()) {
  check_parameters(info);
  if (checks != Checks::none)
    info.parameters.resize(CheckParameters{own_parameters}.total(),
                           {.layout = {"i64", 8, 8, {{ScalarType::i64, 0}}}});
}

} // namespace specfold::program
