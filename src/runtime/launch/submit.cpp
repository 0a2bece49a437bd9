// A launch's way from its arguments to its queue.

#include "runtime/checks/checked_launch.hpp"
#include "runtime/commands/schedule.hpp"
#include "runtime/launch/arguments.hpp"
#include "runtime/launch/geometry.hpp"
#include "runtime/launch/images.hpp"
#include "runtime/launch/pieces.hpp"
#include "support/fail.hpp"
#include "support/small_bytes.hpp"

namespace specfold {
namespace {

using runtime::Access;
using runtime::backend_of;
using runtime::Schedule;

enum class Purpose : std::uint8_t { prepare, run };

void check_local_memory(const KernelInfo& kernel, const DeviceInfo& device, std::size_t bytes) {
  if (bytes > device.local_memory_bytes)
    fail(errc::memory_allocation, "kernel '{}' needs {} bytes of local memory, but {} has {}",
         kernel.name, bytes, device.id, device.local_memory_bytes);
}

/// Checks and compiles a launch, and hands it to `use` with its code's contest, and whether any
/// other group size would do. An empty range gives a null launch, and a draft has no contest.
template <class Use>
auto with_launch(const Schedule& queue, Purpose purpose, const Kernel& kernel, const NdRange& range,
                 std::span<const Value> arguments, const Use& use) {
  const Device& device = queue.device();
  const backend::Device& target = backend_of(device);
  const DeviceInfo& limits = target.info();
  runtime::SpecializedKernel& given = *Access::impl(kernel);
  runtime::SpecializedKernel& code =
      given.takes_images() ? runtime::kernel_for_images(given, arguments) : given;
  if (code.device() != device)
    fail(errc::invalid, "kernel '{}' was built for {}, but the queue is on {}", code.info().name,
         code.device().info().id, limits.id);

  const runtime::FrozenKernel& frozen = code.frozen();
  SmallBytes block(frozen.block.size);
  const runtime::PackedArguments packed = pack_arguments(code, arguments, block.data());
  runtime::Geometry geometry = plan_geometry(range, frozen, target, limits.max_group_size);
  if (geometry.empty()) return use(nullptr, nullptr, false);

  backend::Launch launch;
  runtime::Contest* contest = nullptr;
  const auto choose_code = [&]() -> const KernelReport& {
    codegen::LaunchFacts facts = geometry.facts();
    facts.covers_first_range = geometry.covers_first_range(frozen.info, block.data());
    facts.aligned_pointers = packed.aligned_pointers;
    facts.unaliased_pointers = packed.unaliased_pointers;
    facts.small_buffers = packed.small_buffers;
    facts.outgrows_caches = facts.plentiful && packed.buffer_bytes >= facts.cache_bytes;
    facts.small_local_arguments = packed.local_bytes <= codegen::LaunchFacts::small_local_bytes;
    runtime::Specialization& chosen = code.specialization(target.useful_facts(facts), block.data());
    launch = {nullptr,         block.span(),        geometry.global,   geometry.group,
              geometry.offset, geometry.dimensions, packed.local_bytes};
    // A shared stream may be captured, or be given endless work before the first code has loaded.
    if (!chosen.has_contest() && purpose == Purpose::run && code.checks() == Checks::none &&
        !queue.is_shared())
      launch.executable = chosen.draft(launch);
    contest = launch.executable == nullptr ? &chosen.contest() : nullptr;
    if (contest != nullptr) launch.executable = &contest->first();
    return launch.executable->report();
  };
  const KernelReport* report = &choose_code();
  // Compiled code may allow smaller groups than its device does.
  while (geometry.group_items() > report->max_group_size) {
    geometry = plan_geometry(range, frozen, target, report->max_group_size);
    report = &choose_code();
  }
  check_local_memory(frozen.info, limits, report->local_memory_bytes + packed.local_bytes);
  if (contest != nullptr) queue.let_code_load(); // Only a draft is known to end.
  return use(&launch, contest, geometry.may_regroup);
}

/// Checks and compiles them all, so that a refused launch runs none.
std::vector<runtime::Piece> prepare_pieces(const Queue& queue, const Kernel& kernel,
                                           const NdRange& range, std::span<const Value> arguments) {
  std::vector<runtime::Piece> pieces = runtime::cut_into_pieces(kernel, range, arguments);
  for (const runtime::Piece& piece : pieces)
    queue.prepare(piece.kernel, piece.range, piece.arguments);
  return pieces;
}

/// Each piece depends on the one before, so the last speaks for all.
Event submit_pieces(const Queue& queue, std::span<const runtime::Piece> pieces, After after) {
  const Event first = queue.submit(pieces[0].kernel, pieces[0].range, pieces[0].arguments, after);
  Event last = first;
  for (const runtime::Piece& piece : pieces.subspan(1))
    last = queue.submit(piece.kernel, piece.range, piece.arguments, {&last, 1});
  if (pieces.size() > 1 && queue.options().profiling)
    Access::impl(last)->first_piece = Access::impl(first);
  return last;
}

} // namespace

Event Queue::submit(const Kernel& kernel, const NdRange& range, std::span<const Value> arguments,
                    After after) const {
  if (has_partial_groups(*Access::impl(kernel), range))
    return submit_pieces(*this, prepare_pieces(*this, kernel, range, arguments), after);
  const auto enqueue = [&](backend::Launch* launch, runtime::Contest* contest, bool may_regroup) {
    if (launch == nullptr) return impl_->enqueue({}, after, {});
    if (runtime::SpecializedKernel& code = *Access::impl(kernel); code.checks() != Checks::none)
      return impl_->enqueue(checked_launch(code, *launch, arguments), after,
                            {arguments, &Access::impl(kernel)});
    if (contest != nullptr) contest->direct(*launch, may_regroup);
    return impl_->enqueue(*launch, after, {arguments, &Access::impl(kernel)});
  };
  return with_launch(*impl_, Purpose::run, kernel, range, arguments, enqueue);
}

void Queue::prepare(const Kernel& kernel, const NdRange& range,
                    std::span<const Value> arguments) const {
  if (has_partial_groups(*Access::impl(kernel), range))
    prepare_pieces(*this, kernel, range, arguments);
  else
    with_launch(*impl_, Purpose::prepare, kernel, range, arguments, [](const auto&...) {});
}

} // namespace specfold
