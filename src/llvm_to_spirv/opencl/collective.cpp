// Work-group and sub-group functions, with Khronos's and Intel's extensions.

#include "llvm_to_spirv/opencl/call.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::llvm_to_spirv::opencl {
namespace {

using spv::GroupOperation;
using spv::Scope;

/// The instruction with a scope, perhaps a group operation, and then the call's arguments.
Value* forward(Call& call, const llvm::Twine& instruction, Type* result,
               llvm::SmallVector<Value*> operands) {
  llvm::append_range(operands, call.arguments());
  return call.spirv(instruction, result, operands);
}

Value* condition_argument(Call& call) { return call.builder.CreateIsNotNull(call.integers(0)); }

/// `name` is as in "scan_inclusive_add" or "clustered_reduce_logical_or".
Value* lower_reduction(Call& call, StringRef name, Scope scope, bool non_uniform) {
  GroupOperation operation = GroupOperation::Reduce;
  if (name.consume_front("scan_inclusive_"))
    operation = GroupOperation::InclusiveScan;
  else if (name.consume_front("scan_exclusive_"))
    operation = GroupOperation::ExclusiveScan;
  else if (name.consume_front("clustered_reduce_"))
    operation = GroupOperation::ClusteredReduce;
  else if (!name.consume_front("reduce_"))
    return nullptr;

  const bool logical = name.consume_front("logical_");
  const bool is_float = call.type->isFPOrFPVectorTy();
  const StringRef kind = llvm::StringSwitch<StringRef>(name)
                             .Cases({"add", "mul"}, is_float ? "F" : "I")
                             .Cases({"min", "max"}, is_float             ? "F"
                                                    : call.is_unsigned() ? "U"
                                                                         : "S")
                             .Cases({"and", "or", "xor"}, logical ? "Logical" : "Bitwise")
                             .Default("");
  if (kind.empty()) return nullptr;
  non_uniform |= operation == GroupOperation::ClusteredReduce;
  const bool is_core = non_uniform || name == "add" || name == "min" || name == "max";
  const std::string instruction =
      (StringRef(non_uniform ? "GroupNonUniform" : "Group") + kind + name.take_front().upper() +
       name.drop_front() + (is_core ? "" : "KHR"))
          .str();

  Value* value = logical ? condition_argument(call) : call.argument(0, call.type);
  llvm::SmallVector<Value*> operands{call.number(scope), call.number(operation), value};
  if (operation == GroupOperation::ClusteredReduce) operands.push_back(call.integers(1));
  Value* result = call.spirv(instruction, value->getType(), operands);
  return logical ? call.truth(result) : result;
}

Value* lower_broadcast(Call& call, Scope scope) {
  Value* id = call.integers(1);
  if (call.size() > 2) {
    call.require(!id->getType()->isVectorTy());
    Type* scalar = id->getType();
    id = llvm::PoisonValue::get(llvm::FixedVectorType::get(scalar, call.size() - 1));
    for (unsigned index = 1; index < call.size(); ++index)
      id = call.builder.CreateInsertElement(id, call.argument(index, scalar), index - 1);
  }
  return call.spirv("GroupBroadcast", call.type, {call.number(scope), call.argument(0), id});
}

Value* lower_uniform(Call& call, StringRef name, Scope scope) {
  if (name == "all" || name == "any")
    return call.truth(call.spirv(name == "all" ? "GroupAll" : "GroupAny", call.builder.getInt1Ty(),
                                 {call.number(scope), condition_argument(call)}));
  if (name == "broadcast") return lower_broadcast(call, scope);
  return lower_reduction(call, name, scope, /*non_uniform=*/false);
}

Value* lower_non_uniform(Call& call, StringRef name) {
  Value* scope = call.number(Scope::Subgroup);
  Type* boolean = call.builder.getInt1Ty();
  const auto named = [](StringRef instruction) { return ("GroupNonUniform" + instruction).str(); };

  const StringRef plain = llvm::StringSwitch<StringRef>(name)
                              .Case("non_uniform_broadcast", "Broadcast")
                              .Case("broadcast_first", "BroadcastFirst")
                              .Case("ballot_find_lsb", "BallotFindLSB")
                              .Case("ballot_find_msb", "BallotFindMSB")
                              .Case("shuffle", "Shuffle")
                              .Case("shuffle_xor", "ShuffleXor")
                              .Case("shuffle_up", "ShuffleUp")
                              .Case("shuffle_down", "ShuffleDown")
                              .Cases({"rotate", "clustered_rotate"}, "RotateKHR")
                              .Default("");
  if (!plain.empty()) return forward(call, named(plain), call.type, {scope});

  const StringRef test = llvm::StringSwitch<StringRef>(name)
                             .Case("elect", "Elect")
                             .Case("non_uniform_all_equal", "AllEqual")
                             .Case("inverse_ballot", "InverseBallot")
                             .Case("ballot_bit_extract", "BallotBitExtract")
                             .Default("");
  if (!test.empty()) return call.truth(forward(call, named(test), boolean, {scope}));

  const auto vote = [&](StringRef instruction, Type* result) {
    return call.spirv(named(instruction), result, {scope, condition_argument(call)});
  };
  if (name == "non_uniform_all") return call.truth(vote("All", boolean));
  if (name == "non_uniform_any") return call.truth(vote("Any", boolean));
  if (name == "ballot") return vote("Ballot", call.type);

  const auto count = [&](GroupOperation operation) {
    return forward(call, named("BallotBitCount"), call.type, {scope, call.number(operation)});
  };
  if (name == "ballot_bit_count") return count(GroupOperation::Reduce);
  if (name == "ballot_inclusive_scan") return count(GroupOperation::InclusiveScan);
  if (name == "ballot_exclusive_scan") return count(GroupOperation::ExclusiveScan);

  if (!name.consume_front("non_uniform_")) return lower_uniform(call, name, Scope::Subgroup);
  return lower_reduction(call, name, Scope::Subgroup, /*non_uniform=*/true);
}

Value* lower_intel(Call& call, StringRef name) {
  if (name.starts_with("block_prefetch")) return call.pointer(0); // A hint, with no result.
  const bool on_buffer = call.size() != 0 && call.argument(0)->getType()->isPointerTy();
  const StringRef instruction = llvm::StringSwitch<StringRef>(name)
                                    .Case("shuffle", "Shuffle")
                                    .Case("shuffle_xor", "ShuffleXor")
                                    .Case("shuffle_up", "ShuffleUp")
                                    .Case("shuffle_down", "ShuffleDown")
                                    .StartsWith("block_read", on_buffer ? "BlockRead" : "")
                                    .StartsWith("block_write", on_buffer ? "BlockWrite" : "")
                                    .Default("");
  if (instruction.empty()) return lower_uniform(call, name, Scope::Subgroup);
  return forward(call, "Subgroup" + instruction + "INTEL", call.type, {});
}

/// The emitter learns the type of the elements from the mangled name.
Value* lower_async_copy(Call& call, bool strided) {
  return call.external(("_Z22__spirv_GroupAsyncCopyiP" + call.element(0)).str(), call.type,
                       {call.number(Scope::Workgroup), call.pointer(0), call.pointer(1),
                        call.integers(2), strided ? call.integers(3) : call.builder.getInt64(1),
                        call.argument(strided ? 4 : 3)});
}

} // namespace

Value* lower_collective(Call& call) {
  StringRef name = call.name;
  if (name == "async_work_group_copy") return lower_async_copy(call, /*strided=*/false);
  if (name == "async_work_group_strided_copy") return lower_async_copy(call, /*strided=*/true);
  if (name == "wait_group_events")
    return forward(call, "GroupWaitEvents", call.type, {call.number(Scope::Workgroup)});
  if (name.consume_front("work_group_")) return lower_uniform(call, name, Scope::Workgroup);
  if (name.consume_front("sub_group_")) return lower_non_uniform(call, name);
  if (name.consume_front("intel_sub_group_")) return lower_intel(call, name);
  return nullptr;
}

} // namespace specfold::llvm_to_spirv::opencl
