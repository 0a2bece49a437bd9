#pragma once

#include "spirv_to_llvm/reader.hpp"
#include "spirv_to_llvm/refusals.hpp"

namespace specfold::spirv_to_llvm {

/// One instruction that is being translated. Its operands are fetched along with a check of their
/// type, because LLVM's builder trusts its caller. A failed check throws `errc::build`.
class Operation {
public:
  Operation(Reader& reader, const Instruction& instruction);

  Reader& reader;
  Builder& builder;
  const Instruction& instruction;
  const spv::Op opcode;
  /// Of the result; void when there is none.
  Type* const type;

  /// The same instruction without its first `count` operands.
  Operation drop_front(std::size_t count) const;

  std::size_t size() const { return operands_.size(); }
  Word word(std::size_t index) const;
  /// The value of an operand that must be an integer constant.
  std::uint64_t constant(std::size_t index) const;
  /// Nothing when the operand is not known until the kernel runs.
  std::optional<std::uint64_t> known(std::size_t index) const;

  Value* value(std::size_t index) const;
  Value* value(std::size_t index, Type* expected) const;
  Value* like_result(std::size_t index) const { return value(index, type); }
  // Scalars or vectors. LLVM does not tell a bool from an integer of one bit, and nor do we.
  Value* integers(std::size_t index) const;
  Value* floats(std::size_t index) const;
  Value* numbers(std::size_t index) const;
  Value* vector(std::size_t index) const;
  Value* integer(std::size_t index) const;
  /// An integer of any width, widened with zeros or cut to `bits`.
  Value* unsigned_integer(std::size_t index, unsigned bits) const;
  Value* pointer(std::size_t index) const;
  /// What the SPIR-V type of a pointer operand points to.
  Type* pointee(std::size_t index) const;

  // Each checks the kind of the result, and returns its type.
  Type* yields_integers() const;
  Type* yields_floats() const;
  Type* yields_vector() const;

  const spirv::Decoration* decoration(spv::Decoration kind) const;
  /// What the decorations and the kernel's modes allow this instruction.
  llvm::FastMathFlags fast_math() const;
  /// Whether a factor is zero, and the decorations let the product be so whatever the other is.
  bool is_zero_product(const Value* left, const Value* right) const;
  std::optional<spv::FPRoundingMode> rounding() const;

  void require(bool condition, std::string_view complaint) const {
    if (!condition) reject(complaint);
  }
  [[noreturn]] void reject(std::string_view complaint) const;

private:
  bool allows(spv::FPFastMathModeMask mask) const;
  Value* checked(std::size_t index, bool (*accepts)(const Type*), std::string_view kind) const;

  std::span<const Word> operands_;
};

/// A short description of a type, for errors.
std::string spelling(const Type* type);

/// The number of `width` bits that `words` start with. Throws when they are too few.
llvm::APInt literal_bits(std::span<const Word> words, unsigned width);

/// Throws unless `bytes` is a power of two of a sensible size.
llvm::Align checked_alignment(std::uint64_t bytes);

} // namespace specfold::spirv_to_llvm
