#include "frontend/opencl_c/source_cache.hpp"

#include "cache/disk.hpp"
#include "support/files.hpp"

#include <algorithm>
#include <cstring>

namespace specfold::frontend {
namespace {

void append_field(std::string& entry, std::string_view field) {
  const std::size_t size = field.size();
  entry.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

/// The cache has checked that the entry is whole.
std::vector<std::string_view> split_fields(std::string_view entry) {
  std::vector<std::string_view> fields;
  for (std::size_t size = 0; !entry.empty(); entry.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, entry.data(), sizeof size);
    fields.push_back(entry.substr(sizeof size, size));
  }
  return fields;
}

bool reads_clock(std::string_view text) {
  return text.find("__TIME") != text.npos || text.find("__DATE__") != text.npos;
}

} // namespace

SourceCache::SourceCache(const std::filesystem::path& compiler, SourceJob& job,
                         const ClangOptions& options)
    : job_(job) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  cache::KeyBuilder key;
  key.text("OpenCL C").text(fs::canonical(compiler, ignored).native());
  key.value(fs::file_size(compiler, ignored));
  key.value(fs::last_write_time(compiler, ignored).time_since_epoch().count());
  key.value(options.arguments.size()).value(options.include_folders.size());
  for (const std::string& argument : options.arguments) key.text(argument);
  for (const fs::path& folder : options.include_folders) key.text(folder.native());
  for (const auto& [name, file] : job.files.given())
    key.text(name).value(cache::hash(as_bytes(file.text)));
  job_key_ = key.value(job.linkable).value(options.approximate_division).finish();
}

std::optional<CompiledSource> SourceCache::find() {
  const std::optional<Bytes> listing = cache::find(job_key_);
  if (!listing) return std::nullopt;
  CompiledSource compiled;
  for (const std::string_view path : split_fields(as_text(*listing))) compiled.paths.emplace(path);
  const std::optional<Bytes> entry = cache::find(result_key(compiled.paths));
  if (!entry) return std::nullopt;

  const std::vector<std::string_view> fields = split_fields(as_text(*entry));
  compiled.log = fields[0];
  compiled.code.module = spirv::Module::parse(as_bytes(fields[1]));
  for (std::size_t at = 2; at < fields.size(); at += 3)
    compiled.code.refused.push_back(
        {std::string(fields[at]), std::string(fields[at + 1]), fields[at + 2] == "kernel"});
  return compiled;
}

void SourceCache::store(const CompiledSource& compiled) {
  if (std::ranges::any_of(job_.options, reads_clock)) return;
  for (const auto& [name, file] : job_.files.given())
    if (reads_clock(file.text)) return;
  std::string listing;
  for (const std::string& path : compiled.paths) {
    if (reads_clock(job_.files.look_up(path).text)) return;
    append_field(listing, path);
  }

  std::string entry;
  append_field(entry, compiled.log);
  append_field(entry, as_text(std::as_bytes(compiled.code.module.words())));
  for (const llvm_to_spirv::Refusal& refusal : compiled.code.refused) {
    append_field(entry, refusal.entry_point);
    append_field(entry, refusal.reason);
    append_field(entry, refusal.is_kernel ? "kernel" : "export");
  }
  cache::store(result_key(compiled.paths), as_bytes(entry));
  cache::store(job_key_, as_bytes(listing));
}

cache::Key SourceCache::result_key(const std::set<std::string>& paths) {
  cache::KeyBuilder key;
  key.text("result").value(job_key_);
  for (const std::string& path : paths) {
    const SourceFiles::File& file = job_.files.look_up(path);
    key.text(path).value(file.kind).value(cache::hash(as_bytes(file.text)));
  }
  return key.finish();
}

} // namespace specfold::frontend
