#include "frontend/opencl_c/optimize.hpp"

#include "frontend/opencl_c/open_values.hpp"
#include "llvm_host/passes.hpp"

#include <llvm/IR/Module.h>

namespace specfold::frontend {
namespace {

// Each device optimizes again, with the launch's facts. So these do once what it cannot, since it
// lacks clang's alias information, or relies on having been done. `indvars` would sum loops in
// integers of 65 bits, which drivers lack, and `loop-unroll` would unroll a loop that a
// specialization constant bounds before its length is known.
constexpr std::string_view inline_passes =
    "function(lower-expect,sroa,undef-to-zero,early-cse,simplifycfg),"
    "cgscc(inline,function(sroa,undef-to-zero,early-cse,simplifycfg,tailcallelim)),"
    "globalopt,globaldce";
constexpr std::string_view kernel_passes =
    "function(undef-to-zero,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),simplifycfg,"
    "loop(loop-deletion,loop-unroll-full),sroa,undef-to-zero,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>,dse,adce,simplifycfg),globaldce";

} // namespace

void optimize_opencl_c(llvm::Module& module) {
  define_open_values(module);
  if (llvm::any_of(module, [](const llvm::Function& each) { return each.hasOptNone(); })) return;

  llvm_host::Passes passes;
  const bool has_fast_math = hide_finiteness(module);
  hide_divisions(module);
  passes.run(module, inline_passes);
  restore_divisions(module, Divisions::safe);
  passes.run(module, kernel_passes);
  restore_divisions(module, Divisions::all);
  passes.run(module, "function(div-rem-pairs)");
  if (has_fast_math) restore_fast_math(module);
}

} // namespace specfold::frontend
