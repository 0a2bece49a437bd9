#include "codegen/cpu/progress/waiting.hpp"

#include "codegen/common/source_lines.hpp"
#include "codegen/cpu/analysis/divergence.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool communicates(const Instruction& instruction) {
  return instruction.isAtomic() || instruction.isVolatile();
}

bool any_instruction(const Loop& loop, function_ref<bool(const Instruction&)> test) {
  return any_of(loop.blocks(), [&](const BasicBlock* block) { return any_of(*block, test); });
}

bool is_never_written(const Kernel& kernel, const Value* object) {
  if (const auto* variable = dyn_cast<GlobalVariable>(object)) return variable->isConstant();
  const auto* argument = dyn_cast<Argument>(object);
  if (argument == nullptr) return false;
  const unsigned index = argument->getArgNo();
  return argument->onlyReadsMemory() ||
         (index < 64 && ((kernel.facts().unaliased_pointers >> index) & 1) != 0 &&
          !kernel.request.info.parameters[index].written);
}

/// A plain load counts: a fence may order it, or it may fetch what an earlier round has polled.
bool may_read_news(const Kernel& kernel, const Instruction& instruction) {
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) return true;
  const auto* load = dyn_cast<LoadInst>(&instruction);
  return load != nullptr &&
         !all_of(objects_of(load->getPointerOperand()),
                 [&](const Value* object) { return is_never_written(kernel, object); });
}

/// The team here is all the runs of the loop that differ only in what they read.
bool ends_by_what_it_reads(const Kernel& kernel, const Loop& loop, const BlockTree& tree) {
  const Divergence divergence(tree, [&](const Instruction& instruction) {
    if (!loop.contains(&instruction)) return Variance::never;
    return may_read_news(kernel, instruction) ? Variance::always : Variance::follows_operands;
  });
  return divergence.is_partial(loop.getHeader());
}

bool is_in_every_round(const Instruction& instruction, const Loop& loop, const BlockTree& tree) {
  return tree.dominates(instruction.getParent(), loop.getLoopLatch());
}

const Value* without_casts(const Value* value) {
  while (isa<BitCastInst, AddrSpaceCastInst, FreezeInst>(value))
    value = cast<Instruction>(value)->getOperand(0);
  return value;
}

bool is_result(const Value* value, const AtomicCmpXchgInst& exchange, unsigned index) {
  const auto* part = dyn_cast<ExtractValueInst>(without_casts(value));
  return part != nullptr && part->getAggregateOperand() == &exchange &&
         part->getIndices().front() == index;
}

/// From the second round on, it expects exactly what the loop has last read at its address.
bool is_retried(const AtomicCmpXchgInst& exchange, const Loop& loop) {
  const Value* expected = without_casts(exchange.getCompareOperand());
  if (const auto* phi = dyn_cast<PHINode>(expected); phi && phi->getParent() == loop.getHeader())
    expected = without_casts(phi->getIncomingValueForBlock(loop.getLoopLatch()));
  const auto* load = dyn_cast<LoadInst>(expected);
  return is_result(expected, exchange, 0) ||
         (load != nullptr && loop.contains(load) &&
          without_casts(load->getPointerOperand()) == without_casts(exchange.getPointerOperand()));
}

/// The successor that `branch` takes when the exchange succeeds. Null if that depends on more.
const BasicBlock* after_success(const BranchInst& branch, const AtomicCmpXchgInst& exchange) {
  if (!branch.isConditional()) return nullptr;
  if (is_result(branch.getCondition(), exchange, 1)) return branch.getSuccessor(0);
  const auto* test = dyn_cast<ICmpInst>(branch.getCondition());
  if (test == nullptr || !test->isEquality()) return nullptr;
  for (const unsigned side : {0, 1})
    if (is_result(test->getOperand(side), exchange, 0) &&
        without_casts(test->getOperand(1 - side)) == without_casts(exchange.getCompareOperand()))
      return branch.getSuccessor(test->getPredicate() == ICmpInst::ICMP_EQ ? 0 : 1);
  return nullptr;
}

/// Such an exchange fails only because another has succeeded, and has left.
bool is_lock_free(const Instruction& instruction, const Loop& loop, const BlockTree& tree) {
  const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
  if (exchange == nullptr || !loop.isLoopInvariant(without_casts(exchange->getPointerOperand())) ||
      !is_retried(*exchange, loop) || any_instruction(loop, [&](const Instruction& other) {
        return &other != exchange && !isa<LoadInst, FenceInst>(other) && other.mayWriteToMemory();
      }))
    return false;
  return any_instruction(loop, [&](const Instruction& other) {
    const auto* branch = dyn_cast<BranchInst>(&other);
    const BasicBlock* next = branch != nullptr ? after_success(*branch, *exchange) : nullptr;
    return next != nullptr && !loop.contains(next) && is_in_every_round(other, loop, tree);
  });
}

bool may_wait(const Kernel& kernel, const Loop& loop, const BlockTree& tree) {
  const auto ensures_progress = [&](const Instruction& instruction) {
    return spirv_to_llvm::builtin_of(&instruction) == spirv_to_llvm::Builtin::barrier
               ? is_in_every_round(instruction, loop, tree)
               : is_lock_free(instruction, loop, tree);
  };
  return any_instruction(loop, communicates) && !any_instruction(loop, ensures_progress) &&
         ends_by_what_it_reads(kernel, loop, tree);
}

/// It is computed from something that the loop carries from one round to the next.
bool advances(const Value* address, const Loop& loop) {
  SmallSetVector<const Value*, 8> sources;
  sources.insert(address);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const auto* source = dyn_cast<Instruction>(sources[next]);
    if (source == nullptr || !loop.contains(source)) continue;
    if (isa<PHINode>(source) && source->getParent() == loop.getHeader()) return true;
    sources.insert_range(source->operand_values());
  }
  return false;
}

/// Reads the same place on every round, without itself moving it on as a counter does.
bool polls(const Instruction& instruction, const Loop& loop) {
  if (!communicates(instruction) || instruction.use_empty() ||
      advances(instruction.getOperand(0), loop))
    return false;
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  if (update == nullptr) return true;
  const bool counts = is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub, AtomicRMWInst::FAdd},
                                   update->getOperation());
  return !counts || PatternMatch::match(update->getValOperand(), PatternMatch::m_Zero());
}

} // namespace

bool can_communicate(Function& function) { return any_of(instructions(function), communicates); }

SmallVector<Loop*> find_waiting_loops(const Kernel& kernel, const BlockTree& tree) {
  SmallVector<Loop*> loops(tree.loops().getLoopsInPreorder());
  erase_if(loops, [&](const Loop* loop) { return !may_wait(kernel, *loop, tree); });
  return loops;
}

bool has_spin_lock(const Kernel& kernel) {
  const BlockTree tree(*kernel.function);
  return any_of(find_waiting_loops(kernel, tree), [&](const Loop* loop) {
    const auto retries = [&](const Instruction& instruction) {
      const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
      return exchange != nullptr &&
             is_retried(*exchange, *tree.loops().getLoopFor(exchange->getParent()));
    };
    return !any_instruction(*loop, retries) && any_instruction(*loop, [&](const Instruction& each) {
      if (!polls(each, *loop)) return false;
      remark(each, "keeps the kernel one lane wide, since it polls in a loop");
      return true;
    });
  });
}

} // namespace specfold::codegen::cpu
