#include "frontend/opencl_c/language.hpp"

#include "frontend/opencl_c/optimize.hpp"

#include <fmt/core.h>

#include <array>

namespace specfold::frontend {
namespace {

/// What clang's driver gives for `--target=spir64 -O2`. Clang's own SPIR-V is silently wrong for
/// some OpenCL C, so we take its LLVM IR.
constexpr auto driver_arguments = std::to_array<std::string_view>({
    "-triple=spir64",
    "-xcl",
    "-O2",
    "-Wspir-compat",
    "-mrelocation-model",
    "static",
    "-mframe-pointer=all",
    "-ffp-contract=on",
    "-fno-rounding-math",
    "-nostdsysteminc",
    "-ferror-limit",
    "19",
    "-finclude-default-header",
    "-fdeclare-opencl-builtins",
    "-fgnuc-version=4.2.1",
    "-fno-threadsafe-statics",
});

constexpr auto dialect_arguments = std::to_array<std::string_view>({
    "-D__OPENCL_VERSION__=300",
    "-D__IMAGE_SUPPORT__=1",
    "-DCL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE=1073741824",
    "-Dcl_khr_image2d_from_buffer",
    // Clang offers these only from OpenCL C 2.0, but the devices have them in every version.
    "-Dcl_khr_depth_images",
    "-Dcl_intel_required_subgroup_size",
    "-Dcl_khr_subgroups",
    "-Dcl_khr_subgroup_ballot",
    "-Dcl_khr_subgroup_clustered_reduce",
    "-Dcl_khr_subgroup_extended_types",
    "-Dcl_khr_subgroup_non_uniform_arithmetic",
    "-Dcl_khr_subgroup_non_uniform_vote",
    "-Dcl_khr_subgroup_rotate",
    "-Dcl_khr_subgroup_shuffle",
    "-Dcl_khr_subgroup_shuffle_relative",
    // Drivers whose clang is older than these errors run such programs.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    "-Wno-error=return-mismatch",
});

/// Clang claims every extension for SPIR. Only the macros go: the types of pipes stay,
/// so that a kernel that has them is refused alone, and so do blocks.
constexpr auto absent_features = std::to_array<std::string_view>({
    "__opencl_c_ext_image_raw10_raw12",
    "__opencl_c_ext_image_unorm_int_2_101010",
    "__opencl_c_ext_image_unsigned_10x6_12x4_14x2",
    "cl_khr_gl_msaa_sharing",
    "cl_khr_mipmap_image",
    "cl_khr_mipmap_image_writes",
    "cl_khr_srgb_image_writes",
    "__opencl_c_pipes",
    "__opencl_c_device_enqueue",
    "cl_khr_kernel_clock",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_work_group",
    "__opencl_c_kernel_clock_scope_sub_group",
    "cl_khr_subgroup_named_barrier",
    "cles_khr_int64",
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "cl_intel_device_side_avc_motion_estimation",
    "__cl_clang_function_pointers",
    "__cl_clang_variadic_functions",
});

constexpr const char* intel_sub_groups_name = "specfold/intel_sub_groups.h";
constexpr const char* all_builtins_name = "specfold/all_builtins.h";

} // namespace

std::map<std::string, std::string> own_headers() {
  std::string all_builtins = "#include <opencl-c.h>\n";
  for (const std::string_view macro : absent_features)
    all_builtins += fmt::format("#undef {}\n", macro);
  return {{
              "specfold/constant.h",
#include "constant.inc"
          },
          {
              intel_sub_groups_name,
#include "intel_sub_groups.inc"
          },
          {all_builtins_name, std::move(all_builtins)}};
}

std::optional<Builtins> builtins_to_try(Builtins tried, std::string_view log) {
  const auto says = [&](const char* text) { return log.find(text) != log.npos; };
  if (tried == Builtins::on_demand && says("'intel_sub_group_")) return Builtins::intel_sub_groups;
  if (tried != Builtins::all &&
      (says("undeclared identifier") || says("unknown type name") || says("no matching function")))
    return Builtins::all;
  return std::nullopt;
}

std::vector<std::string> language_arguments(std::span<const std::string> given, Builtins builtins) {
  std::vector<std::string> arguments(driver_arguments.begin(), driver_arguments.end());
  arguments.insert(arguments.end(), dialect_arguments.begin(), dialect_arguments.end());
  arguments.insert(arguments.end(), unoptimized_ir_arguments.begin(),
                   unoptimized_ir_arguments.end());
  if (builtins == Builtins::intel_sub_groups)
    arguments.insert(arguments.end(), {"-include", intel_sub_groups_name});
  if (builtins == Builtins::all)
    arguments.insert(arguments.end(), {"-include", all_builtins_name});
  else
    for (const std::string_view macro : absent_features)
      arguments.push_back(fmt::format("-U{}", macro));
  arguments.insert(arguments.end(), given.begin(), given.end());
  return arguments;
}

std::vector<std::string> released_arguments(std::span<const std::string> given) {
  std::vector<std::string> arguments(driver_arguments.begin(), driver_arguments.end());
  arguments.insert(arguments.end(), {"-mconstructor-aliases", "-fgnu89-inline"});
  arguments.insert(arguments.end(), given.begin(), given.end());
  return arguments;
}

} // namespace specfold::frontend
