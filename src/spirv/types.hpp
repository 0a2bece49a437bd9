#pragma once

#include "specfold/reflection.hpp"
#include "spirv/module.hpp"

#include <unordered_map>

namespace specfold::spirv {

/// Nothing for a type that is not a bool, an integer or float of a usual width, or a pointer.
std::optional<ScalarType> scalar_type(const Module& module, Id type);

/// The bits of a scalar constant, zero-extended: the default of a specialization constant, and zero
/// for `OpConstantNull` and `OpUndef`. Nothing for any other instruction.
std::optional<std::uint64_t> scalar_bits(const Module& module, Id constant);

/// Nothing unless `constant` is a scalar specialization constant that has a SpecId.
std::optional<std::uint32_t> spec_id(const Module& module, Id constant);

/// How a module's types lie in memory, by OpenCL C's rules: a bool is a byte, a vector is aligned
/// to its size, three components take the room of four, and a `CPacked` struct has no padding.
/// Every call throws `errc::invalid` for a type that has no size or is too large.
class Types {
public:
  explicit Types(Module module) : module_(std::move(module)) {}

  std::uint64_t size(Id type) { return shape(type).size; }
  std::uint64_t alignment(Id type) { return shape(type).alignment; }

  /// The number of members, elements or components; zero for any other type.
  std::uint64_t count(Id type) const;
  /// Both throw when `index` is not below `count(composite)`.
  Id member_type(Id composite, std::uint64_t index) const;
  std::uint64_t member_offset(Id composite, std::uint64_t index);

  /// Throws for a type that is larger than `limits::value_bytes`.
  Layout layout(Id type);
  /// How many members all calls of `layout` have visited.
  std::uint64_t members_visited() const { return members_visited_; }
  /// As in "f32x4", "{i32, [3 x f32]}" or "global f32*"; shortened when very long.
  std::string spelling(Id type) const;

private:
  struct Shape {
    std::uint64_t size = 0;
    std::uint64_t alignment = 1;
    std::vector<std::uint64_t> offsets; ///< Of a struct's members.
  };

  const Shape& shape(Id type);
  Shape measure(const Instruction& type);
  Shape measure_struct(const Instruction& type);
  void append_leaves(Id type, std::uint64_t offset, Layout& layout, std::size_t& budget);
  void append_spelling(Id type, unsigned depth, std::string& text) const;

  Module module_;
  std::unordered_map<Id, Shape> shapes_;
  std::uint64_t members_visited_ = 0;
};

} // namespace specfold::spirv
