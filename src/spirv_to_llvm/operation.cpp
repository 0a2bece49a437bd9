#include "spirv_to_llvm/operation.hpp"

#include "support/fail.hpp"

namespace specfold::spirv_to_llvm {
namespace {

/// Integers of more than 64 bits only come from optimizers, which do little with them. The rest
/// would need routines that no device has.
void refuse_wide_integers(const Operation& op, const Type* type) {
  if (type->getScalarSizeInBits() <= 64) return;
  using enum spv::Op;
  switch (op.opcode) {
    // clang-format off
  case OpLoad: case OpPhi: case OpSwitch: case OpReturnValue:
  case OpStore: case OpFunctionCall: case OpUndef: case OpSelect: case OpBitcast:
  case OpUConvert: case OpSConvert: case OpIAdd: case OpISub: case OpIMul: case OpSNegate:
  case OpShiftLeftLogical: case OpShiftRightLogical: case OpShiftRightArithmetic:
  case OpBitwiseAnd: case OpBitwiseOr: case OpBitwiseXor: case OpNot:
  case OpCompositeExtract: case OpCompositeInsert:
    return;
    // clang-format on
  default:
    if (op.opcode < OpIEqual || op.opcode > OpSLessThanEqual)
      refuse(fmt::format("{} of integers wider than 64 bits", spirv::to_string(op.opcode)));
  }
}

} // namespace

Operation::Operation(Reader& reader, const Instruction& instruction)
    : reader(reader), builder(reader.builder), instruction(instruction), opcode(instruction.opcode),
      type(instruction.type != 0 ? reader.types[instruction.type] : builder.getVoidTy()),
      operands_(instruction.operands) {
  refuse_wide_integers(*this, type);
}

Value* Operation::value(std::size_t index) const {
  Value* result = reader.value(word(index));
  refuse_wide_integers(*this, result->getType());
  return result;
}

Operation Operation::drop_front(std::size_t count) const {
  require(count <= size(), "it has too few operands");
  Operation rest = *this;
  rest.operands_ = operands_.subspan(count);
  return rest;
}

Word Operation::word(std::size_t index) const {
  require(index < size(), "it has too few operands");
  return operands_[index];
}

std::optional<std::uint64_t> Operation::known(std::size_t index) const {
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(integer(index));
  return number != nullptr ? std::optional(number->getLimitedValue()) : std::nullopt;
}

std::uint64_t Operation::constant(std::size_t index) const {
  const std::optional<std::uint64_t> number = known(index);
  if (!number) reject(fmt::format("%{} must be a constant", word(index)));
  return *number;
}

Value* Operation::value(std::size_t index, Type* expected) const {
  Value* result = value(index);
  if (result->getType() != expected)
    reject(fmt::format("%{} is {} where {} is needed", word(index), spelling(result->getType()),
                       spelling(expected)));
  return result;
}

Value* Operation::checked(std::size_t index, bool (*accepts)(const Type*),
                          std::string_view kind) const {
  Value* result = value(index);
  if (!accepts(result->getType()))
    reject(fmt::format("%{} is {} where {} is needed", word(index), spelling(result->getType()),
                       kind));
  return result;
}

Value* Operation::integers(std::size_t index) const {
  return checked(index, [](const Type* t) { return t->isIntOrIntVectorTy(); }, "an integer type");
}

Value* Operation::floats(std::size_t index) const {
  return checked(index, [](const Type* t) { return t->isFPOrFPVectorTy(); }, "a float type");
}

Value* Operation::numbers(std::size_t index) const {
  return checked(
      index, [](const Type* t) { return t->isIntOrIntVectorTy() || t->isFPOrFPVectorTy(); },
      "a numerical type");
}

Value* Operation::vector(std::size_t index) const {
  return checked(index, [](const Type* t) { return t->isVectorTy(); }, "a vector");
}

Value* Operation::integer(std::size_t index) const {
  return checked(index, [](const Type* t) { return t->isIntegerTy(); }, "a scalar integer");
}

Value* Operation::unsigned_integer(std::size_t index, unsigned bits) const {
  return builder.CreateZExtOrTrunc(integer(index), builder.getIntNTy(bits));
}

Value* Operation::pointer(std::size_t index) const {
  return checked(index, [](const Type* t) { return t->isPointerTy(); }, "a pointer");
}

Type* Operation::pointee(std::size_t index) const {
  return reader.types.pointee(reader.module.definition(word(index)).type);
}

Type* Operation::yields_integers() const {
  require(type->isIntOrIntVectorTy(), "its result must be of an integer type");
  return type;
}

Type* Operation::yields_floats() const {
  require(type->isFPOrFPVectorTy(), "its result must be of a float type");
  return type;
}

Type* Operation::yields_vector() const {
  require(type->isVectorTy(), "its result must be a vector");
  return type;
}

const spirv::Decoration* Operation::decoration(spv::Decoration kind) const {
  return reader.module.find_decoration(instruction.result, kind);
}

bool Operation::allows(spv::FPFastMathModeMask mask) const {
  const spirv::Decoration* mode = decoration(spv::Decoration::FPFastMathMode);
  return mode != nullptr && !mode->operands.empty() &&
         (mode->operands[0] & static_cast<Word>(mask | spv::FPFastMathModeMask::Fast)) != 0;
}

bool Operation::is_zero_product(const Value* left, const Value* right) const {
  const auto is_zero = [](const Value* factor) {
    return llvm::isa<llvm::Constant>(factor) && llvm::cast<llvm::Constant>(factor)->isZeroValue();
  };
  return (is_zero(left) || is_zero(right)) && allows(spv::FPFastMathModeMask::NotNaN) &&
         allows(spv::FPFastMathModeMask::NSZ);
}

llvm::FastMathFlags Operation::fast_math() const {
  using Mode = spv::FPFastMathModeMask;
  // NotNaN and NotInf leave the result of such an operand open, where LLVM's flags make it poison.
  llvm::FastMathFlags flags;
  flags.setNoSignedZeros(allows(Mode::NSZ));
  flags.setAllowReciprocal(allows(Mode::AllowRecip));
  flags.setApproxFunc(allows(Mode::Fast));
  if (decoration(spv::Decoration::NoContraction) == nullptr) {
    // Later revisions of SPIR-V rename these two bits.
    constexpr auto allow_contract = static_cast<Mode>(0x10000);
    constexpr auto allow_reassociation = static_cast<Mode>(0x20000);
    flags.setAllowContract(reader.contracts || allows(allow_contract));
    flags.setAllowReassoc(allows(allow_reassociation));
  }
  return flags;
}

std::optional<spv::FPRoundingMode> Operation::rounding() const {
  const spirv::Decoration* mode = decoration(spv::Decoration::FPRoundingMode);
  if (mode == nullptr) return std::nullopt;
  require(!mode->operands.empty() && mode->operands[0] <= Word(spv::FPRoundingMode::RTN),
          "its rounding mode is unknown");
  return static_cast<spv::FPRoundingMode>(mode->operands[0]);
}

void Operation::reject(std::string_view complaint) const {
  const std::string result = instruction.result != 0 ? fmt::format(" %{}", instruction.result) : "";
  fail(errc::build, "{}{} is ill-formed: {}", spirv::to_string(opcode), result, complaint);
}

std::string spelling(const Type* type) {
  if (type->isAggregateType()) return type->isArrayTy() ? "an array" : "a struct";
  std::string text;
  llvm::raw_string_ostream(text) << *type;
  return text;
}

llvm::APInt literal_bits(std::span<const Word> words, unsigned width) {
  const unsigned count = llvm::divideCeil(width, 32);
  if (words.size() < count) fail(errc::build, "a literal of {} bits is cut short", width);
  llvm::APInt bits(32 * count, 0);
  for (unsigned index = 0; index < count; ++index) bits.insertBits(words[index], 32 * index, 32);
  return bits.trunc(width);
}

llvm::Align checked_alignment(std::uint64_t bytes) {
  constexpr std::uint64_t largest = 1U << 16;
  if (!llvm::isPowerOf2_64(bytes) || bytes > largest)
    fail(errc::build, "an alignment of {} is not a power of two up to {}", bytes, largest);
  return llvm::Align(bytes);
}

} // namespace specfold::spirv_to_llvm
