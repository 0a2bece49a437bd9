#include "frontend/sycl/emulation.hpp"

#include "spirv/types.hpp"
#include "spirv/writer.hpp"
#include "support/fail.hpp"

#include <cstring>
#include <map>
#include <unordered_set>
#include <utility>

namespace specfold::frontend {
namespace {

using enum spv::Op;
using spirv::Id;
using spirv::Instruction;
using spirv::Word;

/// The offset in the buffer, if `load` is an emulated read.
std::optional<std::uint64_t> emulated_offset(const spirv::Module& module, const Instruction& load) {
  if (load.opcode != OpLoad || !is_numbered(module.name(load.result), emulated_load_name))
    return {};
  const Instruction* address = &module.definition(load.operand(0));
  // One cast is the IR's own, and one gives the pointer its type.
  for (int casts = 0; casts < 2 && address->opcode == OpBitcast; ++casts)
    address = &module.definition(address->operand(0));
  if (address->opcode != OpPtrAccessChain || address->operands.size() != 2 ||
      !is_numbered(module.name(address->result), emulated_address_name))
    return {};
  return spirv::scalar_bits(module, address->operand(1));
}

class NativeConstants {
public:
  NativeConstants(const spirv::Module& module, std::span<DescribedConstant> constants)
      : module_(module), types_(module), bound_(module.bound()) {
    for (std::uint64_t start = 0; DescribedConstant& constant : constants) {
      slots_[start] = {&constant};
      start += constant.default_value.size();
      // What follows the first descriptor is the gap before the next constant.
      constant.default_value.resize(constant.descriptors.front().size);
    }
    for (const Instruction& global : module.globals())
      if (const auto* id = module.find_decoration(global.result, spv::Decoration::SpecId))
        taken_ids_.insert(id->operands[0]);
  }

  spirv::Module run() {
    for_each_read([&](const Instruction& load, Slot& slot, std::uint32_t offset) {
      for (const Leaf& leaf : types_.layout(load.type).leaves)
        slot.leaves[offset + leaf.offset] = {0, offset + leaf.offset,
                                             static_cast<std::uint32_t>(size_of(leaf.type))};
    });
    number_leaves();
    std::unordered_map<Id, Id> values;
    for_each_read([&](const Instruction& load, Slot& slot, std::uint32_t offset) {
      values[load.result] = constant_at(slot, load.type, offset);
    });

    spirv::Writer out;
    bool decorated = false;
    bool declared = false;
    spirv::for_each_instruction(module_, [&](const Instruction& instruction) {
      const bool is_first_global = instruction.result == module_.globals().front().result;
      if (is_first_global && !std::exchange(decorated, true)) out.add(decorations_);
      if (instruction.opcode == OpFunction && !std::exchange(declared, true))
        out.add(declarations_);
      if (const auto value = values.find(instruction.result); value != values.end())
        out.add(OpCopyObject, {instruction.type, instruction.result, value->second});
      else
        out.add(instruction);
    });
    return out.finish(module_, bound_);
  }

private:
  struct Slot {
    DescribedConstant* constant = nullptr;
    std::map<std::uint32_t, Descriptor> leaves{}; ///< By offset.
  };

  template <class Visit> void for_each_read(Visit visit) {
    for (const spirv::Function& function : module_.functions())
      for (const Instruction& load : function.body) {
        const std::optional<std::uint64_t> offset = emulated_offset(module_, load);
        if (!offset) continue;
        auto& [start, slot] = *std::prev(slots_.upper_bound(*offset));
        const std::size_t size = slot.constant->default_value.size();
        if (*offset - start > size || types_.size(load.type) > size - (*offset - start))
          fail(errc::invalid,
               "the code reads {} bytes at offset {}, where no constant is described",
               types_.size(load.type), *offset);
        visit(load, slot, static_cast<std::uint32_t>(*offset - start));
      }
  }

  void number_leaves() {
    std::uint32_t next = 0;
    for (auto& [start, slot] : slots_) {
      slot.constant->descriptors.clear();
      for (auto& [offset, leaf] : slot.leaves) {
        while (taken_ids_.contains(next)) ++next;
        leaf.id = next++;
        slot.constant->descriptors.push_back(leaf);
      }
    }
  }

  Id constant_at(const Slot& slot, Id type, std::uint64_t offset) {
    Id& id = made_[{&slot, type, offset}];
    if (id != 0) return id;
    if (const std::optional<ScalarType> scalar = spirv::scalar_type(module_, type)) {
      if (scalar == ScalarType::pointer) fail(errc::invalid, "a constant holds a pointer");
      std::uint64_t bits = 0;
      std::memcpy(&bits, &slot.constant->default_value[offset], size_of(*scalar));
      declarations_.add_scalar(module_.definition(type), id = bound_++, bits, true);
      decorations_.add(OpDecorate,
                       {id, static_cast<Word>(spv::Decoration::SpecId), slot.leaves.at(offset).id});
      return id;
    }
    std::vector<Word> members(types_.count(type));
    for (std::size_t i = 0; i < members.size(); ++i)
      members[i] =
          constant_at(slot, types_.member_type(type, i), offset + types_.member_offset(type, i));
    declarations_.add({OpSpecConstantComposite, type, id = bound_++, members});
    return id;
  }

  const spirv::Module& module_;
  spirv::Types types_;
  Id bound_;
  std::map<std::uint64_t, Slot> slots_; ///< By their start in the buffer.
  std::unordered_set<std::uint32_t> taken_ids_;
  std::map<std::tuple<const Slot*, Id, std::uint64_t>, Id> made_;
  spirv::Writer decorations_, declarations_;
};

} // namespace

spirv::Module make_constants_native(const spirv::Module& module,
                                    std::span<DescribedConstant> constants) {
  if (constants.empty() || module.globals().empty()) return module;
  return NativeConstants(module, constants).run();
}

} // namespace specfold::frontend
