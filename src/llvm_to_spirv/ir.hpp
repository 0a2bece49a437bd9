#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/Metadata.h>
#include <llvm/Support/raw_ostream.h>

#include <vector>

namespace specfold::llvm_to_spirv {

/// "_Z3maxii" is {"max", "ii"}. Any name but that of a mangled global function stays whole.
struct MangledName {
  llvm::StringRef name;
  llvm::StringRef parameters;

  explicit MangledName(llvm::StringRef symbol) : name(symbol) {
    std::size_t length = 0;
    if (!symbol.consume_front("_Z") || symbol.consumeInteger(10, length)) return;
    name = symbol.take_front(length);
    parameters = symbol.substr(length);
  }
};

inline bool is_kernel(const llvm::Function& function) {
  const llvm::CallingConv::ID convention = function.getCallingConv();
  return convention == llvm::CallingConv::SPIR_KERNEL ||
         convention == llvm::CallingConv::PTX_Kernel ||
         convention == llvm::CallingConv::AMDGPU_KERNEL;
}

/// A `device_global` that lives in its image. Any other holds a pointer that the runtime sets.
inline bool has_image_scope(const llvm::GlobalVariable& variable) {
  const llvm::Attribute scope = variable.getAttribute("sycl-device-image-scope");
  return scope.isValid() && scope.getValueAsString() != "false";
}

inline bool is_device_global(const llvm::GlobalVariable& variable) {
  return variable.hasAttribute("sycl-device-global-size");
}

/// The integers of a node. A named one, such as `!{!"fp64", i32 6}`, counts as its number.
inline std::vector<std::int64_t> integers_of(const llvm::MDNode* node) {
  std::vector<std::int64_t> integers;
  if (node == nullptr) return integers;
  for (const llvm::Metadata* operand : node->operands()) {
    if (const auto* named = llvm::dyn_cast_or_null<llvm::MDNode>(operand))
      operand = named->getNumOperands() == 2 ? named->getOperand(1).get() : nullptr;
    if (const auto* integer = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(operand))
      integers.push_back(integer->getValue().trySExtValue().value_or(-1));
  }
  return integers;
}

template <class Printable> std::string spelling(const Printable& printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return llvm::StringRef(text).trim().take_front(200).str();
}

} // namespace specfold::llvm_to_spirv
