#pragma once

#include "spirv/arithmetic.hpp"
#include "spirv/types.hpp"
#include "spirv/writer.hpp"

namespace specfold::spirv {

/// Follows the values of a module's constants, which it is shown in order, and writes ordinary
/// constants in place of specialization constants.
class Folder {
public:
  Folder(const Module& module, Writer& out)
      : module_(module), types_(module), out_(out), bound_(module.bound()) {}

  /// Takes note of an ordinary constant, and writes nothing.
  void learn(const Instruction& constant);
  void define_scalar(const Instruction& constant, std::uint64_t bits);
  /// Both return false, having defined nothing, when the value involves an address.
  bool define_composite(const Instruction& composite);
  bool define_expression(const Instruction& expression);

  std::optional<Scalar> scalar(Id constant) const;
  /// Folding a vector makes new constants for its components.
  Id bound() const { return bound_; }

private:
  /// A composite without members is all zeros.
  struct Constant {
    Id type = 0;
    std::uint64_t bits = 0;
    std::vector<Id> members{};
  };
  using Folded = std::optional<Constant>;

  Folded fold(spv::Op operation, Id type, std::span<const Word> operands);
  Folded fold_scalars(spv::Op operation, Id type, std::span<const Id> operands);
  Folded fold_components(spv::Op operation, Id type, std::span<const Id> operands);
  Folded bitcast(Id type, Id operand);
  Folded shuffle(Id type, std::span<const Word> operands);
  Folded insert(Id object, Id composite, std::span<const Word> path);

  Id define(Id id, Constant value);
  Id define(Constant value) { return define(bound_++, std::move(value)); }
  Id member(Id composite, std::uint64_t index);
  /// Zero for a type that is not a bool, an integer or a float.
  unsigned width_of(Id type) const;
  bool is_vector(Id type) const;

  const Module& module_;
  Types types_;
  Writer& out_;
  Id bound_;
  std::unordered_map<Id, Constant> known_;
  std::unordered_map<Id, Id> zero_of_type_;
  std::uint64_t members_made_ = 0;
};

} // namespace specfold::spirv
