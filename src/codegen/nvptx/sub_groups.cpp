// A sub-group is a warp, or an aligned part of one. The lanes of a warp are scheduled
// independently, so each collective must name the lanes that take part.

#include "codegen/nvptx/lane_masks.hpp"
#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include <map>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::Intrinsic;
using llvm::BasicBlock;
using llvm::Value;
using spirv_to_llvm::Reduction;

Value* lane_in_warp(Builder& builder) {
  return builder.CreateIntrinsic(nvvm_read_ptx_sreg_laneid, {});
}

Value* first_lane(Builder& builder, unsigned width) {
  return builder.CreateAnd(lane_in_warp(builder), (warp_size - 1) & ~(width - 1));
}

Value* whole_sub_group(Builder& builder, unsigned width) {
  Value* lanes = builder.getInt32(llvm::maskTrailingOnes<std::uint32_t>(width));
  return builder.CreateShl(lanes, first_lane(builder, width));
}

Value* lanes_at_entry(Builder& builder, const LaunchFacts& facts, unsigned width) {
  Value* whole = whole_sub_group(builder, width);
  const auto [x, y, z] = facts.group_size;
  if (facts.has_group_size() && x * y * z % width == 0) return whole;

  Value* size = builder.getInt32(1);
  Value* index = builder.getInt32(0);
  for (unsigned d = 0; d < 3; ++d) {
    index = builder.CreateAdd(index, builder.CreateMul(thread_index(builder, d), size));
    size = builder.CreateMul(size, block_extent(builder, d));
  }
  Value* left = builder.CreateSub(size, builder.CreateAnd(index, ~(warp_size - 1)));
  Value* present = builder.CreateNot(builder.CreateShl(builder.getInt32(~0U), left));
  return builder.CreateSelect(builder.CreateICmpULT(left, builder.getInt32(warp_size)),
                              builder.CreateAnd(whole, present), whole);
}

/// Reads `value` in lane `source` of the warp.
Value* shuffle(Builder& builder, Value* mask, Value* value, Value* source) {
  const auto word = [&](Value* bits) {
    return builder.CreateIntrinsic(nvvm_shfl_sync_idx_i32,
                                   {mask, builder.CreateZExtOrTrunc(bits, builder.getInt32Ty()),
                                    source, builder.getInt32(warp_size - 1)});
  };
  llvm::IntegerType* integer = builder.getIntNTy(value->getType()->getScalarSizeInBits());
  Value* bits = builder.CreateBitCast(value, integer);
  Value* result = builder.CreateZExtOrTrunc(word(bits), integer);
  if (integer->getBitWidth() == 64) {
    Value* high = builder.CreateZExt(word(builder.CreateLShr(bits, 32)), integer);
    result = builder.CreateOr(result, builder.CreateShl(high, 32));
  }
  return builder.CreateBitCast(result, value->getType());
}

/// Builds reductions and scans, each once.
class Collectives {
public:
  Collectives(llvm::Module& module, const Target& target, unsigned width)
      : module_(module), builder_(module.getContext()), target_(target), width_(width) {}

  Value* call(Builder& builder, Builtin kind, Reduction reduction, Value* value, Value* mask) {
    if (kind == Builtin::sub_group_reduce && value->getType()->isIntegerTy(32))
      if (const ID instruction = reduction_instruction(reduction))
        return builder.CreateIntrinsic(instruction, {value, mask});
    llvm::Function*& helper = helpers_[{kind, reduction, value->getType()}];
    if (helper == nullptr) helper = &build(kind, reduction, value->getType());
    return builder.CreateCall(helper, {value, mask});
  }

private:
  ID reduction_instruction(Reduction reduction) const {
    if (target_.architecture < 80) return not_intrinsic;
    switch (reduction) {
    case Reduction::add: return nvvm_redux_sync_add;
    case Reduction::smin: return nvvm_redux_sync_min;
    case Reduction::umin: return nvvm_redux_sync_umin;
    case Reduction::smax: return nvvm_redux_sync_max;
    case Reduction::umax: return nvvm_redux_sync_umax;
    case Reduction::bit_and: return nvvm_redux_sync_and;
    case Reduction::bit_or: return nvvm_redux_sync_or;
    case Reduction::bit_xor: return nvvm_redux_sync_xor;
    default: return not_intrinsic;
    }
  }

  llvm::Function& build(Builtin kind, Reduction reduction, llvm::Type* type) {
    llvm::Function& helper = start_helper(builder_, module_, type, {type, builder_.getInt32Ty()});
    Value* value = helper.getArg(0);
    Value* mask = helper.getArg(1);
    BasicBlock* whole = add_block(builder_, "all_lanes");
    BasicBlock* partial = add_block(builder_, "some_lanes");
    builder_.CreateCondBr(builder_.CreateICmpEQ(mask, whole_sub_group(builder_, width_)), whole,
                          partial);
    builder_.SetInsertPoint(whole);
    builder_.CreateRet(by_doubling(kind, reduction, value, whole_sub_group(builder_, width_)));
    builder_.SetInsertPoint(partial);
    builder_.CreateRet(lane_by_lane(kind, reduction, value, mask));
    return helper;
  }

  Value* by_doubling(Builtin kind, Reduction reduction, Value* value, Value* mask) {
    Value* lane = lane_in_warp(builder_);
    if (kind == Builtin::sub_group_reduce) {
      for (unsigned step = 1; step < width_; step *= 2)
        value =
            spirv_to_llvm::combine(builder_, reduction, value,
                                   shuffle(builder_, mask, value, builder_.CreateXor(lane, step)));
      return value;
    }
    Value* position = builder_.CreateAnd(lane, width_ - 1);
    const auto from_below = [&](unsigned step) {
      return shuffle(builder_, mask, value, builder_.CreateSub(lane, builder_.getInt32(step)));
    };
    const auto has_below = [&](unsigned step) {
      return builder_.CreateICmpUGE(position, builder_.getInt32(step));
    };
    for (unsigned step = 1; step < width_; step *= 2) {
      Value* combined = spirv_to_llvm::combine(builder_, reduction, from_below(step), value);
      value = builder_.CreateSelect(has_below(step), combined, value);
    }
    if (kind == Builtin::sub_group_inclusive_scan) return value;
    Value* previous = from_below(1);
    return builder_.CreateSelect(has_below(1), previous,
                                 spirv_to_llvm::identity_of(reduction, value->getType()));
  }

  Value* lane_by_lane(Builtin kind, Reduction reduction, Value* value, Value* mask) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* loop = add_block(builder_, "next_lane");
    BasicBlock* after = add_block(builder_, "done");
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    llvm::PHINode* left = builder_.CreatePHI(mask->getType(), 2);
    llvm::PHINode* total = builder_.CreatePHI(value->getType(), 2);

    Value* source = builder_.CreateBinaryIntrinsic(cttz, left, builder_.getTrue());
    Value* next =
        spirv_to_llvm::combine(builder_, reduction, total, shuffle(builder_, mask, value, source));
    if (kind != Builtin::sub_group_reduce) {
      const auto order = kind == Builtin::sub_group_inclusive_scan ? llvm::CmpInst::ICMP_ULE
                                                                   : llvm::CmpInst::ICMP_ULT;
      next = builder_.CreateSelect(builder_.CreateICmp(order, source, lane_in_warp(builder_)), next,
                                   total);
    }
    Value* rest = builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt32(1)));
    builder_.CreateCondBr(builder_.CreateIsNull(rest), after, loop);

    left->addIncoming(mask, before);
    left->addIncoming(rest, loop);
    total->addIncoming(spirv_to_llvm::identity_of(reduction, value->getType()), before);
    total->addIncoming(next, loop);
    builder_.SetInsertPoint(after);
    return next;
  }

  llvm::Module& module_;
  Builder builder_;
  Target target_;
  unsigned width_;
  std::map<std::tuple<Builtin, Reduction, llvm::Type*>, llvm::Function*> helpers_;
};

} // namespace

bool has_collectives(const llvm::Function& kernel) {
  return llvm::any_of(llvm::instructions(kernel), is_collective);
}

void lower_sub_groups(llvm::Function& kernel, const LaunchFacts& facts, const Target& target,
                      unsigned width) {
  Builder builder(kernel.getContext());
  for (llvm::CallInst* call : find_calls(kernel, Builtin::sub_group_width))
    replace(*call, builder.getInt32(width));
  if (!has_collectives(kernel)) return;

  LaneMasks masks(kernel);
  builder.SetInsertPointPastAllocas(&kernel);
  masks.start_with(lanes_at_entry(builder, facts, width));
  const auto lower = [&](Builtin builtin,
                         llvm::function_ref<Value*(llvm::CallInst&, Value*)> build) {
    for (llvm::CallInst* call : find_calls(kernel, builtin)) {
      Value* mask = masks.in(call->getParent());
      builder.SetInsertPoint(call);
      replace(*call, build(*call, mask));
    }
  };

  lower(Builtin::sub_group_barrier, [&](llvm::CallInst&, Value* mask) {
    return builder.CreateIntrinsic(nvvm_bar_warp_sync, {mask});
  });
  lower(Builtin::sub_group_ballot, [&](llvm::CallInst& call, Value* mask) {
    Value* votes = builder.CreateIntrinsic(nvvm_vote_ballot_sync, {mask, call.getArgOperand(0)});
    votes = builder.CreateLShr(builder.CreateAnd(votes, mask), first_lane(builder, width));
    return builder.CreateZExt(votes, call.getType());
  });
  lower(Builtin::sub_group_shuffle, [&](llvm::CallInst& call, Value* mask) {
    Value* position = builder.CreateAnd(call.getArgOperand(1), width - 1);
    return shuffle(builder, mask, call.getArgOperand(0),
                   builder.CreateOr(position, first_lane(builder, width)));
  });
  Collectives collectives(*kernel.getParent(), target, width);
  for (const Builtin kind : {Builtin::sub_group_reduce, Builtin::sub_group_inclusive_scan,
                             Builtin::sub_group_exclusive_scan}) {
    lower(kind, [&](llvm::CallInst& call, Value* mask) {
      return collectives.call(builder, kind, static_cast<Reduction>(constant_argument(call, 1)),
                              call.getArgOperand(0), mask);
    });
  }
}

} // namespace specfold::codegen::nvptx
