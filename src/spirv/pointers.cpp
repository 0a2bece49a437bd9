// Steensgaard's analysis: pointers that may be copies of each other share a class, and each class
// has one class for all the pointers that its memory holds. That is enough to follow a parameter
// through the stack slots of unoptimized code, in time almost linear.

#include "spirv/pointers.hpp"

#include "spirv/grammar.hpp"

#include <algorithm>
#include <unordered_map>

namespace specfold::spirv {
namespace {

using enum spv::Op;

class PointerClasses {
public:
  using Class = std::uint32_t;
  /// Of pointers whose origin is unknown; its memory holds more of the same.
  static constexpr Class forged = 0;

  struct Facts {
    bool accessed = false;
    bool written = false;
    bool escaped = false; ///< Its bits have been seen as a number, so it can be forged.
  };

  Class of(Id value) {
    const auto [found, is_new] = classes_.try_emplace(value);
    if (is_new) found->second = make();
    return find(found->second);
  }

  Class contents(Class pointer) {
    pointer = find(pointer);
    if (nodes_[pointer].contents == none) {
      const Class held = make();
      nodes_[pointer].contents = held;
    }
    return find(nodes_[pointer].contents);
  }

  Facts& facts(Class pointer) { return nodes_[find(pointer)].facts; }

  void unite(Class a, Class b) {
    while (a != none && b != none && (a = find(a)) != (b = find(b))) {
      if (b < a) std::swap(a, b);
      Node& kept = nodes_[a];
      Node& merged = nodes_[b];
      merged.parent = a;
      kept.facts.accessed |= merged.facts.accessed;
      kept.facts.written |= merged.facts.written;
      kept.facts.escaped |= merged.facts.escaped;
      if (kept.contents == none) kept.contents = merged.contents;
      a = kept.contents;
      b = merged.contents;
    }
  }

  /// What an escaped pointer reaches has escaped too.
  void spread_escapes() {
    for (Class pointer = 0; pointer < nodes_.size(); ++pointer) {
      if (!facts(pointer).escaped) continue;
      for (Class held = nodes_[find(pointer)].contents; held != none && !facts(held).escaped;
           held = nodes_[find(held)].contents)
        facts(held).escaped = true;
    }
  }

private:
  static constexpr Class none = ~Class{0};

  struct Node {
    Class parent = 0;
    Class contents = none;
    Facts facts{};
  };

  Class make() {
    nodes_.push_back({static_cast<Class>(nodes_.size())});
    return nodes_.back().parent;
  }

  Class find(Class pointer) {
    while (nodes_[pointer].parent != pointer)
      pointer = nodes_[pointer].parent = nodes_[nodes_[pointer].parent].parent;
    return pointer;
  }

  std::vector<Node> nodes_{{forged, forged}};
  std::unordered_map<Id, Class> classes_;
};

class PointerAnalysis {
public:
  explicit PointerAnalysis(const Module& module) : module_(module) {}

  PointerUse run(const Reach& reach) {
    const std::span<const Instruction> parameters = reach.functions.front()->parameters;
    for (const Instruction& parameter : parameters) {
      const bool is_pointer = module_.definition(parameter.type).opcode == OpTypePointer;
      forge(is_pointer ? contents(parameter.result) : of(parameter.result));
    }
    for (const Instruction* global : reach.globals) {
      if (global->opcode == OpVariable) forge(contents(global->result));
      visit(*global, 0);
    }
    for (const Function* function : reach.functions)
      for (const Instruction& instruction : function->body)
        visit(instruction, function->definition.result);

    classes_.spread_escapes();
    const PointerClasses::Facts forged = classes_.facts(PointerClasses::forged);
    PointerUse use{.forges_pointers = forged.accessed};
    for (const Instruction& parameter : parameters) {
      const PointerClasses::Facts facts = classes_.facts(of(parameter.result));
      use.written.push_back(facts.written || (facts.escaped && forged.written));
    }
    return use;
  }

private:
  using Class = PointerClasses::Class;

  /// A function's own ID stands for the value that it returns.
  void visit(const Instruction& instruction, Id function) {
    const Id result = instruction.result;
    switch (instruction.opcode) {
    case OpVariable:
      if (instruction.operands.size() > 1) flow(instruction.operand(1), contents(result));
      return;
    case OpLoad:
      read(instruction.operand(0));
      if (holds_pointer(result)) classes_.unite(of(result), contents(instruction.operand(0)));
      if (!is_pointer(result)) classes_.facts(contents(instruction.operand(0))).escaped = true;
      return;
    case OpStore:
      write(instruction.operand(0));
      flow(instruction.operand(1), contents(instruction.operand(0)));
      if (!is_pointer(instruction.operand(1))) forge(contents(instruction.operand(0)));
      return;
    case OpCopyMemory:
    case OpCopyMemorySized: return copy(instruction.operand(0), instruction.operand(1));
    case OpGroupAsyncCopy: return copy(instruction.operand(1), instruction.operand(2));
    case OpFunctionCall: return call(instruction);
    case OpReturnValue: return flow(instruction.operand(0), of(function));
    case OpAccessChain:
    case OpInBoundsAccessChain:
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain:
    case OpPtrCastToGeneric:
    case OpGenericCastToPtr:
    case OpGenericCastToPtrExplicit:
    case OpPtrCastToCrossWorkgroupINTEL:
    case OpCrossWorkgroupCastToPtrINTEL:
    case OpBitcast:
    case OpConvertUToPtr:
    case OpConvertPtrToU:
    case OpPtrDiff: return derive(result, instruction.operand(0));
    case OpSpecConstantOp:
    case OpConstantComposite:
    case OpSpecConstantComposite:
    case OpCompositeConstruct:
    case OpCompositeExtract:
    case OpCompositeInsert:
    case OpCopyObject:
    case OpCopyLogical:
    case OpSelect:
    case OpPhi: return combine(instruction);
    case OpConstantNull:
    case OpUndef:
    case OpPtrEqual:
    case OpPtrNotEqual:
    case OpGenericPtrMemSemantics:
    case OpLifetimeStart:
    case OpLifetimeStop: return;
    default: return use_opaquely(instruction, only_reads(instruction));
    }
  }

  void derive(Id result, Id base) {
    if (!holds_pointer(result)) {
      if (holds_pointer(base)) classes_.facts(of(base)).escaped = true;
    } else if (holds_pointer(base) && !is_null(base)) {
      classes_.unite(of(result), of(base));
    } else {
      forge(of(result));
    }
  }

  void combine(const Instruction& instruction) {
    if (!holds_pointer(instruction.result)) return;
    const std::vector<Id> pointers = pointer_operands(instruction);
    if (pointers.empty()) forge(of(instruction.result));
    for (const Id pointer : pointers) flow(pointer, of(instruction.result));
  }

  void copy(Id target, Id source) {
    read(source);
    write(target);
    classes_.unite(contents(target), contents(source));
  }

  void call(const Instruction& call) {
    const Id callee = call.operand(0);
    if (module_.definition(callee).opcode != OpFunction || module_.function(callee).body.empty())
      return use_opaquely(call, false);
    const std::span<const Instruction> parameters = module_.function(callee).parameters;
    for (std::size_t index = 0; index < std::min(parameters.size(), call.operands.size() - 1);
         ++index)
      flow(call.operands[index + 1], of(parameters[index].result));
    if (holds_pointer(call.result)) classes_.unite(of(call.result), of(callee));
  }

  void use_opaquely(const Instruction& instruction, bool reads_only) {
    for (const Id pointer : pointer_operands(instruction)) {
      read(pointer);
      classes_.facts(reads_only ? contents(pointer) : of(pointer)).escaped = true;
      if (reads_only) continue;
      write(pointer);
      forge(contents(pointer));
    }
    if (holds_pointer(instruction.result)) forge(of(instruction.result));
  }

  bool only_reads(const Instruction& instruction) const {
    if (!is_opencl_instruction(module_, instruction))
      return instruction.opcode == OpAtomicLoad || instruction.opcode == OpSubgroupBlockReadINTEL;
    const std::string_view name = find_opencl_syntax(instruction.operand(1))->name;
    return name.starts_with("vload") || name == "prefetch" || name == "printf";
  }

  /// Every null pointer would otherwise join its classes into one.
  void flow(Id value, Class into) {
    if (holds_pointer(value) && !is_null(value)) classes_.unite(of(value), into);
  }

  void read(Id pointer) { classes_.facts(of(pointer)).accessed = true; }
  void write(Id pointer) {
    read(pointer);
    classes_.facts(of(pointer)).written = true;
  }
  void forge(Class pointer) { classes_.unite(pointer, PointerClasses::forged); }
  Class of(Id value) { return classes_.of(value); }
  Class contents(Id pointer) { return classes_.contents(of(pointer)); }

  std::vector<Id> pointer_operands(const Instruction& instruction) {
    find_id_operands(module_, instruction, positions_);
    std::vector<Id> pointers;
    for (const std::uint32_t position : positions_) {
      const Id operand = instruction.operands[position];
      if (holds_pointer(operand) && module_.definition(operand).opcode != OpFunction)
        pointers.push_back(operand);
    }
    return pointers;
  }

  bool is_null(Id value) const {
    const spv::Op opcode = module_.definition(value).opcode;
    return opcode == OpConstantNull || opcode == OpUndef;
  }

  const Instruction* type_of(Id value) const {
    const Instruction* definition = module_.find(value);
    return definition ? module_.find(definition->type) : nullptr;
  }

  bool is_pointer(Id value) const {
    const Instruction* type = type_of(value);
    return type && type->opcode == OpTypePointer;
  }

  bool holds_pointer(Id value) {
    const Instruction* type = type_of(value);
    return type && has_pointer(*type);
  }

  bool has_pointer(const Instruction& type) {
    if (type.opcode == OpTypeArray || type.opcode == OpTypeVector)
      return has_pointer(module_.definition(type.operand(0)));
    if (type.opcode != OpTypeStruct) return type.opcode == OpTypePointer;
    if (const auto found = structs_.find(type.result); found != structs_.end())
      return found->second;
    const bool answer = std::ranges::any_of(
        type.operands, [&](Id member) { return has_pointer(module_.definition(member)); });
    return structs_[type.result] = answer;
  }

  const Module& module_;
  PointerClasses classes_;
  std::unordered_map<Id, bool> structs_;
  std::vector<std::uint32_t> positions_;
};

} // namespace

PointerUse find_pointer_use(const Module& module, const Reach& reach) {
  if (reach.unknown.empty()) return PointerAnalysis(module).run(reach);
  return {std::vector(reach.functions.front()->parameters.size(), true)};
}

} // namespace specfold::spirv
