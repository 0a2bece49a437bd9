#include "frontend/opencl_c/opencl_c.hpp"

#include "frontend/ir/load.hpp"
#include "frontend/opencl_c/inspection.hpp"
#include "frontend/opencl_c/language.hpp"
#include "frontend/opencl_c/released.hpp"
#include "frontend/opencl_c/source_cache.hpp"
#include "support/clock.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/journal.hpp"

namespace specfold::frontend {

struct Source {
  SourceJob job;
  ClangOptions options;
  std::filesystem::path external_clang; ///< Empty for the embedded one.
  std::set<std::string> paths{};        ///< Of `CompiledSource`.
  Inspection inspection{};
  bool is_file = false;
};

namespace {

namespace fs = std::filesystem;

/// The log should speak of the source by its own name.
std::string with_line_marker(std::string_view source, std::string_view name) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (source.starts_with(byte_order_mark)) source.remove_prefix(byte_order_mark.size());
  std::string text = "#line 1 \"";
  for (const char byte : name) text += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  return fmt::format("{}\"\n{}", text, source);
}

SourceJob make_job(std::string_view text, const fs::path& path, const SourceOptions& options) {
  std::string name = path.empty() ? "source.cl" : path.filename();
  if (text.size() > max_source_size)
    fail(errc::build, "cannot compile '{}': the source is too large: it has over {} MiB", name,
         max_source_size >> 20);
  std::map<std::string, std::string> given = options.include_files;
  given.merge(own_headers());
  SourceFiles files(with_line_marker(text, name), given,
                    path.empty() ? fs::current_path() : fs::absolute(path).parent_path());
  return {std::move(name), std::move(files), options.build_options, options.linkable};
}

/// Folders within the source's own are named from there, so that the cache serves a moved project.
ClangOptions options_of(const SourceJob& job, Quotes quotes) {
  ClangOptions options = parse_options(job.options, quotes);
  const std::string prefix = job.files.folder() / "";
  for (fs::path& folder : options.include_folders)
    if (folder.native().starts_with(prefix)) folder = "./" + folder.native().substr(prefix.size());
  options.include_folders.emplace(options.include_folders.begin(), ".");
  return options;
}

ClangOutput run_clang(Source& source, const ClangOptions& options, Builtins builtins) {
  std::vector<std::string> arguments =
      language_arguments(source.inspection.added_to(options).arguments, builtins);
  if (source.external_clang.empty())
    return run_embedded_clang(source.job, std::move(arguments), options.include_folders);
  return run_external_clang(source.external_clang, source.job, std::move(arguments),
                            options.include_folders);
}

ClangOutput run_clang_with_enough_builtins(Source& source, const ClangOptions& options) {
  for (Builtins builtins = Builtins::on_demand;;) try {
      return run_clang(source, options, builtins);
    } catch (const Error& error) {
      const std::optional<Builtins> more = builtins_to_try(builtins, error.what());
      if (!more) throw;
      builtins = *more;
    }
}

/// `-DNAME="text"` may be meant as a string, if the source compiles no other way.
ClangOutput run_clang_with_either_quoting(Source& source) {
  try {
    return run_clang_with_enough_builtins(source, source.options);
  } catch (const Error& first) {
    const ClangOptions literal = options_of(source.job, Quotes::kept);
    if (literal == source.options) throw;
    try {
      return run_clang_with_enough_builtins(source, literal);
    } catch (const Error&) {
      throw Error(first);
    }
  }
}

CompiledSource compile_source(const std::shared_ptr<Source>& source) {
  SourceCache cache(source->external_clang.empty() ? embedded_clang_path() : source->external_clang,
                    source->job, source->inspection.added_to(source->options));
  if (std::optional<CompiledSource> cached = cache.find()) return std::move(*cached);

  struct Result {
    CompiledSource compiled;
    bool is_repeatable = false;
  };
  const auto result = std::make_shared<Result>();
  source->job.files.take_paths();
  run_on_compiler_thread(source->job.name, [source, result] {
    ClangOutput output = run_clang_with_either_quoting(*source);
    try {
      *result = {{emit_opencl_c(as_bytes(output.bitcode), source->job.name, source->job.linkable,
                                source->options.approximate_division, source->inspection),
                  std::move(output.log), source->job.files.take_paths()},
                 output.is_repeatable};
    } catch (const Error& error) {
      fail(errc::build, "cannot use what clang made of '{}': {}", source->job.name, error.what());
    }
  });
  if (result->is_repeatable) cache.store(result->compiled);
  return std::move(result->compiled);
}

Loaded load_units(const std::shared_ptr<Source>& source) {
  const std::uint64_t start = host_time();
  CompiledSource compiled = compile_source(source);
  if (journal::is_profiling()) journal::write("source", source->job.name, start, host_time());
  source->paths = std::move(compiled.paths);

  Loaded loaded{.log = std::move(compiled.log)};
  try {
    loaded.units.push_back(
        make_unit(source->inspection.finish(compiled.code.module, source->job, source->is_file)));
  } catch (const Error& error) {
    fail(errc::build, "cannot use what clang made of '{}': {}", source->job.name, error.what());
  }
  loaded.units.front().source = source;
  for (const llvm_to_spirv::Refusal& refusal : compiled.code.refused)
    loaded.units.push_back(refused_unit(refusal));
  return loaded;
}

} // namespace

Loaded compile_opencl_c(std::string_view text, const fs::path& path,
                        const SourceOptions& options) try {
  SourceJob job = make_job(text, path, options);
  ClangOptions parsed = options_of(job, Quotes::dropped);
  const auto source =
      std::make_shared<Source>(Source{std::move(job), std::move(parsed), external_clang_path()});
  source->inspection = inspection_for(source->options, Diagnostics::from_environment());
  source->is_file = !path.empty();
  return load_units(source);
} catch (const fs::filesystem_error& error) {
  fail(errc::invalid, "cannot compile OpenCL C: {}", error.what());
}

std::optional<Unit> compile_again(const Source& source, const Diagnostics& diagnostics) {
  const Inspection wanted = inspection_for(source.options, diagnostics);
  if (wanted.detail <= source.inspection.detail &&
      wanted.keeps_accesses <= source.inspection.keeps_accesses)
    return std::nullopt;
  const auto copy = std::make_shared<Source>(source);
  copy->inspection = wanted;
  return load_units(copy).units.front();
}

cache::Key digest_of(const Source& source) {
  SourceFiles files = source.job.files;
  std::set<std::pair<std::string, std::string_view>> texts; // By name, wherever they lie.
  for (const auto& [name, file] : files.given())
    if (name == SourceFiles::source_name)
      texts.emplace("", std::string_view(file.text).substr(file.text.find('\n') + 1));
    else if (!name.starts_with("specfold/") && !file.text.empty())
      texts.emplace(fs::path(name).filename(), file.text);
  for (const std::string& path : source.paths)
    if (const std::string& text = files.look_up(path).text; !text.empty())
      texts.emplace(fs::path(path).filename(), text);

  cache::KeyBuilder key;
  key.value(texts.size());
  for (const auto& [name, text] : texts) key.text(name).text(text);
  for (const std::string& argument : source.options.arguments) key.text(argument);
  if (source.options.approximate_division) key.value(true);
  return key.finish();
}

std::optional<spirv::Module> released_module(const Source& source) try {
  return make_unit(compile_as_released(source.job)).module;
} catch (const Error& error) {
  if (error.code() != errc::build && error.code() != errc::invalid) throw;
  return std::nullopt;
}

} // namespace specfold::frontend
