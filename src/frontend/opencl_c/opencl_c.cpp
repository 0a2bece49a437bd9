#include "frontend/opencl_c/opencl_c.hpp"

#include "cache/disk.hpp"
#include "frontend/ir/load.hpp"
#include "frontend/opencl_c/clang.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/lines.hpp"

#include <chrono>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view constant_header =
#include "constant_header.inc"
    ;

/// Which headers a source reads is only known once it has been compiled. So one entry, under the
/// key of the job, lists their names, and another, under a key that adds their text, is the result.
class SourceCache {
public:
  explicit SourceCache(const ClangJob& job) : job_(job) {
    std::error_code ignored;
    cache::KeyBuilder key;
    key.text("OpenCL C").text(fs::canonical(job.clang, ignored).native());
    key.value(fs::file_size(job.clang, ignored));
    key.value(fs::last_write_time(job.clang, ignored).time_since_epoch().count());
    key.text(job.name).text(noted(job.source)).value(job.arguments.size());
    for (const std::string& argument : job.arguments) key.text(noted(argument));
    for (const auto& [name, text] : job.include_files) key.text(name).text(noted(text));
    job_key_ = key.finish();
  }

  std::optional<ClangOutput> find() {
    const std::optional<Bytes> headers = cache::find(job_key_);
    const std::optional<Bytes> entry =
        headers ? cache::find(result_key(as_text(*headers))) : std::nullopt;
    if (!entry) return std::nullopt;
    const auto end_of_log = std::ranges::find(*entry, std::byte{0});
    return ClangOutput{{end_of_log + 1, entry->end()},
                       std::string(as_text({entry->begin(), end_of_log}))};
  }

  void store(const ClangOutput& output) {
    std::string headers;
    for (const std::string& header : output.headers) headers += header + '\n';
    const cache::Key key = result_key(headers);
    if (!is_repeatable_ || output.log.find('\0') != std::string::npos) return;
    cache::store(key, as_bytes(output.log + '\0' + std::string(as_text(output.code))));
    cache::store(job_key_, as_bytes(headers));
  }

private:
  /// Looks for each name in each folder, so that a new file that hides another is a change too.
  cache::Key result_key(std::string_view headers) {
    cache::KeyBuilder key;
    key.value(job_key_).text(headers);
    for (const Line& header : split_lines(headers))
      for (const fs::path& folder : job_.include_folders) {
        const fs::path path = folder / header.text;
        std::error_code ignored;
        const bool exists = fs::is_regular_file(path, ignored);
        key.value(exists);
        if (exists) key.text(noted(as_text(read_file(path))));
        // The compiler may have read what was there before.
        const fs::file_time_type written = fs::last_write_time(path, ignored);
        if (exists && written >= started_ && written <= fs::file_time_type::clock::now())
          is_repeatable_ = false;
      }
    return key.finish();
  }

  std::string_view noted(std::string_view text) {
    for (const std::string_view macro :
         {"__has_include", "__has_embed", "#embed", "__TIME", "__DATE__"})
      if (text.find(macro) != text.npos) is_repeatable_ = false;
    return text;
  }

  const ClangJob& job_;
  const fs::file_time_type started_ = fs::file_time_type::clock::now();
  cache::Key job_key_;
  bool is_repeatable_ = true;
};

ClangJob make_job(std::string_view source, const fs::path& path, const SourceOptions& options) {
  ClangOptions parsed = parse_options(options.build_options);
  ClangJob job{find_clang(), path.empty() ? "source.cl" : path.filename(), std::string(source),
               options.include_files, std::move(parsed.arguments)};
  job.include_files.emplace("specfold/constant.h", constant_header);
  job.include_folders.push_back(path.empty() ? fs::current_path()
                                             : fs::absolute(path).parent_path());
  for (const fs::path& folder : parsed.include_folders)
    job.include_folders.push_back(fs::absolute(folder));
  return job;
}

} // namespace

Loaded compile_opencl_c(std::string_view source, const fs::path& path,
                        const SourceOptions& options) try {
  const ClangJob job = make_job(source, path, options);
  SourceCache cache(job);
  if (std::optional<ClangOutput> cached = cache.find())
    return {{make_unit(spirv::Module::parse(cached->code))}, std::move(cached->log)};

  ClangOutput output = run_clang(job);
  try {
    const llvm_to_spirv::Emitted emitted = emit_opencl_c(output.code, job.name);
    Loaded loaded{{make_unit(emitted.module)}, output.log};
    for (const llvm_to_spirv::Refusal& refusal : emitted.refused)
      loaded.units.push_back(refused_unit(refusal));
    const std::span<const std::byte> binary = std::as_bytes(emitted.module.words());
    output.code.assign(binary.begin(), binary.end());
    if (emitted.refused.empty()) cache.store(output);
    return loaded;
  } catch (const Error& error) {
    fail(errc::build, "cannot use what clang made of '{}': {}", job.name, error.what());
  }
} catch (const fs::filesystem_error& error) {
  fail(errc::invalid, "cannot compile OpenCL C: {}", error.what());
}

} // namespace specfold::frontend
