#include "frontend/opencl_c/inspection.hpp"

#include "cache/disk.hpp"
#include "frontend/opencl_c/open_values.hpp"
#include "frontend/opencl_c/optimize.hpp"
#include "llvm_host/passes.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "llvm_to_spirv/source_lines.hpp"
#include "spirv/lines.hpp"
#include "support/files.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {
namespace {

/// A debugger lists only what is in a file. Without a cache, it still knows the lines' numbers.
std::string save_for_debugger(const std::string& name, std::string_view text) try {
  if (cache::folder().empty()) return name;
  const std::filesystem::path path = cache::folder() / "sources" /
                                     fmt::format("{:016x}", cache::hash(as_bytes(text)).low) /
                                     std::filesystem::path(name).filename();
  std::filesystem::create_directories(path.parent_path());
  if (!std::filesystem::exists(path)) write_file(path, as_bytes(text));
  return path;
} catch (const std::runtime_error&) {
  return name;
}

} // namespace

Inspection inspection_for(const ClangOptions& options, const Diagnostics& diagnostics) {
  Inspection inspection{std::max(options.debug, diagnostics.detail()),
                        diagnostics.checks != Checks::none};
  // A debugger's variables are in memory, where checks would lose track of pointers.
  if (inspection.keeps_accesses) inspection.detail = std::min(inspection.detail, Detail::lines);
  return inspection;
}

ClangOptions Inspection::added_to(ClangOptions options) const {
  if (detail == Detail::none) return options;
  std::vector<std::string>& arguments = options.arguments;
  // With any other folder, clang would name files relative to it.
  arguments.emplace_back("-fdebug-compilation-dir=/");
  if (detail == Detail::variables)
    arguments.insert(arguments.end(), {"-debug-info-kind=limited", "-O0"});
  else
    arguments.emplace_back("-debug-info-kind=line-tables-only");
  if (keeps_accesses) arguments.emplace_back("-D__SPECFOLD_CHECKED__");
  return options;
}

void Inspection::optimize(llvm::Module& module) const {
  if (detail != Detail::none) llvm_to_spirv::keep_debug_info(module);
  // Clang's kernel only calls a function that has its body, and a debugger should show one frame.
  for (llvm::Function& function : module)
    if (detail == Detail::variables && llvm_to_spirv::is_kernel(function) &&
        module.getFunction(("__clang_ocl_kern_imp_" + function.getName()).str()) != nullptr)
      llvm::stripDebugInfo(function);
  if (!keeps_accesses) return optimize_opencl_c(module);
  define_open_values(module);
  llvm_host::Passes().run(module, "function(lower-expect,mem2reg,undef-to-zero),globaldce");
}

spirv::Module Inspection::finish(const spirv::Module& module, SourceJob& job, bool is_file) const {
  if (detail == Detail::none) return module;
  const std::string given_prefix = fmt::format("{}/", SourceFiles::given_folder);
  const auto given = [&](const std::string& name, const std::string& text) {
    return spirv::SourceFile{detail >= Detail::lines ? save_for_debugger(name, text) : name, text};
  };
  const auto complete = [&](const std::string& path) -> spirv::SourceFile {
    const std::string full_path = (job.files.folder() / path).lexically_normal();
    if (path == job.name) {
      const std::string& marked = job.files.given().at(std::string(SourceFiles::source_name)).text;
      const std::string text = marked.substr(marked.find('\n') + 1);
      return is_file ? spirv::SourceFile{full_path, text} : given(path, text);
    }
    const std::string& text = job.files.look_up(path).text;
    if (path.starts_with(given_prefix)) return given(path.substr(given_prefix.size()), text);
    return {text.empty() ? path : full_path, text};
  };
  return spirv::with_detail(spirv::with_sources(module, complete), detail);
}

} // namespace specfold::frontend
