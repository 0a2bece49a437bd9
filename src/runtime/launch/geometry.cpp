#include "runtime/launch/geometry.hpp"

#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace specfold {

Range::Range(std::initializer_list<std::size_t> entries) : Range(std::span(entries)) {}

Range::Range(std::span<const std::size_t> entries) : dimensions_(entries.size()) {
  if (dimensions_ > entries_.size())
    fail(errc::nd_range, "a range has at most 3 dimensions, not {}", dimensions_);
  std::ranges::copy(entries, entries_.begin());
}

namespace runtime {
namespace {

using backend::Extents;

/// For a device that needs groups to divide the range; nearly all take this many.
constexpr std::uint64_t preferred_group_size = 256;
/// A row this long fills two warps, or the widest vectors.
constexpr std::uint64_t full_row = 64;
/// From here on, a launch repays code of its own and has groups enough for every thread.
constexpr std::uint64_t long_launch_items = 1 << 17;
/// Leaves room to round a range up to whole groups.
constexpr std::uint64_t max_work_items = INT64_MAX;

Extents widen(const Range& range, std::uint64_t unused) {
  Extents extents{unused, unused, unused};
  for (std::size_t d = 0; d < range.dimensions(); ++d) extents[d] = range[d];
  return extents;
}

std::string spell(const Extents& extents, unsigned dimensions = 3) {
  return fmt::format("({})", fmt::join(std::span(extents).first(dimensions), ", "));
}

void check_dimensions(const NdRange& range) {
  const std::size_t dimensions = range.global.dimensions();
  if (dimensions == 0) fail(errc::nd_range, "the global size needs 1 to 3 dimensions");
  const auto check = [&](const Range& part, std::string_view name) {
    if (part.dimensions() != 0 && part.dimensions() != dimensions)
      fail(errc::nd_range, "the {} has {} dimensions, but the global size has {}", name,
           part.dimensions(), dimensions);
  };
  check(range.local, "local size");
  check(range.offset, "offset");
}

void check_overflow(const Geometry& geometry) {
  if (geometry.empty()) return;
  std::uint64_t items = 1;
  for (unsigned d = 0; d < geometry.dimensions; ++d) {
    if (__builtin_mul_overflow(items, geometry.global[d], &items) || items > max_work_items)
      fail(errc::nd_range, "the global size {} overflows: it has 2^63 work-items or more",
           spell(geometry.global, geometry.dimensions));
    if (geometry.offset[d] > UINT64_MAX - geometry.global[d])
      fail(errc::nd_range, "the offset {} plus the global size {} overflows", geometry.offset[d],
           geometry.global[d]);
  }
}

void check_group(const Geometry& geometry, const DeviceInfo& device, std::size_t max_group_size) {
  const auto group = [&] { return spell(geometry.group, geometry.dimensions); };
  for (unsigned d = 0; d < 3; ++d) {
    if (geometry.group[d] == 0) fail(errc::nd_range, "the local size {} has a zero", group());
    if (geometry.group[d] > device.max_group_extents[d])
      fail(errc::nd_range, "the local size {} is too large: {} allows {} in dimension {}", group(),
           device.id, device.max_group_extents[d], d);
    if (geometry.global[d] % geometry.group[d] != 0)
      fail(errc::nd_range, "the local size {} does not divide the global size {}",
           spell(geometry.group, std::max(geometry.dimensions, d + 1)),
           spell(geometry.global, geometry.dimensions));
  }
  if (geometry.group_items() > max_group_size)
    fail(errc::nd_range, "the local size {} is too large: {} allows {} work-items in a group",
         group(), device.id, max_group_size);
}

/// The largest divisor up to `limit`, except that whole vectors and warps beat a few more lanes.
std::uint64_t best_divisor(std::uint64_t extent, std::uint64_t limit) {
  for (const std::uint64_t step : {32, 16}) {
    if (extent % step != 0) continue;
    for (std::uint64_t size = limit - (limit % step); size != 0; size -= step)
      if (extent % size == 0) return size;
  }
  std::uint64_t size = std::min(extent, limit);
  while (extent % size != 0) --size;
  return size;
}

bool is_long(const Geometry& geometry) {
  return geometry.global[0] * geometry.global[1] * geometry.global[2] >= long_launch_items;
}

bool divides(const Geometry& geometry) {
  return std::ranges::equal(
      geometry.global, geometry.group,
      [](std::uint64_t range, std::uint64_t group) { return range % group == 0; });
}

/// Sizes that suit a GPU, such as 8 by 8, leave most of a CPU's lanes idle. Where the kernel cannot
/// tell, neighbouring groups are run as one, which keeps the height of the caller's tile.
void merge_narrow_groups(Geometry& geometry) {
  if (geometry.group[0] >= full_row / 2 || geometry.global[0] < full_row ||
      geometry.group[1] * geometry.group[2] > preferred_group_size / 8 || !is_long(geometry))
    return;
  geometry.group[0] = full_row;
  geometry.ragged = !divides(geometry);
}

void choose_group(Geometry& geometry, const FrozenKernel& kernel, const backend::Device& device,
                  std::size_t max_group_size) {
  if (!kernel.traits.observes_groups) {
    if (const std::optional<Extents> free = device.free_group_size(geometry.global)) {
      geometry.group = *free;
      // A short launch is ragged even if it divides, so that the next extent finds its code there.
      geometry.ragged = !is_long(geometry) || !divides(geometry);
      if (geometry.group_items() <= max_group_size) return;
      geometry.ragged = false;
    }
  }
  std::uint64_t room = std::min<std::uint64_t>(preferred_group_size, max_group_size);
  for (unsigned d = 0; d < 3; ++d) {
    geometry.group[d] = best_divisor(
        geometry.global[d], std::min<std::uint64_t>(room, device.info().max_group_extents[d]));
    room /= geometry.group[d];
  }
}

/// Its groups fill no vector or warp, and there is work enough for larger ones on every core.
bool wastes_lanes(const Geometry& geometry) {
  return geometry.group_items() < 16 && geometry.global[0] >= full_row && is_long(geometry);
}

Geometry plan(const NdRange& range, const FrozenKernel& kernel, const backend::Device& device,
              std::size_t max_group_size) {
  check_dimensions(range);
  Geometry geometry{widen(range.global, 1), widen(range.local, 1), widen(range.offset, 0),
                    static_cast<unsigned>(range.global.dimensions())};
  check_overflow(geometry);

  const bool given = range.local.dimensions() != 0;
  if (const auto& size = kernel.info.required_group_size) {
    const Extents required{(*size)[0], (*size)[1], (*size)[2]};
    if (given && geometry.group != required)
      fail(errc::nd_range, "it requires the local size {}, not {}", spell(required),
           spell(geometry.group, geometry.dimensions));
    geometry.group = required;
  } else if (!given) {
    if (!geometry.empty()) choose_group(geometry, kernel, device, max_group_size);
    geometry.may_regroup = !kernel.traits.observes_groups && !kernel.traits.synchronizes;
    return geometry;
  }
  check_group(geometry, device.info(), max_group_size);
  if (kernel.traits.observes_groups || kernel.info.required_group_size) return geometry;
  // Taller groups would change which work-items run first, and one may be waiting for another.
  if (kernel.traits.synchronizes && geometry.global[1] * geometry.global[2] > 1) return geometry;
  if (wastes_lanes(geometry))
    choose_group(geometry, kernel, device, max_group_size);
  else if (device.info().abilities.vectorizes && !kernel.traits.synchronizes)
    merge_narrow_groups(geometry);
  return geometry;
}

} // namespace

bool Geometry::covers_first_range(const KernelInfo& kernel, const std::byte* block) const {
  if (kernel.parameters.empty()) return false;
  const Parameter& first = kernel.parameters.front();
  if (first.kind != ParameterKind::structure || first.layout.leaves.size() != dimensions)
    return false;
  for (unsigned d = 0; d < dimensions; ++d) {
    std::uint64_t extent = 0;
    const std::uint32_t offset = d * sizeof extent;
    if (first.layout.leaves[d] != Leaf{ScalarType::i64, offset}) return false;
    std::memcpy(&extent, block + offset, sizeof extent);
    if (extent > global[dimensions - 1 - d]) return false;
  }
  return true;
}

codegen::LaunchFacts Geometry::facts() const {
  constexpr std::uint64_t limit = codegen::LaunchFacts::small_range_end;
  codegen::LaunchFacts facts{.ragged = ragged, .zero_offset = true, .small_range = true};
  for (unsigned d = 0; d < 3; ++d) {
    facts.group_size[d] = static_cast<std::uint32_t>(group[d]);
    facts.zero_offset &= offset[d] == 0;
    facts.small_range &= offset[d] < limit && offset[d] + global[d] <= limit;
    const std::uint64_t tile = group[d] * codegen::LaunchFacts::groups_per_tile;
    if (global[d] % tile == 0) facts.whole_tiles |= 1U << d;
    if (global[d] >= 2 * tile) facts.long_dimensions |= 1U << d;
  }
  const std::uint64_t work_items = global[0] * global[1] * global[2];
  facts.plentiful = work_items >= codegen::LaunchFacts::many_work_items;
  facts.scarce = work_items <= codegen::LaunchFacts::few_work_items;
  return facts;
}

Geometry plan_geometry(const NdRange& range, const FrozenKernel& kernel,
                       const backend::Device& device, std::size_t max_group_size) {
  try {
    return plan(range, kernel, device, max_group_size);
  } catch (const Error& error) {
    fail(error.code(), "kernel '{}': {}", kernel.info.name, error.what());
  }
}

} // namespace runtime
} // namespace specfold
