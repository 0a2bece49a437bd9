#pragma once

// The vocabulary that the translator shares with the code generators.
//
// Memory orders and scopes travel on LLVM's own atomics and fences, with the sync scopes below.
// Arithmetic that LLVM can expand on every target stays plain IR or an intrinsic: sqrt, fabs, fma,
// fmuladd, minnum, maxnum, copysign, floor, ceil, trunc, rint, round, and the integer intrinsics.
// No integer division has a divisor of 0, nor a signed one of -1, and `frem` is never emitted.
// What SPIR-V leaves open is some value, never poison. But a private array starts unset, so a code
// generator runs "undef-to-zero" after each pass that turns memory into values.

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>

namespace llvm {
class CallInst;
class Function;
class IRBuilderBase;
class Type;
class Value;
} // namespace llvm

namespace specfold::spirv_to_llvm {

/// SPIR's numbering. Local memory is module-level variables in `local_space`.
enum AddressSpace : std::uint8_t {
  private_space = 0,
  global_space = 1,
  constant_space = 2,
  local_space = 3,
  generic_space = 4,
};

/// The widest scope, across devices, is LLVM's default; the narrowest is its "singlethread".
inline constexpr llvm::StringLiteral sub_group_scope = "subgroup";
inline constexpr llvm::StringLiteral work_group_scope = "workgroup";
inline constexpr llvm::StringLiteral device_scope = "device";

/// `T` is an integer of 8 to 64 bits, half, float or double: never a vector.
enum class Builtin : std::uint8_t {
  // i64 (i32 dimension), where the dimension is a constant from 0 to 2. The translator derives
  // linear IDs and the sub-group IDs and counts from these. The global ID includes the offset.
  global_id,
  local_id,
  group_id,
  global_size,
  local_size,
  group_count,
  global_offset,
  /// i32 ()
  work_dimensions,

  /// void (): all work-items of the group meet, and their memory accesses are ordered.
  barrier,

  // A sub-group is `sub_group_width` consecutive work-items by linear local ID; a group's last one
  // may be short. Collectives take in the lanes that reach them.
  /// i32 ()
  sub_group_width,
  /// void ()
  sub_group_barrier,
  /// i64 (i1): one bit for each lane.
  sub_group_ballot,
  /// T (T, i32 lane): an idle or absent lane gives an unspecified value, never poison.
  sub_group_shuffle,
  // T (T, i32 operation), where the operation is a constant `Reduction`.
  sub_group_reduce,
  sub_group_inclusive_scan,
  sub_group_exclusive_scan,

  /// i1 (generic pointer, i32 space), where the space is a constant `AddressSpace`.
  points_into,

  /// <4 x float> (i64 texture, float x, float y): the channels in the order of their addresses,
  /// filtered linearly, with coordinates in pixels that are clamped to the edges. Only for devices
  /// that make textures.
  filter_texture,

  /// i32 (constant pointer, ...): C's printf, with arguments promoted as C does and no vectors.
  printf,
  /// void (expression, file, i32 line, function), the three as generic pointers to C strings.
  /// Fails the launch; a `ret` follows it.
  assertion_failed,

  /// A pure function of scalar floats or doubles; see `math_function`.
  math,
};

enum class Reduction : std::uint8_t {
  add,
  mul,
  smin,
  umin,
  smax,
  umax,
  bit_and,
  bit_or,
  bit_xor,
  fadd,
  fmul,
  fmin,
  fmax
};

/// Declares the builtin for these types, with its attributes, and calls it.
llvm::CallInst* call_builtin(llvm::IRBuilderBase& builder, Builtin builtin, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments = {});

/// Which builtin `value` is a call to, if any.
std::optional<Builtin> builtin_of(const llvm::Value* value);

/// The maths that a code generator supplies, for float and double, within OpenCL's bounds. The
/// translator builds the rest of `OpenCL.std` from these and from plain IR.
///
///   T (T)     acos acosh asin asinh atan atanh cbrt cos cosh cospi erf erfc exp exp2 exp10 expm1
///             lgamma log log2 log10 log1p rsqrt sin sinh sinpi tan tanh tgamma
///   T (T, T)  atan2 fmod hypot pow remainder
///
/// A float function may also be asked for with the prefix "native_", which lets the target trade
/// accuracy for speed: native_cos, _exp, _exp2, _exp10, _log, _log2, _log10, _sin, _tan, _pow,
/// _rsqrt, _sqrt and _divide.
llvm::CallInst* call_math(llvm::IRBuilderBase& builder, llvm::StringRef name,
                          llvm::ArrayRef<llvm::Value*> arguments);

/// The name given to `call_math`.
llvm::StringRef math_function(const llvm::CallInst& call);

/// What leaves a value unchanged under `reduction`.
llvm::Value* identity_of(Reduction reduction, llvm::Type* type);
llvm::Value* combine(llvm::IRBuilderBase& builder, Reduction reduction, llvm::Value* left,
                     llvm::Value* right);

} // namespace specfold::spirv_to_llvm
