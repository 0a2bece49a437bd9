// A queue's commands that move bytes: copies, fills and mappings.

#include "runtime/commands/box.hpp"
#include "runtime/commands/schedule.hpp"
#include "support/fail.hpp"

namespace specfold {
namespace {

using runtime::Schedule;

void check_writable(std::string_view operation, const Memory& memory) {
  if (memory.access() == MemoryAccess::read_only)
    fail(errc::invalid, "{}: the destination is read-only", operation);
}

[[noreturn]] void fail_to_reach(std::string_view operation, const Device& device,
                                const Memory& memory) {
  fail(errc::invalid, "{}: {} cannot reach {} memory of {}", operation, device.info().id,
       to_string(memory.kind()), memory.device().info().id);
}

bool host_reaches(const Memory& memory) {
  return memory.kind() != MemoryKind::device || memory.device().info().abilities.runs_on_host;
}

std::span<std::byte> bytes_of(const Memory& memory) {
  return {static_cast<std::byte*>(memory.data()), memory.size()};
}

/// A copy also takes whatever the host can reach.
std::span<std::byte> source(const Device& device, const Memory& memory) {
  if (memory.device() != device) {
    runtime::backend_of(memory.device());
    if (!host_reaches(memory)) fail_to_reach("copy", device, memory);
  }
  return bytes_of(memory);
}

std::span<std::byte> destination(const Device& device, const Memory& memory) {
  check_writable("copy", memory);
  return source(device, memory);
}

Box whole(std::size_t to, std::size_t from) {
  if (to != from)
    fail(errc::invalid, "copy: the destination has {} bytes, but the source has {}", to, from);
  return {.width = to};
}

Event enqueue_copy(Schedule& schedule, std::span<std::byte> to, std::span<const std::byte> from,
                   const Box& box, std::span<const Value> uses, After after) {
  const std::optional<backend::Copy> copy = runtime::plan_copy(to, from, box);
  return copy ? schedule.enqueue(*copy, after, {uses}) : schedule.enqueue({}, after, {});
}

/// Memory that the device copies to quickly, if it has any.
Memory staging_for(const Memory& memory, std::size_t bytes) {
  const Device& home = memory.device();
  return {home.info().abilities.has_host_memory ? home : Device("cpu"), bytes, MemoryKind::host};
}

} // namespace

Event Queue::copy(const Memory& to, const Memory& from, After after) const {
  return copy_box(to, from, whole(to.size(), from.size()), after);
}

Event Queue::copy(const Memory& to, std::span<const std::byte> from, After after) const {
  return copy_box(to, from, whole(to.size(), from.size()), after);
}

Event Queue::copy(std::span<std::byte> to, const Memory& from, After after) const {
  return copy_box(to, from, whole(to.size(), from.size()), after);
}

Event Queue::copy_box(const Memory& to, const Memory& from, const Box& box, After after) const {
  return enqueue_copy(*impl_, destination(device(), to), source(device(), from), box,
                      std::array<Value, 2>{to, from}, after);
}

Event Queue::copy_box(const Memory& to, std::span<const std::byte> from, const Box& box,
                      After after) const {
  return enqueue_copy(*impl_, destination(device(), to), from, box, std::array<Value, 1>{to},
                      after);
}

Event Queue::copy_box(std::span<std::byte> to, const Memory& from, const Box& box,
                      After after) const {
  return enqueue_copy(*impl_, to, source(device(), from), box, std::array<Value, 1>{from}, after);
}

Event Queue::fill_bytes(const Memory& to, std::span<const std::byte> pattern, std::size_t count,
                        After after) const {
  check_writable("fill", to);
  if (!runtime::can_reach(device(), to)) fail_to_reach("fill", device(), to);
  if (pattern.empty()) fail(errc::invalid, "fill: the pattern is empty");
  if (count > to.size() / pattern.size())
    fail(errc::invalid, "fill: {} patterns of {} bytes run past the end of {} bytes", count,
         pattern.size(), to.size());
  if (count == 0) return impl_->enqueue({}, after, {});
  return impl_->enqueue(backend::Fill{bytes_of(to).data(), count * pattern.size(), pattern}, after,
                        {std::array<Value, 1>{to}});
}

Mapping Queue::map(const Memory& memory, MapAccess access, After after) const {
  return map_box(memory, {.width = memory.size()}, access, after);
}

Mapping Queue::map_box(const Memory& memory, Box box, MapAccess access, After after) const {
  if (access != MapAccess::read) check_writable("map", memory);
  if (host_reaches(memory)) {
    box.to = box.from;
    return {memory, memory, box, access, impl_->enqueue({}, after, {})};
  }
  if (memory.device() != device()) fail_to_reach("map", device(), memory);
  const Memory view = staging_for(memory, runtime::measure(box, box.to));
  return {memory, view, box, access,
          access == MapAccess::overwrite ? impl_->enqueue({}, after, {})
                                         : copy_box(view, memory, box, after)};
}

Event Queue::unmap(const Mapping& mapping, After after) const {
  std::vector<Event> causes(after.begin(), after.end());
  causes.push_back(mapping.ready_);
  if (mapping.access_ == MapAccess::read || mapping.view_.data() == mapping.mapped_.data())
    return impl_->enqueue({}, causes, {});
  Box back = mapping.box_;
  std::swap(back.to, back.from);
  return copy_box(mapping.mapped_, mapping.view_, back, causes);
}

} // namespace specfold
