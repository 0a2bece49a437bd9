#include "backends/cuda/foreign.hpp"

#include "support/fail.hpp"

#include <map>

namespace specfold::backend::cuda {
namespace {

struct DriverRange {
  unsigned type = 0; ///< Zero for an address that the driver does not know.
  const std::byte* start = nullptr;
  std::size_t size = 0;

  bool holds(std::span<const std::byte> bytes) const {
    return type != 0 && !std::less()(bytes.data(), start) &&
           static_cast<std::size_t>(bytes.data() - start) + bytes.size() <= size;
  }
};

DriverRange range_at(Context& context, const void* address) {
  static constexpr std::array questions{
      PointerAttribute::memory_type, PointerAttribute::range_start, PointerAttribute::range_size};
  DriverRange range;
  std::array<void*, 3> answers{&range.type, static_cast<void*>(&range.start), &range.size};
  const Context::Scope scope(context);
  context.check(
      driver.cuPointerGetAttributes(questions.size(), questions.data(), answers.data(), address),
      "look up an address");
  return range;
}

/// The host ranges that we registered. The driver takes each only once, for all GPUs.
class Registrations {
public:
  /// Null unless one of ours holds `bytes`.
  std::shared_ptr<const void> share(std::span<const std::byte> bytes) {
    std::unique_lock lock(mutex_);
    const auto found = holder(bytes);
    return found == by_start_.end() ? nullptr : use(lock, found);
  }

  std::shared_ptr<const void> add(Context& context, std::span<const std::byte> bytes,
                                  MemoryAccess access) {
    std::unique_lock lock(mutex_);
    if (const auto found = holder(bytes); found != by_start_.end()) return use(lock, found);
    if (const DriverRange range = range_at(context, bytes.data()); range.holds(bytes)) {
      if (range.type == memory_type_host) return nullptr; // Its owner has pinned it.
      fail(errc::invalid, "the bytes at {} are a GPU's, not host memory", fmt::ptr(bytes.data()));
    }
    const Context::Scope scope(context);
    Result result = driver.cuMemHostRegister(bytes.data(), bytes.size(), host_portable_and_mapped);
    // Only for pages that cannot be written, since a later user of the range may write.
    if (result != Result::success && access == MemoryAccess::read_only)
      result = driver.cuMemHostRegister(bytes.data(), bytes.size(),
                                        host_portable_and_mapped | host_read_only);
    context.check(result, fmt::format("use {} bytes of host memory in place", bytes.size()),
                  errc::invalid);
    return use(lock,
               by_start_.emplace(bytes.data(), Range{bytes.data() + bytes.size(), &context}).first);
  }

private:
  struct Range {
    const std::byte* end;
    Context* context;
    std::size_t users = 0;
  };
  using Map = std::map<const std::byte*, Range>;

  Map::iterator holder(std::span<const std::byte> bytes) {
    const auto next = by_start_.upper_bound(bytes.data());
    if (next == by_start_.begin()) return by_start_.end();
    const auto found = std::prev(next);
    return std::less()(&bytes.back(), found->second.end) ? found : by_start_.end();
  }

  std::shared_ptr<const void> use(std::unique_lock<ForkSafeMutex>& lock, Map::iterator range) {
    ++range->second.users;
    lock.unlock();
    return {range->first, [this, range, generation = process_generation()](const void* /*start*/) {
              if (generation == process_generation()) leave(range);
            }};
  }

  void leave(Map::iterator range) {
    const std::scoped_lock lock(mutex_);
    if (--range->second.users != 0) return;
    const Context::Scope scope(*range->second.context);
    driver.cuMemHostUnregister(range->first);
    by_start_.erase(range);
  }

  ForkSafeMutex mutex_;
  Map by_start_;
};

// Never destroyed: at exit, kernels may be using the ranges.
Registrations& registrations = *new Registrations;

} // namespace

Loan describe_foreign(Context& context, std::span<const std::byte> bytes) {
  const DriverRange range = range_at(context, bytes.data());
  // A pinned range may be only a part of what the host allocated.
  if (range.type == memory_type_host) return {{}, registrations.share(bytes)};
  if (!range.holds(bytes)) return {};
  return {{range.start, range.size}, nullptr};
}

std::shared_ptr<const void> register_host(Context& context, std::span<const std::byte> bytes,
                                          MemoryAccess access) {
  return registrations.add(context, bytes, access);
}

} // namespace specfold::backend::cuda
