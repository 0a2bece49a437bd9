#include "codegen/checks/checks.hpp"
#include "codegen/nvptx/coarsening.hpp"
#include "codegen/nvptx/linear.hpp"
#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include <bit>

namespace specfold::codegen::nvptx {
namespace {

using llvm::Instruction;
using llvm::Value;
using Kind = Coarsening::Kind;

constexpr unsigned widest_access = 16;

/// Work-items that use these may depend on being threads of their own.
bool needs_own_thread(const Instruction& instruction) {
  if (instruction.isVolatile() || llvm::isa<llvm::AllocaInst>(instruction)) return true;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || checks::is_check_call(call)) return false;
  const std::optional<Builtin> builtin = builtin_of(call);
  if (builtin) return builtin == Builtin::printf || builtin == Builtin::assertion_failed;
  return call->isConvergent() || !call->getCalledFunction()->isIntrinsic();
}

/// If not, the copies could not meet again after the check for the end of the range.
bool always_returns(llvm::Function& kernel) {
  const llvm::PostDominatorTree tree(kernel);
  return tree.root_size() == 1 && llvm::isa<llvm::ReturnInst>(tree.getRoot()->getTerminator());
}

bool is_local(const Value* value) {
  return value->getType()->isPointerTy() &&
         value->getType()->getPointerAddressSpace() == shared_space;
}

bool mentions_local_memory(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant == nullptr || llvm::isa<llvm::GlobalValue>(value))
    return constant && is_local(value);
  return llvm::any_of(constant->operand_values(), mentions_local_memory);
}

bool differs(const Instruction& instruction, Kind kind, unsigned dimension) {
  if (kind == Kind::groups && llvm::any_of(instruction.operand_values(), mentions_local_memory))
    return true;
  const std::optional<Builtin> builtin = builtin_of(&instruction);
  const Builtin other = kind == Kind::slices ? Builtin::local_id : Builtin::group_id;
  return (builtin == Builtin::global_id || builtin == other) &&
         constant_argument(llvm::cast<llvm::CallInst>(instruction), 0) == dimension;
}

/// A guess at how often an instruction runs.
std::uint64_t frequency(const llvm::Loop* loop) {
  return 1ULL << (tuning::assumed_trip_bits *
                  std::min(loop ? loop->getLoopDepth() : 0, tuning::max_weighed_depth));
}

/// Whether each round of the loop around `loop` reads the same addresses with `load`.
bool is_reread(const llvm::LoadInst& load, const llvm::Loop* loop) {
  const llvm::Loop* outer = loop != nullptr ? loop->getParentLoop() : nullptr;
  if (outer == nullptr) return false;
  llvm::SmallSetVector<const Value*, 16> sources;
  sources.insert(load.getPointerOperand());
  for (unsigned index = 0; index < sources.size(); ++index) {
    if (outer->isLoopInvariant(sources[index])) continue;
    const auto* step = llvm::cast<Instruction>(sources[index]);
    if (index >= tuning::max_foreseen_steps || step->mayReadFromMemory() ||
        (llvm::isa<llvm::PHINode>(step) && step->getParent() == outer->getHeader()))
      return false;
    sources.insert_range(step->operand_values());
  }
  return true;
}

/// One way to pick a thread's work-items, and what would come of it.
class Candidate {
public:
  Candidate(llvm::Function& kernel, const llvm::LoopInfo& loops, Kind kind, unsigned dimension)
      : kernel_(kernel), kind_(kind), dimension_(dimension),
        variance_(Variance::of(kernel, [&](const Instruction& instruction) {
          return differs(instruction, kind, dimension);
        })) {
    if (!variance_) return;
    for (const Instruction& instruction : llvm::instructions(kernel))
      tally(instruction, loops.getLoopFor(instruction.getParent()));
  }

  /// As many copies, up to `wanted`, as the code budget allows; nothing if that is one.
  std::optional<Coarsening> with(unsigned wanted) const {
    if (!variance_ || !writes_) return std::nullopt;
    const unsigned copies =
        std::bit_floor(std::min(wanted, tuning::code_budget / std::max(weight_, 1U)));
    if (copies < 2) return std::nullopt;
    return Coarsening{kind_, dimension_, copies};
  }

  /// Work-items are so short that waiting for memory or at barriers dominates.
  bool is_brief() const { return !loops_; }
  bool forks() const { return !variance_->forks.empty(); }
  /// Copies that each read data of their own again and again would push it out of the cache.
  bool shares_loads() const {
    return !rereads_ && tuning::loads_per_shared_load * shared_loads_ > loads_;
  }

  unsigned copies_to_fill_memory() const {
    return std::bit_ceil(llvm::divideCeil(tuning::bytes_in_flight, std::max(loaded_bytes_, 4U)));
  }

  /// How many neighbours make each access a wide one; 1 if some access would only be scattered.
  unsigned copies_to_widen() const {
    if (!variance_) return 1;
    std::uint64_t unit = 1;
    unsigned span = widest_access;
    for (const Instruction& access : llvm::instructions(kernel_)) {
      const Value* address = llvm::getLoadStorePointerOperand(&access);
      if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access)) return 1;
      if (address == nullptr || !variance_->varies(address) || depends_on_data(address, *variance_))
        continue;
      const std::optional<Linear> form = linear_form(address, *variance_, kernel_.getDataLayout());
      if (!form || form->stride <= 0 || form->stride > tuning::max_widened_stride) return 1;
      // Unaligned accesses stay apart, but a warp still covers one cache line with each.
      if (form->aligned_bits < llvm::Log2_32(widest_access)) span = 4;
      unit = std::max<std::uint64_t>(unit, form->stride & -form->stride);
    }
    return span / unit;
  }

private:
  void tally(const Instruction& instruction, const llvm::Loop* loop) {
    const bool varies = variance_->varies(&instruction);
    if (varies) weight_ += weight(instruction);
    writes_ |= varies && instruction.mayWriteToMemory();
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    const bool global = load != nullptr && !is_local(load->getPointerOperand());
    loops_ |= loop != nullptr && (global || !has_barrier(*loop));
    if (load == nullptr || is_parameter(*load)) return;

    loads_ += frequency(loop);
    if (!varies) shared_loads_ += frequency(loop);
    rereads_ |= varies && global && is_reread(*load, loop);
    if (varies && global)
      loaded_bytes_ += kernel_.getDataLayout().getTypeStoreSize(load->getType());
  }

  static bool has_barrier(const llvm::Loop& loop) {
    return llvm::any_of(loop.blocks(), [](auto* block) { return nvptx::has_barrier(*block); });
  }

  static bool is_parameter(const llvm::LoadInst& load) {
    const auto* argument =
        llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(load.getPointerOperand()));
    return argument != nullptr && argument->hasByValAttr();
  }

  llvm::Function& kernel_;
  Kind kind_;
  unsigned dimension_;
  std::optional<Variance> variance_;
  unsigned weight_ = 0;       ///< Of what is repeated for each copy.
  unsigned loaded_bytes_ = 0; ///< From global memory, by each copy.
  std::uint64_t loads_ = 0;
  std::uint64_t shared_loads_ = 0;
  bool loops_ = false;
  bool writes_ = false;
  bool rereads_ = false;
};

/// How often a warp that runs along a dimension would touch memory far apart.
struct Scattering {
  Scattering(llvm::Function& kernel, const llvm::LoopInfo& loops, const Variance& along) {
    for (const Instruction& access : llvm::instructions(kernel)) {
      const Value* address = llvm::getLoadStorePointerOperand(&access);
      if (address == nullptr || !along.varies(address)) continue;
      const std::optional<Linear> form = linear_form(address, along, kernel.getDataLayout());
      if (form && std::abs(form->stride) <= widest_access) continue;
      const std::uint64_t times = frequency(loops.getLoopFor(access.getParent()));
      at_most += times;
      if (form) at_least += times;
    }
  }

  std::uint64_t at_least = 0;
  std::uint64_t at_most = 0;
};

/// As with `a[get_global_id(0) * n + get_global_id(1)]`.
bool data_lie_along_y(llvm::Function& kernel, const llvm::LoopInfo& loops) {
  const auto along = [&](unsigned dimension) {
    return Variance::of(kernel, [&](const Instruction& instruction) {
      return differs(instruction, Kind::neighbours, dimension);
    });
  };
  const std::optional<Variance> x = along(0);
  const std::optional<Variance> y = along(1);
  return x && y &&
         tuning::gain_to_turn_warps * Scattering(kernel, loops, *y).at_most <
             Scattering(kernel, loops, *x).at_least;
}

bool has_bit(unsigned mask, unsigned bit) { return (mask >> bit & 1) != 0; }

std::optional<Coarsening> plan_for_groups(llvm::Function& kernel, const llvm::LoopInfo& loops,
                                          const Request& request) {
  const LaunchFacts& facts = request.facts;
  const auto [x, y, z] = facts.group_size;
  const unsigned asked = request.variant.knobs.coarsening;
  // A warp keeps the accesses that it had only if its rows stay together.
  const unsigned rows_in_warp = llvm::divideCeil(warp_size, x);
  unsigned slices = std::min(asked != 0 ? asked : tuning::copies_for_sharing,
                             std::bit_floor(x * y * z / tuning::min_block_size));
  while (slices > 1 && y % (slices * rows_in_warp) != 0) slices /= 2;
  if (slices > 1) {
    const Candidate rows(kernel, loops, Kind::slices, 1);
    if (const auto plan = rows.with(slices); plan && (asked != 0 || rows.shares_loads()))
      return plan;
  }

  const bool has_arguments = llvm::any_of(request.info.parameters, [](const Parameter& parameter) {
    return parameter.kind == ParameterKind::local_pointer;
  });
  if (!has_bit(facts.whole_tiles, 0) || (has_arguments && !facts.small_local_arguments))
    return std::nullopt;
  const std::uint64_t local =
      local_bytes(*kernel.getParent()) + (has_arguments ? LaunchFacts::small_local_bytes : 0);
  const Candidate groups(kernel, loops, Kind::groups, 0);
  if (asked == 0 && !groups.is_brief()) return std::nullopt;
  return groups.with(
      std::min<std::uint64_t>(asked != 0 ? asked : groups.copies_to_fill_memory(),
                              tuning::shared_budget / std::max<std::uint64_t>(local, 1)));
}

std::optional<Coarsening> plan_for_items(llvm::Function& kernel, const llvm::LoopInfo& loops,
                                         const LaunchFacts& facts, unsigned along) {
  const unsigned usable = facts.whole_tiles | facts.long_dimensions;
  if (has_bit(usable, along)) {
    const Candidate columns(kernel, loops, Kind::neighbours, along);
    const unsigned wanted = columns.copies_to_widen();
    // Where there are many rows, a test for their ends would part the copies in most warps.
    const bool suits =
        wanted > 1 && columns.is_brief() && (usable == 1U << along || !columns.forks());
    if (const auto plan = columns.with(wanted);
        suits && plan && plan->copies >= std::min(wanted, tuning::min_copies_to_widen))
      return plan;
  }
  // Adjacent rows leave a warp's accesses as they were, and often read the same data.
  for (const unsigned dimension : {1 - along, 2U}) {
    if (!has_bit(usable, dimension)) continue;
    const Candidate rows(kernel, loops, Kind::neighbours, dimension);
    if (const auto plan = rows.with(tuning::copies_for_sharing);
        plan && (rows.is_brief() || rows.shares_loads()))
      return plan;
  }
  if (!has_bit(usable, along)) return std::nullopt;
  const Candidate groups(kernel, loops, Kind::groups, along);
  if (groups.is_brief()) return groups.with(groups.copies_to_fill_memory());
  return groups.shares_loads() ? groups.with(tuning::copies_for_sharing) : std::nullopt;
}

/// The heuristics' kind of plan with another number of copies, or else the kind that suits most.
std::optional<Coarsening> plan_as_asked(llvm::Function& kernel, const llvm::LoopInfo& loops,
                                        const LaunchFacts& facts, unsigned along, unsigned copies) {
  const Coarsening like =
      plan_for_items(kernel, loops, facts, along).value_or(Coarsening{Kind::groups, along});
  return Candidate(kernel, loops, like.kind, like.dimension).with(copies);
}

} // namespace

ThreadPlan plan_threads(llvm::Function& kernel, const Request& request) {
  const LaunchFacts& facts = request.facts;
  if (!facts.has_group_size()) return {};
  const llvm::DominatorTree dominators(kernel);
  const llvm::LoopInfo loops(dominators);
  const bool observes_groups = request.traits.observes_groups;

  ThreadPlan plan;
  plan.warps_along_y = !observes_groups && facts.group_size[1] >= tuning::min_run_in_warp &&
                       data_lie_along_y(kernel, loops);
  if (!facts.plentiful || llvm::any_of(llvm::instructions(kernel), needs_own_thread) ||
      !always_returns(kernel))
    return plan;
  const unsigned along = plan.warps_along_y ? 1 : 0;
  const unsigned asked = request.variant.knobs.coarsening;
  plan.coarsening = (observes_groups ? plan_for_groups(kernel, loops, request)
                     : asked != 0    ? plan_as_asked(kernel, loops, facts, along, asked)
                                     : plan_for_items(kernel, loops, facts, along))
                        .value_or(Coarsening{});
  return plan;
}

} // namespace specfold::codegen::nvptx
