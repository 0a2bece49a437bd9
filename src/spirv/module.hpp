#pragma once

#include <spirv/unified1/spirv.hpp11>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace specfold::spirv {

using Word = std::uint32_t;
using Id = std::uint32_t;

/// A view of one instruction; valid while its module is.
struct Instruction {
  spv::Op opcode = spv::Op::OpNop;
  Id type = 0;                    ///< Zero when it has no result type.
  Id result = 0;                  ///< Zero when it has no result.
  std::span<const Word> operands; ///< The words after the type and the result.

  /// Throws `errc::invalid` when the instruction is too short.
  Word operand(std::size_t index) const;
  /// The literal string that starts at `operands[index]`.
  std::string_view string(std::size_t index) const;
};

struct Decoration {
  spv::Decoration kind = spv::Decoration::Max;
  std::span<const Word> operands;
  spv::Op form = spv::Op::OpDecorate; ///< Or `OpDecorateId`, or `OpDecorateString`.
};

struct MemberDecoration : Decoration {
  Word member = 0;
};

struct Function {
  Instruction definition; ///< The `OpFunction`.
  std::span<const Instruction> parameters;
  /// From the first `OpLabel` up to `OpFunctionEnd`; empty for an import. An instruction that the
  /// grammar lacks has all its words as operands.
  std::span<const Instruction> body;
};

struct ExecutionMode {
  spv::ExecutionMode kind = spv::ExecutionMode::Max;
  std::span<const Word> operands; ///< Literals, or IDs for the modes of `OpExecutionModeId`.
  spv::Op form = spv::Op::OpExecutionMode;
};

struct EntryPoint {
  std::string_view name;
  Id function = 0;
  std::vector<ExecutionMode> modes;

  bool has_mode(spv::ExecutionMode kind) const noexcept;
};

/// A Kernel-flavour module whose structure has been checked and indexed. Immutable, and cheap to
/// copy. Types are not checked here: one bad kernel must not spoil its neighbours.
///
/// Every instruction has the operands that the grammar requires. Globals refer only to earlier
/// globals, apart from pointer types, variables and functions. Debug information, lines and
/// non-semantic instructions are in `words()` alone.
class Module {
public:
  /// Takes versions 1.0 to 1.6 in either byte order. Throws `errc::invalid` with the cause.
  static Module parse(std::span<const std::byte> binary);
  static Module parse(std::vector<Word> words);

  /// The whole binary, in the host's byte order.
  std::span<const Word> words() const noexcept;
  Id bound() const noexcept;
  /// As in the header: 0x00010200 for 1.2.
  Word version() const noexcept;

  /// Capabilities, extensions, imports of instruction sets and `OpSource`.
  std::span<const Instruction> preamble() const noexcept;

  /// Types, constants and module-level variables, in order.
  std::span<const Instruction> globals() const noexcept;
  std::span<const Function> functions() const noexcept;
  std::span<const EntryPoint> entry_points() const noexcept;

  /// Both throw `errc::invalid` when `id` is not defined as such.
  const Instruction& definition(Id id) const;
  const Function& function(Id id) const;
  /// Null when `id` is not defined.
  const Instruction* find(Id id) const noexcept;

  /// From `OpName`; empty when there is none.
  std::string_view name(Id id) const noexcept;
  /// Those applied through decoration groups included.
  std::span<const Decoration> decorations(Id id) const noexcept;
  const Decoration* find_decoration(Id id, spv::Decoration kind) const noexcept;
  std::span<const MemberDecoration> member_decorations(Id structure) const noexcept;
  /// Each `OpString`.
  std::span<const Instruction> strings() const noexcept;

private:
  struct Contents;
  class Parser;

  std::shared_ptr<const Contents> contents_;
};

/// "OpIAdd", or "opcode 4711" for one that the grammar lacks.
std::string to_string(spv::Op opcode);

} // namespace specfold::spirv
