#pragma once

#include "api/opencl/context.hpp"
#include "specfold/queue.hpp"

namespace specfold::icd {

/// A region that the application has mapped.
struct MappedRegion {
  void* address;
  /// Nothing where the region is mapped into the buffer's own host pointer.
  std::optional<Mapping> mapping;
  Memory memory;
  bool is_written;
};

class Buffer final : public ObjectOf<Buffer, cl_mem, CL_INVALID_MEM_OBJECT> {
public:
  static constexpr std::string_view noun = "buffer";

  Buffer(Context& context, cl_mem_flags flags, std::size_t size, void* host_ptr,
         Properties<cl_mem_properties> properties);
  Buffer(Buffer& parent, cl_mem_flags flags, const cl_buffer_region& region);

  const Context* listener() const noexcept override { return context.get(); }
  std::size_t size() const { return memory->size(); }
  /// Refuses a region that is not inside the buffer.
  Memory slice(std::size_t offset, std::size_t bytes) const { return memory->slice(offset, bytes); }
  void check_host_reads() const;
  void check_host_writes() const;

  const Ref<Context> context;
  const Ref<Buffer> parent{};
  const cl_mem_flags flags;
  const Properties<cl_mem_properties> properties{};
  const std::size_t origin = 0;
  std::byte* const host_ptr; ///< Only with `CL_MEM_USE_HOST_PTR`.
  /// Commands that use `host_ptr` in place share these, since a callback may free it.
  const std::shared_ptr<Farewells<cl_mem>> farewells = std::make_shared<Farewells<cl_mem>>();
  /// A kernel's arguments point here weakly: OpenCL forbids them to keep a buffer alive.
  const std::shared_ptr<const Memory> memory;

  std::mutex mutex;
  std::vector<MappedRegion> mapped; ///< Under `mutex`.
};

/// The allocation of `clSVMAlloc` that holds `address`.
std::optional<Memory> find_svm(const void* address);
/// The part of `allocation` that starts at `address`.
Memory rest_of(const Memory& allocation, const void* address);

} // namespace specfold::icd
