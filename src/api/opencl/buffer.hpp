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
  /// Of an image that has no `mapping`: the pixels, and their pitches at `address`.
  std::optional<Image> pixels{};
  Pitches pitches{};
};

/// A memory object: a buffer, or an image.
class Buffer final : public ObjectOf<Buffer, cl_mem, CL_INVALID_MEM_OBJECT> {
public:
  static constexpr std::string_view noun = "memory object";

  Buffer(Context& context, cl_mem_flags flags, std::size_t size, void* host_ptr,
         Properties<cl_mem_properties> properties);
  Buffer(Buffer& parent, cl_mem_flags flags, const cl_buffer_region& region);
  /// An image, which `place` makes once all but the memory is known.
  Buffer(Context& context, Ref<Buffer> parent, cl_mem_flags flags, void* host_ptr,
         Properties<cl_mem_properties> properties,
         const std::function<Image(const Buffer&)>& place);

  const Context* listener() const noexcept override { return context.get(); }
  std::size_t size() const { return memory->size(); }
  /// Refuses an image, and a region that is not inside the buffer.
  Memory slice(std::size_t offset, std::size_t bytes) const {
    require(image == nullptr, CL_INVALID_MEM_OBJECT, "an image is not a buffer");
    return memory->slice(offset, bytes);
  }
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
  /// A kernel's arguments point to these two weakly: OpenCL forbids them to keep an object alive.
  const std::shared_ptr<const Image> image{};
  const std::shared_ptr<const Memory> memory;
  /// An image's, as its maker gave or implied them. The device's own rows may lie further apart.
  Pitches pitches{};

  std::mutex mutex;
  std::vector<MappedRegion> mapped; ///< Under `mutex`.
};

void check_memory_flags(cl_mem_flags flags);
void check_host_ptr(cl_mem_flags flags, const void* host_ptr);
/// An object has the flags of the one that it lies in, except where it allows less.
cl_mem_flags inherit_flags(cl_mem_flags own, cl_mem_flags parent);

/// The allocation of `clSVMAlloc` that holds `address`.
std::optional<Memory> find_svm(const void* address);
/// The part of `allocation` that starts at `address`.
Memory rest_of(const Memory& allocation, const void* address);

} // namespace specfold::icd
