#include "backends/cuda/executable.hpp"
#include "backends/cuda/foreign.hpp"
#include "backends/cuda/queue.hpp"
#include "backends/cuda/texture.hpp"
#include "backends/cuda/tuning.hpp"
#include "codegen/nvptx/variants.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace specfold::backend {
namespace cuda {
namespace {

void check_query(Result result) {
  if (result != Result::success) fail(errc::platform, "{}", describe(result));
}

unsigned attribute(int device, DeviceAttribute which) {
  int value = 0;
  check_query(driver.cuDeviceGetAttribute(&value, which, device));
  return value;
}

unsigned capability(int device) {
  return (10 * attribute(device, DeviceAttribute::capability_major)) +
         attribute(device, DeviceAttribute::capability_minor);
}

unsigned driver_version() {
  int version = 0;
  check_query(driver.cuDriverGetVersion(&version));
  return version;
}

DeviceAbilities describe_abilities(int device) {
  constexpr int dlpack_cuda = 2;
  return {.takes_cuda_stream = true,
          .has_shared_memory = attribute(device, DeviceAttribute::managed_memory) != 0,
          .has_host_memory = true,
          .uses_host_in_place = attribute(device, DeviceAttribute::registers_host_memory) != 0 &&
                                attribute(device, DeviceAttribute::keeps_host_addresses) != 0,
          .max_pointer_alignment = codegen::LaunchFacts::pointer_alignment,
          .dlpack_device_type = dlpack_cuda,
          .has_non_uniform_groups = true,
          .has_images = true,
          .image_alignment = attribute(device, DeviceAttribute::texture_alignment),
          .image_row_alignment = attribute(device, DeviceAttribute::texture_pitch_alignment),
          .checks = Checks::bounds};
}

DeviceInfo describe_gpu(int device, unsigned ordinal) {
  constexpr std::size_t cache_line_bytes = 128;
  std::array<char, 256> name{};
  check_query(driver.cuDeviceGetName(name.data(), name.size() - 1, device));
  std::size_t memory = 0;
  check_query(driver.cuDeviceTotalMem(&memory, device));
  const unsigned version = driver_version();
  return {.id = fmt::format("cuda:{}", ordinal),
          .backend = Backend::cuda,
          .index = ordinal,
          .type = DeviceType::gpu,
          .name = name.data(),
          .vendor = "NVIDIA",
          .driver_version = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
          .compute_units = attribute(device, DeviceAttribute::multiprocessors),
          .max_group_size = codegen::nvptx::max_group_size,
          .max_group_extents = {attribute(device, DeviceAttribute::max_block_x),
                                attribute(device, DeviceAttribute::max_block_y),
                                attribute(device, DeviceAttribute::max_block_z)},
          .sub_group_sizes = {1, 2, 4, 8, 16, codegen::nvptx::warp_size},
          .global_memory_bytes = memory,
          .local_memory_bytes = attribute(device, DeviceAttribute::max_shared_bytes),
          .max_allocation_bytes = memory,
          .has_fp16 = true,
          .has_fp64 = true,
          .has_atomic64 = true,
          .abilities = describe_abilities(device),
          .clock_mhz = attribute(device, DeviceAttribute::clock_khz) / 1000,
          .cache_bytes = attribute(device, DeviceAttribute::level_2_cache_bytes),
          .cache_line_bytes = cache_line_bytes,
          .corrects_memory_errors = attribute(device, DeviceAttribute::ecc_enabled) != 0};
}

class CudaDevice final : public Device {
public:
  CudaDevice(int device, unsigned ordinal)
      : info_(describe_gpu(device, ordinal)), capability_(capability(device)),
        target_(codegen::nvptx::Target::for_device(capability_, driver_version())),
        gpu_(device, info_, driver_version() >= tuning::quick_graphs_version) {}

  const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Queue> create_queue(const QueueOptions& options) override {
    return make_queue(gpu_, options);
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    return gpu_.memory.allocate(bytes, kind);
  }

  void release(void* address, std::size_t bytes, MemoryKind kind) noexcept override {
    gpu_.memory.release(address, bytes, kind);
  }

  std::optional<MemoryKind> kind_of(const void* address) const override {
    return classify(gpu_.context, info_.index, address);
  }

  void lend(const void* address) override { gpu_.memory.lend(address); }

  Loan borrow(std::span<const std::byte> bytes) override {
    return describe_foreign(gpu_.context, bytes);
  }

  std::shared_ptr<const void> pin(std::span<const std::byte> bytes, MemoryAccess access) override {
    return register_host(gpu_.context, bytes, access);
  }

  std::shared_ptr<const Texture> make_texture(const Plane& plane) override {
    return create_texture(*this, gpu_.context, plane);
  }

  std::optional<unsigned> preferred_group_multiple() const override {
    return codegen::nvptx::warp_size;
  }

  // Short rows where the range has more of them; whatever it cannot use of the block goes to x.
  std::optional<Extents> free_group_size(const Extents& range) const override {
    const auto fit = [](std::uint64_t extent, std::uint64_t room) {
      return std::bit_ceil(std::min(extent, room));
    };
    const std::uint64_t room = tuning::free_block_size / fit(range[0], tuning::free_row_length);
    const std::uint64_t y = fit(range[1], room);
    const std::uint64_t z =
        fit(range[2], std::min<std::uint64_t>(room / y, info_.max_group_extents[2]));
    return Extents{tuning::free_block_size / (y * z), y, z};
  }

  codegen::LaunchFacts useful_facts(const codegen::LaunchFacts& facts) const override {
    codegen::LaunchFacts useful = facts;
    useful.outgrows_caches = false;
    if (!facts.plentiful) {
      useful.whole_tiles = 0;
      useful.long_dimensions = 0;
      useful.small_local_arguments = false;
    }
    return useful;
  }

  codegen::Offer offer_variants(const codegen::Request& request,
                                const KernelReport& /*first*/) const override {
    return codegen::nvptx::offer_variants(request);
  }

  std::uint32_t draft_allowance(const codegen::Request& /*request*/,
                                std::uint64_t items) const override {
    return codegen::nvptx::draft_allowance(items, info_.compute_units);
  }

  bool loads_only_when_idle() const override { return true; }

  std::string code_identity() const override {
    return fmt::format("cuda {} {}", capability_, info_.driver_version);
  }

  Bytes compile(const codegen::Request& request) override {
    return assemble(gpu_.context, codegen::nvptx::compile(request, target_));
  }

  std::unique_ptr<Executable> load(const KernelInfo& kernel,
                                   std::span<const std::byte> code) override {
    return std::make_unique<CudaExecutable>(gpu_.context, info_, kernel, code);
  }

private:
  const DeviceInfo info_;
  const unsigned capability_;
  const codegen::nvptx::Target target_;
  mutable Gpu gpu_;
};

} // namespace
} // namespace cuda

Discovery discover_cuda() {
  int count = 0;
  try {
    cuda::start_driver();
    cuda::check_query(cuda::driver.cuDeviceGetCount(&count));
    if (count == 0) fail(errc::platform, "NVIDIA's driver finds no GPU");
  } catch (const Error& error) {
    return {.unavailable = {{"cuda", error.what()}}};
  }

  Discovery found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      int device = 0;
      cuda::check_query(cuda::driver.cuDeviceGet(&device, ordinal));
      found.devices.push_back(std::make_shared<cuda::CudaDevice>(device, ordinal));
    } catch (const Error& error) {
      found.unavailable.push_back({fmt::format("cuda:{}", ordinal), error.what()});
    }
  }
  return found;
}

} // namespace specfold::backend
