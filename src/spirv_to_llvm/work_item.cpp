// Built-in variables.

#include "spirv_to_llvm/families.hpp"
#include "support/fail.hpp"

namespace specfold::spirv_to_llvm {
namespace {

using spv::BuiltIn;

Value* along(Builder& b, Builtin builtin, unsigned dimension) {
  return call_builtin(b, builtin, b.getInt64Ty(), b.getInt32(dimension));
}

Value* linearize(Builder& b, llvm::function_ref<Value*(unsigned)> index, Builtin size) {
  Value* linear = index(2);
  for (const unsigned dimension : {1, 0}) {
    Value* scaled = b.CreateMul(linear, along(b, size, dimension), "", true, true);
    linear = b.CreateAdd(scaled, index(dimension), "", true, true);
  }
  return linear;
}

std::optional<Builtin> per_dimension(BuiltIn which) {
  switch (which) {
  case BuiltIn::GlobalInvocationId: return Builtin::global_id;
  case BuiltIn::LocalInvocationId: return Builtin::local_id;
  case BuiltIn::WorkgroupId: return Builtin::group_id;
  case BuiltIn::GlobalSize: return Builtin::global_size;
  case BuiltIn::EnqueuedWorkgroupSize: // A launch has groups of one size.
  case BuiltIn::WorkgroupSize: return Builtin::local_size;
  case BuiltIn::NumWorkgroups: return Builtin::group_count;
  case BuiltIn::GlobalOffset: return Builtin::global_offset;
  default: return std::nullopt;
  }
}

/// One bit for each lane, as an i64; null when `which` is not such a mask.
Value* lane_mask(Builder& b, BuiltIn which) {
  if (which < BuiltIn::SubgroupEqMask || which > BuiltIn::SubgroupLtMask) return nullptr;
  const auto query = [&](BuiltIn id) {
    return b.CreateZExt(work_item_query(b, id), b.getInt64Ty());
  };
  Value* equal = b.CreateShl(b.getInt64(1), query(BuiltIn::SubgroupLocalInvocationId));
  Value* less = b.CreateSub(equal, b.getInt64(1));
  if (which == BuiltIn::SubgroupEqMask) return equal;
  if (which == BuiltIn::SubgroupLtMask) return less;
  Value* up_to = b.CreateOr(less, equal);
  if (which == BuiltIn::SubgroupLeMask) return up_to;
  return b.CreateXor(present_lanes(b), which == BuiltIn::SubgroupGeMask ? less : up_to);
}

/// As the kernel sees it: a piece answers for its whole range.
Value* seen_along(Reader& reader, BuiltIn which, unsigned dimension) {
  Builder& b = reader.builder;
  Value* own = along(b, *per_dimension(which), dimension);
  Value* whole = reader.whole_range.lookup(which);
  if (whole == nullptr) return own;
  whole = b.CreateExtractElement(whole, dimension);
  return which == BuiltIn::WorkgroupId ? b.CreateNUWAdd(whole, own) : whole;
}

Value* seen_scalar(Reader& reader, BuiltIn which) {
  Builder& b = reader.builder;
  const auto seen = [&](BuiltIn id, unsigned d) { return seen_along(reader, id, d); };
  if (reader.whole_range.empty()) return work_item_query(b, which);
  if (which == BuiltIn::GlobalLinearId) {
    Value* linear = b.getInt64(0);
    for (const unsigned d : {2, 1, 0}) {
      Value* id = along(b, Builtin::global_id, d);
      Value* index = b.CreateSub(id, seen(BuiltIn::GlobalOffset, d));
      linear = b.CreateAdd(b.CreateMul(linear, seen(BuiltIn::GlobalSize, d)), index);
    }
    return linear;
  }
  if (which != BuiltIn::NumEnqueuedSubgroups) return work_item_query(b, which);
  Value* items = b.getInt64(1);
  for (const unsigned d : {0, 1, 2})
    items = b.CreateMul(items, seen(BuiltIn::EnqueuedWorkgroupSize, d));
  Value* last = b.CreateSub(b.CreateTrunc(items, b.getInt32Ty()), b.getInt32(1));
  return b.CreateAdd(b.CreateUDiv(last, work_item_query(b, BuiltIn::SubgroupMaxSize)),
                     b.getInt32(1));
}

} // namespace

Value* group_size(Builder& b) {
  Value* size = along(b, Builtin::local_size, 0);
  for (const unsigned dimension : {1, 2})
    size = b.CreateMul(size, along(b, Builtin::local_size, dimension), "", true, true);
  return size;
}

Value* work_item_query(Builder& b, BuiltIn which) {
  const auto narrow = [&](Value* value) {
    return b.CreateTrunc(value, b.getInt32Ty(), "", true, true);
  };
  const auto width = [&] { return call_builtin(b, Builtin::sub_group_width, b.getInt32Ty()); };
  const auto position = [&] { return narrow(work_item_query(b, BuiltIn::LocalInvocationIndex)); };
  switch (which) {
  case BuiltIn::WorkDim: return call_builtin(b, Builtin::work_dimensions, b.getInt32Ty());
  case BuiltIn::LocalInvocationIndex:
    return linearize(
        b, [&](unsigned dimension) { return along(b, Builtin::local_id, dimension); },
        Builtin::local_size);
  case BuiltIn::GlobalLinearId:
    return linearize(
        b,
        [&](unsigned dimension) {
          Value* id = along(b, Builtin::global_id, dimension);
          return b.CreateNUWSub(id, along(b, Builtin::global_offset, dimension));
        },
        Builtin::global_size);
  case BuiltIn::SubgroupMaxSize: return width();
  case BuiltIn::SubgroupId: return b.CreateUDiv(position(), width());
  case BuiltIn::SubgroupLocalInvocationId: return b.CreateURem(position(), width());
  case BuiltIn::NumEnqueuedSubgroups:
  case BuiltIn::NumSubgroups: {
    Value* last = b.CreateSub(narrow(group_size(b)), b.getInt32(1));
    return b.CreateAdd(b.CreateUDiv(last, width()), b.getInt32(1));
  }
  case BuiltIn::SubgroupSize: {
    Value* size = narrow(group_size(b));
    Value* full = width();
    Value* first = b.CreateMul(work_item_query(b, BuiltIn::SubgroupId), full);
    Value* left = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b.CreateSub(size, first), full);
    // With a known group size this folds, and the usual case is then a constant.
    return b.CreateSelect(b.CreateIsNull(b.CreateURem(size, full)), full, left);
  }
  default: refuse(fmt::format("built-in variable {}", static_cast<Word>(which)));
  }
}

Value* read_built_in(Reader& reader, Id variable) {
  const Instruction& definition = reader.module.definition(variable);
  if (definition.opcode != spv::Op::OpVariable) return nullptr;
  const auto* decoration = reader.module.find_decoration(variable, spv::Decoration::BuiltIn);
  if (decoration == nullptr || decoration->operands.empty()) return nullptr;

  Builder& b = reader.builder;
  const auto which = static_cast<BuiltIn>(decoration->operands.front());
  Type* type = reader.types.pointee(definition.type);
  if (per_dimension(which)) {
    if (type->isIntOrIntVectorTy() && member_count(type) == 3)
      return generate(b, type, [&](unsigned dimension) {
        return b.CreateTrunc(seen_along(reader, which, dimension), type->getScalarType());
      });
  } else if (Value* mask = lane_mask(b, which)) {
    if (Value* vector = ballot_vector(b, mask); vector->getType() == type) return vector;
  } else if (Value* scalar = seen_scalar(reader, which); type->isIntegerTy()) {
    return b.CreateZExtOrTrunc(scalar, type);
  }
  fail(errc::build, "built-in variable %{} cannot be {}", variable, spelling(type));
}

} // namespace specfold::spirv_to_llvm
