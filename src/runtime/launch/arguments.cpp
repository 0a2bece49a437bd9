#include "runtime/launch/arguments.hpp"

#include "program/convert.hpp"
#include "runtime/launch/images.hpp"
#include "runtime/memory/allocation.hpp"
#include "spirv/pieces.hpp"
#include "support/arithmetic.hpp"
#include "support/diagnostics.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace specfold::runtime {
namespace {

using codegen::LaunchFacts;

/// The addresses that one pointer parameter reaches.
struct Reach {
  const Bounds* bounds;
  std::uint64_t bit; ///< The parameter's, in the launch facts.
  bool written;
};

constexpr Bounds anywhere{};
constexpr Bounds nowhere{0, 0};

class Packer {
public:
  Packer(const Device& device, const FrozenKernel& kernel) : device_(device), kernel_(kernel) {}

  void pack(const Parameter& parameter, std::size_t index, const Value& value, std::byte* slot) {
    switch (parameter.kind) {
    case ParameterKind::global_pointer:
    case ParameterKind::constant_pointer: store(pointer(parameter, index, value), slot); break;
    case ParameterKind::local_pointer: store(local_offset(value), slot); break;
    case ParameterKind::image:
      store(pointer(parameter, index, checked_image(parameter, value, device_).memory()), slot);
      break;
    case ParameterKind::sampler: check_sampler(value); break;
    default:
      program::write_value(value, parameter.layout, slot);
      if (parameter.kind != ParameterKind::structure) break;
      check_members(value);
      if (has_aligned_members(parameter.layout, slot)) packed_.aligned_pointers |= bit_of(index);
    }
  }

  PackedArguments finish() {
    if (!kernel_.traits.forges_pointers && !too_many_pointers_)
      packed_.unaliased_pointers = unaliased();
    packed_.small_buffers &= !kernel_.traits.forges_pointers;
    return packed_;
  }

private:
  static void store(std::uint64_t bits, std::byte* slot) { std::memcpy(slot, &bits, sizeof bits); }

  static std::uint64_t bit_of(std::size_t index) {
    return index < 64 ? std::uint64_t{1} << index : 0;
  }

  /// It has pointers, and all are aligned.
  static bool has_aligned_members(const Layout& layout, const std::byte* slot) {
    bool any = false;
    for (const Leaf& leaf : layout.leaves) {
      if (leaf.type != ScalarType::pointer) continue;
      std::uint64_t address = 0;
      std::memcpy(&address, slot + leaf.offset, sizeof address);
      if (address % LaunchFacts::pointer_alignment != 0) return false;
      any = true;
    }
    return any;
  }

  void check_alignment(const Parameter& parameter, std::size_t index,
                       std::uintptr_t address) const {
    std::size_t needed = kernel_.alignments.declared[index];
    if ((address & (needed - 1)) == 0) return;
    if (parameter.element && address % size_of(*parameter.element) != 0)
      fail(errc::invalid, "the address {:#x} is not aligned for {}", address,
           to_string(*parameter.element));
    if (!kernel_.alignments.built_in)
      needed = std::min(needed, device_.info().abilities.max_pointer_alignment);
    if (address % needed != 0)
      fail(errc::invalid, "the address {:#x} is not aligned to {} bytes, as it must be on {}",
           address, needed, device_.info().id);
  }

  void check(const Memory& memory, bool written) const {
    if (!can_reach(device_, memory))
      fail(errc::invalid, "{} cannot reach {} memory of {}", device_.info().id,
           to_string(memory.kind()), memory.device().info().id);
    // A checked kernel finds out whether it does.
    if (written && memory.access() == MemoryAccess::read_only &&
        !has(kernel_.checks, Checks::bounds))
      fail(errc::invalid, "the memory is read-only, and the kernel may write to it");
  }

  void check(Pointer pointer) const {
    if (pointer.address == nullptr || pointer.may_be_unreachable) return;
    if (!backend_of(device_).kind_of(pointer.address))
      fail(errc::invalid, "{} cannot reach the address {}", device_.info().id, pointer.address);
  }

  // Nothing is known of what a kernel does with the pointers inside a struct.
  void check_members(const Value& value) const {
    program::for_each_leaf(value, [&](const Value& leaf) {
      if (const auto* memory = std::get_if<Memory>(&leaf.held())) check(*memory, true);
      if (const auto* pointer = std::get_if<Pointer>(&leaf.held())) check(*pointer);
    });
  }

  std::uintptr_t pointer(const Parameter& parameter, std::size_t index, const Value& value) {
    const std::uint64_t bit = bit_of(index);
    Reach reach{&nowhere, bit, parameter.written};
    std::uintptr_t address = 0;
    if (const auto* memory = std::get_if<Memory>(&value.held())) {
      check(*memory, parameter.written);
      address = reinterpret_cast<std::uintptr_t>(memory->data());
      if (address != 0) reach.bounds = &Access::impl(*memory)->bounds;
      packed_.buffer_bytes += memory->size();
    } else if (const auto* raw = std::get_if<Pointer>(&value.held())) {
      check(*raw);
      address = reinterpret_cast<std::uintptr_t>(raw->address);
      if (address != 0) reach.bounds = &anywhere;
    } else {
      fail(errc::invalid, "expected memory, got {}", program::describe(value));
    }
    check_alignment(parameter, index, address);

    packed_.small_buffers &= reach.bounds->size() <= LaunchFacts::small_buffer_bytes;
    if (address % LaunchFacts::pointer_alignment == 0) packed_.aligned_pointers |= bit;
    if (bit == 0)
      too_many_pointers_ = true;
    else
      reaches_[pointers_++] = reach;
    return address;
  }

  std::uint64_t local_offset(const Value& value) {
    const auto* local = std::get_if<Local>(&value.held());
    if (local == nullptr)
      fail(errc::invalid, "expected Local(bytes), got {}", program::describe(value));
    const DeviceInfo& info = device_.info();
    if (local->bytes > info.local_memory_bytes)
      fail(errc::invalid, "{} bytes of local memory are more than the {} that {} has", local->bytes,
           info.local_memory_bytes, info.id);
    const std::uint64_t offset =
        round_up(packed_.local_bytes, codegen::ArgumentBlock::local_alignment);
    packed_.local_bytes = offset + local->bytes;
    return offset;
  }

  std::uint64_t unaliased() const {
    std::uint64_t all = 0;
    std::uint64_t aliased = 0;
    for (std::size_t i = 0; i < pointers_; ++i) {
      const Reach& a = reaches_[i];
      all |= a.bit;
      for (const Reach& b : std::span(reaches_.data(), i))
        if ((a.written || b.written) && a.bounds->may_overlap(*b.bounds)) aliased |= a.bit | b.bit;
    }
    return all & ~aliased;
  }

  const Device& device_;
  const FrozenKernel& kernel_;
  PackedArguments packed_;
  std::array<Reach, 64> reaches_;
  std::size_t pointers_ = 0;
  bool too_many_pointers_ = false;
};

[[noreturn]] void fail_on_count(const KernelInfo& kernel, std::size_t given) {
  std::vector<std::string> signature;
  signature.reserve(kernel.parameters.size());
  for (const Parameter& parameter : kernel.parameters)
    signature.push_back(parameter.layout.spelling + (parameter.name.empty() ? "" : " ") +
                        parameter.name);
  fail(errc::kernel_argument, "kernel '{}' takes {} argument{} ({}), not {}", kernel.name,
       signature.size(), signature.size() == 1 ? "" : "s", fmt::join(signature, ", "), given);
}

} // namespace

PackedArguments pack_arguments(SpecializedKernel& code, std::span<const Value> arguments,
                               std::byte* block) {
  const FrozenKernel& kernel = code.frozen();
  const std::vector<Parameter>& parameters = kernel.info.parameters;
  const std::size_t given =
      arguments.size() - (code.is_for_pieces() ? spirv::piece_parameters.size() : 0);
  if (given != code.info().parameters.size()) fail_on_count(code.info(), given);
  Packer packer(code.device(), kernel);
  if (kernel.has_variables) {
    const std::size_t last = kernel.own_parameters - 1;
    packer.pack(parameters[last], last, code.variables(), block + kernel.block.offsets[last]);
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = parameters[i];
    try {
      packer.pack(parameter, i, arguments[i], block + kernel.block.offsets[i]);
    } catch (const Error& error) {
      fail(errc::kernel_argument, "kernel '{}', parameter {}{} ({}): {}", kernel.info.name, i,
           parameter.name.empty() ? "" : fmt::format(" '{}'", parameter.name),
           parameter.layout.spelling, error.what());
    }
  }
  if (code.takes_images()) describe_images(kernel, arguments, block);
  return packer.finish();
}

} // namespace specfold::runtime
