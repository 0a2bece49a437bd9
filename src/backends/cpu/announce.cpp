#include "backends/cpu/announce.hpp"

#include "support/files.hpp"
#include "support/fork.hpp"

#include <fmt/format.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Path.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

// The JIT interface of gdb, which lldb has too. A debugger looks for these two in each library, so
// they are exported, but protected: a host's LLVM keeps a list of its own.
struct DebuggerEntry {
  DebuggerEntry* next;
  DebuggerEntry* previous;
  const std::byte* object;
  std::uint64_t size;
};

struct DebuggerDescriptor {
  enum Action : std::uint32_t { none, added, removed }; // NOLINT(performance-enum-size)

  std::uint32_t version;
  Action action;
  DebuggerEntry* changed;
  DebuggerEntry* first;
};

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::visibility("protected")]] DebuggerDescriptor __jit_debug_descriptor{1, {}, nullptr, nullptr};
[[gnu::visibility("protected"), gnu::noinline]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace specfold::backend::cpu {
namespace {

ForkSafeMutex& debugger_mutex = *new ForkSafeMutex;

class Announcement {
public:
  explicit Announcement(Bytes object) : object_(std::move(object)) {
    const std::scoped_lock lock(debugger_mutex);
    DebuggerEntry*& first = __jit_debug_descriptor.first;
    entry_ = {first, nullptr, object_.data(), object_.size()};
    if (first != nullptr) first->previous = &entry_;
    first = &entry_;
    notify(DebuggerDescriptor::added);
  }

  Announcement(const Announcement&) = delete;
  Announcement& operator=(const Announcement&) = delete;

  ~Announcement() {
    const std::scoped_lock lock(debugger_mutex);
    (entry_.previous != nullptr ? entry_.previous->next : __jit_debug_descriptor.first) =
        entry_.next;
    if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
    notify(DebuggerDescriptor::removed);
  }

private:
  void notify(DebuggerDescriptor::Action action) {
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed = &entry_;
    __jit_debug_register_code();
  }

  const Bytes object_;
  DebuggerEntry entry_{};
};

using ElfObject = llvm::object::ELF64LEObjectFile;

/// A debugger relocates the rest by these.
Bytes with_addresses(const Bytes& object, const ElfObject& file, const SectionAddresses& sections) {
  Bytes copy = object;
  for (const llvm::object::SectionRef section : file.sections()) {
    const auto* header = file.getSection(section.getRawDataRefImpl());
    const auto address = sections.find(llvm::cantFail(section.getName()));
    if (address == sections.end() || (header->sh_flags & llvm::ELF::SHF_ALLOC) == 0) continue;
    const std::ptrdiff_t at = reinterpret_cast<const std::byte*>(&header->sh_addr) - object.data();
    std::memcpy(&copy[at], &address->second, sizeof address->second);
  }
  return copy;
}

/// perf's map has only symbols, so each run of instructions from one line is a symbol.
std::string perf_symbols(const ElfObject& file, std::uint64_t code, std::string_view name) {
  const auto ignore = [](llvm::Error error) { llvm::consumeError(std::move(error)); };
  const auto dwarf = llvm::DWARFContext::create(
      file, llvm::DWARFContext::ProcessDebugRelocations::Process, nullptr, "", ignore, ignore);
  std::string symbols;
  for (const auto& unit : dwarf->compile_units()) {
    const llvm::DWARFDebugLine::LineTable* table = dwarf->getLineTableForUnit(unit.get());
    if (table == nullptr) continue;
    const llvm::DWARFDebugLine::Row* start = nullptr;
    for (const llvm::DWARFDebugLine::Row& row : table->Rows) {
      if (start != nullptr && !row.EndSequence && (row.Line == 0 || row.Line == start->Line))
        continue;
      if (start != nullptr) {
        std::string path;
        table->getFileNameByIndex(start->File, "",
                                  llvm::DILineInfoSpecifier::FileLineInfoKind::RawValue, path);
        std::string symbol =
            fmt::format("{} {}:{}", name, llvm::sys::path::filename(path).str(), start->Line);
        std::ranges::replace(symbol, '\n', ' ');
        symbols += fmt::format("{:x} {:x} {}\n", code + start->Address.Address,
                               row.Address.Address - start->Address.Address, symbol);
      }
      start = row.EndSequence ? nullptr : &row;
    }
  }
  return symbols;
}

/// perf fixes the path. A file there that is not ours is left alone.
void append_to_perf_map(std::string_view symbols) {
  const int file = open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                        O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  struct stat status{};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid())
    std::ignore = write(file, symbols.data(), symbols.size());
  close(file);
}

} // namespace

std::shared_ptr<void> announce(const Bytes& object, const SectionAddresses& sections,
                               std::string_view name) {
  const ElfObject file = llvm::cantFail(ElfObject::create({as_text(object), "kernel"}));
  append_to_perf_map(perf_symbols(file, sections.at(".text"), name));
  return std::make_shared<Announcement>(with_addresses(object, file, sections));
}

} // namespace specfold::backend::cpu
