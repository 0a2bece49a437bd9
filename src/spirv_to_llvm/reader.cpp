// Constants, variables and the limits on them.

#include "spirv_to_llvm/reader.hpp"

#include "spirv/types.hpp"
#include "spirv_to_llvm/debug_info.hpp"
#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/limits.hpp"
#include "support/fail.hpp"

#include <llvm/Support/SaveAndRestore.h>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

void charge(std::uint64_t& used, std::uint64_t bytes, std::uint64_t limit, std::string_view kind) {
  used = llvm::SaturatingAdd(used, bytes);
  if (used > limit)
    fail(errc::build, "it needs {} bytes of {} memory or more; the limit is {}", used, kind, limit);
}

llvm::APInt scalar_bits(const Instruction& constant, unsigned width) {
  if (constant.opcode != OpConstant && constant.opcode != OpSpecConstant)
    return {width, constant.opcode == OpConstantTrue || constant.opcode == OpSpecConstantTrue};
  return literal_bits(constant.operands, width);
}

} // namespace

Reader::Reader(const spirv::Module& module, llvm::Module& target)
    : module(module), target(target), types(module, target),
      bindings(spirv::find_image_bindings(module)),
      builder(target.getContext(), llvm::ConstantFolder(),
              llvm::IRBuilderCallbackInserter([this](llvm::Instruction*) { ++steps_; })),
      values_(module.bound()) {}

void Reader::begin(llvm::Function& kernel) {
  prologue_ = llvm::BasicBlock::Create(target.getContext(), "entry", &kernel);
  builder.SetInsertPoint(llvm::BasicBlock::Create(target.getContext(), "", &kernel));
}

void Reader::initialize_variables() {
  while (!uninitialized_.empty()) {
    const auto [variable, initializer] = uninitialized_.pop_back_val();
    variable->setInitializer(constant(initializer, variable->getValueType()));
  }
}

void Reader::finish() {
  initialize_variables();
  llvm::BasicBlock* body = prologue_->getNextNode();
  body->splice(body->begin(), prologue_);
  body->takeName(prologue_);
  prologue_->eraseFromParent();
}

void Reader::spend(std::uint64_t steps) {
  steps_ += steps;
  if (steps_ > limits::inlined_size)
    fail(errc::build, "it is too large once its calls are inlined; the limit is {} instructions",
         limits::inlined_size);
}

Value* Reader::value(Id id) {
  if (id < values_.size() && values_[id] != nullptr) return values_[id];
  const llvm::SaveAndRestore depth(constant_depth_, constant_depth_ + 1);
  if (constant_depth_ > limits::depth)
    fail(errc::build, "constant %{} is nested too deeply; the limit is {}", id, limits::depth);
  Value* created = create_global(module.definition(id));
  return values_[id] = created;
}

llvm::Constant* Reader::constant(Id id, Type* type) {
  auto* result = llvm::dyn_cast<llvm::Constant>(value(id));
  if (result == nullptr) refuse("an initializer that is not known until the kernel runs");
  if (result->getType() != type)
    fail(errc::build, "constant %{} is {} where {} is needed", id, spelling(result->getType()),
         spelling(type));
  return result;
}

Value* Reader::create_global(const Instruction& definition) {
  if (definition.opcode == OpFunction) refuse("function pointers");
  if (definition.type == 0 || types[definition.type]->isVoidTy())
    fail(errc::build, "%{} is used as a value but is not one", definition.result);
  Type* type = types[definition.type];
  switch (definition.opcode) {
  case OpUndef:
  case OpConstantNull: return llvm::Constant::getNullValue(type);
  case OpConstantTrue:
  case OpSpecConstantTrue:
  case OpConstantFalse:
  case OpSpecConstantFalse:
  case OpConstant:
  case OpSpecConstant: {
    if (!type->isIntegerTy() && !type->isFloatingPointTy())
      fail(errc::build, "constant %{} is not of a scalar type", definition.result);
    const llvm::APInt bits = scalar_bits(definition, type->getScalarSizeInBits());
    if (type->isIntegerTy()) return llvm::ConstantInt::get(type, bits);
    return llvm::ConstantFP::get(type, llvm::APFloat(type->getFltSemantics(), bits));
  }
  case OpConstantComposite:
  case OpSpecConstantComposite: return create_composite(definition, type);
  case OpConstantSampler:
    if (module.definition(definition.type).opcode != OpTypeSampler)
      fail(errc::build, "constant %{} is not of a sampler's type", definition.result);
    return builder.getInt64(spirv::sampler_bits(spirv::constant_sampler(definition)));
  case OpSpecConstantOp: return create_expression(definition);
  case OpVariable:
    if (&definition <= &module.globals().back()) return create_variable(definition);
    break;
  case OpConstantFunctionPointerINTEL:
  case OpAsmINTEL: refuse(definition.opcode);
  default: break;
  }
  fail(errc::build, "%{} is used where its definition does not reach", definition.result);
}

llvm::Constant* Reader::create_composite(const Instruction& definition, Type* type) {
  constexpr std::size_t most_operands = 0xFFFF - 3;
  if (definition.operands.size() == most_operands && member_count(type) > most_operands)
    refuse("a constant of more than one instruction (SPV_INTEL_long_composites)");
  if (!is_composite(type) || member_count(type) != definition.operands.size())
    fail(errc::build, "constant %{} does not have the members of {}", definition.result,
         spelling(type));
  llvm::SmallVector<llvm::Constant*> members;
  for (const Id id : definition.operands)
    members.push_back(constant(id, member_type(type, members.size())));
  if (auto* array = llvm::dyn_cast<llvm::ArrayType>(type))
    return llvm::ConstantArray::get(array, members);
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(type))
    return llvm::ConstantStruct::get(structure, members);
  return llvm::ConstantVector::get(members);
}

/// What the builder cannot fold, it computes in the prologue.
Value* Reader::create_expression(const Instruction& definition) {
  const Builder::InsertPointGuard position(builder);
  const Builder::FastMathFlagGuard flags(builder);
  builder.SetInsertPoint(prologue_);
  return translate_expression(*this, {static_cast<spv::Op>(definition.operand(0)), definition.type,
                                      definition.result, definition.operands.subspan(1)});
}

Value* Reader::create_variable(const Instruction& definition) {
  const Id id = definition.result;
  Type* type = types.pointee(definition.type);
  const unsigned space = types[definition.type]->getPointerAddressSpace();
  const Id initializer = definition.operands.size() > 1 ? definition.operand(1) : 0;

  const Builder::InsertPointGuard position(builder);
  builder.SetInsertPoint(prologue_);
  if (Value* contents = read_built_in(*this, id)) {
    Value* copy = allocate_private(type, id);
    builder.CreateStore(contents, copy);
    return cast_pointer(builder, copy, space);
  }

  const spirv::Decoration* linkage = module.find_decoration(id, spv::Decoration::LinkageAttributes);
  if (linkage != nullptr && initializer == 0 && space != local_space &&
      linkage->operands.back() == static_cast<Word>(spv::LinkageType::Import))
    refuse(fmt::format("the undefined variable '{}'",
                       Instruction{.operands = linkage->operands}.string(0)));

  if (space == private_space) {
    Value* variable = allocate_private(type, id);
    if (initializer != 0) store(*this, constant(initializer, type), variable, alignment(type, id));
    return variable;
  }
  if (space == local_space) return allocate_local(type, id);
  if (space != constant_space && module.find_decoration(id, spv::Decoration::Constant) == nullptr)
    refuse("a writable program-scope variable");

  charge(constant_bytes_, std::max(types.size(type), types.elements(type) - 1),
         limits::constant_bytes, "constant");
  llvm::GlobalVariable* variable = create_storage(type, space, id);
  variable->setConstant(true);
  variable->setInitializer(llvm::Constant::getNullValue(type));
  if (initializer != 0) uninitialized_.emplace_back(variable, initializer);
  return variable;
}

llvm::Align Reader::alignment(Type* type, Id id) const {
  const llvm::Align natural = target.getDataLayout().getABITypeAlign(type);
  std::uint64_t asked = 1;
  for (const spirv::Decoration& decoration : module.decorations(id)) {
    if (decoration.operands.empty()) continue;
    if (decoration.kind == spv::Decoration::Alignment) asked = decoration.operands[0];
    if (decoration.kind == spv::Decoration::AlignmentId)
      asked = spirv::scalar_bits(module, decoration.operands[0]).value_or(0);
  }
  return std::max(natural, checked_alignment(asked));
}

Value* Reader::allocate_private(Type* type, Id owner) {
  // No function is active twice, so its inlined copies can share what is too large for registers.
  constexpr std::uint64_t largest_unshared = 512;
  const bool shared = owner != 0 && types.size(type) > largest_unshared;
  if (Value* known = shared ? large_variables_.lookup(owner) : nullptr) return known;

  const llvm::Align align = alignment(type, owner);
  charge(private_bytes_, llvm::alignTo(types.size(type), align), limits::private_bytes, "private");
  auto* variable = new llvm::AllocaInst(type, private_space, nullptr, align);
  variable->insertInto(prologue_, prologue_->begin());
  if (debug != nullptr) debug->declare(*variable, owner);
  if (shared) large_variables_[owner] = variable;
  return variable;
}

Value* Reader::allocate_local(Type* type, Id owner) {
  charge(local_bytes_, types.size(type), limits::local_bytes, "local");
  return create_storage(type, local_space, owner);
}

Value* Reader::allocate_constant(llvm::Constant* contents) {
  Type* type = contents->getType();
  charge(constant_bytes_, std::max(types.size(type), types.elements(type) - 1),
         limits::constant_bytes, "constant");
  llvm::GlobalVariable* variable = create_storage(type, constant_space, 0);
  variable->setConstant(true);
  variable->setInitializer(contents);
  variable->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  return variable;
}

/// The module's own names are left out: they could clash with LLVM's or upset an assembler.
llvm::GlobalVariable* Reader::create_storage(Type* type, unsigned space, Id owner) {
  auto* variable = new llvm::GlobalVariable(
      target, type, /*isConstant=*/false, llvm::GlobalValue::InternalLinkage,
      llvm::UndefValue::get(type), fmt::format("variable{}", target.global_size()), nullptr,
      llvm::GlobalValue::NotThreadLocal, space);
  variable->setAlignment(alignment(type, owner));
  if (debug != nullptr) debug->declare(*variable, owner);
  return variable;
}

} // namespace specfold::spirv_to_llvm
