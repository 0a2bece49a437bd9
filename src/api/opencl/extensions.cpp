#include "api/opencl/extensions.hpp"

#include <fmt/core.h>

#include <array>

namespace specfold::icd {
namespace {

constexpr cl_version v1 = CL_MAKE_VERSION(1, 0, 0);
constexpr cl_version v2 = CL_MAKE_VERSION(2, 0, 0);
constexpr cl_version v3 = CL_MAKE_VERSION(3, 0, 0);

// A test holds these two tables to the macros that the compiler defines.

constexpr auto extension_table = std::to_array<cl_name_version>({
    // Of the interface.
    {v1, "cl_khr_create_command_queue"},
    {v1, "cl_khr_expect_assume"},
    {v1, "cl_khr_extended_versioning"},
    {v1, "cl_khr_icd"},
    {v1, "cl_khr_il_program"},
    {v1, "cl_khr_spirv_linkonce_odr"},
    {v1, "cl_khr_spirv_no_integer_wrap_decoration"},
    {v1, "cl_intel_devicelib_assert"},
    {v1, "cl_intel_global_variable_access"},
    {CL_MAKE_VERSION(1, 2, 0), "cl_intel_unified_shared_memory"},
    // Of the language.
    {v1, "cl_khr_3d_image_writes"},
    {v1, "cl_khr_byte_addressable_store"},
    {v1, "cl_khr_depth_images"},
    {v1, "cl_khr_extended_bit_ops"},
    {v1, "cl_khr_fp16"},
    {v1, "cl_khr_fp64"},
    {v1, "cl_khr_global_int32_base_atomics"},
    {v1, "cl_khr_global_int32_extended_atomics"},
    {v1, "cl_khr_image2d_from_buffer"},
    {v1, "cl_khr_int64_base_atomics"},
    {v1, "cl_khr_int64_extended_atomics"},
    {v2, "cl_khr_integer_dot_product"},
    {v1, "cl_khr_local_int32_base_atomics"},
    {v1, "cl_khr_local_int32_extended_atomics"},
    {v1, "cl_khr_subgroup_ballot"},
    {v1, "cl_khr_subgroup_clustered_reduce"},
    {v1, "cl_khr_subgroup_extended_types"},
    {v1, "cl_khr_subgroup_non_uniform_arithmetic"},
    {v1, "cl_khr_subgroup_non_uniform_vote"},
    {v1, "cl_khr_subgroup_rotate"},
    {v1, "cl_khr_subgroup_shuffle"},
    {v1, "cl_khr_subgroup_shuffle_relative"},
    {v1, "cl_khr_subgroups"},
    {v1, "cl_ext_float_atomics"},
    {v1, "cl_intel_bfloat16_conversions"},
    {v1, "cl_intel_required_subgroup_size"},
    {v1, "cl_intel_subgroup_buffer_prefetch"},
    {v1, "cl_intel_subgroup_local_block_io"},
    {v1, "cl_intel_subgroups"},
    {v1, "cl_intel_subgroups_char"},
    {v1, "cl_intel_subgroups_long"},
    {v1, "cl_intel_subgroups_short"},
    {v1, "cl_clang_storage_class_specifiers"},
});

constexpr auto feature_table = std::to_array<cl_name_version>({
    {v3, "__opencl_c_3d_image_writes"},
    {v3, "__opencl_c_atomic_order_acq_rel"},
    {v3, "__opencl_c_atomic_order_seq_cst"},
    {v3, "__opencl_c_atomic_scope_all_devices"},
    {v3, "__opencl_c_atomic_scope_device"},
    {v3, "__opencl_c_ext_fp16_global_atomic_add"},
    {v3, "__opencl_c_ext_fp16_global_atomic_load_store"},
    {v3, "__opencl_c_ext_fp16_global_atomic_min_max"},
    {v3, "__opencl_c_ext_fp16_local_atomic_add"},
    {v3, "__opencl_c_ext_fp16_local_atomic_load_store"},
    {v3, "__opencl_c_ext_fp16_local_atomic_min_max"},
    {v3, "__opencl_c_ext_fp32_global_atomic_add"},
    {v3, "__opencl_c_ext_fp32_global_atomic_min_max"},
    {v3, "__opencl_c_ext_fp32_local_atomic_add"},
    {v3, "__opencl_c_ext_fp32_local_atomic_min_max"},
    {v3, "__opencl_c_ext_fp64_global_atomic_add"},
    {v3, "__opencl_c_ext_fp64_global_atomic_min_max"},
    {v3, "__opencl_c_ext_fp64_local_atomic_add"},
    {v3, "__opencl_c_ext_fp64_local_atomic_min_max"},
    {v3, "__opencl_c_fp64"},
    {v3, "__opencl_c_generic_address_space"},
    {v3, "__opencl_c_images"},
    {v3, "__opencl_c_int64"},
    {v3, "__opencl_c_integer_dot_product_input_4x8bit"},
    {v3, "__opencl_c_integer_dot_product_input_4x8bit_packed"},
    {v3, "__opencl_c_program_scope_global_variables"},
    {v3, "__opencl_c_read_write_images"},
    {v3, "__opencl_c_subgroups"},
    {v3, "__opencl_c_work_group_collective_functions"},
});

/// The compiler takes OpenCL C 2.0 too, but to list it would promise pipes and device-side enqueue.
constexpr auto language_table = std::to_array<cl_name_version>({
    {CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
    {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
    {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
    {CL_MAKE_VERSION(3, 0, 0), "OpenCL C"},
});

constexpr auto spirv_table = std::to_array<cl_name_version>({
    {CL_MAKE_VERSION(1, 0, 0), "SPIR-V"},
    {CL_MAKE_VERSION(1, 1, 0), "SPIR-V"},
    {CL_MAKE_VERSION(1, 2, 0), "SPIR-V"},
    {CL_MAKE_VERSION(1, 3, 0), "SPIR-V"},
    {CL_MAKE_VERSION(1, 4, 0), "SPIR-V"},
    {CL_MAKE_VERSION(1, 5, 0), "SPIR-V"},
    {CL_MAKE_VERSION(1, 6, 0), "SPIR-V"},
});

template <class Spell> std::string spell_each(Names names, const Spell& spell) {
  std::string text;
  for (const cl_name_version& entry : names) text += (text.empty() ? "" : " ") + spell(entry);
  return text;
}

} // namespace

Names extensions() { return extension_table; }

Names language_features() { return feature_table; }

Names language_versions() { return language_table; }

Names intermediate_languages() { return spirv_table; }

std::string spell_names(Names names) {
  return spell_each(names, [](const cl_name_version& entry) { return std::string(entry.name); });
}

std::string spell_versions(Names names) {
  return spell_each(names, [](const cl_name_version& entry) {
    return fmt::format("{}_{}.{}", entry.name, CL_VERSION_MAJOR(entry.version),
                       CL_VERSION_MINOR(entry.version));
  });
}

} // namespace specfold::icd
