#include "commands.hpp"
#include "output.hpp"
#include "support/files.hpp"
#include "values.hpp"

namespace specfold::tools {
namespace {

std::string_view format_of(const Options& options) {
  if (!options.emit.empty()) return options.emit;
  const std::string extension = lower_case_extension(options.output);
  if (extension == ".spv") return "spirv";
  if (extension == ".spvasm") return "spvasm";
  if (extension == ".ll") return "llvm";
  if (extension == ".s") return "asm";
  if (extension == ".ptx" || options.target.starts_with("cuda")) return "ptx";
  throw UsageError("say what to make with --emit, or with -o and a name that ends in .spv, "
                   ".spvasm, .ll, .s or .ptx");
}

void compile_to_spirv(const Options& options, const std::string& output, bool as_assembly) {
  if (!options.kernel.empty() || !options.local_size.empty() || options.vector_width != 0 ||
      options.target != "cpu")
    throw UsageError("--kernel, --local, --vector-width and --target do not apply to SPIR-V; "
                     "'specfold split' writes a module for each kernel");
  report_files(write_modules(to_spirv(options.input.load()), output, as_assembly), output,
               options.json);
}

} // namespace

void compile_command(const Options& options) {
  const std::string output = options.output.empty() ? "-" : options.output;
  const std::string_view format = format_of(options);
  if (format.starts_with("sp")) return compile_to_spirv(options, output, format == "spvasm");
  if (format == "ptx" && !options.target.starts_with("cuda:"))
    throw UsageError("PTX needs a target such as --target cuda:sm_90");

  const CompileOptions choices{options.target,
                               format == "llvm" ? Emit::llvm : Emit::assembly,
                               parse_range(options.local_size, "--local"),
                               {options.vector_width}};
  const InputBundle bundle = options.input.load();
  const std::string kernel = choose_kernel(bundle, options.kernel);
  write_output(output, as_bytes(compile(bundle, kernel, choices)));
  report_files({{output, {bundle.kernel(kernel).raw_name}}}, output, options.json);
}

} // namespace specfold::tools
