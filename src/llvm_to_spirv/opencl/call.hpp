#pragma once

#include <llvm/IR/IRBuilder.h>
#include <spirv/unified1/spirv.hpp11>

namespace specfold::llvm_to_spirv::opencl {

using llvm::StringRef;
using llvm::Type;
using llvm::Value;

/// A call of a built-in function, and a builder that writes in front of it. Its accessors throw
/// `errc::invalid` when the arguments are not those of any overload.
class Call {
public:
  explicit Call(llvm::CallInst& call);

  llvm::IRBuilder<> builder;
  const StringRef name;
  Type* const type;

  unsigned size() const { return call_.arg_size(); }
  llvm::SmallVector<Value*> arguments() const { return llvm::SmallVector<Value*>(call_.args()); }
  Value* argument(unsigned index) const;
  Value* argument(unsigned index, Type* expected) const;
  Value* integers(unsigned index) const;
  Value* floats(unsigned index) const;
  Value* pointer(unsigned index) const;
  void require(bool condition) const;

  /// The mangled type of the first or second parameter, without pointers and qualifiers: "Dv4_j".
  StringRef element(unsigned index) const;
  bool is_unsigned(unsigned index = 0) const;

  template <class Enum> Value* number(Enum value) {
    return builder.getInt32(static_cast<std::uint32_t>(value));
  }
  /// Calls `__spirv_NAME`.
  Value* spirv(const llvm::Twine& instruction, Type* result, llvm::ArrayRef<Value*> operands);
  Value* external(StringRef symbol, Type* result, llvm::ArrayRef<Value*> operands);
  /// A bool as the result: true is 1 in a scalar and all ones in a vector.
  Value* truth(Value* condition);

private:
  llvm::CallInst& call_;
};

/// What clang calls to make a sampler from a constant.
inline constexpr llvm::StringLiteral sampler_initializer = "__translate_sampler_initializer";

// Each gives the call's replacement, or null for a function of another family.
Value* lower_work_item(Call& call);
Value* lower_synchronization(Call& call);
Value* lower_collective(Call& call);
Value* lower_image(Call& call);
Value* lower_numerical(Call& call);

} // namespace specfold::llvm_to_spirv::opencl
