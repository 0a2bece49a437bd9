#include "runtime/checks/regions.hpp"

#include "program/convert.hpp"
#include "runtime/memory/quarantine.hpp"
#include "runtime/memory/table.hpp"

#include <algorithm>

namespace specfold::runtime {
namespace {

using codegen::checks::Object;
using codegen::checks::Region;

/// No system maps anything this low.
constexpr std::uint64_t null_page_end = 4096;

constexpr Region null_region{0, 0, 0, {.kind = Object::Kind::null}};

Region whole(const Bounds& bounds, Object object) {
  const std::uint64_t size = object.kind == Object::Kind::freed ? 0 : bounds.size();
  return {bounds.begin, size, size, object};
}

/// A kernel may reach all of a view's allocation. Where that is not known, the view stands for it.
Region region_of(const Memory& memory, Object object) {
  const Bounds& all = Access::impl(memory)->bounds;
  Region region = whole(
      all.end != Bounds().end ? all : Bounds::of(memory.data(), memory.size(), all.origin), object);
  if (memory.access() == MemoryAccess::read_only) region.writable_size = 0;
  return region;
}

Region region_at(std::uint64_t address, Object object) {
  if (address < null_page_end) return null_region;
  if (const AllocationPtr live = AllocationTable::instance().find(address))
    return whole(live->bounds, object);
  for (const Bounds& freed : quarantine::held())
    if (freed.begin <= address && address < freed.end)
      return whole(freed, {object.index, Object::Kind::freed});
  return {};
}

/// With the end of what each region covers, which a freed one has no size to tell.
using Claims = std::vector<std::pair<Region, std::uint64_t>>;

Claims find_claims(const FrozenKernel& kernel, std::span<const Value> arguments,
                   std::span<const Region> parameters) {
  Claims claims{{null_region, null_page_end}};
  const auto claim = [&](const Region& region) {
    if (region.size != 0 && region.object.kind != Object::Kind::unknown)
      claims.emplace_back(region, region.start + region.size);
  };
  for (const Region& region : parameters)
    if (region.start != 0) claim(region);
  for (const Value& argument : arguments)
    program::for_each_leaf(argument, [&](const Value& leaf) {
      if (const auto* memory = std::get_if<Memory>(&leaf.held()))
        claim(region_of(*memory, {.kind = Object::Kind::allocation}));
    });
  if (!kernel.traits.forges_pointers) return claims;
  for (const Bounds& live : AllocationTable::instance().all())
    claim(whole(live, {.kind = Object::Kind::allocation}));
  for (const Bounds& freed : quarantine::held())
    claims.emplace_back(whole(freed, {.kind = Object::Kind::freed}), freed.end);
  return claims;
}

/// Nothing tells which of two overlapping regions a pointer belongs to, so they become one.
Claims merged(Claims claims) {
  std::ranges::sort(claims, {}, [](const auto& claim) {
    return std::pair(claim.first.start, claim.first.object.index); // So that a name wins.
  });
  Claims apart;
  for (const auto& [region, end] : claims) {
    if (apart.empty() || apart.back().second <= region.start) {
      apart.emplace_back(region, end);
      continue;
    }
    auto& [joined, joined_end] = apart.back();
    if (end > joined_end) joined.object = {.kind = Object::Kind::allocation};
    joined_end = std::max(joined_end, end);
    joined.size = joined_end - joined.start;
    joined.writable_size = joined.writable_size != 0 || region.writable_size != 0 ? joined.size : 0;
  }
  return apart;
}

} // namespace

std::vector<Region> find_regions(const FrozenKernel& kernel, std::span<const Value> arguments,
                                 const std::byte* block) {
  std::vector<Region> regions(kernel.own_parameters);
  for (std::uint32_t index = 0; index < regions.size(); ++index) {
    const ParameterKind kind = kernel.info.parameters[index].kind;
    const Object object{index, Object::Kind::parameter};
    const Value::Held* given = index < arguments.size() ? &arguments[index].held() : nullptr;
    if (const auto* local = std::get_if<Local>(given))
      regions[index] = whole({0, local->bytes}, object);
    if (const auto* image = std::get_if<Image>(given))
      regions[index] = region_of(image->memory(), object);
    if (kind != ParameterKind::global_pointer && kind != ParameterKind::constant_pointer) continue;
    std::uint64_t address = 0;
    std::memcpy(&address, block + kernel.block.offsets[index], sizeof address);
    const auto* memory = std::get_if<Memory>(given);
    regions[index] = memory != nullptr ? region_of(*memory, object) : region_at(address, object);
    if (kind == ParameterKind::constant_pointer) regions[index].writable_size = 0;
    if (address == 0) regions[index].object = {index, Object::Kind::null};
  }

  const Claims claims = merged(find_claims(kernel, arguments, regions));
  for (auto claim = claims.begin(); claim != claims.end(); ++claim) {
    const auto& [region, end] = *claim;
    regions.emplace_back(region).from = region.start;
    // A pointer just past the end still belongs, unless something else starts there.
    if (claim + 1 == claims.end() || claim[1].first.start > end + 1)
      regions.push_back({.from = end + 1});
  }
  return regions;
}

} // namespace specfold::runtime
