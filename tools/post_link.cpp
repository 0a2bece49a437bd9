#include "commands.hpp"

#include "specfold/post_link.hpp"
#include "support/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace specfold::tools {
namespace {

constexpr std::string_view post_link_help =
    R"(Splits SYCL device code into images and lowers their specialization constants.
Usage: specfold post-link [FLAGS] [INPUT.bc | INPUT.ll | -]
       sycl-post-link [FLAGS] [INPUT.bc | INPUT.ll | -]

Flags take one dash or two.
  -split=auto|source|kernel|none  What shares an image; by default, everything does
  -spec-const=native|emulation    How constants are lowered (formerly rt|default)
  -generate-device-image-default-spec-consts
                                  Add a copy of each image with the defaults built in
  -o [TARGET,]FILE                The table; may be repeated
  -out-dir FOLDER                 Where the images go; by default, beside the table
  -properties, -symbols           Write .prop and .sym files
  -S, -spirv                      Write LLVM text or SPIR-V, not bitcode
  -ir-output-only                 Write one module to FILE, and no table
  -f                              Allow binary output on a terminal
  -emit-only-kernels-as-entry-points
  -emit-param-info, -emit-program-metadata, -emit-kernel-names,
  -emit-exported-symbols, -emit-imported-symbols, -device-globals
                                  Add property sets
  -allow-device-image-dependencies
                                  List undefined functions as imports
  -device-lib-dir FOLDER          Link what the input lacks from DPC++'s device library
  -O0 to -O3, -Os, -Oz, -split-esimd, -lower-esimd, -ompoffload-*
                                  Accepted; ESIMD and OpenMP code is refused
)";

/// The flags follow LLVM's conventions, which CLI11 cannot be made to.
class PostLinkFlags {
public:
  std::string input;
  PostLinkOptions options;
  TableOptions tables{.properties = false, .symbols = false};
  bool help = false;
  bool version = false;
  bool module_only = false;
  bool force = false;

  explicit PostLinkFlags(std::span<char* const> arguments) : rest_(arguments) {
    while (!rest_.empty()) parse(next());
    if (help || version) return;
    if (input.empty()) input = "-";
    if (text_ && spirv_) throw UsageError("-S cannot be used with -spirv");
    if (text_) options.format = PostLinkOptions::Format::text;
    if (spirv_) options.format = PostLinkOptions::Format::spirv;
    if (split_ == "kernel") options.split = PostLinkOptions::Split::kernel;
    if (split_ == "source" || (split_ == "auto" && !module_only))
      options.split = PostLinkOptions::Split::source;
    if (tables.outputs.empty())
      tables.outputs.push_back({std::filesystem::path(input == "-" ? "stdin" : input).stem() +=
                                module_only ? ".out" : ".files"});
    if (module_only) check_module_only();
    if (!module_only && !asks_for_work()) throw UsageError("no action was given; try -help");
    tables.properties |= implied_properties_;
  }

private:
  std::string_view next() {
    const std::string_view argument = rest_.front();
    rest_ = rest_.subspan(1);
    return argument;
  }

  void parse(std::string_view argument) {
    if (!argument.starts_with('-') || argument == "-") {
      if (!input.empty()) throw UsageError(fmt::format("'{}' is a second input", argument));
      input = argument;
      return;
    }
    const std::string_view flag = argument.substr(argument.starts_with("--") ? 2 : 1);
    const std::string_view name = flag.substr(0, flag.find('='));
    const bool has_value = name != flag;
    const std::string_view value = has_value ? flag.substr(name.size() + 1) : "";
    if (const auto found = switches_.find(name); found != switches_.end()) {
      if (has_value) check_choice(name, value, {"true", "false", "1", "0"});
      *found->second = value != "false" && value != "0";
    } else if (is_among(name, {"o", "out-dir", "split", "spec-const", "device-lib-dir"})) {
      if (!has_value && rest_.empty()) throw UsageError(fmt::format("-{} needs a value", name));
      set(name, has_value ? value : next());
    } else if (!is_among(name, {"O0", "O1", "O2", "O3", "Os", "Oz"}) &&
               !name.starts_with("ompoffload-")) {
      throw UsageError(fmt::format("unknown flag '{}'; try -help", argument));
    }
  }

  void set(std::string_view name, std::string_view value) {
    if (name == "out-dir") tables.folder = value;
    if (name == "device-lib-dir") options.device_library_folder = value;
    if (name == "split") {
      check_choice(name, value, {"auto", "source", "kernel", "none"});
      split_ = value;
    }
    if (name == "spec-const") {
      check_choice(name, value, {"native", "emulation", "rt", "default"});
      options.constants = is_among(value, {"native", "rt"}) ? PostLinkOptions::Constants::native
                                                            : PostLinkOptions::Constants::emulation;
      // The tool that had these spellings had no -properties, and always wrote them.
      implied_properties_ = is_among(value, {"rt", "default"});
    }
    if (name == "o") {
      const std::size_t end = value.find_first_of(",/.");
      const bool has_target = end != std::string_view::npos && value[end] == ',';
      tables.outputs.push_back({has_target ? value.substr(end + 1) : value,
                                std::string(has_target ? value.substr(0, end) : "")});
    }
  }

  static bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
  }

  static void check_choice(std::string_view name, std::string_view value,
                           std::initializer_list<std::string_view> choices) {
    if (!is_among(value, choices))
      throw UsageError(fmt::format("-{} takes {}, not '{}'", name, fmt::join(choices, "|"), value));
  }

  static constexpr std::array table_flags{"symbols",
                                          "properties",
                                          "split-esimd",
                                          "emit-param-info",
                                          "emit-kernel-names",
                                          "emit-program-metadata",
                                          "emit-exported-symbols",
                                          "emit-imported-symbols",
                                          "generate-device-image-default-spec-consts"};

  void check_module_only() const {
    if (options.split != PostLinkOptions::Split::none)
      throw UsageError(fmt::format("-ir-output-only cannot be used with -split={}", split_));
    for (const char* flag : table_flags)
      if (*switches_.at(flag))
        throw UsageError(fmt::format("-ir-output-only cannot be used with -{}", flag));
    if (tables.outputs.size() > 1) throw UsageError("-ir-output-only writes one file");
  }

  bool asks_for_work() const {
    return options.split != PostLinkOptions::Split::none || spirv_ || lower_esimd_ ||
           options.constants != PostLinkOptions::Constants::keep || options.device_globals ||
           std::ranges::any_of(table_flags, [&](const char* flag) { return *switches_.at(flag); });
  }

  std::span<char* const> rest_;
  std::string_view split_ = "none";
  bool text_ = false;
  bool spirv_ = false;
  bool split_esimd_ = false;
  bool lower_esimd_ = false;
  bool implied_properties_ = false;
  const std::map<std::string_view, bool*> switches_{
      {"h", &help},
      {"help", &help},
      {"version", &version},
      {"S", &text_},
      {"spirv", &spirv_},
      {"f", &force},
      {"ir-output-only", &module_only},
      {"properties", &tables.properties},
      {"symbols", &tables.symbols},
      {"split-esimd", &split_esimd_},
      {"lower-esimd", &lower_esimd_},
      {"generate-device-image-default-spec-consts", &options.default_images},
      {"emit-only-kernels-as-entry-points", &options.only_kernels_as_entry_points},
      {"allow-device-image-dependencies", &options.image_dependencies},
      {"emit-param-info", &options.parameter_info},
      {"emit-program-metadata", &options.program_metadata},
      {"emit-kernel-names", &options.kernel_names},
      {"emit-exported-symbols", &options.exported_symbols},
      {"emit-imported-symbols", &options.imported_symbols},
      {"device-globals", &options.device_globals},
  };
};

void write_module(const PostLinkFlags& flags, const Bytes& code) {
  const std::filesystem::path& path = flags.tables.outputs.front().table;
  if (path != "-") return write_file(path, code);
  if (flags.options.format != PostLinkOptions::Format::text && !flags.force &&
      isatty(STDOUT_FILENO) != 0)
    throw UsageError("binary output would go to a terminal; use -S, or -f to allow it");
  if (std::fwrite(code.data(), 1, code.size(), stdout) != code.size() || std::fflush(stdout) != 0)
    throw std::runtime_error("cannot write to standard output");
}

} // namespace

int post_link_command(std::span<char* const> arguments) {
  const PostLinkFlags flags(arguments);
  if (flags.help || flags.version) {
    fmt::print("{}", flags.help ? post_link_help : "specfold " SPECFOLD_VERSION "\n");
    return 0;
  }
  const bool piped = flags.input == "-";
  const PostLinkResult result = post_link(read_file(piped ? "/dev/stdin" : flags.input),
                                          piped ? "<stdin>" : flags.input, flags.options);
  for (const std::string& warning : result.warnings) fmt::print(stderr, "warning: {}\n", warning);
  if (flags.module_only)
    write_module(flags, result.images.front().code);
  else
    write_tables(result, flags.tables);
  return 0;
}

} // namespace specfold::tools
