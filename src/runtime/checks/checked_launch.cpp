#include "runtime/checks/checked_launch.hpp"

#include "program/bundle.hpp"
#include "program/rewrite.hpp"
#include "runtime/checks/regions.hpp"
#include "runtime/checks/report.hpp"
#include "runtime/commands/watched_event.hpp"
#include "runtime/memory/quarantine.hpp"

#include <utility>

namespace specfold::runtime {
namespace {

using codegen::checks::Region;
using codegen::checks::Table;

/// Not a `Memory`, which kernels could be said to reach.
std::shared_ptr<std::byte> allocate_for_table(const Device& device, std::size_t bytes,
                                              MemoryKind kind) {
  backend::Device& owner = backend_of(device);
  return {static_cast<std::byte*>(owner.allocate(bytes, kind)), [&owner, bytes, kind](void* block) {
            if (!owner.lost_to_fork()) owner.release(block, bytes, kind);
          }};
}

backend::Copy plain_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  return {to, from, {bytes, 1, 1, {bytes, bytes}, {bytes, bytes}}};
}

class CheckedRun {
public:
  CheckedRun(SpecializedKernel& code, const backend::Launch& launch,
             std::span<const Value> arguments)
      : block_(launch.arguments.begin(), launch.arguments.end()),
        scene_{code.frozen().module, code.frozen().info, {}, launch} {
    const FrozenKernel& kernel = code.frozen();
    const std::vector<Region> regions = find_regions(kernel, arguments, block_.data());
    for (std::size_t index = 0; index < kernel.own_parameters; ++index) {
      std::uint64_t address = 0;
      if (regions[index].start != 0)
        std::memcpy(&address, &block_[kernel.block.offsets[index]], sizeof address);
      scene_.bytes_before.push_back(address - regions[index].start);
    }
    const CheckParameters added{kernel.own_parameters};
    for (std::size_t index = 0; index < added.regions(); ++index)
      std::memcpy(&block_[kernel.block.offsets[added.first_of(index)]], &regions[index],
                  offsetof(Region, from));
    if (kernel.has_variables) scene_.kernel.parameters[added.own - 1].name = "program_variables";
    if (has(kernel.checks, Checks::races))
      races_ = std::make_unique<RaceDetector>(launch, launch.executable->report().sub_group_size);

    bytes_ = sizeof(Table) + std::span(regions).size_bytes();
    on_device_ = on_host_ = allocate_for_table(code.device(), bytes_, MemoryKind::host);
    if (!code.device().info().abilities.runs_on_host)
      on_device_ = allocate_for_table(code.device(), bytes_, MemoryKind::device);
    new (on_host_.get())
        Table{RaceDetector::handler, races_.get(), regions.size() - kernel.own_parameters, {}};
    std::ranges::copy(std::as_bytes(std::span(regions)), on_host_.get() + sizeof(Table));

    const auto table = reinterpret_cast<std::uintptr_t>(on_device_.get());
    std::memcpy(&block_[kernel.block.offsets.back()], &table, sizeof table);
    scene_.launch.arguments = block_;
    scene_.launch.submitter_may_run = false; // So there is an event.
  }

  const backend::EventPtr& launch_event() const { return launch_event_; }

  /// Gives the event of the last step.
  backend::EventPtr send(backend::Queue& queue) {
    if (on_device_ == on_host_) return launch_event_ = queue.launch(scene_.launch);
    queue.copy(plain_copy(on_device_.get(), on_host_.get(), bytes_));
    launch_event_ = queue.launch(scene_.launch);
    return queue.copy(plain_copy(on_host_.get(), on_device_.get(), sizeof(Table)));
  }

  const std::shared_ptr<RaceDetector>& races() const { return races_; }

  std::exception_ptr verdict() {
    if (races_ && races_->ran_out_of_memory())
      return std::make_exception_ptr(
          Error(errc::memory_allocation,
                fmt::format("kernel '{}' touches too much memory to be checked for races",
                            scene_.kernel.name)));
    const Table& table = *std::launder(reinterpret_cast<const Table*>(on_host_.get()));
    return report_faults(scene_, table.faults, races_ ? races_->hazards() : std::vector<Hazard>());
  }

private:
  Bytes block_;
  CheckedScene scene_;
  std::shared_ptr<RaceDetector> races_;
  std::size_t bytes_ = 0;
  std::shared_ptr<std::byte> on_host_;
  std::shared_ptr<std::byte> on_device_;
  backend::EventPtr launch_event_;
};

class CheckedEvent final : public WatchedEvent {
public:
  CheckedEvent(backend::EventPtr last, std::shared_ptr<CheckedRun> run)
      : WatchedEvent(std::move(last)), launch_(run->launch_event()), run_(std::move(run)) {}

  EventTimes times() override { return launch_->times(); }

private:
  /// A failed assertion may be only the result of what the checks found.
  std::exception_ptr conclude(std::exception_ptr failure) override {
    if (launch_ != inner() && !failure) failure = launch_->failure();
    const std::exception_ptr found = std::exchange(run_, nullptr)->verdict();
    return found ? found : failure;
  }

  const backend::EventPtr launch_;
  std::shared_ptr<CheckedRun> run_;
};

} // namespace

BuildOptions with_diagnostics(BuildOptions options, const DeviceInfo& device) {
  const Checks possible = device.abilities.checks;
  if (options.checks > Checks::all) fail(errc::invalid, "the checks to make are not known ones");
  if (options.checks != Checks::none && (options.checks & possible) == Checks::none)
    fail(errc::feature_not_supported, "{} cannot check {}", device.id,
         options.checks == Checks::races ? "for races" : "kernels");
  options.checks = (options.checks | Diagnostics::from_environment().checks) & possible;
  if (options.checks != Checks::none) options.variants = Variants::off;
  return options;
}

InputBundle inspected_bundle(const InputBundle& bundle, const BuildOptions& options) {
  Diagnostics diagnostics = Diagnostics::from_environment();
  diagnostics.checks = options.checks;
  InputBundle inspected = program::for_inspection(bundle, diagnostics);
  // Both an executable bundle and its kernels hold their units.
  if (has(options.checks, Checks::bounds))
    for (const auto& unit : program::catalogue_of(inspected).units()) quarantine::keep_for(unit);
  return inspected;
}

Sequence checked_launch(SpecializedKernel& kernel, const backend::Launch& launch,
                        std::span<const Value> arguments) {
  return [run = std::make_shared<CheckedRun>(kernel, launch, arguments)](backend::Queue& queue) {
    const backend::EventPtr last = run->send(queue);
    // Many launches may end before anyone asks about the first.
    if (run->races()) last->notify([races = run->races()] { races->free_shadow(); });
    return std::make_shared<CheckedEvent>(last, run);
  };
}

} // namespace specfold::runtime
