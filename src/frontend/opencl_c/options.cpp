#include "frontend/opencl_c/options.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <array>

namespace specfold::frontend {
namespace {

constexpr auto plain_options =
    std::to_array<std::string_view>({"-O0",
                                     "-O1",
                                     "-O2",
                                     "-O3",
                                     "-Os",
                                     "-w",
                                     "-ffp-contract=off",
                                     "-ffp-contract=on",
                                     "-ffp-contract=fast",
                                     "-ffast-math",
                                     "-cl-std=CL1.0",
                                     "-cl-std=CL1.1",
                                     "-cl-std=CL1.2",
                                     "-cl-std=CL2.0",
                                     "-cl-std=CL3.0",
                                     "-cl-std=CLC++",
                                     "-cl-std=CLC++1.0",
                                     "-cl-std=CLC++2021",
                                     "-cl-single-precision-constant",
                                     "-cl-denorms-are-zero",
                                     "-cl-fp32-correctly-rounded-divide-sqrt",
                                     "-cl-mad-enable",
                                     "-cl-no-signed-zeros",
                                     "-cl-unsafe-math-optimizations",
                                     "-cl-finite-math-only",
                                     "-cl-fast-relaxed-math",
                                     "-cl-uniform-work-group-size"});

/// These allow what we do not do, or ask for what we always give or cannot use.
constexpr auto options_without_effect = std::to_array<std::string_view>(
    {"-g", "-cl-kernel-arg-info", "-cl-no-subgroup-ifp", "-cl-strict-aliasing"});

/// A word ends at a space, but the value of `-D` or `-I` goes on up to the next option, so that an
/// entry such as "-I/my kernels" needs no quotes.
void split_words(std::string_view text, std::vector<std::string>& words) {
  constexpr std::string_view spaces = " \t\r\n";
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    if (text.empty()) return;
    const bool has_value =
        !text.starts_with('-') || text.starts_with("-D") || text.starts_with("-I");
    std::size_t end = 0;
    for (bool quoted = false; end < text.size(); ++end) {
      if (text[end] == '"') quoted = !quoted;
      if (quoted || spaces.find(text[end]) == spaces.npos) continue;
      const std::string_view rest =
          text.substr(std::min(text.find_first_not_of(spaces, end), text.size()));
      const bool option_follows = rest.size() > 1 && rest[0] == '-' &&
                                  std::isalpha(static_cast<unsigned char>(rest[1])) != 0;
      if (!has_value || end == 2 || rest.empty() || option_follows) break;
    }
    words.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
}

std::string unquoted(const std::string& text) {
  const bool is_quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

/// "-Wl,", "-Wp," and "-Wa," are not warnings: they pass on options of any kind.
bool is_warning(std::string_view option) {
  return option.starts_with("-W") && option.find(',') == option.npos;
}

} // namespace

ClangOptions parse_options(std::span<const std::string> options) {
  std::vector<std::string> words;
  for (const std::string& option : options) split_words(option, words);

  ClangOptions parsed;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string flag = word->substr(0, 2);
    if (flag == "-D" || flag == "-U" || flag == "-I") {
      if (*word == flag) ++word;
      if (word == words.end()) fail(errc::invalid, "the OpenCL C option '{}' needs a value", flag);
      const std::string value = word->substr(word->starts_with(flag) ? 2 : 0);
      if (value.empty() || value.starts_with('@') || value.find('\0') != std::string::npos)
        fail(errc::invalid, "'{}' is not a value for the OpenCL C option '{}'", value, flag);
      if (flag == "-I")
        parsed.include_folders.emplace_back(unquoted(value));
      else
        parsed.arguments.push_back(flag + value);
    } else if (*word == "-cl-opt-disable") {
      parsed.arguments.emplace_back("-O0");
    } else if (std::ranges::count(plain_options, *word) != 0 || is_warning(*word)) {
      parsed.arguments.push_back(*word);
    } else if (std::ranges::count(options_without_effect, *word) == 0) {
      fail(errc::invalid, "'{}' is not an option of the OpenCL C compiler", *word);
    }
  }
  return parsed;
}

} // namespace specfold::frontend
