#include "commands.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <cstdio>

namespace specfold::tools {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

struct SelfParsingCommand {
  const char* name;
  const char* summary;
  int (*run)(std::span<char* const> arguments);
};

constexpr std::array self_parsing_commands{
    SelfParsingCommand{"exec", "Run an OpenCL program on specfold", exec_command},
    SelfParsingCommand{"post-link", "Split SYCL device code and lower its constants",
                       post_link_command},
    SelfParsingCommand{"tune", "Search for the fastest constants and group size", tune_command},
};

constexpr const char* argument_help = R"(Arguments, one for each parameter of the kernel:
  3, -0.5, 0xff, true      a scalar
  1,2,3                    the scalars of a vector or a struct, in order
  in.npy                   an array, or the bytes of a struct
  out.npy=float32:480x640  an array of zeros, saved afterwards
  out.npy=in.npy           a copy of in.npy, saved afterwards
  local:1024               that many bytes of local memory
  null                     a null pointer)";

class Parser {
public:
  Parser() {
    app_.set_version_flag("--version", "specfold " SPECFOLD_VERSION);
    app_.require_subcommand(0, 1);
    add_command("devices", "List the devices, and say why others are missing", devices_command);
    add_input(add_command("inspect", "Show a module's kernels and constants", inspect_command));
    add_run();
    add_writers();
    add_compile();
    add_driver();
    add_command("cache", "Show or clear the disk cache", cache_command)
        .add_option("action", options_.action, "What to do")
        ->check(CLI::IsMember({"show", "clear"}));
    for (const SelfParsingCommand& command : self_parsing_commands)
      app_.add_subcommand(command.name, command.summary);
  }

  int run(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : usage_status;
    }
    if (!app_.get_subcommands().empty()) return 0;
    fmt::print(stderr, "{}", app_.help());
    return usage_status;
  }

private:
  CLI::App& add_command(const char* name, const char* summary, void (*run)(const Options&)) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.add_flag("--json", options_.json, "Print JSON");
    command.callback([this, run] { run(options_); });
    return command;
  }

  CLI::App& add_input(CLI::App& command) {
    Input& input = options_.input;
    const auto add_list = [&](const char* flag, auto& list, const char* form, const char* help) {
      command.add_option(flag, list, help)->type_name(form)->allow_extra_args(false);
    };
    command.add_option("file", input.path, "A .spv, .spvasm, .cl, .bc, .ll or .table file")
        ->required();
    add_list("--set", input.settings, "NAME=VALUE", "Set a constant, by name or SpecId");
    add_list("-D", input.macros, "MACRO[=TEXT]", "Define a macro for OpenCL C");
    add_list("-I", input.include_folders, "FOLDER", "Search a folder for OpenCL C headers");
    add_list("--options", input.compiler_options, "TEXT", "OpenCL C options: --options=-O0");
    return command;
  }

  void add_kernel_options(CLI::App& command) {
    command.add_option("-k,--kernel", options_.kernel, "Needed if there are several");
    command.add_option("--local", options_.local_size, "Group size")->type_name("X[,Y[,Z]]");
    command.add_option("--vector-width", options_.vector_width, "CPU lanes; 0 to have them chosen");
  }

  void add_run() {
    CLI::App& command = add_input(add_command("run", "Run a kernel once", run_command));
    command.add_option("arguments", options_.arguments, "The kernel's arguments");
    command.add_option("-d,--device", options_.device, "cpu, cuda, cuda:1, opencl:0, ...");
    command.add_option("--global", options_.global_size, "Number of work-items")
        ->type_name("X[,Y[,Z]]")
        ->required();
    command.add_option("--offset", options_.offset, "First global ID")->type_name("X[,Y[,Z]]");
    add_kernel_options(command);
    command.footer(argument_help);
  }

  void add_writers() {
    add_input(add_command("specialize", "Freeze a module's constants", specialize_command))
        .add_option("-o,--output", options_.output, "A .spv or .spvasm file, or - for stdout")
        ->required();
    add_input(add_command("split", "Write one module for each kernel", split_command))
        .add_option("-o,--output", options_.output, "A folder")
        ->required();
  }

  void add_compile() {
    CLI::App& command = add_input(
        add_command("compile", "Compile to SPIR-V, LLVM IR, assembly or PTX", compile_command));
    command.add_option("-o,--output", options_.output, "A file; stdout by default");
    command.add_option("--emit", options_.emit, "By default, what the output's extension says")
        ->check(CLI::IsMember({"spirv", "spvasm", "llvm", "asm", "ptx"}));
    command.add_option("--target", options_.target, "cpu, cpu:PROCESSOR or cuda:sm_NN");
    add_kernel_options(command);
  }

  void add_driver() {
    CLI::App& command =
        add_command("driver", "Register the OpenCL driver, or print its path", driver_command);
    command.add_option("action", options_.action, "What to do")
        ->check(CLI::IsMember({"install", "uninstall", "path"}))
        ->required();
    CLI::Option* system =
        command.add_flag("--system", options_.system, "For the system, even in an environment");
    command.add_option("--folder", options_.vendors_folder, "In this folder of .icd files")
        ->type_name("FOLDER")
        ->check([](const std::string& folder) { return folder.empty() ? "it is empty" : ""; })
        ->excludes(system);
  }

  CLI::App app_{"Runs SPIR-V kernels with their specialization constants compiled in.", "specfold"};
  Options options_;
};

int dispatch(std::span<char*> arguments) {
  for (const SelfParsingCommand& command : self_parsing_commands)
    if (arguments.size() > 1 && arguments[1] == std::string_view(command.name))
      return command.run(arguments.subspan(2));
  const int status = Parser().run(static_cast<int>(arguments.size()), arguments.data());
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  return status;
}

int report(std::string_view message, int status) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  fmt::print(stderr, "specfold: {}\n", message);
  return status;
}

} // namespace
} // namespace specfold::tools

int main(int count, char** arguments) {
  using namespace specfold::tools;
  try {
    return dispatch({arguments, static_cast<std::size_t>(count)});
  } catch (const UsageError& error) {
    return report(error.what(), usage_status);
  } catch (const std::bad_alloc&) {
    return report("out of memory", failure_status);
  } catch (const std::exception& error) {
    return report(error.what(), failure_status);
  }
}
