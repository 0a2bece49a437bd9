#include "codegen/cpu/compile.hpp"

#include "codegen/checks/checks.hpp"
#include "codegen/common/bind_variant.hpp"
#include "codegen/common/communication.hpp"
#include "codegen/common/drafts.hpp"
#include "codegen/common/repeated_branches.hpp"
#include "codegen/common/rounded_range.hpp"
#include "codegen/common/same_bits.hpp"
#include "codegen/common/source_lines.hpp"
#include "codegen/cpu/debugging.hpp"
#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/group/group_loops.hpp"
#include "codegen/cpu/group/pacing.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/machine.hpp"
#include "codegen/cpu/maths/maths.hpp"
#include "codegen/cpu/prefetching.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/progress/progress.hpp"
#include "codegen/cpu/progress/waiting.hpp"
#include "codegen/cpu/streaming.hpp"
#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/local_planes.hpp"
#include "codegen/cpu/vectorize/loop_shapes.hpp"
#include "codegen/cpu/vectorize/merge_accesses.hpp"
#include "codegen/cpu/vectorize/register_tiles.hpp"
#include "codegen/cpu/vectorize/vectorize.hpp"
#include "llvm_host/guard.hpp"
#include "llvm_host/passes.hpp"
#include "spirv_to_llvm/translate.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace specfold::codegen::cpu {
namespace {

// LLVM's default pipelines take several times as long, and their loop passes hide the strides that
// the vectorizer looks for.
constexpr std::string_view simplify_passes = "function(sroa,undef-to-zero,lower-expect,early-cse,"
                                             "instcombine<no-verify-fixpoint>,simplifycfg,"
                                             "loop-mssa(loop-rotate,licm))";
constexpr std::string_view unroll_passes = "function(loop(loop-unroll-full),sroa,undef-to-zero)";
constexpr std::string_view combine_passes =
    "function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";
constexpr std::string_view combine_draft_passes = "function(early-cse,simplifycfg)";
constexpr std::string_view unroll_marked_passes =
    "function(loop-unroll<no-partial;no-peeling;no-upperbound;runtime>)";
constexpr std::string_view tidy_passes = "function(early-cse,adce)";
constexpr std::string_view tidy_vector_passes = "function(early-cse,adce,simplifycfg)";
constexpr std::string_view optimize_group_passes =
    "function(sroa,undef-to-zero,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";
constexpr std::string_view tidy_group_passes =
    "function(sroa,undef-to-zero,early-cse,adce,simplifycfg)";

class Pipeline {
public:
  Pipeline(const Request& request, llvm::TargetMachine& machine, llvm::LLVMContext& context)
      : machine_(machine), log_(request.info.name), passes_(&machine),
        translation_(spirv_to_llvm::translate(request.module, context)),
        module_(*translation_.module), kernel_{request, Simd::of(machine), translation_.kernel},
        scratch_(module_) {
    context.setDiscardValueNames(!log_.enabled());
    module_.setTargetTriple(machine.getTargetTriple());
    module_.setDataLayout(machine.createDataLayout());
    stage_done("translate");
    unwrap_rounded_range(*kernel_.function, request, passes_);
  }

  Program run(Output output) {
    if (shows_variables(kernel_.request)) frame_.emplace(*kernel_.function);
    const unsigned sub_group_size = choose_sub_group_size(kernel_);
    optimize_work_item(sub_group_size);
    Plan plan = plan_vectors(kernel_, sub_group_size, own_vectors_);
    footprint_.vector_width = footprint_.sub_group_size = plan.shape.width;
    build_vector(plan.shape);
    build_groups(plan.shape);
    if (frame_) plan.fallback_reason = "it is built for a debugger";
    return {emit(output), footprint_, std::move(plan.fallback_reason), collect_remarks(module_)};
  }

private:
  bool is_draft() const { return kernel_.request.variant.is_draft(); }

  void optimize_work_item(unsigned sub_group_size) {
    relax_private_volatiles(*kernel_.function);
    kernel_.function =
        &checks::add_checks(*kernel_.function, kernel_.request, passes_, checks::Lanes::in_vectors);
    run_passes("function(sroa,undef-to-zero)");
    settle_arithmetic(kernel_);
    bind_variant(*kernel_.function, kernel_.request);
    bind_launch(kernel_, sub_group_size);
    relax_alignment(kernel_);
    tell_memories_apart(kernel_);
    run_passes(simplify_passes);
    recompute_equal_phis(kernel_);
    if (is_draft()) {
      check_draft(*kernel_.function, kernel_.request.variant.knobs.draft, weight);
    } else {
      choose_unrolling(kernel_);
      run_passes(unroll_passes);
      if (!frame_) merge_repeated_branches(*kernel_.function);
    }
    own_vectors_ = choose_own_vectors(kernel_, sub_group_size);
    if (!own_vectors_) run_passes("function(scalarizer)");
    run_passes(is_draft() ? combine_draft_passes : combine_passes);
    drop_unseen_settling(*kernel_.function);
    drop_hints(kernel_);
    expand_memory_intrinsics(kernel_);
    split_constant_offsets(kernel_);
    if (can_communicate(*kernel_.function)) run_passes(block_tree_passes);
    stage_done("work-item");
  }

  void build_vector(const VectorShape& shape) {
    assign_lanes(kernel_, shape);
    footprint_.private_bytes = spread_private_arrays(kernel_, shape.width);
    if (shape.width == 1) {
      lower_lone_sub_groups(kernel_);
      add_pauses(kernel_);
      return;
    }
    run_passes(tidy_passes);
    run_passes(block_tree_passes);
    const bool may_wait = add_pauses(kernel_);
    if (may_wait) {
      let_lanes_take_turns(*kernel_.function, shape.width);
      run_passes(block_tree_passes);
    }
    suit_to_vectors(shape, may_wait);
    stage_done("lanes");
    is_dense_ =
        vectorize(*kernel_.function, {shape.width, kernel_.simd, kernel_.facts().small_buffers,
                                      has_many_maths(*kernel_.function)});
    inline_lane_loops(*kernel_.function);
    stage_done("vectorize");
  }

  void suit_to_vectors(const VectorShape& shape, bool may_wait) {
    std::optional<LaneAnalysis> analysis(std::in_place, *kernel_.function, shape.width);
    const auto tidy_and_analyze = [&] {
      analysis.reset();
      run_passes(tidy_passes);
      run_passes(block_tree_passes);
      analysis.emplace(*kernel_.function, shape.width);
    };
    if (lay_out_in_planes(*analysis)) tidy_and_analyze();
    if (!is_draft() && mark_walking_loops(*analysis)) {
      analysis.reset();
      run_passes(unroll_marked_passes);
      drop_hints(kernel_);
      split_constant_offsets(kernel_);
      tidy_and_analyze();
    }
    if (regroup_field_accesses(*analysis)) tidy_and_analyze();
    if (!is_draft() && split_register_tiles(*analysis, kernel_.simd)) tidy_and_analyze();
    if (!is_draft()) order_by_tiles(*analysis, kernel_.simd);
    if (outline_lane_loops(*analysis)) tidy_and_analyze();
    if (!may_wait && can_pace(kernel_, shape)) pace_leaping_loops(*analysis);
    choose_streaming(kernel_, shape);
    prefetch_streams(kernel_, *analysis);
  }

  bool has_barriers() const {
    return !find_calls(*kernel_.function, spirv_to_llvm::Builtin::barrier).empty();
  }

  void build_groups(const VectorShape& shape) {
    if (frame_) frame_->track(*kernel_.function);
    drop_lone_barriers(kernel_, shape);
    const bool is_large =
        kernel_.function->getInstructionCount() > tuning::max_hoisting_instructions;
    if (is_large) hoist();
    if (has_barriers()) {
      run_passes(tidy_vector_passes);
      run_passes(block_tree_passes);
      if (lengthen_paces(*kernel_.function)) run_passes(block_tree_passes);
    }
    footprint_.row_dimension =
        build_group_loops(kernel_, shape, is_dense_ ? Order::by_rows : Order::by_groups, scratch_);
    relax_group_synchronization(kernel_);
    stage_done("group-loops");
    checks::finish_checks(*kernel_.function);
    run_passes(is_draft() ? tidy_group_passes : optimize_group_passes);
    if (!is_large) hoist();
    lower_calls(kernel_);
    keep_roots_settled(*kernel_.function);
    unmask_local_accesses(kernel_);
    cut_long_blocks(kernel_);
    if (shape.width > 1) widen_masks(kernel_);
    hide_wide_products(kernel_);
    if (is_draft()) part_shuffle_chains(kernel_);
    build_entry(kernel_, shape, scratch_, footprint_);
    run_passes("function(adce)");
    stage_done("entry");
  }

  void hoist() {
    spare_registers(kernel_, [&] { run_passes("function(loop-mssa(licm))"); });
    run_passes("function(adce)");
  }

  Bytes emit(Output output) {
    if (llvm::DISubprogram* subprogram = find_subprogram(*kernel_.function)) {
      kernel_.function->setSubprogram(subprogram);
      if (frame_)
        frame_->describe(*kernel_.function);
      else
        remark_on_spills(module_);
    }
    llvm_host::verify(module_, "entry");
    Bytes code = emit_code(module_, machine_, output, kernel_.request.variant);
    if (log_.enabled() && output == Output::object) log_.write("code.o", as_text(code));
    return code;
  }

  void run_passes(std::string_view pipeline) {
    if (!frame_ || pipeline == block_tree_passes) passes_.run(module_, pipeline);
  }

  void stage_done(std::string_view name) {
    if (!log_.enabled()) return;
    llvm_host::dump(log_, name, module_);
    llvm_host::verify(module_, name);
  }

  llvm::TargetMachine& machine_;
  StageLog log_;
  llvm_host::Passes passes_;
  spirv_to_llvm::Translation translation_;
  llvm::Module& module_;
  Kernel kernel_;
  Scratch scratch_;
  Footprint footprint_;
  bool own_vectors_ = false;
  std::optional<DebugFrame> frame_; ///< With one, nothing is optimized.
  bool is_dense_ = false;
};

} // namespace

Program compile(const Request& request, const Target& target, Output output) {
  if (request.vector_width != 0 && !llvm::is_contained(vector_widths, request.vector_width))
    fail(errc::invalid, "the vector width must be one of {}, not {}",
         fmt::join(vector_widths, ", "), request.vector_width);

  if (request.vector_width != 1 && shows_variables(request)) {
    Request one_lane = request;
    one_lane.vector_width = 1;
    return compile(one_lane, target, output);
  }
  Program program;
  llvm_host::with_context(errc::build, [&](llvm::LLVMContext& context) {
    llvm_host::with_machine(machine_kind(target), [&](llvm::TargetMachine& machine) {
      program = Pipeline(request, machine, context).run(output);
    });
  });
  return program;
}

} // namespace specfold::codegen::cpu
