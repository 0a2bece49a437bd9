// Running kernels, and the host's own functions.

#include "api/opencl/buffer.hpp"
#include "api/opencl/command.hpp"
#include "api/opencl/entry.hpp"
#include "api/opencl/kernel.hpp"
#include "specfold/cache.hpp"

#include <mutex>
#include <set>

namespace specfold::icd {
namespace {

/// Checks what has a code of its own. Whatever else the runtime refuses is the group's size.
NdRange checked_range(const Device& device, cl_uint dimensions, const size_t* offset,
                      const size_t* global, const size_t* local) {
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION,
          "a range has 1 to 3 dimensions, not {}", dimensions);
  if (global == nullptr) return {{0}};
  std::int64_t items = 1;
  for (cl_uint d = 0; d < dimensions; ++d) {
    require(!__builtin_mul_overflow(items, global[d], &items), CL_INVALID_GLOBAL_WORK_SIZE,
            "the range has 2^63 work-items or more");
    require(offset == nullptr || offset[d] <= SIZE_MAX - global[d], CL_INVALID_GLOBAL_OFFSET,
            "the offset plus the global size overflows in dimension {}", d);
    const size_t most = device.info().max_group_extents[d];
    require(local == nullptr || local[d] <= most, CL_INVALID_WORK_ITEM_SIZE,
            "the local size in dimension {} is over {}", d, most);
  }
  const auto range_of = [&](const size_t* entries) {
    return entries != nullptr ? Range(std::span(entries, dimensions)) : Range();
  };
  return {range_of(global), range_of(local), range_of(offset)};
}

/// Makes the launch's code ahead of it, to say what that took.
void log_compilation(const Queue& queue, const specfold::Kernel& code, const NdRange& range,
                     std::span<const Value> arguments) {
  const CacheStatistics before = cache_statistics();
  const cl_ulong start = host_clock();
  queue.runtime.prepare(code, range, arguments);
  const double milliseconds = 1e-6 * static_cast<double>(host_clock() - start);
  const CacheStatistics now = cache_statistics();
  if (now.misses == before.misses && now.disk_hits == before.disk_hits) return;
  const KernelReport report = code.report();
  tell(queue.context.get(),
       fmt::format("{} kernel '{}' for {} in {:.1f} ms, with vector width {}{}{}",
                   now.misses != before.misses ? "compiled" : "loaded", code.info().name,
                   code.device().info().id, milliseconds, report.vector_width,
                   report.fallback_reason.empty() ? "" : ", as ", report.fallback_reason));
}

/// Says each choice once, however often the program makes its kernel anew.
void log_variant(const Queue& queue, const specfold::Kernel& code) {
  const std::string variant = code.report().variant;
  if (variant.empty()) return;
  const std::string sentence = fmt::format("kernel '{}' on {} runs a variant: {}", code.info().name,
                                           code.device().info().id, variant);
  static std::mutex mutex;
  static std::set<std::string> told;
  if (const std::scoped_lock lock(mutex); !told.insert(sentence).second) return;
  tell(queue.context.get(), sentence);
}

void launch(Queue& queue, Kernel& kernel, const NdRange& range, const Command& command) {
  const specfold::Kernel& code = queue.context->own(kernel).code_for(*queue.device);
  const BoundArguments arguments(kernel.arguments);
  const size_t local = local_bytes(kernel.arguments);
  const size_t most = queue.device->info().local_memory_bytes;
  require(local <= most, CL_OUT_OF_RESOURCES,
          "the arguments take {} bytes of local memory, but the device has {}", local, most);
  command.issue(with_code(errc::memory_allocation, CL_OUT_OF_RESOURCES, [&] {
    if (is_logging()) log_compilation(queue, code, range, arguments.values());
    return queue.runtime.submit(code, range, arguments.values(), command.after());
  }));
  if (is_logging()) log_variant(queue, code);
}

void enqueue_range(Queue& queue, Kernel& kernel, cl_uint dimensions, const size_t* offset,
                   const size_t* global, const size_t* local, cl_uint count, const cl_event* after,
                   cl_event* event) {
  launch(queue, kernel, checked_range(*queue.device, dimensions, offset, global, local),
         {queue, CL_COMMAND_NDRANGE_KERNEL, count, after, event});
}

void enqueue_task(Queue& queue, Kernel& kernel, cl_uint count, const cl_event* after,
                  cl_event* event) {
  launch(queue, kernel, {{1}, {1}}, {queue, CL_COMMAND_TASK, count, after, event});
}

void enqueue_native(Queue& queue, void(CL_CALLBACK* function)(void*), void* given, size_t size,
                    cl_uint buffer_count, const cl_mem* buffers, const void** places, cl_uint count,
                    const cl_event* after, cl_event* event) {
  require(queue.device->is_host(), CL_INVALID_OPERATION, "only the CPU runs native kernels");
  not_null(function, "user_func");
  require((given == nullptr) == (size == 0), CL_INVALID_VALUE, "`args` does not suit its size");
  optional_list(places, buffer_count, "args_mem_loc");
  const Command command(queue, CL_COMMAND_NATIVE_KERNEL, count, after, event);

  const auto* first = static_cast<const std::byte*>(given);
  Bytes block(first, first + size);
  std::vector<Memory> kept;
  for (cl_mem buffer : optional_list(buffers, buffer_count, "mem_list")) {
    const void* address =
        kept.emplace_back(*queue.context->own(Buffer::from(buffer)).memory).data();
    const size_t offset =
        reinterpret_cast<std::uintptr_t>(*places++) - reinterpret_cast<std::uintptr_t>(given);
    require(offset < size && size - offset >= sizeof address, CL_INVALID_VALUE,
            "a buffer's place lies outside `args`");
    std::memcpy(&block[offset], static_cast<const void*>(&address), sizeof address);
  }
  auto task = [function, block = std::move(block), kept = std::move(kept)]() mutable {
    function(block.empty() ? nullptr : block.data());
  };
  command.issue(queue.runtime.host_task(std::move(task), command.after()));
}

} // namespace

void serve_launches(cl_icd_dispatch& table) {
  SERVE(clEnqueueNDRangeKernel, enqueue_range);
  SERVE(clEnqueueTask, enqueue_task);
  SERVE(clEnqueueNativeKernel, enqueue_native);
}

} // namespace specfold::icd
