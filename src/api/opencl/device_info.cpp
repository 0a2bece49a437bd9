// The answers to `clGetDeviceInfo`, by topic.

#include "api/opencl/extensions.hpp"
#include "api/opencl/platform.hpp"
#include "specfold/image_format.hpp"
#include "support/diagnostics.hpp"

#include <algorithm>
#include <array>

namespace specfold::icd {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

void add_all(Facts& facts, std::initializer_list<cl_device_info> names, const auto& answer) {
  for (const cl_device_info name : names) facts.emplace_back(name, answer);
}

Facts identity_facts(const Device& device) {
  return {
      {CL_DEVICE_TYPE, device.type()},
      {CL_DEVICE_NAME, device.info().name},
      {CL_DEVICE_VENDOR, device.info().vendor},
      {CL_DEVICE_VENDOR_ID, device.traits.vendor_id},
      {CL_DEVICE_PLATFORM, Platform::instance().handle()},
      {CL_DEVICE_PROFILE, "FULL_PROFILE"},
      {CL_DEVICE_VERSION, std::string(Platform::version)},
      {CL_DEVICE_NUMERIC_VERSION, cl_version{CL_MAKE_VERSION(3, 0, 0)}},
      {CL_DRIVER_VERSION, SPECFOLD_VERSION + Diagnostics::tag()},
      {CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, "v0000-01-01-00"}, // None.
      {CL_DEVICE_AVAILABLE, truth(true)},
      {CL_DEVICE_EXTENSIONS, spell_names(extensions())},
      {CL_DEVICE_EXTENSIONS_WITH_VERSION, extensions()},
  };
}

Facts compiler_facts(const Device& /*device*/) {
  return {
      {CL_DEVICE_COMPILER_AVAILABLE, truth(true)},
      {CL_DEVICE_LINKER_AVAILABLE, truth(true)},
      {CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.2 specfold"},
      {CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR, cl_version{CL_MAKE_VERSION(1, 2, 0)}},
      {CL_DEVICE_OPENCL_C_ALL_VERSIONS, language_versions()},
      {CL_DEVICE_OPENCL_C_FEATURES, language_features()},
      {CL_DEVICE_IL_VERSION, spell_versions(intermediate_languages())},
      {CL_DEVICE_ILS_WITH_VERSION, intermediate_languages()},
      {CL_DEVICE_BUILT_IN_KERNELS, ""},
      {CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION, Names()},
      {CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, truth(true)},
      {CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, truth(true)},
  };
}

Facts execution_facts(const Device& device) {
  const DeviceInfo& info = device.info();
  const std::vector<size_t> sub_group_sizes(info.sub_group_sizes.begin(),
                                            info.sub_group_sizes.end());
  return {
      {CL_DEVICE_MAX_COMPUTE_UNITS, device.compute_units},
      {CL_DEVICE_MAX_CLOCK_FREQUENCY, info.clock_mhz},
      {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint{3}},
      {CL_DEVICE_MAX_WORK_ITEM_SIZES, info.max_group_extents},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, info.max_group_size},
      {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t{device.is_host() ? 16U : 32U}},
      {CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, truth(info.abilities.has_non_uniform_groups)},
      {CL_DEVICE_MAX_NUM_SUB_GROUPS, static_cast<cl_uint>(device.traits.max_sub_groups)},
      {CL_DEVICE_SUB_GROUP_SIZES_INTEL, sub_group_sizes},
      {CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
       truth(device.traits.sub_groups_progress_independently)},
      {CL_DEVICE_MAX_PARAMETER_SIZE, device.traits.max_parameter_bytes},
      {CL_DEVICE_PRINTF_BUFFER_SIZE, mebibyte},
      {CL_DEVICE_EXECUTION_CAPABILITIES,
       cl_bitfield{CL_EXEC_KERNEL} | (device.is_host() ? CL_EXEC_NATIVE_KERNEL : 0)},
      {CL_DEVICE_QUEUE_ON_HOST_PROPERTIES,
       cl_bitfield{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE}},
      {CL_DEVICE_PROFILING_TIMER_RESOLUTION, device.traits.timer_resolution},
      {CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, truth(true)},
  };
}

/// Programs size their tiles and buffers to fill what is reported. The CPU gives a group more if it
/// asks, but only this much stays in a core's cache.
size_t advised_local_memory(const Device& device) {
  return device.is_host() ? mebibyte / 4 : device.info().local_memory_bytes;
}

Facts memory_facts(const Device& device) {
  const DeviceInfo& info = device.info();
  return {
      {CL_DEVICE_ADDRESS_BITS, cl_uint{64}},
      {CL_DEVICE_ENDIAN_LITTLE, truth(true)},
      {CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{info.global_memory_bytes}},
      {CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{device.max_allocation()}},
      {CL_DEVICE_MEM_BASE_ADDR_ALIGN, static_cast<cl_uint>(8 * device.traits.buffer_alignment)},
      {CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, static_cast<cl_uint>(device.traits.buffer_alignment)},
      {CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, cl_device_mem_cache_type{CL_READ_WRITE_CACHE}},
      {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, static_cast<cl_uint>(info.cache_line_bytes)},
      {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, cl_ulong{info.cache_bytes}},
      {CL_DEVICE_ERROR_CORRECTION_SUPPORT, truth(info.corrects_memory_errors)},
      {CL_DEVICE_HOST_UNIFIED_MEMORY, truth(device.is_host())},
      {CL_DEVICE_LOCAL_MEM_TYPE,
       static_cast<cl_device_local_mem_type>(device.traits.has_dedicated_local_memory ? CL_LOCAL
                                                                                      : CL_GLOBAL)},
      {CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{advised_local_memory(device)}},
      {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong{64 * mebibyte}},
      {CL_DEVICE_MAX_CONSTANT_ARGS, cl_uint{64}},
      {CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, 1024 * mebibyte},
      {CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, 1024 * mebibyte},
      {CL_DEVICE_SVM_CAPABILITIES, device.svm_capabilities()},
  };
}

Facts usm_facts(const Device& device) {
  constexpr cl_bitfield alone =
      CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
  constexpr cl_bitfield with_others = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL |
                                      CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
  const DeviceAbilities& abilities = device.info().abilities;
  const cl_bitfield access = device.is_host() ? alone | with_others : alone;
  const auto only_if = [&](bool is_there) { return is_there ? access : 0; };
  return {
      {CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL, access},
      {CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, only_if(abilities.has_host_memory)},
      {CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, only_if(abilities.has_shared_memory)},
      {CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, only_if(abilities.has_shared_memory)},
      {CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, only_if(device.is_host())},
  };
}

Facts arithmetic_facts(const Device& device) {
  const DeviceTraits& traits = device.traits;
  Facts facts{
      {CL_DEVICE_HALF_FP_CONFIG, cl_bitfield{traits.half_features}},
      {CL_DEVICE_SINGLE_FP_CONFIG, cl_bitfield{traits.float_features}},
      {CL_DEVICE_DOUBLE_FP_CONFIG, cl_bitfield{traits.double_features}},
      {CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR,
       cl_bitfield{CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
                   CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR}},
  };
  add_all(facts,
          {CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR,
           CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR},
          cl_device_integer_dot_product_acceleration_properties_khr{});
  const auto add_widths = [&](const DeviceTraits::VectorWidths& names,
                              const DeviceTraits::VectorWidths& widths) {
    for (std::size_t i = 0; i < names.size(); ++i) facts.emplace_back(names[i], widths[i]);
  };
  add_widths({CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
              CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
              CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
              CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE},
             traits.preferred_vector_widths);
  add_widths({CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
              CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
              CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
              CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE},
             traits.native_vector_widths);
  return facts;
}

Facts atomic_facts(const Device& device) {
  // Debian 12's headers are older than cl_ext_float_atomics. The bits are for loads and stores,
  // sums, and extremes: in global memory, and then in local memory.
  constexpr cl_device_info single_atomics = 0x4231, double_atomics = 0x4232, half_atomics = 0x4233;
  constexpr cl_bitfield float_atomics = 0b111 | 0b111 << 16;
  Facts facts{
      {CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, cl_bitfield{device.traits.atomic_features}},
      {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, cl_bitfield{device.traits.fence_features}},
  };
  add_all(facts, {single_atomics, double_atomics, half_atomics}, float_atomics);
  add_all(facts,
          {CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT,
           CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT},
          cl_uint{0}); // That of the type.
  return facts;
}

Facts partition_facts(const Device& device) {
  const bool divides = device.can_be_partitioned();
  return {
      {CL_DEVICE_PARENT_DEVICE, device.parent.handle()},
      {CL_DEVICE_PARTITION_TYPE, device.partition},
      {CL_DEVICE_PARTITION_MAX_SUB_DEVICES, divides ? device.compute_units : 0},
      {CL_DEVICE_PARTITION_PROPERTIES,
       divides ? Partition{CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS}
               : Partition{0}},
      {CL_DEVICE_PARTITION_AFFINITY_DOMAIN, cl_device_affinity_domain{0}},
  };
}

Facts image_facts(const Device& /*device*/) {
  const auto plane = max_size_of(ImageType::image2d_array);
  const auto volume = max_size_of(ImageType::image3d);
  return {
      {CL_DEVICE_IMAGE_SUPPORT, truth(true)},
      {CL_DEVICE_MAX_READ_IMAGE_ARGS, cl_uint{128}},
      {CL_DEVICE_MAX_WRITE_IMAGE_ARGS, cl_uint{64}},
      {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, cl_uint{64}},
      {CL_DEVICE_MAX_SAMPLERS, cl_uint{32}},
      {CL_DEVICE_IMAGE2D_MAX_WIDTH, plane[0]},
      {CL_DEVICE_IMAGE2D_MAX_HEIGHT, plane[1]},
      {CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, plane[2]},
      {CL_DEVICE_IMAGE3D_MAX_WIDTH, volume[0]},
      {CL_DEVICE_IMAGE3D_MAX_HEIGHT, volume[1]},
      {CL_DEVICE_IMAGE3D_MAX_DEPTH, volume[2]},
      {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, max_size_of(ImageType::image1d_buffer)[0]},
      // In pixels.
      {CL_DEVICE_IMAGE_PITCH_ALIGNMENT, cl_uint{1}},
      {CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, cl_uint{1}},
  };
}

/// Pipes and device-side enqueue.
Facts absent_facts(const Device& /*device*/) {
  Facts facts;
  add_all(facts,
          {CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_MAX_PIPE_ARGS, CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
           CL_DEVICE_PIPE_MAX_PACKET_SIZE, CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
           CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, CL_DEVICE_MAX_ON_DEVICE_QUEUES,
           CL_DEVICE_MAX_ON_DEVICE_EVENTS},
          cl_uint{0});
  add_all(facts, {CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES},
          cl_bitfield{0});
  return facts;
}

} // namespace

Facts describe(const Device& device) {
  Facts facts;
  for (const auto topic :
       {identity_facts, compiler_facts, execution_facts, memory_facts, usm_facts, arithmetic_facts,
        atomic_facts, image_facts, partition_facts, absent_facts})
    std::ranges::move(topic(device), std::back_inserter(facts));
  return facts;
}

} // namespace specfold::icd
