#include "codegen/common/source_lines.hpp"
#include "codegen/cpu/analysis/evolution.hpp"
#include "codegen/cpu/compile.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/progress/waiting.hpp"
#include "codegen/cpu/tuning.hpp"
#include "support/fail.hpp"

#include <bit>

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

/// The vectorizer recurses once for each level of the block tree.
constexpr std::size_t max_vectorized_blocks = 2000;

void remark_on_largest_array(Function& function) {
  const auto arrays = find_all<AllocaInst>(function);
  const AllocaInst* largest = *std::ranges::max_element(arrays, {}, [](const AllocaInst* array) {
    return array->getAllocationSize(array->getDataLayout())->getFixedValue();
  });
  const auto use = find_if(instructions(function), [&](const Instruction& each) {
    return is_contained(each.operand_values(), largest);
  });
  if (use != inst_end(function))
    remark(*use, "keeps the kernel one lane wide, since the private array here is so large");
}

std::string obstacle(const Kernel& kernel) {
  if (kernel.request.vector_width == 1) return "a vector width of 1 was asked for";
  if (kernel.request.variant.knobs.vector_width == 1) return "it runs faster without vectors";
  if (kernel.function->size() > max_vectorized_blocks)
    return fmt::format("it has more than {} basic blocks", max_vectorized_blocks);
  if (private_bytes(*kernel.function) * kernel.simd.lanes() > tuning::max_spread_bytes) {
    remark_on_largest_array(*kernel.function);
    return "its private arrays are too large to copy for each lane";
  }
  if (can_communicate(*kernel.function) && has_spin_lock(kernel))
    return "a loop polls an atomic or volatile variable, so its lanes would only take turns";
  return {};
}

/// In instructions of which each needs the one before.
std::size_t longest_chain(const BasicBlock& block) {
  DenseMap<const Value*, std::size_t> depths;
  std::size_t longest = 0;
  for (const Instruction& instruction : block) {
    std::size_t before = 0;
    for (const Value* operand : instruction.operands())
      before = std::max(before, depths.lookup(operand));
    longest = std::max(longest, depths[&instruction] = before + 1);
  }
  return longest;
}

/// What the most deeply nested blocks do.
struct Core {
  explicit Core(Function& function) {
    Evolution evolution(function);
    const auto deepest = evolution.deepest_blocks();
    for (BasicBlock& block : make_pointee_range(deepest)) {
      size += block.size();
      chain += longest_chain(block);
      for (const Instruction& value : block)
        count_floats(value, evolution.loops().isLoopHeader(&block));
      for (Instruction& access : block)
        for (auto [dimension, count] : enumerate(elements_in_rows))
          if (evolution.is_in_own_row(access, dimension))
            count += length_of(getLoadStoreType(&access));
    }
  }

  bool mostly_transposes(unsigned dimension) const {
    return elements_in_rows[dimension] * tuning::transposing_cost >= size;
  }

  /// As a hash does, it keeps few of a processor's units busy.
  bool is_one_chain() const { return chain >= tuning::chain_share * static_cast<double>(size); }

  /// Each value takes two registers already, or the loop has many chains of its own.
  bool fills_pipelines() const {
    return doubles > floats || carried >= tuning::min_undoubled_chains;
  }

  void count_floats(const Instruction& value, bool is_in_header) {
    if (!value.getType()->isFloatingPointTy()) return;
    ++(value.getType()->isDoubleTy() ? doubles : floats);
    carried += is_in_header && isa<PHINode>(value) ? 1 : 0;
  }

  std::size_t size = 0;
  std::size_t chain = 0;
  std::size_t floats = 0;
  std::size_t doubles = 0;
  std::size_t carried = 0; ///< Of either, from one round to the next.
  /// With lanes along each dimension, how many would be loaded or stored far apart.
  std::array<std::size_t, 3> elements_in_rows{};
};

/// The first, unless the kernel's data lie along another, as in `a[get_global_id(0) * n + y]`.
unsigned choose_dimension(const Kernel& kernel, const Core& core) {
  const auto& size = kernel.facts().group_size;
  unsigned chosen = 0;
  while (size[chosen] == 1) ++chosen;
  for (unsigned other = chosen + 1; other < 3; ++other) {
    // A short row wastes lanes, which only many transposes make up for.
    const bool is_long = size[other] >= std::min(size[chosen], kernel.simd.lanes());
    if ((is_long || (size[other] >= tuning::min_row_length && core.mostly_transposes(chosen))) &&
        tuning::gain_to_turn_lanes * core.elements_in_rows[other] < core.elements_in_rows[chosen])
      chosen = other;
  }
  return chosen;
}

/// Two registers for each value hide the latency of a chain of dependent operations, and halve the
/// scalar work around them. A transpose has no such chain, and would only run out of registers.
unsigned preferred_width(const Kernel& kernel, const Core& core, unsigned dimension) {
  const bool is_short = kernel.function->getInstructionCount() <=
                        (core.is_one_chain() ? tuning::max_doubled_chain_instructions
                                             : tuning::max_doubled_instructions);
  const bool gains = !core.mostly_transposes(dimension) && !core.fills_pipelines();
  return kernel.simd.lanes() * (!kernel.request.variant.is_draft() && is_short && gains ? 2 : 1);
}

/// The widest that wastes at most a quarter of its lanes on a run of `length` work-items.
unsigned fit_width(unsigned preferred, unsigned native, unsigned length) {
  unsigned width = std::min(preferred, std::bit_ceil(length));
  while (width > native && 4 * length < 3 * alignTo(length, width)) width /= 2;
  return width;
}

} // namespace

unsigned choose_sub_group_size(const Kernel& kernel) {
  const auto required = kernel.request.info.required_sub_group_size;
  if (required && !is_contained(vector_widths, *required))
    fail(errc::kernel_not_supported, "the CPU has no sub-groups of size {}", *required);
  const bool has_sub_groups = any_of(instructions(*kernel.function), [](const Instruction& call) {
    const auto builtin = spirv_to_llvm::builtin_of(&call);
    return builtin >= Builtin::sub_group_width && builtin <= Builtin::sub_group_exclusive_scan;
  });
  if (required) return *required;
  if (!has_sub_groups) return 0;
  return kernel.request.vector_width != 0 ? kernel.request.vector_width : kernel.simd.lanes();
}

Plan plan_vectors(const Kernel& kernel, unsigned sub_group_size, bool own_vectors) {
  const auto& size = kernel.facts().group_size;
  const unsigned items = size[0] * size[1] * size[2];
  if (sub_group_size > 1 && kernel.function->size() > max_vectorized_blocks)
    fail(errc::kernel_not_supported, "it uses sub-groups and has more than {} basic blocks",
         max_vectorized_blocks);
  if (sub_group_size != 0) {
    const bool rows_fit = items != 0 && (size[0] % sub_group_size == 0 || size[0] == items);
    return {{.width = sub_group_size, .is_linear = !rows_fit && sub_group_size != 1},
            sub_group_size == 1 ? "its sub-groups have one work-item" : ""};
  }

  if (std::string reason = obstacle(kernel); !reason.empty()) return {{}, std::move(reason)};
  if (own_vectors) return {{}, "its own vectors fill the registers"};
  const unsigned asked =
      std::max(kernel.request.vector_width, kernel.request.variant.knobs.vector_width);
  if (items == 0) return {{.width = asked != 0 ? asked : kernel.simd.lanes()}};
  if (items == 1) return {{}, "its groups have one work-item"};

  const Core core(*kernel.function);
  VectorShape shape{.dimension = choose_dimension(kernel, core)};
  const unsigned row = size[shape.dimension];
  if (row < tuning::min_row_length && row != items) shape = {.is_linear = true};
  const unsigned preferred = preferred_width(kernel, core, shape.dimension);
  shape.width =
      asked != 0 ? asked : fit_width(preferred, kernel.simd.lanes(), shape.is_linear ? items : row);
  return {shape};
}

bool can_pace(const Kernel& kernel, const VectorShape& shape) {
  const auto& size = kernel.facts().group_size;
  return size[0] * size[1] * size[2] >= tuning::min_paced_vectors * shape.width &&
         private_bytes(*kernel.function) <= tuning::max_paced_private_bytes;
}

} // namespace specfold::codegen::cpu
