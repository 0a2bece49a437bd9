#include "backends/opencl/executable.hpp"
#include "backends/opencl/host_state.hpp"
#include "backends/opencl/queue.hpp"
#include "backends/opencl/screen.hpp"
#include "specfold/device_traits.hpp"
#include "support/fail.hpp"

#include <cstdlib>
#include <map>

namespace specfold::backend {
namespace opencl {
namespace {

template <class T> T property(cl_device_id device, cl_device_info which) {
  return query<T>(cl().GetDeviceInfo, device, which);
}

bool has_extension(cl_device_id device, std::string_view name) {
  const std::string all = " " + property<std::string>(device, CL_DEVICE_EXTENSIONS) + " ";
  return all.find(fmt::format(" {} ", name)) != std::string::npos;
}

std::string platform_text(cl_platform_id platform, cl_platform_info which) {
  return query<std::string>(cl().GetPlatformInfo, platform, which);
}

DeviceType type_of(cl_device_id device) {
  const auto type = property<cl_device_type>(device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return DeviceType::gpu;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu : DeviceType::accelerator;
}

DeviceAbilities describe_abilities(cl_device_id device, MemoryApi api) {
  const auto svm = property<cl_device_svm_capabilities>(device, CL_DEVICE_SVM_CAPABILITIES);
  const auto has = [&](cl_device_info usm_kind, cl_device_svm_capabilities svm_kind) {
    return (api == MemoryApi::usm ? property<cl_bitfield>(device, usm_kind) : svm & svm_kind) != 0;
  };
  return {.has_shared_memory = has(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
                                   CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
          .has_host_memory =
              has(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
          .uses_host_in_place =
              has(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, CL_DEVICE_SVM_FINE_GRAIN_SYSTEM),
          .max_pointer_alignment = widest_vector_bytes};
}

DeviceInfo describe_device(cl_platform_id platform, cl_device_id device, unsigned index,
                           MemoryApi api) {
  using Sizes = std::vector<std::size_t>;
  auto extents = property<Sizes>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  extents.resize(3, 1);
  const auto sub_group_sizes = property<Sizes>(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
  return {.id = fmt::format("opencl:{}", index),
          .backend = Backend::opencl,
          .index = index,
          .type = type_of(device),
          .name = property<std::string>(device, CL_DEVICE_NAME),
          .vendor = property<std::string>(device, CL_DEVICE_VENDOR),
          .driver_version = fmt::format("{} {}", platform_text(platform, CL_PLATFORM_NAME),
                                        property<std::string>(device, CL_DRIVER_VERSION)),
          .compute_units = property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
          .max_group_size = property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
          .max_group_extents = {extents[0], extents[1], extents[2]},
          .sub_group_sizes = {sub_group_sizes.begin(), sub_group_sizes.end()},
          .global_memory_bytes = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
          .local_memory_bytes = property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
          .max_allocation_bytes = property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
          .has_fp16 = has_extension(device, "cl_khr_fp16"),
          .has_fp64 = has_extension(device, "cl_khr_fp64"),
          .has_atomic64 = has_extension(device, "cl_khr_int64_base_atomics"),
          .abilities = describe_abilities(device, api),
          .clock_mhz = property<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
          .cache_bytes = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
          .cache_line_bytes = property<cl_uint>(device, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE),
          .corrects_memory_errors =
              property<cl_bool>(device, CL_DEVICE_ERROR_CORRECTION_SUPPORT) != CL_FALSE};
}

DeviceTraits describe_traits(cl_platform_id platform, cl_device_id device) {
  const auto bits = [&](cl_device_info which) {
    return static_cast<unsigned>(property<cl_bitfield>(device, which));
  };
  const auto widths = [&](DeviceTraits::VectorWidths queries) {
    for (unsigned& entry : queries) entry = property<cl_uint>(device, entry);
    return queries;
  };
  return {.platform_name = platform_text(platform, CL_PLATFORM_NAME),
          .platform_vendor = platform_text(platform, CL_PLATFORM_VENDOR),
          .platform_version = platform_text(platform, CL_PLATFORM_VERSION),
          .device_version = property<std::string>(device, CL_DEVICE_VERSION),
          .vendor_id = property<cl_uint>(device, CL_DEVICE_VENDOR_ID),
          .max_sub_groups = property<cl_uint>(device, CL_DEVICE_MAX_NUM_SUB_GROUPS),
          .sub_groups_progress_independently =
              property<cl_bool>(device, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS) !=
              CL_FALSE,
          .max_parameter_bytes = property<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE),
          .buffer_alignment = property<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
          .timer_resolution = property<std::size_t>(device, CL_DEVICE_PROFILING_TIMER_RESOLUTION),
          .has_dedicated_local_memory =
              property<cl_device_local_mem_type>(device, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL,
          .preferred_vector_widths =
              widths({CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
                      CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
                      CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
                      CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE}),
          .native_vector_widths =
              widths({CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
                      CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
                      CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
                      CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE}),
          .half_features = bits(CL_DEVICE_HALF_FP_CONFIG),
          .float_features = bits(CL_DEVICE_SINGLE_FP_CONFIG),
          .double_features = bits(CL_DEVICE_DOUBLE_FP_CONFIG),
          // A driver older than OpenCL 3.0 does not tell, but has at least these.
          .atomic_features =
              bits(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) | atomic_relaxed | atomic_in_group,
          .fence_features = bits(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES) | atomic_relaxed |
                            atomic_acquire_release | atomic_in_group};
}

MemoryApi choose_memory_api(cl_device_id device) {
  const char* variable = std::getenv("SPECFOLD_OPENCL_MEMORY");
  const std::string_view wanted = variable == nullptr ? "" : variable;
  if (!wanted.empty() && wanted != "svm")
    fail(errc::invalid, "SPECFOLD_OPENCL_MEMORY must be 'svm' or empty, not '{}'", wanted);
  if (wanted.empty() && has_extension(device, "cl_intel_unified_shared_memory"))
    return MemoryApi::usm;
  if (property<cl_device_svm_capabilities>(device, CL_DEVICE_SVM_CAPABILITIES) == 0)
    fail(errc::platform, "it has neither unified nor shared virtual memory (USM, SVM)");
  return MemoryApi::svm;
}

void check_serviceable(cl_device_id device) {
  if (property<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE)
    fail(errc::platform, "its driver says that it is not available");
  if (property<std::string>(device, CL_DEVICE_IL_VERSION).find("SPIR-V") == std::string::npos)
    fail(errc::platform, "its driver does not take SPIR-V");
  if (property<cl_uint>(device, CL_DEVICE_ADDRESS_BITS) != 64 ||
      property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE)
    fail(errc::platform, "it is not a 64-bit little-endian device");
}

class OpenclDevice final : public Device {
public:
  OpenclDevice(cl_platform_id platform, cl_device_id device, unsigned index)
      : platform_(platform), device_(device), memory_api_(choose_memory_api(device)),
        info_(describe_device(platform, device, index, memory_api_)) {}

  const DeviceInfo& info() const override { return info_; }
  DeviceTraits traits() const override { return describe_traits(platform_, device_); }

  std::unique_ptr<Queue> create_queue(const QueueOptions& options) override {
    return make_queue(context(), options.profiling);
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    void* address = context().heap->allocate(bytes, kind);
    if (address == nullptr)
      fail(errc::memory_allocation, "cannot allocate {} bytes on {}: out of memory", bytes,
           info_.id);
    return address;
  }

  void release(void* address, std::size_t /*bytes*/, MemoryKind /*kind*/) noexcept override {
    context_->heap->release(address);
  }

  std::optional<MemoryKind> kind_of(const void* address) const override {
    return context().heap->kind_of(address);
  }

  std::optional<Extents> free_group_size(const Extents& /*range*/) const override {
    return std::nullopt;
  }

  codegen::LaunchFacts useful_facts(const codegen::LaunchFacts& /*facts*/) const override {
    return {};
  }

  std::string code_identity() const override {
    return fmt::format("opencl\n{}\n{}\n{}\n{}\n{}", platform_text(platform_, CL_PLATFORM_VERSION),
                       info_.driver_version, info_.name,
                       property<std::string>(device_, CL_DEVICE_VERSION),
                       property<std::string>(device_, CL_DEVICE_EXTENSIONS));
  }

  Bytes compile(const codegen::Request& request) override {
    screen(request, info_);
    return compile_kernel(context(), request);
  }

  std::unique_ptr<Executable> load(const KernelInfo& kernel,
                                   std::span<const std::byte> code) override {
    return std::make_unique<OpenclExecutable>(context(), kernel, code);
  }

private:
  /// Listing a device does not start it.
  const Context& context() const {
    const std::scoped_lock lock(mutex_);
    if (!context_) context_.emplace(device_, memory_api_);
    return *context_;
  }

  cl_platform_id platform_;
  cl_device_id device_;
  MemoryApi memory_api_;
  DeviceInfo info_;
  mutable std::mutex mutex_;
  mutable std::optional<Context> context_;
};

/// Calls `clGetPlatformIDs` or `clGetDeviceIDs`, which fail when there are none.
template <class Id, class Function, class... Arguments>
std::vector<Id> list_ids(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(function(arguments..., count, ids.data(), nullptr), "list its devices");
  return ids;
}

void add_platform(cl_platform_id platform, Discovery& found) {
  const std::string driver = fmt::format("opencl ({})", platform_text(platform, CL_PLATFORM_NAME));
  const auto devices = list_ids<cl_device_id>(cl().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
  if (devices.empty()) found.unavailable.push_back({driver, "the driver has no device"});
  for (cl_device_id device : devices) {
    try {
      check_serviceable(device);
      found.devices.push_back(
          std::make_shared<OpenclDevice>(platform, device, found.devices.size()));
    } catch (const Error& error) {
      found.unavailable.push_back(
          {driver,
           fmt::format("{}: {}", property<std::string>(device, CL_DEVICE_NAME), error.what())});
    }
  }
}

} // namespace
} // namespace opencl

Discovery discover_opencl() {
  using namespace opencl;
  const KeepHostState host;
  Discovery found;
  try {
    // Loaders go by the order of a folder's files, which would make the numbers a matter of chance.
    std::multimap<std::string, cl_platform_id> by_name;
    for (cl_platform_id platform : list_ids<cl_platform_id>(cl().GetPlatformIDs))
      by_name.emplace(platform_text(platform, CL_PLATFORM_NAME), platform);
    by_name.erase("specfold"); // Our own driver offers only what the other back ends do.
    found.unavailable = broken_drivers();
    if (by_name.empty()) fail(errc::platform, "the OpenCL loader finds no driver");
    for (const auto& [name, platform] : by_name) add_platform(platform, found);
  } catch (const Error& error) {
    found.unavailable.push_back({"opencl", error.what()});
  }
  return found;
}

} // namespace specfold::backend
