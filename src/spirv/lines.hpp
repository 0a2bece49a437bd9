#pragma once

// Where a module's instructions came from: `OpLine` or `DebugLine`, and the text in `OpSource`.
// Transformations drop these unless a string in the module asks for a `Detail`, so a kernel's
// digest does not depend on whether its compiler wrote them.

#include "spirv/writer.hpp"
#include "support/diagnostics.hpp"

#include <optional>

namespace specfold::spirv {

Detail detail_of(const Module& module);
/// The module itself if it has as much already.
Module with_detail(const Module& module, Detail detail);
Module without_lines(const Module& module);

/// What the code generators are to add to a kernel. It is in the module, and so in its digest.
Checks checks_of(const Module& module);
Module with_checks(const Module& module, Checks checks);

struct SourceFile {
  std::string path;
  std::string text{}; ///< Empty when the module does not hold it.
};

/// Replaces each file that lines refer to by what `complete` makes of its path.
Module with_sources(const Module& module,
                    const std::function<SourceFile(const std::string& path)>& complete);

struct SourceLine {
  std::uint32_t file = 0;   ///< Among `Lines::files`.
  std::uint32_t number = 0; ///< Zero when it is not known.

  bool operator==(const SourceLine&) const = default;
};

/// The lines of one module, which must outlive this.
class Lines {
public:
  explicit Lines(const Module& module);

  const std::vector<SourceFile>& files() const { return files_; }
  /// The ID of each file's `OpString`.
  const std::vector<Id>& file_ids() const { return file_ids_; }
  SourceLine of(const Instruction& instruction) const;

private:
  std::vector<SourceFile> files_;
  std::vector<Id> file_ids_;
  /// Each line holds from its place in the module's words to the next one's.
  std::vector<std::pair<const Word*, SourceLine>> changes_;
};

/// Takes a module's lines along into one that is being made of it, if it asks for that.
class LineCopier {
public:
  explicit LineCopier(const Module& module);

  /// Writes the strings and sources under new IDs. Without this call the files keep their own.
  void copy_files(Writer& out, Id& bound);
  /// To be called before each instruction of a function is written.
  void precede(const Instruction& instruction, Writer& out);

private:
  const Module& module_;
  std::optional<Lines> lines_;
  std::vector<Id> file_ids_;
  SourceLine current_;
  bool follows_merge_ = false;
};

} // namespace specfold::spirv
