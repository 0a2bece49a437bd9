#include "support/host.hpp"

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

namespace specfold {
namespace {

using Path = std::filesystem::path;

/// The folders of our cgroup and its ancestors, in either version of the interface.
std::vector<Path> cgroup_folders(const std::string& controller) {
  std::vector<Path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(memberships, id, ':') &&
                                           std::getline(memberships, controllers, ':') &&
                                           std::getline(memberships, group);) {
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!listed && !controllers.empty()) continue;
    folders.push_back(Path("/sys/fs/cgroup") / (listed ? controller : ""));
    for (const Path& part : Path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

/// Zeros where the file is missing or says that there is no limit.
std::array<std::uint64_t, 2> read_limits(const Path& path) {
  std::int64_t first = 0;
  std::int64_t second = 0;
  std::ifstream(path) >> first >> second;
  if (first <= 0) return {};
  return {static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(second)};
}

unsigned threads_in_mask() {
  std::array<cpu_set_t, 16> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

} // namespace

unsigned usable_threads() {
  std::uint64_t threads = threads_in_mask();
  const auto apply_quota = [&](std::uint64_t quota, std::uint64_t period) {
    if (quota != 0 && period != 0) threads = std::min(threads, divide_rounding_up(quota, period));
  };
  for (const Path& folder : cgroup_folders("cpu")) {
    const auto [quota, period] = read_limits(folder / "cpu.max");
    apply_quota(quota, period);
    apply_quota(read_limits(folder / "cpu.cfs_quota_us")[0],
                read_limits(folder / "cpu.cfs_period_us")[0]);
  }
  if (const char* text = std::getenv("SPECFOLD_THREADS"); text != nullptr && *text != '\0') {
    const char* end = text + std::strlen(text);
    std::uint64_t cap = 0;
    if (std::from_chars(text, end, cap).ptr != end || cap == 0)
      fail(errc::invalid, "SPECFOLD_THREADS must be a positive number, not '{}'", text);
    threads = std::min(threads, cap);
  }
  return static_cast<unsigned>(threads);
}

std::size_t usable_memory_bytes() {
  std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const Path& folder : cgroup_folders("memory"))
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      if (const std::uint64_t limit = read_limits(folder / file)[0]) bytes = std::min(bytes, limit);
  return bytes;
}

std::size_t last_level_cache_bytes() {
  const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
  return bytes > 0 ? bytes : std::size_t{16} << 20;
}

std::size_t cache_line_bytes() {
  const long bytes = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);
  return bytes > 0 ? bytes : 64;
}

unsigned clock_mhz() {
  const std::uint64_t khz = read_limits("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq")[0];
  if (khz != 0) return khz / 1000;
  const std::string present = processor_field("cpu MHz");
  unsigned mhz = 0;
  std::from_chars(present.data(), present.data() + present.size(), mhz);
  return mhz;
}

std::string processor_field(std::string_view field) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();)
    if (const std::size_t colon = line.find(": ");
        line.starts_with(field) && colon != std::string::npos)
      return line.substr(colon + 2);
  return {};
}

} // namespace specfold
