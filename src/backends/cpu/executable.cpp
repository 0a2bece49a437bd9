#include "backends/cpu/executable.hpp"

#include "backends/cpu/float_modes.hpp"
#include "backends/cpu/loader.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/sync.hpp"
#include "backends/cpu/tuning.hpp"
#include "spirv/control.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace specfold::backend::cpu {
namespace {

using codegen::cpu::GroupRow;
using codegen::cpu::LaunchContext;

/// The fallback reason, the remarks and the object follow it.
struct Header {
  codegen::cpu::Footprint footprint;
  std::uint32_t reason_size = 0;
  std::uint32_t polls_memory = 0;
  std::uint64_t remarks_size = 0;
};

/// Spare work-items may read past a `Local` argument that was sized by the data.
constexpr std::size_t stray_read_bytes = (codegen::cpu::max_group_size + 1) * sizeof(std::uint64_t);

/// What a thread needs to run kernels.
struct Workspace {
  ~Workspace() { release(); }

  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity) {
      release();
      memory = static_cast<std::byte*>(allocate_bytes(bytes));
      capacity = bytes;
    }
    return memory;
  }

  void release() noexcept {
    if (memory != nullptr) release_bytes(memory, capacity);
    memory = nullptr;
    capacity = 0;
  }

  std::byte* memory = nullptr;
  std::size_t capacity = 0;
  std::string failed_assertion;
};

thread_local Workspace workspace;

void note_assertion(const LaunchContext* /*context*/, const char* expression, const char* file,
                    std::uint32_t line, const char* function) noexcept {
  const auto text = [](const char* string) { return string == nullptr ? "" : string; };
  if (workspace.failed_assertion.empty())
    workspace.failed_assertion = fmt::format("{}:{}: {}: assertion `{}` failed", text(file), line,
                                             text(function), text(expression));
}

/// A number that may be a trip count matters by its order of magnitude.
std::uint64_t magnitude(const std::byte* block, const Leaf& leaf) {
  std::uint64_t bits = 0;
  const std::size_t size = size_of(leaf.type);
  std::memcpy(&bits, block + leaf.offset, size);
  switch (leaf.type) {
  case ScalarType::f32: return bits >> 25;
  case ScalarType::f64: return bits >> 54;
  default: return std::bit_width(bits);
  }
}

/// Groups are numbered with `along` fastest. Only the first costs a division.
template <class Run>
void for_each_row(const Extents& counts, std::size_t along, std::uint64_t first, std::uint64_t end,
                  const Run& run) {
  std::array<std::size_t, 3> order{0, 1, 2};
  std::swap(order[0], order[along]);
  const auto [x, y, z] = order;
  GroupRow row{};
  if (first != 0) {
    row.first[x] = first % counts[x];
    row.first[y] = first / counts[x] % counts[y];
    row.first[z] = first / counts[x] / counts[y];
  }
  for (std::uint64_t left = end - first; left != 0; left -= row.length) {
    row.length = std::min(left, counts[x] - row.first[x]);
    run(row);
    row.first[x] = 0;
    if (++row.first[y] != counts[y]) continue;
    row.first[y] = 0;
    ++row.first[z];
  }
}

} // namespace

Bytes compile_kernel(const codegen::Request& request, const codegen::cpu::Target& target) {
  const codegen::cpu::Program program = codegen::cpu::compile(request, target);
  const Header header{program.footprint, static_cast<std::uint32_t>(program.fallback_reason.size()),
                      request.traits.synchronizes && spirv::polls_memory(request.module),
                      program.remarks.size()};
  Bytes bytes;
  for (const std::span<const std::byte> part :
       {std::as_bytes(std::span<const Header>(&header, 1)), as_bytes(program.fallback_reason),
        as_bytes(program.remarks), std::span(program.code)})
    bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

CpuExecutable::CpuExecutable(const KernelInfo& kernel, std::span<const std::byte> serialized)
    : name_(kernel.name) {
  Header header;
  std::memcpy(&header, serialized.data(), sizeof header);
  const auto reason = serialized.subspan(sizeof header, header.reason_size);
  const auto remarks = serialized.subspan(sizeof header + reason.size(), header.remarks_size);
  entry_ = load_object(serialized.subspan(sizeof header + reason.size() + remarks.size()),
                       codegen::cpu::entry_symbol, name_);
  footprint_ = header.footprint;
  polls_memory_ = header.polls_memory != 0;
  report_ = {.vector_width = footprint_.vector_width,
             .fallback_reason = std::string(as_text(reason)),
             .sub_group_size = footprint_.sub_group_size,
             .max_group_size = codegen::cpu::max_group_size,
             .local_memory_bytes = footprint_.local_bytes,
             .private_memory_bytes = footprint_.private_bytes,
             .remarks = std::string(as_text(remarks))};

  const codegen::ArgumentBlock block(kernel);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
    for (const Leaf& leaf : kernel.parameters[i].layout.leaves)
      if (leaf.type != ScalarType::pointer)
        numbers_.push_back({leaf.type, block.offsets[i] + leaf.offset});
}

CpuExecutable::Signature CpuExecutable::signature(const Launch& launch) const {
  Signature hash = 0;
  const auto mix = [&](std::uint64_t value) {
    hash = (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
  };
  for (const std::uint64_t extent : launch.global_size) mix(extent);
  for (const Leaf& leaf : numbers_) mix(magnitude(launch.arguments.data(), leaf));
  return hash >> 36; // Four bits of slot and the tag.
}

std::optional<std::chrono::nanoseconds> CpuExecutable::expected_time(Signature signature) const {
  if (polls_memory_) return std::nullopt;
  const Timing timing = timings_[signature % timings_.size()].load(std::memory_order_relaxed);
  if (timing.tag != signature / timings_.size() || timing.launches < tuning::launches_to_trust ||
      timing.nanoseconds == UINT32_MAX)
    return std::nullopt;
  return std::chrono::nanoseconds(timing.nanoseconds);
}

void CpuExecutable::record_time(Signature signature, std::chrono::nanoseconds time) const {
  std::atomic<Timing>& slot = timings_[signature % timings_.size()];
  const Timing old = slot.load(std::memory_order_relaxed);
  const auto tag = static_cast<std::uint32_t>(signature / timings_.size());
  const std::uint32_t earlier = old.tag == tag ? old.launches : 0;
  slot.store({tag, std::min(earlier + 1, tuning::launches_to_trust),
              static_cast<std::uint32_t>(std::min<std::int64_t>(time.count(), UINT32_MAX))},
             std::memory_order_relaxed);
}

KernelRun::KernelRun(const Launch& launch, const std::byte* arguments)
    : LaunchContext{launch.global_size, launch.offset,  launch.group_size,          {},
                    launch.dimensions,  note_assertion, launch.local_argument_bytes},
      executable_(static_cast<const CpuExecutable&>(*launch.executable)), arguments_(arguments),
      scratch_bytes_(round_up(executable_.footprint_.scratch_bytes(group_size),
                              codegen::cpu::scratch_alignment)),
      local_argument_bytes_(launch.local_argument_bytes) {
  for (unsigned d = 0; d < 3; ++d)
    group_count[d] = divide_rounding_up(global_size[d], group_size[d]);
}

void KernelRun::run(std::uint64_t first_group, std::uint64_t end_group) const {
  Workspace& own = workspace;
  std::byte* scratch = nullptr;
  try {
    constexpr std::size_t margin = codegen::cpu::scratch_margin;
    const std::size_t bytes = scratch_bytes_ + local_argument_bytes_ + stray_read_bytes;
    scratch = own.reserve(margin + bytes + margin) + margin;
  } catch (const Error& error) {
    fail(error.code(), "kernel '{}' has no room for a group's private and local memory: {}",
         executable_.name_, error.what());
  }
  {
    const DefaultFloatModes modes;
    see_new_code();
    const auto entry = reinterpret_cast<codegen::cpu::Entry>(executable_.entry_.get());
    for_each_row(group_count, executable_.footprint_.row_dimension, first_group, end_group,
                 [&](const GroupRow& row) {
                   entry(arguments_, this, &row, scratch, scratch + scratch_bytes_);
                 });
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  if (!own.failed_assertion.empty())
    fail(errc::kernel, "kernel '{}': {}", executable_.name_,
         std::exchange(own.failed_assertion, {}));
}

void KernelRun::trim_scratch() noexcept {
  if (workspace.capacity > tuning::max_kept_scratch) workspace.release();
}

} // namespace specfold::backend::cpu
