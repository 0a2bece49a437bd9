#include "api/opencl/options.hpp"

#include "api/opencl/error.hpp"

#include <algorithm>
#include <array>
#include <sstream>

namespace specfold::icd {
namespace {

/// These give leave that the linker does not take, or ask for what it always gives.
constexpr auto link_options_without_effect = std::to_array<std::string_view>(
    {"-cl-denorms-are-zero", "-cl-no-signed-zeros", "-cl-no-signed-zeroes",
     "-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math",
     "-cl-no-subgroup-ifp", "-cl-kernel-arg-info", "-cl-opt-disable", "-g"});

} // namespace

bool asks_for_uniform_groups(const std::string& options, bool is_source) {
  constexpr std::string_view version = "-cl-std=";
  bool is_before_2_0 = is_source;
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (word == "-cl-uniform-work-group-size") return true;
    if (word.starts_with(version))
      is_before_2_0 = word.find_first_of("23+") == word.npos || word.ends_with("1.2");
  }
  return is_before_2_0;
}

bool asks_for_correct_rounding(const std::string& options) {
  return options.find("-cl-fp32-correctly-rounded-divide-sqrt") != std::string::npos;
}

cl_program_binary_type link_result(const std::string& options) {
  bool is_library = false;
  bool is_for_library = false;
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (word == "-create-library")
      is_library = true;
    else if (word == "-enable-link-options")
      is_for_library = true;
    else
      require(std::ranges::count(link_options_without_effect, word) != 0, CL_INVALID_LINKER_OPTIONS,
              "'{}' is not an option of the linker", word);
  }
  require(is_library || !is_for_library, CL_INVALID_LINKER_OPTIONS,
          "-enable-link-options needs -create-library");
  return is_library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

} // namespace specfold::icd
