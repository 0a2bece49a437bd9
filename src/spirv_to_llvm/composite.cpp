// Building vectors, arrays and structs, and taking them apart.

#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/limits.hpp"

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

/// The literal indices of an instruction, as LLVM needs them: steps through structs and arrays,
/// then perhaps one into a vector.
struct Path {
  llvm::SmallVector<unsigned> members;
  std::optional<unsigned> component;
  Type* type = nullptr; ///< Of what it leads to.
};

Path read_path(const Operation& indices, Type* type) {
  Path path;
  for (std::size_t position = 0; position < indices.size(); ++position) {
    const Word index = indices.word(position);
    indices.require(is_composite(type) && index < member_count(type), "an index is out of range");
    if (type->isVectorTy())
      path.component = index;
    else
      path.members.push_back(index);
    type = member_type(type, index);
  }
  path.type = type;
  return path;
}

Value* follow_members(Builder& b, Value* composite, const Path& path) {
  return path.members.empty() ? composite : b.CreateExtractValue(composite, path.members);
}

Value* extract_member(const Operation& op) {
  const Path path = read_path(op.drop_front(1), op.value(0)->getType());
  Value* member = follow_members(op.builder, op.value(0), path);
  return path.component ? component(op.builder, member, *path.component) : member;
}

/// Inserting into a constant makes LLVM copy every element of it.
void spend_on_copy(const Operation& op, const Value* composite) {
  if (!llvm::isa<llvm::Constant>(composite) || composite->getType()->isVectorTy()) return;
  const std::uint64_t elements = op.reader.types.elements(composite->getType());
  op.require(elements <= limits::value_elements, "its result is too large");
  op.reader.spend(elements / 16);
}

Value* insert_member(const Operation& op) {
  Builder& b = op.builder;
  Value* composite = op.like_result(1);
  spend_on_copy(op, composite);
  const Path path = read_path(op.drop_front(2), op.type);
  Value* member = op.value(0, path.type);
  if (path.component)
    member = b.CreateInsertElement(follow_members(b, composite, path), member, *path.component);
  return path.members.empty() ? member : b.CreateInsertValue(composite, member, path.members);
}

Value* construct_vector(const Operation& op) {
  llvm::SmallVector<Value*, 16> components;
  for (std::size_t index = 0; index < op.size(); ++index) {
    Value* part = op.value(index);
    op.require(part->getType()->getScalarType() == op.type->getScalarType() &&
                   components.size() < member_count(op.type),
               "its operands are not the components of its result");
    for (unsigned inner = 0; inner < member_count(part->getType()); ++inner)
      components.push_back(component(op.builder, part, inner));
  }
  op.require(components.size() == member_count(op.type), "it has the wrong number of components");
  return generate(op.builder, op.type, [&](unsigned index) { return components[index]; });
}

Value* construct(const Operation& op) {
  if (op.type->isVectorTy()) return construct_vector(op);
  op.require(op.type->isAggregateType() && op.size() == member_count(op.type),
             "its operands are not the members of its result");
  Value* result = llvm::PoisonValue::get(op.type);
  for (unsigned index = 0; index < op.size(); ++index) {
    spend_on_copy(op, result);
    result =
        op.builder.CreateInsertValue(result, op.value(index, member_type(op.type, index)), index);
  }
  return result;
}

Value* shuffle_vectors(const Operation& op) {
  Builder& b = op.builder;
  Value* first = op.vector(0);
  Value* second = op.vector(1);
  const std::uint64_t first_count = member_count(first->getType());
  Type* scalar = op.yields_vector()->getScalarType();
  op.require(first->getType()->getScalarType() == scalar &&
                 second->getType()->getScalarType() == scalar &&
                 op.size() == 2 + member_count(op.type),
             "its operands do not suit its result");

  // An index of all ones leaves a component open, so the first will do.
  llvm::SmallVector<int, 16> mask;
  for (std::size_t index = 2; index < op.size(); ++index) {
    op.require(op.word(index) == ~0U ||
                   op.word(index) < first_count + member_count(second->getType()),
               "an index is out of range");
    mask.push_back(op.word(index) == ~0U ? 0 : static_cast<int>(op.word(index)));
  }
  if (first->getType() == second->getType()) return b.CreateShuffleVector(first, second, mask);
  return generate(b, op.type, [&](unsigned index) {
    const auto source = static_cast<unsigned>(mask[index]);
    return source < first_count ? component(b, first, source)
                                : component(b, second, source - first_count);
  });
}

/// An index into operand 0 that is out of range picks some component.
Value* component_index(const Operation& op, std::size_t index) {
  return keep_below(op.builder, op.unsigned_integer(index, 32),
                    member_count(op.vector(0)->getType()));
}

} // namespace

Outcome translate_composite(const Operation& op) {
  switch (op.opcode) {
  case OpCompositeExtract: return extract_member(op);
  case OpCompositeInsert: return insert_member(op);
  case OpCompositeConstruct: return construct(op);
  case OpVectorShuffle: return shuffle_vectors(op);
  case OpVectorExtractDynamic:
    return op.builder.CreateExtractElement(op.vector(0), component_index(op, 1));
  case OpVectorInsertDynamic:
    return op.builder.CreateInsertElement(op.like_result(0),
                                          op.value(1, op.yields_vector()->getScalarType()),
                                          component_index(op, 2));
  case OpFPGARegINTEL:
  case OpCopyLogical:
  case OpCopyObject: return op.like_result(0);
  case OpUndef:
    op.require(!op.type->isVoidTy(), "its type is void");
    return llvm::Constant::getNullValue(op.type);
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
