#include "codegen/cpu/analysis/strides.hpp"

#include "codegen/cpu/indices.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// Steps are kept small enough that no product of one with a width or a size overflows.
constexpr std::int64_t max_step = std::int64_t{1} << 48;

unsigned bits_of(const Value* value) {
  return value->getType()->isPointerTy() ? 64 : value->getType()->getIntegerBitWidth();
}

bool can_have_stride(const Type* type) {
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() >= 8 &&
                                 type->getIntegerBitWidth() <= 64);
}

Stride guess(std::int64_t step) { return {step, 0}; }

Stride sum(Stride left, Stride right) {
  return {left.step + right.step, std::min(left.sure_bits, right.sure_bits)};
}

std::optional<Stride> scaled(Stride stride, std::int64_t factor) {
  std::int64_t step = 0;
  if (MulOverflow(stride.step, factor, step) != 0 || step > max_step || step < -max_step)
    return std::nullopt;
  const unsigned gained = stride.sure_bits == 0 ? 0 : std::countr_zero<std::uint64_t>(factor);
  return Stride{step, std::min(Stride::all_bits, stride.sure_bits + gained)};
}

std::optional<Stride> meet(std::optional<Stride> left, std::optional<Stride> right) {
  if (!left || !right || left->step != right->step) return std::nullopt;
  return Stride{left->step, std::min(left->sure_bits, right->sure_bits)};
}

/// Arithmetic wraps at the value's own width, so being sure of that many bits is being exact.
std::optional<Stride> within(std::optional<Stride> stride, unsigned bits) {
  if (!stride || std::abs(stride->step) > max_step) return std::nullopt;
  return Stride{SignExtend64(stride->step, bits),
                stride->sure_bits >= bits ? Stride::all_bits : stride->sure_bits};
}

/// As in `x[i * increment + offset]`, where both are arguments. The increment is mostly 1, whereas
/// the length of a row would have a column added to it.
bool is_increment(const BinaryOperator& product) {
  const auto has_argument = [](const User* user) {
    return any_of(user->operands(), IsaPred<Argument>);
  };
  const auto is_index = [](const User* user) {
    return isa<SExtInst, ZExtInst, GetElementPtrInst>(user);
  };
  return has_argument(&product) && all_of(product.users(), [&](const User* user) {
           return is_index(user) || (cast<Instruction>(user)->getOpcode() == Instruction::Add &&
                                     has_argument(user) && all_of(user->users(), is_index));
         });
}

} // namespace

Strides::Strides(const BlockTree& tree, const Divergence& divergence, unsigned width)
    : divergence_(divergence), width_(width) {
  for (bool changed = true; changed;) {
    changed = false;
    for (const BasicBlock* block : tree.order()) {
      for (const Instruction& instruction : *block) {
        if (!divergence.varies(&instruction)) continue;
        std::optional<Stride> stride;
        if (can_have_stride(instruction.getType()))
          stride = within(infer(instruction), bits_of(&instruction));
        const auto [known, is_new] = strides_.try_emplace(&instruction, stride);
        stride = meet(stride, known->second);
        changed |= is_new || stride != known->second;
        known->second = stride;
      }
    }
  }
}

std::optional<Stride> Strides::of(const Value* value) const {
  return divergence_.varies(value) ? strides_.lookup(value) : Stride{};
}

bool Strides::is_safe_extension(const Instruction& instruction) const {
  const Value* operand = instruction.getOperand(0);
  const auto stride = of(operand);
  if (!stride || !stride->is_exact() || stride->step < 0 || bits_of(operand) < 32 ||
      stride->step * width_ >= (1 << 30))
    return false;
  // Only active lanes are known not to be negative; idle ones before them may be, by a few steps.
  return (isa<ZExtInst>(instruction) && instruction.hasNonNeg()) ||
         isKnownNonNegative(operand, SimplifyQuery(instruction.getDataLayout()));
}

bool Strides::outlasts_vector(std::uint64_t period, std::int64_t step) const {
  return step >= 0 && period >= static_cast<std::uint64_t>(step) * width_;
}

bool Strides::is_border_test(const Value* condition) const {
  const auto* test = dyn_cast<ICmpInst>(condition);
  if (test == nullptr || !divergence_.varies(test)) return false;
  const auto left = of(test->getOperand(0));
  const auto right = of(test->getOperand(1));
  return left && right && left->step != right->step;
}

std::optional<Stride> Strides::infer(const Instruction& instruction) const {
  if (index_of(&instruction)) return Stride{1};
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) return infer_phi(*phi);
  if (const auto* binary = dyn_cast<BinaryOperator>(&instruction)) return infer_binary(*binary);
  if (const auto* address = dyn_cast<GetElementPtrInst>(&instruction))
    return infer_address(*address);
  if (const auto* clamp = dyn_cast<MinMaxIntrinsic>(&instruction))
    return infer_choice({clamp->getLHS(), clamp->getRHS()});
  if (const auto* select = dyn_cast<SelectInst>(&instruction)) {
    if (is_border_test(select->getCondition()) && !divergence_.varies(select->getTrueValue()) &&
        !divergence_.varies(select->getFalseValue()) && select->getType()->isIntegerTy())
      return guess(0);
    if (divergence_.varies(select->getCondition()))
      return infer_choice({select->getTrueValue(), select->getFalseValue()});
    return meet(of(select->getTrueValue()), of(select->getFalseValue()));
  }

  switch (instruction.getOpcode()) {
  case Instruction::Trunc:
  case Instruction::Freeze:
  case Instruction::AddrSpaceCast: return of(instruction.getOperand(0));
  case Instruction::SExt:
  case Instruction::ZExt: {
    // LLVM turns `i == 0 ? c : c - 1` into `c - (i != 0)`.
    if (is_border_test(instruction.getOperand(0))) return guess(0);
    auto stride = of(instruction.getOperand(0));
    if (stride && !is_safe_extension(instruction))
      stride->sure_bits = std::min(stride->sure_bits, bits_of(instruction.getOperand(0)));
    return stride;
  }
  // As in a table of rows, where `i / length` picks the row.
  case Instruction::Load: {
    const auto address = of(instruction.getOperand(0));
    const bool is_shared = address && address->step == 0 && cast<LoadInst>(instruction).isSimple();
    return is_shared && instruction.getType()->isIntegerTy() ? std::optional(guess(0))
                                                             : std::nullopt;
  }
  default: return std::nullopt;
  }
}

std::optional<Stride> Strides::infer_phi(const PHINode& phi) const {
  if (divergence_.is_join(phi.getParent()))
    return infer_choice(to_vector_of<const Value*>(phi.incoming_values()));
  std::optional<Stride> result;
  for (const Value* incoming : phi.incoming_values()) {
    // What comes round a loop is assumed to agree until it has been visited.
    if (divergence_.varies(incoming) && !strides_.contains(incoming)) continue;
    result = result ? meet(result, of(incoming)) : of(incoming);
    if (!result) break;
  }
  return result;
}

std::optional<Stride> Strides::infer_binary(const BinaryOperator& operation) const {
  const auto left = of(operation.getOperand(0));
  const auto right = of(operation.getOperand(1));
  if (!left || !right) return std::nullopt;
  const auto* constant = dyn_cast<ConstantInt>(operation.getOperand(1));

  switch (operation.getOpcode()) {
  case Instruction::Add: return sum(*left, *right);
  case Instruction::Sub: return sum(*left, {-right->step, right->sure_bits});
  case Instruction::Mul:
    if (constant != nullptr) return scaled(*left, constant->getSExtValue());
    if (left->step + right->step == 1 && is_increment(operation)) return guess(1);
    return left->step == 0 && right->step == 0 ? std::optional(sum(*left, *right)) : std::nullopt;
  case Instruction::UDiv:
  case Instruction::SDiv:
  case Instruction::URem:
  case Instruction::SRem: {
    const std::uint64_t period = constant != nullptr ? constant->getZExtValue() : max_step;
    if (divergence_.varies(operation.getOperand(1)) || !outlasts_vector(period, left->step) ||
        !outlasts_vector(maxIntN(bits_of(&operation)), left->step))
      return std::nullopt;
    const bool is_remainder =
        operation.getOpcode() == Instruction::URem || operation.getOpcode() == Instruction::SRem;
    return guess(is_remainder ? left->step : 0);
  }
  default: return infer_bitwise(operation, *left, *right);
  }
}

std::optional<Stride> Strides::infer_bitwise(const BinaryOperator& operation, Stride left,
                                             Stride right) const {
  const auto* disjoint = dyn_cast<PossiblyDisjointInst>(&operation);
  if (disjoint != nullptr && disjoint->isDisjoint()) return sum(left, right);
  const auto* constant = dyn_cast<ConstantInt>(operation.getOperand(1));
  const unsigned bits = bits_of(&operation);
  // LLVM turns `n - 1 - i` into `n + ~i`.
  if (operation.getOpcode() == Instruction::Xor && constant != nullptr && constant->isMinusOne())
    return Stride{-left.step, left.sure_bits};

  if (operation.isShift()) {
    const bool goes_left = operation.getOpcode() == Instruction::Shl;
    if (divergence_.varies(operation.getOperand(1))) return std::nullopt;
    if (constant == nullptr)
      return goes_left && left.step != 0 ? std::nullopt : std::optional(guess(0));
    const std::uint64_t amount = constant->getZExtValue();
    if (amount >= std::min(bits, 63U)) return std::nullopt;
    const std::int64_t period = std::int64_t{1} << amount;
    if (goes_left) return scaled(left, period);
    if (left.step % period == 0) {
      const unsigned sure = std::min(left.sure_bits, bits);
      return Stride{left.step / period, sure - std::min<unsigned>(sure, amount)};
    }
    return outlasts_vector(period, left.step) ? std::optional(guess(0)) : std::nullopt;
  }

  if (left.step != 0 && right.step != 0) return std::nullopt;
  if (constant == nullptr) return guess(left.step + right.step);
  const APInt& mask = constant->getValue();
  const bool is_and = operation.getOpcode() == Instruction::And;
  // It keeps only bits that no step changes.
  if (is_and && mask.getActiveBits() <=
                    std::min<unsigned>(left.sure_bits, std::countr_zero<std::uint64_t>(left.step)))
    return Stride{};
  const unsigned untouched = is_and ? mask.countr_one() : mask.countr_zero();
  const unsigned cleared = is_and ? mask.countr_zero() : 0;
  const auto covers_vector = [&](unsigned low_bits) {
    return outlasts_vector(std::uint64_t{1} << std::min(low_bits, 63U), std::abs(left.step));
  };
  if (covers_vector(untouched)) return Stride{left.step, std::min(left.sure_bits, untouched)};
  return covers_vector(cleared) ? std::optional(guess(0)) : std::nullopt;
}

std::optional<Stride> Strides::infer_address(const GetElementPtrInst& address) const {
  std::optional<Stride> result = of(address.getPointerOperand());
  for (auto index = gep_type_begin(address); result && index != gep_type_end(address); ++index) {
    if (!divergence_.varies(index.getOperand())) continue;
    auto stride = of(index.getOperand());
    if (!stride || bits_of(index.getOperand()) != 64) return std::nullopt;
    stride = scaled(*stride, static_cast<std::int64_t>(
                                 index.getSequentialElementStride(address.getDataLayout())));
    result = stride ? std::optional(sum(*result, *stride)) : std::nullopt;
  }
  return result;
}

// A clamp or a wrap-around at a border: most vectors lie inside.
std::optional<Stride> Strides::infer_choice(ArrayRef<const Value*> values) const {
  std::int64_t step = 0;
  for (const Value* value : values) {
    const auto stride = of(value);
    if (!stride || !value->getType()->isIntegerTy()) return std::nullopt;
    if (step == 0) step = stride->step;
  }
  return step != 0 ? std::optional(guess(step)) : std::nullopt;
}

} // namespace specfold::codegen::cpu
