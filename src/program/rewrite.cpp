#include "program/rewrite.hpp"

#include "frontend/opencl_c/opencl_c.hpp"
#include "program/bundle.hpp"
#include "spirv/error_bounds.hpp"
#include "spirv/lines.hpp"

namespace specfold::program {
namespace {

frontend::Unit inspected_unit(const frontend::Unit& unit, const Diagnostics& diagnostics) {
  if (unit.refusal) return unit;
  if (unit.source) {
    // Some code has a SPIR-V form only once it is optimized.
    std::optional<frontend::Unit> again = frontend::compile_again(*unit.source, diagnostics);
    if (again && again->kernels.size() == unit.kernels.size()) return *std::move(again);
  }
  frontend::Unit marked = unit;
  marked.module = spirv::with_detail(unit.module, diagnostics.detail());
  return marked;
}

template <class Change>
InputBundle with_each_unit(const InputBundle& bundle, const Change& change) {
  frontend::Loaded loaded{.log = bundle.log()};
  auto values = std::make_shared<ConstantValues>();
  for (const auto& unit : catalogue_of(bundle).units()) {
    values->by_unit.push_back(values_of(bundle, loaded.units.size()));
    loaded.units.push_back(change(*unit));
  }
  return make_bundle(std::make_shared<const Program>(std::move(loaded)), std::move(values));
}

} // namespace

InputBundle for_inspection(const InputBundle& bundle, const Diagnostics& diagnostics) {
  if (diagnostics.detail() == Detail::none) return bundle;
  return with_each_unit(
      bundle, [&](const frontend::Unit& unit) { return inspected_unit(unit, diagnostics); });
}

} // namespace specfold::program

specfold::InputBundle specfold::with_approximate_division(const InputBundle& bundle) {
  return program::with_each_unit(bundle, [](frontend::Unit unit) {
    if (!unit.refusal) unit.module = spirv::with_opencl_error_bounds(unit.module);
    return unit;
  });
}
