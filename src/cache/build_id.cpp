#include "cache/build_id.hpp"

#include "support/arithmetic.hpp"

#include <link.h>

#include <cstring>

/// The linker puts this at the start of the file that it makes.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start; // NOLINT(*-reserved-*)

namespace specfold::cache {

std::span<const std::byte> build_id() {
  const auto* file = reinterpret_cast<const std::byte*>(&__ehdr_start);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(file + __ehdr_start.e_phoff),
                           __ehdr_start.e_phnum);
  ElfW(Addr) base = 0;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type == PT_LOAD && segment.p_offset == 0) base = segment.p_vaddr;
    if (segment.p_type != PT_NOTE) continue;
    const std::byte* notes = file + (segment.p_vaddr - base);
    for (std::size_t at = 0; at < segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const std::size_t text = round_up(at + sizeof *note + note->n_namesz, segment.p_align);
      if (note->n_type == NT_GNU_BUILD_ID && std::memcmp(note + 1, "GNU", 4) == 0)
        return {notes + text, note->n_descsz};
      at = round_up(text + note->n_descsz, segment.p_align);
    }
  }
  return {};
}

} // namespace specfold::cache
