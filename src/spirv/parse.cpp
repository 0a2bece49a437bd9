#include "spirv/contents.hpp"
#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

template <class... Args>
[[noreturn]] void malformed(fmt::format_string<Args...> message, Args&&... args) {
  fail(errc::invalid, "invalid SPIR-V: {}", fmt::format(message, std::forward<Args>(args)...));
}

void check_size(std::size_t bytes) {
  if (bytes > limits::module_bytes)
    fail(errc::invalid, "the SPIR-V module has {} bytes; the limit is {}", bytes,
         limits::module_bytes);
}

void normalize_and_check_header(std::vector<Word>& words) {
  check_size(words.size() * sizeof(Word));
  if (words.empty()) malformed("the module is empty");
  if (words[0] == __builtin_bswap32(spv::MagicNumber))
    for (Word& word : words) word = __builtin_bswap32(word);
  if (words[0] != spv::MagicNumber)
    fail(errc::invalid, "not a SPIR-V module: its magic number is {:#010x}", words[0]);
  if (words.size() < header_words) malformed("the module is truncated inside its header");
  const Word major = words[1] >> 16;
  const Word minor = (words[1] >> 8) & 0xff;
  if (major != 1 || minor > 6)
    fail(errc::invalid, "SPIR-V version {}.{} is not supported; 1.0 to 1.6 are", major, minor);
  if (words[3] > limits::id_bound)
    fail(errc::invalid, "the module's ID bound is {}; the limit is {}", words[3], limits::id_bound);
}

[[noreturn]] void refuse_shader() {
  fail(errc::invalid, "the module is a graphics or Vulkan shader; only SPIR-V with the Kernel "
                      "execution model and the OpenCL memory model can be run");
}

void check_memory_model(const Instruction& model) {
  const auto addressing = static_cast<spv::AddressingModel>(model.operand(0));
  if (model.operand(1) != static_cast<Word>(spv::MemoryModel::OpenCL)) refuse_shader();
  if (addressing != spv::AddressingModel::Physical64)
    fail(errc::invalid, "the module uses {} addressing; compile it for Physical64 (spirv64)",
         addressing == spv::AddressingModel::Physical32 ? "Physical32" : "Logical");
}

bool is_debug_set(std::string_view name) {
  return name.starts_with("NonSemantic.") || name.starts_with("OpenCL.DebugInfo") ||
         name == "DebugInfo" || name == "SPIRV.debug";
}

bool may_be_used_before_definition(spv::Op opcode) {
  return opcode == OpTypePointer || opcode == OpVariable || opcode == OpFunction;
}

bool counts_as_nesting(spv::Op opcode) {
  return opcode == OpTypeVector || opcode == OpTypeArray || opcode == OpTypeStruct ||
         opcode == OpTypeFunction || opcode == OpConstantComposite ||
         opcode == OpSpecConstantComposite;
}

} // namespace

/// Reads the words once, then indexes and checks what it kept.
class Module::Parser {
public:
  explicit Parser(std::vector<Word> words) {
    module_.contents_ = contents_;
    contents_->words = std::move(words);
  }

  Module run() {
    read_instructions();
    index_definitions();
    index_functions();
    apply_groups();
    attach_modes();
    check_globals();
    for (const Function& function : contents_->functions) check_function(function);
    return module_;
  }

private:
  void read_instructions() {
    std::span<const Word> rest = std::span(contents_->words).subspan(header_words);
    while (!rest.empty()) {
      const std::size_t count = rest[0] >> spv::WordCountShift;
      const auto opcode = static_cast<spv::Op>(rest[0] & spv::OpCodeMask);
      if (count == 0) malformed("{} has a word count of zero", to_string(opcode));
      if (count > rest.size()) malformed("the module is truncated inside {}", to_string(opcode));
      file(checked(decode(opcode, rest.subspan(1, count - 1))));
      rest = rest.subspan(count);
    }
    if (!has_memory_model_) malformed("the module is truncated or lacks its OpMemoryModel");
    if (in_function_) malformed("the module is truncated inside a function");

    std::vector<Instruction>& all = contents_->instructions;
    contents_->first_global = preamble_.size();
    contents_->first_function = preamble_.size() + globals_.size();
    preamble_.insert(preamble_.end(), globals_.begin(), globals_.end());
    all.insert(all.begin(), preamble_.begin(), preamble_.end());
  }

  Instruction checked(const Instruction& instruction) {
    const Syntax* syntax = find_syntax(instruction.opcode);
    if (!syntax) contents_->unknown_opcode = instruction.opcode;
    if (syntax && syntax->has_type) check_id(instruction.type);
    if (syntax && syntax->has_result) check_id(instruction.result);
    return instruction;
  }

  void check_id(Id id) const {
    if (id == 0 || id >= module_.bound())
      malformed("ID {} is outside the module's bound of {}", id, module_.bound());
  }

  /// Puts an instruction where it belongs, or drops it if it has no effect on results.
  void file(const Instruction& instruction) {
    switch (instruction.opcode) {
    case OpNop:
    case OpLine:
    case OpNoLine:
    case OpSourceContinued:
    case OpSourceExtension:
    case OpModuleProcessed:
    case OpMemberName:
    case OpDecorationGroup: return;
    case OpString: contents_->strings.push_back(instruction); return;
    case OpExtInstImport:
      if (is_debug_set(instruction.string(0))) {
        debug_sets_.insert(instruction.result);
        return;
      }
      [[fallthrough]];
    case OpCapability:
    case OpSource:
    case OpExtension: preamble_.push_back(instruction); return;
    case OpMemoryModel:
      check_memory_model(instruction);
      has_memory_model_ = true;
      return;
    case OpEntryPoint: return add_entry_point(instruction);
    case OpExecutionMode:
    case OpExecutionModeId: modes_.push_back(instruction); return;
    case OpName: contents_->names[instruction.operand(0)] = instruction.string(1); return;
    case OpDecorate:
    case OpDecorateId:
    case OpDecorateString: return add_decoration(instruction);
    case OpMemberDecorate:
    case OpMemberDecorateString: return add_member_decoration(instruction);
    case OpGroupMemberDecorate:
    case OpGroupDecorate: group_uses_.push_back(instruction); return;
    default: return file_code(instruction);
    }
  }

  void file_code(const Instruction& instruction) {
    constexpr auto ext_inst_with_forward_refs = static_cast<spv::Op>(4433);
    const spv::Op opcode = instruction.opcode;
    if ((opcode == OpExtInst || opcode == ext_inst_with_forward_refs) &&
        debug_sets_.contains(instruction.operand(0)))
      return;
    if (opcode == OpFunction && std::exchange(in_function_, true))
      malformed("a function starts inside another");
    (in_function_ ? contents_->instructions : globals_).push_back(instruction);
    if (opcode == OpFunctionEnd && !std::exchange(in_function_, false))
      malformed("OpFunctionEnd is outside a function");
  }

  void add_entry_point(const Instruction& instruction) {
    if (instruction.operand(0) != static_cast<Word>(spv::ExecutionModel::Kernel)) refuse_shader();
    const EntryPoint entry{.name = instruction.string(2), .function = instruction.operand(1)};
    if (!kernel_names_.insert(entry.name).second)
      malformed("two kernels are named '{}'", entry.name);
    contents_->entry_points.push_back(entry);
  }

  void add_decoration(const Instruction& instruction) {
    const auto kind = static_cast<spv::Decoration>(instruction.operand(1));
    if (kind == spv::Decoration::SpecId) instruction.operand(2);
    decorate(instruction.operand(0), {kind, instruction.operands.subspan(2), instruction.opcode});
  }

  void add_member_decoration(const Instruction& instruction) {
    const auto kind = static_cast<spv::Decoration>(instruction.operand(2));
    decorate_member(instruction.operand(0), instruction.operand(1),
                    {kind, instruction.operands.subspan(3),
                     instruction.opcode == OpMemberDecorate ? OpDecorate : OpDecorateString});
  }

  void count_decoration() {
    if (++decoration_count_ > limits::decorations)
      fail(errc::invalid, "the module has over {} decorations, the limit", limits::decorations);
  }

  void decorate_member(Id structure, Word member, const Decoration& decoration) {
    count_decoration();
    contents_->member_decorations[structure].push_back({decoration, member});
  }

  void decorate(Id target, const Decoration& decoration) {
    count_decoration();
    std::vector<Decoration>& list = contents_->decorations[target];
    if (list.size() == limits::decorations_of_one_id)
      fail(errc::invalid, "%{} has over {} decorations, the limit", target, list.size());
    list.push_back(decoration);
  }

  void apply_groups() {
    for (const Instruction& use : group_uses_) {
      const std::span<const Decoration> group = module_.decorations(use.operand(0));
      const std::vector<Decoration> copies(group.begin(), group.end());
      const bool on_members = use.opcode == OpGroupMemberDecorate;
      for (std::size_t at = 1; at < use.operands.size(); at += on_members ? 2 : 1)
        for (const Decoration& decoration : copies) {
          if (on_members)
            decorate_member(use.operand(at), use.operand(at + 1), decoration);
          else
            decorate(use.operand(at), decoration);
        }
    }
  }

  void index_definitions() {
    const std::vector<Instruction>& all = contents_->instructions;
    Id highest = 0;
    for (const Instruction& instruction : all) highest = std::max(highest, instruction.result);
    contents_->index_of_id.assign(highest + 1, Contents::undefined);
    for (std::uint32_t index = 0; index < all.size(); ++index) {
      const Id id = all[index].result;
      if (id != 0 && std::exchange(contents_->index_of_id[id], index) != Contents::undefined)
        malformed("%{} is defined twice", id);
    }
  }

  void index_functions() {
    const std::span<const Instruction> all = contents_->instructions;
    for (auto next = all.begin() + contents_->first_function; next != all.end();) {
      const auto end = std::ranges::find(next, all.end(), OpFunctionEnd, &Instruction::opcode);
      auto body = next + 1;
      while (body->opcode == OpFunctionParameter) ++body;
      if (body != end && body->opcode != OpLabel)
        malformed("function %{} does not start with a label", next->result);
      contents_->function_of_id[next->result] = contents_->functions.size();
      contents_->functions.push_back({*next, {next + 1, body}, {body, end}});
      next = end + 1;
    }
  }

  void attach_modes() {
    constexpr std::size_t most_modes = 256;
    std::unordered_map<Id, std::vector<ExecutionMode>> modes;
    for (const Instruction& mode : modes_) {
      const auto kind = static_cast<spv::ExecutionMode>(mode.operand(1));
      std::vector<ExecutionMode>& list = modes[mode.operand(0)];
      list.push_back({kind, mode.operands.subspan(2), mode.opcode});
      if (list.size() > most_modes) malformed("a kernel has over {} execution modes", most_modes);
    }
    for (EntryPoint& entry : contents_->entry_points) {
      if (!module_.find(entry.function) || module_.function(entry.function).body.empty())
        malformed("kernel '{}' has no code; the module may be truncated", entry.name);
      entry.modes = modes[entry.function];
    }
  }

  /// Calls `check` with the definition of each ID that `user` names.
  template <class Check> void for_each_use(const Instruction& user, Check check) {
    const auto visit = [&](Id id) {
      if (module_.find(id) || !contents_->unknown_opcode) check(module_.definition(id));
    };
    if (user.type != 0) visit(user.type);
    find_id_operands(module_, user, positions_);
    for (const std::uint32_t position : positions_) visit(user.operands[position]);
  }

  void check_globals() {
    const std::span<const Instruction> globals = module_.globals();
    std::unordered_map<Id, std::uint32_t> nesting;
    for (const Instruction& global : globals) {
      std::uint32_t depth = 0;
      for_each_use(global, [&](const Instruction& used) {
        const bool is_local = &used >= globals.data() + globals.size() && used.opcode != OpFunction;
        if (is_local || (&used >= &global && !may_be_used_before_definition(used.opcode)))
          malformed("{} uses %{} before its definition", to_string(global.opcode), used.result);
        if (counts_as_nesting(used.opcode) && used.result != global.type)
          depth = std::max(depth, nesting[used.result]);
      });
      if (!counts_as_nesting(global.opcode)) continue;
      if (depth >= limits::nesting)
        fail(errc::invalid, "%{} is nested over {} deep, the limit", global.result,
             limits::nesting);
      nesting[global.result] = depth + 1;
    }
  }

  void check_function(const Function& function) {
    const Instruction* first_function = contents_->instructions.data() + contents_->first_function;
    const Instruction* begin = &module_.definition(function.definition.result);
    const Instruction* end = function.body.data() + function.body.size();
    for (const Instruction& instruction : std::span(begin, end)) {
      // What follows may use that instruction's result; whoever needs this function is refused.
      if (!find_syntax(instruction.opcode)) return;
      for_each_use(instruction, [&](const Instruction& used) {
        if (&used >= first_function && used.opcode != OpFunction && (&used < begin || &used >= end))
          malformed("{} uses %{}, which belongs to another function", to_string(instruction.opcode),
                    used.result);
      });
    }
  }

  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
  Module module_;
  std::vector<Instruction> preamble_;
  std::vector<Instruction> globals_;
  std::vector<Instruction> modes_;
  std::vector<Instruction> group_uses_;
  std::unordered_set<Id> debug_sets_;
  std::unordered_set<std::string_view> kernel_names_;
  std::vector<std::uint32_t> positions_;
  std::size_t decoration_count_ = 0;
  bool has_memory_model_ = false;
  bool in_function_ = false;
};

Module Module::parse(std::vector<Word> words) {
  normalize_and_check_header(words);
  return Parser(std::move(words)).run();
}

Module Module::parse(std::span<const std::byte> binary) {
  check_size(binary.size());
  std::vector<Word> words(binary.size() / sizeof(Word));
  std::ranges::copy(binary.first(words.size() * sizeof(Word)),
                    reinterpret_cast<std::byte*>(words.data()));
  if (binary.size() % sizeof(Word) != 0) {
    if (!words.empty()) normalize_and_check_header(words);
    malformed("the module is truncated: {} bytes are not a whole number of words", binary.size());
  }
  return parse(std::move(words));
}

} // namespace specfold::spirv
