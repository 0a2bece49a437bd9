#include "codegen/nvptx/compile.hpp"

#include "codegen/checks/checks.hpp"
#include "codegen/common/bind_variant.hpp"
#include "codegen/common/communication.hpp"
#include "codegen/common/drafts.hpp"
#include "codegen/common/repeated_branches.hpp"
#include "codegen/common/rounded_range.hpp"
#include "codegen/common/same_bits.hpp"
#include "codegen/common/source_lines.hpp"
#include "codegen/nvptx/coarsening.hpp"
#include "codegen/nvptx/source_lines.hpp"
#include "codegen/nvptx/stages.hpp"
#include "llvm_host/guard.hpp"
#include "llvm_host/machine.hpp"
#include "llvm_host/passes.hpp"
#include "spirv_to_llvm/translate.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/Target/TargetMachine.h>

#include <bit>

namespace specfold::codegen::nvptx {
namespace {

// The driver optimizes again, so these do only what it cannot, or what later stages need to see.
constexpr std::string_view simplify =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>)";
constexpr std::string_view simplify_loops =
    "function(reassociate,loop-mssa(loop-rotate,licm,simple-loop-unswitch),simplifycfg,"
    "loop(indvars,loop-deletion))";
constexpr std::string_view unroll =
    "function(loop-unroll<O2;no-partial;no-runtime;no-peeling;no-profile-peeling>)";
constexpr std::string_view optimize =
    "function(gvn<no-pre;no-load-pre>,undef-to-zero,instcombine<no-verify-fixpoint>,simplifycfg,"
    "dse,adce),globaldce";
constexpr std::string_view clean_up =
    "function(sroa,undef-to-zero,simplifycfg,early-cse,instcombine<no-verify-fixpoint>,adce,"
    "simplifycfg),globaldce";
constexpr std::string_view finish = "function(early-cse<memssa>,infer-alignment)";
constexpr std::string_view tidy_draft =
    "function(sroa,undef-to-zero,early-cse,simplifycfg),globaldce";

/// Of the back end.
constexpr auto skipped_passes = std::to_array<std::string_view>(
    {// The driver does these anyway.
     "consthoist", "early-machinelicm", "early-tailduplication", "machine-cse", "machine-scheduler",
     "machine-sink", "nary-reassociate", "peephole-opt", "slsr", "stack-slot-coloring",
     // These have nothing to do in a kernel.
     "callbrprepare", "expand-memcmp", "fentry-insert", "fixup-statepoint-caller-saved",
     "gc-analysis", "gc-lowering", "livedebugvalues", "lowerinvoke", "machine-sanmd", "mergeicmps",
     "objc-arc-contract", "partially-inline-libcalls", "post-inline-ee-instrument",
     "removeredundantdebugvalues", "replace-with-veclib", "safe-stack", "shadow-stack-gc-lowering",
     "stack-frame-layout", "xray-instrumentation"});

unsigned sub_group_size(const spirv_to_llvm::Translation& translation) {
  const unsigned size = translation.required_sub_group_size.value_or(warp_size);
  if (!std::has_single_bit(size) || size > warp_size)
    fail(errc::kernel_not_supported,
         "it requires the sub-group size {}, but CUDA has only powers of two up to {}", size,
         warp_size);
  return size;
}

class Pipeline {
public:
  Pipeline(const Request& request, const Target& target, llvm::LLVMContext& context,
           llvm::TargetMachine& machine)
      : request_(request), target_(target), log_(request.info.name),
        translation_(spirv_to_llvm::translate(request.module, context)),
        module_(*translation_.module), machine_(machine), passes_(&machine) {}

  Program run(Output output) {
    module_.getContext().setDiscardValueNames(!log_.enabled());
    llvm_host::dump(log_, "translate", module_);
    unwrap_rounded_range(*translation_.kernel, request_, passes_);
    llvm::Function& kernel = retarget();
    if (request_.variant.is_draft()) {
      draft(kernel);
    } else {
      optimize_work_item(kernel);
      map_to_threads(kernel);
      mark_partial_unrolling(kernel, request_.variant.knobs); // While maths functions are calls.
      lower_builtins(kernel);
      optimize_thread(kernel);
    }
    suit_to_assembler(kernel);
    finish_lines(kernel);
    llvm_host::verify(module_, "nvptx");

    Program program{.entry = kernel.getName().str(),
                    .shape = shape_,
                    .remarks = collect_remarks(module_),
                    .is_draft = request_.variant.is_draft()};
    if (output == Output::llvm) {
      program.text = llvm_host::to_text(module_);
    } else {
      program.text = avoid_assembler_faults(as_text(llvm_host::emit(
          module_, machine_, llvm::CodeGenFileType::AssemblyFile, passes_to_skip(kernel))));
      if (log_.enabled()) log_.write("code.ptx", program.text);
    }
    return program;
  }

private:
  std::vector<std::string_view> passes_to_skip(llvm::Function& kernel) const {
    if (request_.variant.is_draft()) return {}; // Its level has few to begin with.
    std::vector<std::string_view> skipped(skipped_passes.begin(), skipped_passes.end());
    // It gives each access of a loop a pointer of its own, for which something else would spill.
    if (must_spill(kernel)) skipped.emplace_back("loop-reduce");
    return skipped;
  }

  llvm::Function& retarget() {
    relax_private_volatiles(*translation_.kernel);
    const bool is_exposed = acquires_from_outside(*translation_.kernel);
    llvm::Function& mapped = map_address_spaces(
        checks::add_checks(*translation_.kernel, request_, passes_, checks::Lanes::apart));
    module_.setTargetTriple(machine_.getTargetTriple());
    module_.setDataLayout(machine_.createDataLayout());
    passes_.run(module_, "function(sroa,undef-to-zero)");
    settle_arithmetic(mapped);
    estimate_divisions_and_roots(mapped);
    bind_variant(mapped, request_);
    if (!request_.variant.scalars.empty()) passes_.run(module_, "function(sroa)");
    llvm::Function& kernel = make_entry(mapped, request_, is_exposed);
    keep_nulls_in_casts(kernel);
    apply_range_facts(kernel, request_.facts);

    shape_.sub_group_size = sub_group_size(translation_);
    if (has_collectives(kernel))
      passes_.run(module_,
                  "function(lower-switch,unreachableblockelim,fix-irreducible,loop-simplify)");
    lower_sub_groups(kernel, request_.facts, target_, shape_.sub_group_size);
    llvm_host::dump(log_, "retarget", module_);
    return kernel;
  }

  void optimize_work_item(llvm::Function& kernel) {
    passes_.run(module_, simplify);
    infer_address_spaces(kernel);
    passes_.run(module_, simplify_loops);
    mark_complete_unrolling(kernel, request_.variant.knobs);
    passes_.run(module_, unroll);
    infer_address_spaces(kernel);
    merge_repeated_branches(kernel);
    passes_.run(module_, optimize);
    end_work_item(kernel);
  }

  void draft(llvm::Function& kernel) {
    passes_.run(module_, simplify);
    check_draft(kernel, request_.variant.knobs.draft, weight);
    infer_address_spaces(kernel);
    passes_.run(module_, "function(adce),globaldce");
    end_work_item(kernel);
    lower_work_items(kernel, request_.facts, {}, shape_);
    lower_builtins(kernel);
    passes_.run(module_, tidy_draft);
    expand_divisions_and_roots(kernel);
    expand_sines(kernel);
  }

  void end_work_item(llvm::Function& kernel) {
    drop_unseen_settling(kernel);
    null_bytes_ = bytes_kept_for_null(kernel);
    shape_.local_bytes = null_bytes_ + local_bytes(module_);
    llvm_host::dump(log_, "optimize", module_);
  }

  void infer_address_spaces(llvm::Function& kernel) {
    passes_.run(module_, "function(sroa,undef-to-zero)");
    hide_generic_nulls(kernel);
    passes_.run(module_, "function(infer-address-spaces)");
  }

  void map_to_threads(llvm::Function& kernel) {
    // A switch may have an unreachable default, past which no paths join.
    if (request_.facts.plentiful) passes_.run(module_, "function(lower-switch,mergereturn)");
    const ThreadPlan plan = plan_threads(kernel, request_);
    if (llvm::Instruction* copy = lower_work_items(kernel, request_.facts, plan, shape_)) {
      passes_.run(module_, "function(mergereturn)");
      interleave(kernel, *copy, plan.coarsening.copies);
      llvm_host::dump(log_, "interleave", module_);
    }
    passes_.run(module_, clean_up);
    llvm_host::dump(log_, "coarsen", module_);
  }

  void lower_builtins(llvm::Function& kernel) {
    lower_synchronization(kernel);
    shape_.prints = lower_printf(kernel);
    shape_.asserts = lower_assertions(kernel);
    lower_textures(kernel);
    lower_maths(kernel, target_);
    checks::finish_checks(kernel);
    passes_.run(module_, "always-inline");
    llvm_host::dump(log_, "lower-builtins", module_);
  }

  void optimize_thread(llvm::Function& kernel) {
    passes_.run(module_, unroll);
    passes_.run(module_, unroll); // For the remainders.
    passes_.run(module_, clean_up);
    shorten_live_ranges(kernel);
    batch_uncounted_loops(kernel, request_);
    // An assertion may be all that keeps a load from faulting.
    if (!shape_.asserts) load_for_next_turns(kernel);
    split_constant_offsets(kernel, request_.facts);
    if (!shape_.asserts && request_.facts.scarce) load_for_later_blocks(kernel);
    passes_.run(module_, finish);
    // The back end merges accesses too, but not across the branches that these bring.
    if (!divisions_and_roots(kernel).empty() || !sines(kernel).empty()) {
      passes_.run(module_, "function(load-store-vectorizer)");
      unmask_parameter_loads(kernel);
      expand_divisions_and_roots(kernel);
      expand_sines(kernel);
    }
    convert_by_subtracting(kernel);
  }

  void suit_to_assembler(llvm::Function& kernel) {
    cut_long_blocks(kernel);
    avoid_widened_sign_shifts(kernel);
    leave_to_hardware(kernel);
    budget_registers(kernel, shape_, request_);
    shape_.dynamic_bytes = place_local_memory(module_, null_bytes_);
    hide_generic_nulls(kernel); // The back end infers address spaces once more.
    llvm_host::dump(log_, "finish", module_);
  }

  const Request& request_;
  const Target& target_;
  StageLog log_;
  spirv_to_llvm::Translation translation_;
  llvm::Module& module_;
  llvm::TargetMachine& machine_;
  llvm_host::Passes passes_;
  Shape shape_;
  std::uint64_t null_bytes_ = 0;
};

} // namespace

Program compile(const Request& request, const Target& target, Output output) {
  Program program;
  const llvm_host::MachineKind kind{
      "nvptx64-nvidia-cuda", fmt::format("sm_{}", target.architecture),
      fmt::format("+ptx{}", target.ptx_version),
      request.variant.is_draft() ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default};
  llvm_host::with_context(errc::build, [&](llvm::LLVMContext& context) {
    llvm_host::with_machine(kind, [&](llvm::TargetMachine& machine) {
      program = Pipeline(request, target, context, machine).run(output);
    });
  });
  return program;
}

} // namespace specfold::codegen::nvptx
