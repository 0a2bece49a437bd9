#include "backends/cpu/executable.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/queue.hpp"
#include "backends/cpu/tuning.hpp"
#include "codegen/cpu/variants.hpp"
#include "support/fail.hpp"
#include "support/host.hpp"

namespace specfold::backend {
namespace cpu {
namespace {

constexpr int dlpack_cpu = 1;

DeviceInfo describe_host(const codegen::cpu::Target& target) {
  constexpr std::size_t group = codegen::cpu::max_group_size;
  const std::string model = processor_field("model name");
  const std::size_t memory = usable_memory_bytes();
  return {
      .id = "cpu",
      .name = model.empty() ? target.processor : model,
      .vendor = processor_field("vendor_id"),
      .driver_version = "built in, for " + target.processor,
      .compute_units = usable_threads(),
      .max_group_size = group,
      .max_group_extents = {group, group, group},
      .sub_group_sizes = {codegen::cpu::vector_widths.begin(), codegen::cpu::vector_widths.end()},
      .global_memory_bytes = memory,
      .local_memory_bytes = tuning::local_memory_bytes,
      .max_allocation_bytes = memory,
      .has_fp16 = true,
      .has_fp64 = true,
      .has_atomic64 = true,
      .abilities = {.runs_on_host = true,
                    .vectorizes = true,
                    .survives_fork = true,
                    .has_shared_memory = true,
                    .has_host_memory = true,
                    .uses_host_in_place = true,
                    .dlpack_device_type = dlpack_cpu,
                    .has_non_uniform_groups = true,
                    .has_images = true,
                    .checks = Checks::all},
      .clock_mhz = clock_mhz(),
      .cache_bytes = last_level_cache_bytes(),
      .cache_line_bytes = cache_line_bytes()};
}

class CpuDevice final : public Device {
public:
  const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Queue> create_queue(const QueueOptions& options) override {
    return make_queue(options);
  }

  void* allocate(std::size_t bytes, MemoryKind /*kind*/) override { return allocate_bytes(bytes); }

  void release(void* address, std::size_t bytes, MemoryKind /*kind*/) noexcept override {
    release_bytes(address, bytes);
  }

  std::optional<MemoryKind> kind_of(const void* /*address*/) const override {
    return MemoryKind::host;
  }

  std::optional<unsigned> preferred_group_multiple() const override { return tuning::tiny_row; }

  std::optional<Extents> free_group_size(const Extents& range) const override {
    using namespace tuning;
    const std::uint64_t threads = info_.compute_units;
    if (range[0] * range[1] * range[2] < long_row * threads) return Extents{tiny_row, 1, 1};
    const bool is_narrow = range[0] <= 2 * short_row && range[1] * range[2] > 1;
    const bool is_tall = range[1] >= min_bands_per_thread * rows_per_group * threads;
    return Extents{is_narrow ? short_row : long_row, is_tall ? rows_per_group : 1, 1};
  }

  codegen::LaunchFacts useful_facts(const codegen::LaunchFacts& facts) const override {
    codegen::LaunchFacts useful = facts;
    useful.aligned_pointers = 0;
    useful.plentiful = false;
    useful.scarce = false;
    useful.whole_tiles = 0;
    useful.long_dimensions = 0;
    useful.small_local_arguments = false;
    return useful;
  }

  codegen::Offer offer_variants(const codegen::Request& request,
                                const KernelReport& first) const override {
    return codegen::cpu::offer_variants(request, first.vector_width);
  }

  std::uint32_t draft_allowance(const codegen::Request& request,
                                std::uint64_t items) const override {
    return codegen::cpu::draft_allowance(request, items, info_.compute_units);
  }

  std::string code_identity() const override {
    return fmt::format("cpu {} {} {}", target_.triple, target_.processor, target_.features);
  }

  Bytes compile(const codegen::Request& request) override {
    return compile_kernel(request, target_);
  }

  std::unique_ptr<Executable> load(const KernelInfo& kernel,
                                   std::span<const std::byte> code) override {
    return std::make_unique<CpuExecutable>(kernel, code);
  }

private:
  const codegen::cpu::Target target_ = codegen::cpu::Target::host();
  const DeviceInfo info_ = describe_host(target_);
};

} // namespace
} // namespace cpu

Discovery discover_cpu() { return {.devices = {std::make_shared<cpu::CpuDevice>()}}; }

} // namespace specfold::backend
