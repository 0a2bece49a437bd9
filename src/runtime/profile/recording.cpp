#include "runtime/profile/recording.hpp"

#include "runtime/commands/watched_event.hpp"
#include "runtime/launch/fold_parameters.hpp"
#include "support/clock.hpp"
#include "support/journal.hpp"

#include <algorithm>
#include <bit>

namespace specfold::runtime {
namespace {

std::string spell_extents(const auto& extents, std::size_t dimensions) {
  return fmt::to_string(fmt::join(std::span(extents).first(dimensions), "x"));
}

std::string spell_scalar(ScalarType type, std::uint64_t bits) {
  switch (type) {
  case ScalarType::f32:
    return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  case ScalarType::f64: return fmt::to_string(std::bit_cast<double>(bits));
  case ScalarType::i32: return fmt::to_string(static_cast<std::int32_t>(bits));
  default: return fmt::to_string(static_cast<std::int64_t>(bits));
  }
}

std::string name_at(const KernelInfo& kernel, std::size_t index) {
  const std::string& name = kernel.parameters[index].name;
  return name.empty() ? fmt::format("argument {}", index) : name;
}

class RecordedEvent final : public WatchedEvent {
public:
  using Record = std::function<void(const EventTimes&)>;

  RecordedEvent(backend::EventPtr inner, Record record)
      : WatchedEvent(std::move(inner)), record_(std::move(record)) {}

private:
  std::exception_ptr conclude(std::exception_ptr failure) override {
    try {
      record_(times());
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a captured command has no times.
    }
    return failure;
  }

  Record record_;
};

class RecordedQueue final : public backend::Queue {
public:
  RecordedQueue(std::unique_ptr<backend::Queue> inner, std::string device)
      : inner_(std::move(inner)), device_(std::move(device)) {}

  backend::EventPtr launch(const backend::Launch& launch) override {
    return recorded(inner_->launch(launch), "launch", fmt::ptr(launch.executable),
                    fmt::format("{} in groups of {}",
                                spell_extents(launch.global_size, launch.dimensions),
                                spell_extents(launch.group_size, launch.dimensions)));
  }
  backend::EventPtr fill(const backend::Fill& fill) override {
    return recorded(inner_->fill(fill), "fill", fill.bytes);
  }
  backend::EventPtr copy(const backend::Copy& copy) override {
    return recorded(inner_->copy(copy), "copy", copy.rows() * copy.box.width);
  }

  bool can_follow(const backend::Event& event) override {
    const auto* own = dynamic_cast<const RecordedEvent*>(&event);
    return inner_->can_follow(own != nullptr ? *own->inner() : event);
  }
  void follow(const backend::EventPtr& event) override {
    const auto* own = dynamic_cast<const RecordedEvent*>(event.get());
    inner_->follow(own != nullptr ? own->inner() : event);
  }

  backend::EventPtr mark() override { return inner_->mark(); }
  backend::EventPtr crowded() override { return inner_->crowded(); }
  bool blocks(const backend::Copy& copy, bool is_next) override {
    return inner_->blocks(copy, is_next);
  }
  std::uintptr_t native_handle() const override { return inner_->native_handle(); }
  backend::SharedStream* shared_stream() override { return inner_->shared_stream(); }

private:
  template <class... Details>
  backend::EventPtr recorded(backend::EventPtr event, const char* kind,
                             const Details&... details) const {
    return std::make_shared<RecordedEvent>(
        std::move(event),
        [kind, number = number_, device = device_, details...](const EventTimes& times) {
          journal::write(kind, number, device, times.started, times.ended, details...);
        });
  }

  static inline std::atomic<unsigned> count;

  const std::unique_ptr<backend::Queue> inner_;
  const std::string device_;
  const unsigned number_ = ++count;
};

} // namespace

std::unique_ptr<backend::Queue> create_recorded_queue(backend::Device& device,
                                                      const QueueOptions& options) {
  if (!journal::is_profiling()) return device.create_queue(options);
  QueueOptions timed = options;
  timed.profiling = true;
  return std::make_unique<RecordedQueue>(device.create_queue(timed), device.info().id);
}

void record_constants(const program::KernelSource& source) {
  if (!journal::is_profiling()) return;
  const KernelInfo& kernel = source.unit->kernels[source.index];
  std::vector<std::string> folded;
  for (const ConstantInfo& constant : source.unit->constants) {
    if (constant.ids.size() != 1 || std::ranges::count(constant.kernels, kernel.raw_name) == 0)
      continue;
    std::uint64_t bits = 0;
    std::memcpy(&bits, constant.default_value.data(),
                std::min(sizeof bits, constant.default_value.size()));
    if (const auto set = source.values.find(constant.ids[0]); set != source.values.end())
      bits = set->second;
    folded.push_back(fmt::format("{}={}",
                                 constant.name.empty() ? fmt::format("constant {}", constant.ids[0])
                                                       : constant.name,
                                 spell_scalar(constant.layout.leaves[0].type, bits)));
  }
  for (const std::size_t index : folded_positions(source.options, kernel))
    folded.push_back(name_at(kernel, index));
  journal::write("constants", kernel.name, fmt::to_string(fmt::join(folded, ", ")));
}

void record_code(const backend::Device& device, const codegen::Request& request,
                 const backend::Executable& code, std::uint64_t start, bool was_compiled) {
  if (!journal::is_profiling()) return;
  const auto used = [](const auto& extents) { return extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1; };
  std::vector<std::string> folded;
  for (const auto& [index, leaf, bits] : request.variant.scalars) {
    const std::vector<Leaf>& leaves = request.info.parameters[index].layout.leaves;
    folded.push_back(fmt::format("{}{}={}", name_at(request.info, index),
                                 leaves.size() == 1 ? "" : fmt::format(".{}", leaf),
                                 spell_scalar(leaves[leaf].type, bits)));
  }
  if (const auto& size = request.variant.global_size; request.variant.knows_global_size())
    folded.push_back("range " + spell_extents(size, used(size)));
  if (const auto& size = request.facts.group_size; request.facts.has_group_size())
    folded.push_back("group " + spell_extents(size, used(size)));

  const KernelReport& report = code.report();
  journal::write("code", fmt::ptr(&code), request.info.name, device.info().id, start, host_time(),
                 was_compiled ? "compiled" : "loaded", report.vector_width, report.registers,
                 report.private_memory_bytes, report.fallback_reason,
                 fmt::to_string(fmt::join(folded, ", ")), report.remarks);
}

} // namespace specfold::runtime
