#include "runtime/launch/code_cache.hpp"

#include "cache/disk.hpp"
#include "runtime/background.hpp"
#include "runtime/profile/recording.hpp"
#include "specfold/cache.hpp"
#include "specfold/error.hpp"
#include "support/clock.hpp"
#include "support/stage_log.hpp"

#include <atomic>
#include <future>
#include <list>
#include <map>

namespace specfold {
namespace runtime {
namespace {

using ExecutablePtr = std::shared_ptr<const backend::Executable>;

// Evicted code is freed once no `Kernel` that has launched it is left.
constexpr std::size_t max_entries = 256;
constexpr std::size_t max_code_bytes = std::size_t{128} << 20;

struct Counts {
  std::atomic<std::uint64_t> memory_hits, disk_hits, misses, compile_nanoseconds;
};

Counts first_code_counts;
/// Not reported, since they depend on timing.
Counts variant_counts;

Counts& counts_for(const codegen::Request& request) {
  return request.variant == codegen::Variant{} ? first_code_counts : variant_counts;
}

cache::Key key_of(const backend::Device& device, const codegen::Request& request,
                  const cache::Key& digest) {
  // Naming every member stops this from compiling when a fact is added and the key is not told.
  const auto& [aligned, unaliased, group_size, ragged, zero_offset, small_range, small_buffers,
               plentiful, scarce, outgrows_caches, whole_tiles, long_dimensions,
               small_local_arguments, covers_first_range] = request.facts;
  return cache::KeyBuilder()
      .text(device.code_identity())
      .value(digest)
      .value(request.vector_width)
      .value(aligned)
      .value(unaliased)
      .value(group_size)
      .value(covers_first_range)
      .value(std::array{ragged, zero_offset, small_range, small_buffers, plentiful, scarce,
                        outgrows_caches})
      .value(std::array{whole_tiles, long_dimensions})
      .value(small_local_arguments)
      .value(request.variant.knobs)
      .bytes(std::as_bytes(std::span(request.variant.scalars)))
      .value(request.variant.global_size)
      .finish();
}

ExecutablePtr load(backend::Device& device, const KernelInfo& kernel, const Bytes& code) {
  return {device.load(kernel, code).release(), [&device](const backend::Executable* executable) {
            if (!device.lost_to_fork()) delete executable;
          }};
}

/// Drafts are not kept there, since a later process finds the first code.
std::optional<Bytes> find_on_disk(const codegen::Request& request, const cache::Key& key,
                                  const cache::Place& disk) {
  return is_dumping() || request.variant.is_draft() ? std::nullopt : cache::find(key, disk);
}

Code read_or_compile(backend::Device& device, const codegen::Request& request,
                     const cache::Key& key, const cache::Place& disk) {
  Counts& counts = counts_for(request);
  const auto loaded = [&, begun = host_time()](const Bytes& code, bool was_compiled) {
    Code result{load(device, request.info, code), code.size(), key, cache::hash(code)};
    record_code(device, request, *result.executable, begun, was_compiled);
    return result;
  };
  if (const std::optional<Bytes> stored = find_on_disk(request, key, disk)) {
    try {
      Code result = loaded(*stored, /*was_compiled=*/false);
      ++counts.disk_hits;
      return result;
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a driver may refuse its old binaries.
    }
  }
  const auto start = std::chrono::steady_clock::now();
  const Bytes code = device.compile(request);
  Code result = loaded(code, /*was_compiled=*/true);
  result.compile_time = std::chrono::steady_clock::now() - start;
  counts.compile_nanoseconds += result.compile_time.count();
  ++counts.misses;
  if (!request.variant.is_draft()) cache::store(key, code, disk);
  return result;
}

/// The most recently used code, and that which is being compiled.
class MemoryCache {
public:
  using Key = std::pair<const backend::Device*, cache::Key>;

  /// What is known of `key`. If nothing is, the caller now owes `promise`, then `keep` or `drop`.
  std::optional<std::shared_future<Code>> find_or_promise(const Key& key,
                                                          std::promise<Code>& promise) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, added] = entries_.try_emplace(key);
    if (added) {
      entry->second.code = promise.get_future();
      return std::nullopt;
    }
    if (entry->second.age) by_age_.splice(by_age_.end(), by_age_, *entry->second.age);
    return entry->second.code;
  }

  bool contains(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return entries_.contains(key);
  }

  /// A draft is the first to go. It is kept at all because unloading it may wait for its device.
  void keep(const Key& key, bool is_draft) {
    std::vector<std::shared_future<Code>> evicted; // A driver may block as it unloads them.
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_.at(key);
    entry.age = by_age_.insert(is_draft ? by_age_.begin() : by_age_.end(), key);
    bytes_ += entry.code.get().size;
    while (by_age_.size() > max_entries || bytes_ > max_code_bytes) {
      evicted.push_back(std::move(entries_.extract(by_age_.front()).mapped().code));
      bytes_ -= evicted.back().get().size;
      by_age_.pop_front();
    }
  }

  void drop(const Key& key) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(key);
  }

private:
  struct Entry {
    std::shared_future<Code> code;
    std::optional<std::list<Key>::iterator> age; ///< Nothing until the code is there.
  };

  ForkSafeMutex mutex_;
  std::map<Key, Entry> entries_;
  std::list<Key> by_age_;
  std::size_t bytes_ = 0;
};

// Never destroyed: at exit, its code may be running.
MemoryCache& memory_cache = *new MemoryCache;

Code obtain(backend::Device& device, const codegen::Request& request, const cache::Key& request_key,
            const cache::Place& disk, Hit hit) {
  // A forked child must not find a promise that no thread of its own will keep.
  std::optional<DelayFork> delay;
  if (device.info().abilities.survives_fork) delay.emplace();

  const MemoryCache::Key key(&device, request_key);
  std::promise<Code> promise;
  if (const auto known = memory_cache.find_or_promise(key, promise)) {
    const Code& code = known->get();
    if (hit == Hit::counted) ++counts_for(request).memory_hits;
    return code;
  }
  Code code;
  try {
    code = read_or_compile(device, request, request_key, disk);
  } catch (...) {
    memory_cache.drop(key);
    promise.set_exception(std::current_exception());
    throw;
  }
  promise.set_value(code);
  memory_cache.keep(key, request.variant.is_draft());
  return code;
}

} // namespace

Code find_or_compile(backend::Device& device, const codegen::Request& request,
                     const cache::Key& digest, Hit hit) {
  return obtain(device, request, key_of(device, request, digest), cache::Place::current(), hit);
}

bool compile_in_background(backend::Device& device, const codegen::Request& request,
                           const cache::Key& digest) {
  const cache::Key key = key_of(device, request, digest);
  const auto disk = cache::Place::current();
  if (memory_cache.contains({&device, key}) || find_on_disk(request, key, disk)) return false;
  return start_in_background(Errand::first_code, [&device, request, key, disk] {
    try {
      obtain(device, request, key, disk, Hit::planned);
    } catch (...) { // NOLINT(bugprone-empty-catch): whoever needs the code will fail likewise.
    }
  });
}

} // namespace runtime

// To a caller, a kernel that has been launched has been compiled. So these three wait.

DiskCacheInfo disk_cache_info() {
  runtime::wait_for_background(runtime::Errand::first_code);
  return cache::describe();
}

void clear_disk_cache() {
  runtime::wait_for_background(runtime::Errand::first_code);
  cache::clear();
}

CacheStatistics cache_statistics() {
  runtime::wait_for_background(runtime::Errand::first_code);
  const runtime::Counts& counts = runtime::first_code_counts;
  return {counts.memory_hits, counts.disk_hits, counts.misses,
          std::chrono::nanoseconds(counts.compile_nanoseconds.load())};
}

} // namespace specfold
