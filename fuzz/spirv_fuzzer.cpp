#include "frontend/unit.hpp"
#include "fuzzer.hpp"
#include "spirv/demands.hpp"
#include "spirv/images.hpp"
#include "spirv/reflect.hpp"
#include "spirv/variables.hpp"
#include "spirv_to_llvm/translate.hpp"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

// LLVM's libraries are not instrumented, so they never lift the poison that its inline allocators
// lay when compiled here.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "allow_user_poisoning=0:quarantine_size_mb=32:malloc_context_size=4";
}

namespace specfold::fuzz {
namespace {

/// The header's last word is unused, so it can choose the value of every constant.
spirv::SpecValues values_for(const frontend::Unit& unit) {
  const auto chosen = static_cast<std::int32_t>(unit.module.words()[4]);
  spirv::SpecValues values;
  for (const ConstantInfo& constant : unit.constants)
    if (chosen != 0) values[constant.ids.front()] = chosen;
  return values;
}

void build(const spirv::Module& module, const spirv::EntryPoint& kernel,
           const spirv::SpecValues& values) {
  spirv::Module part = spirv::spread_volatility(spirv::extract_kernel(module, kernel));
  spirv::check_demands(module, kernel, spirv::find_reach(module, kernel));
  part = spirv::bind_images(spirv::freeze(part, values), {});
  if (!spirv::block_variables(part).empty())
    part = spirv::ProgramVariables(module, values).bind(kernel, part);
  spirv::reflect_kernel(part, part.entry_points().front());
  spirv::kernel_traits(part, part.entry_points().front());
  llvm::LLVMContext context;
  spirv_to_llvm::translate(part, context);
}

} // namespace

void test(std::span<const std::byte> input) {
  constexpr std::size_t most_kernels = 4;
  const frontend::Unit unit = frontend::make_unit(spirv::Module::parse(input));
  const spirv::SpecValues values = values_for(unit);
  allow_refusal([&] { spirv::freeze(spirv::set_defaults(unit.module, values), {}); });
  const std::span<const spirv::EntryPoint> kernels = unit.module.entry_points();
  for (const spirv::EntryPoint& kernel : kernels.first(std::min(kernels.size(), most_kernels)))
    allow_refusal([&] { build(unit.module, kernel, values); });
}

} // namespace specfold::fuzz
