#include "frontend/opencl_c/options.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace specfold::frontend {
namespace {

constexpr std::string_view correct_rounding = "-cl-fp32-correctly-rounded-divide-sqrt";

/// `clang -cc1` takes these as they are.
constexpr auto plain_options = std::to_array<std::string_view>({"-O0",
                                                                "-O1",
                                                                "-O2",
                                                                "-O3",
                                                                "-Os",
                                                                "-w",
                                                                "-pedantic",
                                                                "-pedantic-errors",
                                                                "-ffp-contract=off",
                                                                "-ffp-contract=on",
                                                                "-ffp-contract=fast",
                                                                "-cl-single-precision-constant",
                                                                correct_rounding,
                                                                "-cl-mad-enable",
                                                                "-cl-no-signed-zeros",
                                                                "-cl-unsafe-math-optimizations",
                                                                "-cl-finite-math-only",
                                                                "-cl-fast-relaxed-math",
                                                                "-cl-uniform-work-group-size",
                                                                "-fwrapv"});

constexpr auto language_versions = std::to_array<std::string_view>(
    {"CL", "CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"});

struct Alias {
  std::string_view option;
  std::string_view meaning;
};

constexpr auto option_aliases = std::to_array<Alias>({
    {"-cl-opt-disable", "-O0"},
    {"-O", "-O2"},
    {"-O4", "-O3"},
    {"-O5", "-O3"},
    {"-Oz", "-Os"},
    {"-cl-no-signed-zeroes", "-cl-no-signed-zeros"}, // The specification has both spellings.
    {"-fno-strict-aliasing", "-relaxed-aliasing"},
    {"-xclc++", "-cl-std=CLC++"},
    {"-ffast-math", "-menable-no-infs -menable-no-nans -fapprox-func -funsafe-math-optimizations "
                    "-fno-signed-zeros -mreassociate -freciprocal-math -ffp-contract=fast "
                    "-ffast-math -ffinite-math-only -complex-range=basic"},
});

/// These allow what we do not do, or ask for what we always give or cannot use. Those of vendors
/// tune their own compilers, and programs pass them to any. A star stands for any ending.
constexpr auto options_without_effect = std::to_array<std::string_view>({"-cl-denorms-are-zero",
                                                                         "-cl-kernel-arg-info",
                                                                         "-cl-no-subgroup-ifp",
                                                                         "-cl-strict-aliasing",
                                                                         "-m64",
                                                                         "-xcl",
                                                                         "-fstrict-aliasing",
                                                                         "-fno-builtin",
                                                                         "-funroll-loops",
                                                                         "-fno-unroll-loops",
                                                                         "-fdenormal-fp-math=*",
                                                                         "-cl-nv-*",
                                                                         "-nv-*",
                                                                         "-cl-intel-*",
                                                                         "-ze-*",
                                                                         "-profiling",
                                                                         "-auto-prefetch-level=*",
                                                                         "-cl-amd-*",
                                                                         "-fbin-*",
                                                                         "-fno-bin-*",
                                                                         "-save-temps*",
                                                                         "-legacy",
                                                                         "-frontend=*",
                                                                         "-cl-arm-*",
                                                                         "-cl-qcom-*",
                                                                         "-qcom-*"});

constexpr auto debug_options = std::to_array<std::pair<std::string_view, Detail>>({
    {"-g0", Detail::none},
    {"-g1", Detail::lines},
    {"-gline-tables-only", Detail::lines},
    {"-g", Detail::variables},
    {"-g2", Detail::variables},
    {"-g3", Detail::variables},
});

/// Their value may be the next word.
constexpr auto ignored_options_with_value = std::to_array<std::string_view>(
    {"-s", "-cl-nv-arch", "-cl-nv-maxrregcount", "-cl-nv-opt-level", "-cl-nv-cstd",
     "-cl-intel-num-thread-per-eu", "-cl-intel-reqd-eu-thread-count"});

constexpr std::string_view spaces = " \t\r\n";

bool has_no_effect(std::string_view option) {
  return std::ranges::any_of(options_without_effect, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? option.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : option == pattern;
  });
}

/// Where the quoted text or the character at `at` ends.
std::size_t skip_quoted(std::string_view text, std::size_t at) {
  const char first = text[at];
  if (first == '\\') return std::min(at + 2, text.size());
  if (first != '"' && first != '\'') return at + 1;
  // An apostrophe within a word is part of a name.
  if (first == '\'' && at > 2 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0)
    return at + 1;
  for (std::size_t end = at + 1; end < text.size(); end += text[end] == '\\' ? 2 : 1)
    if (text[end] == first) return end + 1;
  return at + 1;
}

bool is_quoted(std::string_view text, char quote) {
  return text.size() >= 2 && text.starts_with(quote) && skip_quoted(text, 0) == text.size();
}

/// A word ends at a space, but the value of `-D` or `-I` goes on up to the next option, so that an
/// entry such as "-I/my kernels" needs no quotes.
void split_words(std::string_view text, std::vector<std::string>& words) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    if (text.empty()) return;
    const bool has_value =
        !text.starts_with('-') || text.starts_with("-D") || text.starts_with("-I");
    std::size_t end = 0;
    for (; end < text.size(); end = skip_quoted(text, end)) {
      if (spaces.find(text[end]) == spaces.npos) continue;
      const std::string_view rest =
          text.substr(std::min(text.find_first_not_of(spaces, end), text.size()));
      const bool option_follows =
          rest.starts_with("\"-") || (rest.size() > 1 && rest[0] == '-' &&
                                      std::isalpha(static_cast<unsigned char>(rest[1])) != 0);
      if (!has_value || (end == 2 && text[0] == '-') || rest.empty() || option_follows) break;
    }
    const std::string_view word = text.substr(0, end);
    const bool is_quoted_option = word.starts_with("\"-") && is_quoted(word, '"');
    words.emplace_back(is_quoted_option ? word.substr(1, end - 2) : word);
    text.remove_prefix(end);
  }
}

/// Drops the backslash of `\"` and `\ `. Those inside a string or a character belong to C.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view part = text.substr(at, skip_quoted(text, at) - at);
    plain += part == "\\\"" || part == "\\ " ? part.substr(1) : part;
    at += part.size();
  }
  return plain;
}

std::string_view without_quotes(std::string_view text) {
  // In single quotes, only a space tells grouping from a constant such as 'a' or ' '.
  const bool groups = is_quoted(text, '"') ||
                      (is_quoted(text, '\'') && text.size() > 3 && text.find(' ') != text.npos);
  return groups ? text.substr(1, text.size() - 2) : text;
}

std::string path_value(std::string_view text) {
  return is_quoted(text, '"') || is_quoted(text, '\'')
             ? std::string(text.substr(1, text.size() - 2))
             : unescaped(text);
}

/// Quotes are dropped from around the whole definition or its value, not from within the value.
std::string macro_definition(std::string_view text) {
  if (is_quoted(text, '"') || is_quoted(text, '\''))
    return unescaped(text.substr(1, text.size() - 2));
  const std::size_t equals = text.find('=');
  if (equals == text.npos) return std::string(text);
  return std::string(text.substr(0, equals + 1)) +
         unescaped(without_quotes(text.substr(equals + 1)));
}

/// "-Wl,", "-Wp," and "-Wa," are not warnings: they pass on options of any kind.
bool is_warning(std::string_view option) {
  return option.starts_with("-W") && option.find(',') == option.npos;
}

/// Drivers differ on the case of the letters.
std::string with_version_in_capitals(std::string option) {
  constexpr std::string_view flag = "-cl-std=";
  if (!option.starts_with(flag)) return "";
  for (char& letter : std::span(option).subspan(flag.size()))
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return std::ranges::count(language_versions, option.substr(flag.size())) != 0 ? option : "";
}

void add_flag(const std::string& option, std::vector<std::string>& arguments) {
  if (const auto* alias = std::ranges::find(option_aliases, option, &Alias::option);
      alias != option_aliases.end())
    split_words(alias->meaning, arguments);
  else if (std::string version = with_version_in_capitals(option); !version.empty())
    arguments.push_back(std::move(version));
  else if (std::ranges::count(plain_options, option) != 0 || is_warning(option))
    arguments.push_back(option);
  else if (!has_no_effect(option))
    fail(errc::invalid, "'{}' is not an option of the OpenCL C compiler", option);
}

} // namespace

ClangOptions parse_options(std::span<const std::string> options, Quotes quotes) {
  std::vector<std::string> words;
  for (const std::string& option : options) split_words(option, words);

  ClangOptions parsed;
  bool asks_to_optimize = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto value_of = [&](const std::string& flag) {
      const bool is_apart = *word == flag;
      if (is_apart && ++word == words.end())
        fail(errc::invalid, "the OpenCL C option '{}' needs a value", flag);
      std::string value = word->substr(word->starts_with(flag) ? flag.size() : 0);
      if (value.empty() || value.starts_with('@') || value.find('\0') != std::string::npos)
        fail(errc::invalid, "'{}' is not a value for the OpenCL C option '{}'", value, flag);
      return value;
    };
    const std::string flag = word->substr(0, 2);
    if (flag == "-D" || flag == "-U") {
      const std::string value = value_of(flag);
      const std::string macro = quotes == Quotes::kept ? value : macro_definition(value);
      if (macro.empty()) fail(errc::invalid, "the OpenCL C option '{}' needs a name", flag);
      parsed.arguments.push_back(flag + macro);
    } else if (flag == "-I") {
      parsed.include_folders.push_back(std::filesystem::current_path() /
                                       path_value(value_of(flag)));
    } else if (*word == "-include") {
      parsed.arguments.insert(parsed.arguments.end(),
                              {"-include", path_value(value_of("-include"))});
    } else if (*word == "-fapprox-divide-sqrt") {
      parsed.approximate_division = std::ranges::count(words, correct_rounding) == 0;
    } else if (*word == "-x") {
      add_flag(flag + value_of(flag), parsed.arguments);
    } else if (std::ranges::count(ignored_options_with_value, *word) != 0) {
      value_of(std::string(*word));
    } else if (const auto* debug = std::ranges::find(debug_options, *word,
                                                     [](const auto& each) { return each.first; });
               debug != debug_options.end()) {
      parsed.debug = debug->second;
    } else {
      add_flag(*word, parsed.arguments);
      if (parsed.arguments.empty() || !parsed.arguments.back().starts_with("-O")) continue;
      asks_to_optimize = parsed.arguments.back() != "-O0";
    }
  }
  if (asks_to_optimize) parsed.debug = std::min(parsed.debug, Detail::lines);
  return parsed;
}

bool is_cpp_for_opencl(std::span<const std::string> arguments) {
  bool is_cpp = false;
  for (const std::string& argument : arguments)
    if (argument.starts_with("-cl-std=")) is_cpp = argument.starts_with("-cl-std=CLC++");
  return is_cpp;
}

} // namespace specfold::frontend
