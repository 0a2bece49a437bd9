// Addresses that follow no one stride may still do so in short runs of lanes, as in the passes of
// an FFT or where a vector spans several rows. A run of one lane is a gather or scatter done by
// hand.

#include "codegen/cpu/vectorize/access.hpp"
#include "codegen/cpu/vectorize/addresses.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/transpose.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

#include <llvm/ADT/Sequence.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

struct Run {
  unsigned lanes = 1;
  bool is_one_address = false; ///< Otherwise its lanes are adjacent in memory.
};

class SparseAccess {
public:
  explicit SparseAccess(const Access& access)
      : access_(access), lanes_(access.lanes), builder_(lanes_.builder),
        indexed_(as_indexed(lanes_, access.pointer)) {}

  Values build(bool is_rare) {
    const Run run = is_rare ? Run() : longest_run();
    const bool is_short_vector = access_.count > 1;
    if (is_rare || (run.lanes == 1 && is_in_hardware() && !is_short_vector)) return in_any_case();
    const bool borrows = run.lanes == 1 && can_borrow();
    // With a step, full vectors need no indices, and so keep a path of their own.
    if (borrows && !sure_step()) return load_borrowing();
    Value* fits = builder_.CreateAnd(forms_runs(run), all_lanes(builder_, lanes_.mask));
    return if_likely(
        builder_, fits, [&] { return access_.is_load ? load_runs(run) : store_runs(run); },
        [&] { return borrows ? load_borrowing() : in_any_case(); });
  }

private:
  bool is_in_hardware() const {
    const Simd& simd = lanes_.options.simd;
    return access_.element_bytes >= 4 && (access_.is_load ? simd.has_gather : simd.has_scatter);
  }

  std::int64_t lane_bytes() const { return access_.count * access_.element_bytes; }

  Run longest_run() const {
    if (!indexed_ || lane_bytes() % indexed_->scale != 0) return {};
    for (unsigned length = lanes_.width() / 2; length > 1; length /= 2) {
      const auto stride = lanes_.stride_in_runs(access_.pointer, length);
      if (stride && (stride->step == lane_bytes() || (stride->step == 0 && access_.is_load)))
        return {length, stride->step == 0};
    }
    return {};
  }

  Value* forms_runs(Run run) {
    if (run.lanes == 1) return builder_.getTrue();
    const std::int64_t step = run.is_one_address ? 0 : lane_bytes() / indexed_->scale;
    SmallVector<int, 64> leaders;
    SmallVector<Constant*, 64> distances;
    for (unsigned lane = 0; lane < lanes_.width(); ++lane) {
      leaders.push_back(static_cast<int>(lane - (lane % run.lanes)));
      distances.push_back(builder_.getInt32(step * (lane % run.lanes)));
    }
    Value* indices = builder_.CreateFreeze(indexed_->indices);
    Value* expected = builder_.CreateAdd(builder_.CreateShuffleVector(indices, leaders),
                                         ConstantVector::get(distances));
    return all_lanes(builder_, builder_.CreateICmpEQ(indices, expected));
  }

  /// How far apart the lanes' addresses are sure to be.
  std::optional<std::int64_t> sure_step() const {
    const auto stride = lanes_.strides.of(access_.pointer);
    if (stride && (stride->is_exact() || (stride->sure_bits >= 32 && indexed_)))
      return stride->step;
    return std::nullopt;
  }

  bool can_borrow() const { return access_.is_load && indexed_ && !is_in_hardware(); }

  /// Idle lanes read what an active one does, which takes no branch for each lane.
  Values load_borrowing() {
    Value* own = indexed_->indices;
    const auto borrow = [&] {
      Value* active = builder_.CreateBinaryIntrinsic(
          Intrinsic::cttz, mask_bits(builder_, lanes_.mask), builder_.getTrue());
      Value* borrowed = lanes_.splat(builder_.CreateExtractElement(own, active));
      return Values{builder_.CreateSelect(lanes_.mask, own, borrowed)};
    };
    const auto borrow_if_idle = [&] {
      return if_likely(
          builder_, all_lanes(builder_, lanes_.mask), [&] { return Values{own}; }, borrow);
    };
    indexed_->indices = (sure_step() ? borrow() : borrow_if_idle())[0];
    has_borrowed_ = true;
    return load_runs({});
  }

  Value* address_of(unsigned lane) {
    if (const auto step = sure_step(); step && !has_borrowed_)
      return builder_.CreatePtrAdd(lanes_.first(access_.pointer), builder_.getInt64(*step * lane));
    if (!indexed_) return builder_.CreateExtractElement(lanes_.vector(access_.pointer), lane);
    return indexed_->at(builder_, builder_.CreateExtractElement(indexed_->indices, lane));
  }

  Values load_runs(Run run) {
    const unsigned loaded_lanes = run.is_one_address ? 1 : run.lanes;
    Type* type = FixedVectorType::get(access_.element, loaded_lanes * access_.count);
    Values pieces;
    for (unsigned lane = 0; lane < lanes_.width(); lane += run.lanes)
      pieces.push_back(builder_.CreateAlignedLoad(type, address_of(lane), access_.alignment));
    if (run.is_one_address) {
      SmallVector<int, 64> repeated;
      for (unsigned lane = 0; lane < run.lanes; ++lane)
        append_range(repeated, seq(0, static_cast<int>(access_.count)));
      for (Value*& piece : pieces) piece = builder_.CreateShuffleVector(piece, repeated);
    }
    return split_fields(builder_, pieces, access_.count, access_.chunk());
  }

  Values store_runs(Run run) {
    const Values pieces = recut(builder_, join_fields(builder_, access_.stored(), access_.chunk()),
                                run.lanes * access_.count);
    for (const auto [index, piece] : enumerate(pieces))
      builder_.CreateAlignedStore(piece, address_of(index * run.lanes), access_.alignment);
    return {};
  }

  Values in_any_case() {
    if (!is_in_hardware()) return replicate(lanes_, access_.instruction);
    Type* type = lanes_.vector_of(access_.element);
    const Values stored = access_.is_load ? Values() : access_.stored();
    Values leaves;
    for (std::int64_t leaf = 0; leaf < access_.count; ++leaf) {
      if (access_.is_load)
        leaves.push_back(builder_.CreateMaskedGather(type, addresses_of(leaf), access_.alignment,
                                                     lanes_.mask, Constant::getNullValue(type)));
      else
        builder_.CreateMaskedScatter(stored[leaf], addresses_of(leaf), access_.alignment,
                                     lanes_.mask);
    }
    return leaves;
  }

  Value* addresses_of(std::int64_t leaf) {
    if (!indexed_) return access_.element_at(lanes_.vector(access_.pointer), leaf);
    IndexedAddress moved = *indexed_;
    moved.base = access_.element_at(moved.base, leaf);
    return moved.at(builder_, moved.indices);
  }

  const Access& access_;
  Lanes& lanes_;
  IRBuilder<>& builder_;
  std::optional<IndexedAddress> indexed_;
  bool has_borrowed_ = false;
};

} // namespace

Values access_sparsely(const Access& access, bool is_rare) {
  return SparseAccess(access).build(is_rare);
}

} // namespace specfold::codegen::cpu
