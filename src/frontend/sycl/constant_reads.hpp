#pragma once

#include "frontend/sycl/descriptors.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {

/// A call by which SYCL code reads a specialization constant.
struct ConstantRead {
  llvm::CallInst* call = nullptr;
  std::string name;
  llvm::Type* type = nullptr;              ///< As it lies in memory, where a bool is a byte.
  llvm::Constant* default_value = nullptr; ///< Laid out like `type`, but often of another type.
  llvm::Value* buffer = nullptr;
  llvm::Value* destination = nullptr; ///< Where the value goes, unless the call returns it.
  bool sizes_alloca = false;
};

/// In the order in which `sycl-post-link` meets them, on which emulated offsets depend.
std::vector<llvm::CallInst*> find_constant_reads(llvm::Module& module);
/// Throws `errc::invalid` for a call of the wrong shape, or whose name or default is not constant.
ConstantRead parse_constant_read(llvm::CallInst& call);

/// The bytes of an LLVM constant. Those that it leaves undefined are zero.
struct ConstantBytes {
  Bytes bytes;
  std::vector<bool> defined;

  ConstantBytes(const llvm::Constant& value, std::size_t size, const llvm::DataLayout& layout);
};

/// A constant's type, taken apart down to its scalars. Its default tells members from padding:
/// clang spells padding as an array of bytes, and leaves that undefined.
struct Shape {
  llvm::Type* type = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t id = 0; ///< Of a scalar.
  llvm::Constant* default_value = nullptr;
  bool is_padding = false;
  bool holds_padding = false;
  std::vector<Shape> members;
};

struct FlatConstant {
  Shape shape;
  std::vector<Descriptor> descriptors; ///< As native images have them.
  Bytes default_value;
  std::uint32_t next_id = 0;
};

/// Numbers the leaves from `first_id`. Throws `errc::invalid` for a type that cannot be a constant.
FlatConstant flatten(llvm::Type& type, const llvm::Constant& default_value, std::uint32_t first_id,
                     const llvm::DataLayout& layout);

} // namespace specfold::frontend
