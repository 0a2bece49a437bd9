#pragma once

#include "llvm_to_spirv/ir.hpp"
#include "spirv/writer.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>

#include <map>
#include <set>

namespace specfold::llvm_to_spirv {

using enum spv::Op;
using spirv::Id;
using spirv::Word;
using Words = std::vector<Word>;

template <class Enum> constexpr Word word(Enum value) { return static_cast<Word>(value); }

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> what, Args&&... args) {
  fail(errc::kernel_not_supported, "{} has no SPIR-V form",
       fmt::format(what, std::forward<Args>(args)...));
}

spv::StorageClass storage_class(unsigned address_space);

/// What a SPIR-V module holds outside its functions. Each thing is written when it is first used.
///
/// LLVM's pointers have no pointee and SPIR-V's do. A pointer is one to bytes unless it is said to
/// be otherwise.
class Globals {
public:
  explicit Globals(const llvm::Module& module) : module_(module) {}

  Id new_id() { return bound_++; }
  llvm::Type* byte() const { return llvm::Type::getInt8Ty(module_.getContext()); }

  /// A type, or a constant when `type` is not zero. Asking twice gives the same ID.
  Id declare(spv::Op opcode, Id type, const Words& operands);
  Id type(llvm::Type* type);
  Id pointer_type(spv::StorageClass storage, Id pointee);
  Id pointer_type(const llvm::Value& pointer, llvm::Type* pointee);

  Id constant(const llvm::Constant& value);
  Id number(llvm::Type* type, std::int64_t value);
  Id number32(std::uint32_t value);
  Id spec_constant(std::uint32_t spec_id, const llvm::Constant& default_value);
  /// These two point to their value's own type.
  Id variable(const llvm::GlobalVariable& variable);
  Id builtin_variable(spv::BuiltIn builtin, llvm::Type* type);
  Id function(const llvm::Function& function);
  /// The `OpString` of a source file.
  Id file(llvm::StringRef path);
  Id opencl_instructions() const { return opencl_instructions_; }

  void require(spv::Capability capability, std::string_view extension = {});
  void require_extension(std::string_view extension) { extensions_.insert(extension); }
  void require_version(Word version) { version_ = std::max(version_, version); }

  /// The other parts of the module, in the order that SPIR-V gives them.
  struct Sections {
    spirv::Writer entry_points, modes, names, decorations, imports, definitions;
  };
  spirv::Module finish(const Sections& sections) const;

private:
  Id add(spv::Op opcode, Id type, const Words& operands);
  Id new_type(llvm::Type& type);
  Id opaque_type(const llvm::TargetExtType& type);
  Id new_constant(const llvm::Constant& value);
  Id scalar(spv::Op opcode, llvm::Type* type, const llvm::APInt& bits);
  Id address(const llvm::Constant& pointer);

  const llvm::Module& module_;
  Id bound_ = 1;
  Id opencl_instructions_ = new_id();
  Word version_ = 0x00010200;
  std::set<spv::Capability> capabilities_{spv::Capability::Addresses, spv::Capability::Kernel,
                                          spv::Capability::Linkage, spv::Capability::Int64};
  std::set<std::string_view> extensions_;
  std::map<llvm::StringRef, Id> files_;
  spirv::Writer names_, decorations_, declarations_;

  std::map<Words, Id> declared_;
  llvm::DenseMap<const llvm::Type*, Id> types_;
  llvm::DenseMap<const llvm::Constant*, Id> constants_;
  llvm::DenseMap<const llvm::GlobalValue*, Id> symbols_;
  llvm::DenseMap<std::pair<std::uint64_t, const llvm::Constant*>, Id> spec_constants_;
  std::map<spv::BuiltIn, Id> builtins_;
  /// Each with the ID that it has been promised, or zero.
  std::map<const llvm::GlobalVariable*, Id> being_initialized_;
};

/// Declares what an instruction on values of type `data` needs. False for an instruction that
/// cannot be written as a call.
bool require_for(Globals& globals, spv::Op opcode, const llvm::Type* data);

void add_linkage(spirv::Writer& decorations, Id id, const llvm::GlobalValue& symbol);

} // namespace specfold::llvm_to_spirv
