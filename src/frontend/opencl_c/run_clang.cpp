#include "frontend/opencl_c/run_clang.hpp"

#include "support/fail.hpp"
#include "support/fork.hpp"
#include "support/isolation.hpp"

#include <dlfcn.h>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;

constexpr const char* clang_library_name = "specfold_clang.so";

/// It lies beside the library. Tests that link the layers directly are in bin/.
fs::path locate_clang_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&locate_clang_library), &self);
  const fs::path folder = fs::absolute(self.dli_fname).parent_path();
  for (fs::path path : {folder / clang_library_name, folder / "../lib" / clang_library_name})
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  fail(errc::feature_not_supported,
       "compiling OpenCL C needs {}, which is part of specfold but missing from {}",
       clang_library_name, folder.string());
}

auto open_clang_library() {
  void* library = dlopen(embedded_clang_path().c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "specfold_clang_compile");
  if (entry == nullptr)
    fail(errc::feature_not_supported, "cannot load the OpenCL C compiler: {}", dlerror());
  return reinterpret_cast<decltype(&specfold_clang_compile)>(entry);
}

} // namespace

void finish_clang_output(ClangOutput& output, const SourceJob& job, std::string_view given_folder) {
  const std::string prefix = std::string(given_folder) + '/';
  for (std::size_t at = 0; (at = output.log.find(prefix, at)) != std::string::npos;)
    output.log.erase(at, prefix.size());
  if (output.bitcode.empty()) fail(errc::build, "cannot compile '{}':\n{}", job.name, output.log);
}

const fs::path& embedded_clang_path() {
  const DelayFork while_initializing;
  static const auto* const path = new fs::path(locate_clang_library());
  return *path;
}

ClangOutput run_embedded_clang(SourceJob& job, std::vector<std::string> arguments,
                               std::span<const fs::path> folders, bool as_released) {
  static const auto compile = open_clang_library();
  arguments.insert(arguments.end(), {"-nobuiltininc", "-internal-isystem",
                                     std::string(embedded_clang::header_folder),
                                     fmt::format("-I{}", SourceFiles::given_folder)});
  for (const fs::path& folder : folders) arguments.insert(arguments.end(), {"-I", folder});
  arguments.push_back(fmt::format("{}/{}", SourceFiles::given_folder, SourceFiles::source_name));

  embedded_clang::Response response;
  compile({arguments, std::bind_front(&SourceFiles::look_up, &job.files), as_released}, response);
  ClangOutput output{std::move(response.bitcode), std::move(response.log)};
  finish_clang_output(output, job, SourceFiles::given_folder);
  return output;
}

void run_on_compiler_thread(std::string_view name, std::function<void()> work) {
  constexpr IsolationLimits limits{embedded_clang::stack_size, std::chrono::seconds(120)};
  if (const std::optional<std::string> failure = run_isolated(limits, std::move(work)))
    fail(errc::build, "cannot compile '{}': the compiler {}", name, *failure);
}

} // namespace specfold::frontend
