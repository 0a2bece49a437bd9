#include "cache/disk.hpp"

#include "cache/build_id.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace specfold::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t default_max_bytes = std::uint64_t{1} << 30;
/// Sizes count in whole blocks, as a file system spends them.
constexpr std::uint64_t block_bytes = 4096;
constexpr std::size_t name_digits = 32;

/// The contents follow it.
struct EntryHeader {
  std::array<char, 8> magic{'s', 'p', 'e', 'c', 'f', 'o', 'l', 'd'};
  std::uint64_t version = 1;
  Key key;
  Key checksum;

  bool operator==(const EntryHeader&) const = default;
};

class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

  /// Writing past `RLIMIT_FSIZE` would raise a signal that ends the process.
  bool append(std::span<const std::byte> bytes) const {
    rlimit limit{};
    const off_t size = lseek(number_, 0, SEEK_END);
    return size >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size + bytes.size() <= limit.rlim_cur &&
           write(number_, bytes.data(), bytes.size()) == std::ssize(bytes);
  }

private:
  int number_;
};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::uint64_t max_bytes() {
  const std::string_view text = variable("SPECFOLD_CACHE_SIZE");
  if (text.empty()) return default_max_bytes;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  constexpr auto units = std::to_array<std::string_view>({"", "K", "M", "G"});
  const auto* unit = std::ranges::find(units, std::string_view(end, text.end()));
  const auto shift = 10 * (unit - units.begin());
  if (error != std::errc() || unit == units.end() || number > UINT64_MAX >> shift)
    fail(errc::invalid, "SPECFOLD_CACHE_SIZE must be a size such as 500M or 2G, not '{}'", text);
  return number << shift;
}

/// The user's folder may hold anything, and be open to anyone. This one is ours alone.
fs::path entries_folder() {
  const fs::path root = folder();
  return root.empty() || build_id().empty() ? fs::path() : root / "entries";
}

Key with_build(const Key& key) { return KeyBuilder().bytes(build_id()).value(key).finish(); }

std::string file_name(const Key& key) { return fmt::format("{:016x}{:016x}", key.high, key.low); }

/// Entries are code that we run, so no other user may have been able to write one.
bool is_trusted(const struct stat& file) {
  return S_ISREG(file.st_mode) && (file.st_uid == geteuid() || file.st_uid == 0) &&
         (file.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void create_private_folders(const fs::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT || !path.has_relative_path()) return;
  create_private_folders(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

struct StoredFile {
  fs::path path;
  std::uint64_t blocks = 0;
  std::pair<time_t, long> last_used;
};

/// The entries, and the files of writers that are still at work or were killed.
std::vector<StoredFile> list_files(const fs::path& entries) {
  std::vector<StoredFile> files;
  std::error_code error;
  for (fs::directory_iterator next(entries, error); next != end(next); next.increment(error)) {
    const std::string name = next->path().filename();
    struct stat file{};
    if (std::strspn(name.c_str(), "0123456789abcdef") == name_digits &&
        lstat(next->path().c_str(), &file) == 0)
      files.push_back({next->path(),
                       divide_rounding_up(file.st_size, block_bytes),
                       {file.st_mtim.tv_sec, file.st_mtim.tv_nsec}});
  }
  return files;
}

/// Removes the least recently used files if there are too many, and returns the blocks left.
std::uint64_t evict(const fs::path& entries, std::uint64_t max_blocks) {
  std::vector<StoredFile> files = list_files(entries);
  std::ranges::sort(files, {}, &StoredFile::last_used);
  std::uint64_t blocks = 0;
  for (const StoredFile& file : files) blocks += file.blocks;
  for (const StoredFile& file : files) {
    if (blocks <= max_blocks) break;
    unlink(file.path.c_str());
    blocks -= file.blocks;
  }
  return blocks;
}

/// Listing the folder for each new entry would take longer than compiling. So writers append a byte
/// for each block to a ledger, whose length tells when to list; appends need no lock.
bool make_room(const fs::path& entries, std::uint64_t blocks, std::uint64_t max_blocks) {
  const Descriptor ledger(open((entries / "ledger").c_str(),
                               O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
                               S_IRUSR | S_IWUSR));
  const auto length = [&] { return static_cast<std::uint64_t>(lseek(ledger.get(), 0, SEEK_END)); };
  if (blocks > max_blocks || !ledger.append(Bytes(blocks))) return false;
  const std::uint64_t before = length();
  if (before != blocks && before <= max_blocks) return true;
  const std::uint64_t kept = evict(entries, std::min(max_blocks * 3 / 4, max_blocks - blocks));
  const std::uint64_t meanwhile = std::max(length(), before) - before;
  return ftruncate(ledger.get(), static_cast<off_t>(kept + blocks + meanwhile)) == 0;
}

} // namespace

fs::path folder() {
  if (const std::string_view chosen = variable("SPECFOLD_CACHE"); !chosen.empty())
    return chosen == "off" ? fs::path() : fs::path(chosen);
  if (const fs::path base = variable("XDG_CACHE_HOME"); base.is_absolute())
    return base / "specfold";
  const fs::path home = variable("HOME");
  return home.is_absolute() ? home / ".cache" / "specfold" : fs::path();
}

Place Place::current() {
  const fs::path entries = entries_folder();
  return entries.empty() ? Place() : Place{entries, cache::max_bytes()};
}

std::optional<Bytes> find(const Key& key, const Place& place) {
  const fs::path& entries = place.entries;
  if (entries.empty()) return std::nullopt;
  const Key full_key = with_build(key);
  const Descriptor file(
      open((entries / file_name(full_key)).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  EntryHeader header;
  if (fstat(file.get(), &status) != 0 || !is_trusted(status) ||
      std::cmp_greater(status.st_size, place.max_bytes) ||
      std::cmp_less(status.st_size, sizeof header) ||
      read(file.get(), &header, sizeof header) != sizeof header)
    return std::nullopt;
  Bytes contents(status.st_size - sizeof header);
  if (read(file.get(), contents.data(), contents.size()) != std::ssize(contents) ||
      header != EntryHeader{.key = full_key, .checksum = hash(contents)})
    return std::nullopt;
  futimens(file.get(), nullptr);
  return contents;
}

// No `fsync`: an entry that a power cut tears fails its checksum.
void store(const Key& key, std::span<const std::byte> contents, const Place& place) {
  const fs::path& entries = place.entries;
  if (entries.empty()) return;
  const EntryHeader header{.key = with_build(key), .checksum = hash(contents)};
  create_private_folders(entries);
  if (!make_room(entries, divide_rounding_up(sizeof header + contents.size(), block_bytes),
                 place.max_bytes / block_bytes))
    return;

  const fs::path path = entries / file_name(header.key);
  std::string partial = path.string() + ".XXXXXX";
  const Descriptor file(mkostemp(partial.data(), O_CLOEXEC));
  if (file.get() < 0) return;
  if (!file.append(std::as_bytes(std::span(&header, 1))) || !file.append(contents) ||
      rename(partial.c_str(), path.c_str()) != 0)
    unlink(partial.c_str());
}

DiskCacheInfo describe() {
  DiskCacheInfo info{.folder = folder(), .max_bytes = max_bytes()};
  for (const StoredFile& file : list_files(entries_folder())) {
    info.entries += file.path.has_extension() ? 0 : 1;
    info.bytes += file.blocks * block_bytes;
  }
  return info;
}

void clear() {
  const fs::path entries = entries_folder();
  if (entries.empty()) return;
  for (const StoredFile& file : list_files(entries)) {
    std::error_code error;
    fs::remove(file.path, error);
    if (error) fail(errc::runtime, "cannot remove '{}': {}", file.path.string(), error.message());
  }
  unlink((entries / "ledger").c_str());
}

} // namespace specfold::cache
