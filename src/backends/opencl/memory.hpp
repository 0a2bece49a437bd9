#pragma once

#include "backends/opencl/driver.hpp"
#include "specfold/memory.hpp"

#include <optional>
#include <span>

namespace specfold::backend::opencl {

/// The two ways in which a driver offers memory that has addresses.
enum class MemoryApi : std::uint8_t { usm, svm };

/// One context's memory. Safe from any thread.
class Heap {
public:
  static std::unique_ptr<Heap> make(MemoryApi api, cl_device_id device, cl_context context);
  virtual ~Heap() = default;

  /// Null when there is no room.
  virtual void* allocate(std::size_t bytes, MemoryKind kind) = 0;
  virtual void release(void* address) noexcept = 0;
  virtual std::optional<MemoryKind> kind_of(const void* address) const = 0;

  virtual cl_int set_argument(cl_kernel kernel, cl_uint index, const void* address) const = 0;
  /// Lets the next launch of `kernel` use pointers that are not among its arguments.
  virtual cl_int allow_any_pointer(cl_kernel kernel) const = 0;

  virtual cl_int copy(cl_command_queue queue, void* to, const void* from, std::size_t bytes,
                      cl_event* event) const = 0;
  /// The pattern's length is a power of two up to 128, and `to` is aligned to it.
  virtual cl_int fill(cl_command_queue queue, void* to, std::size_t bytes,
                      std::span<const std::byte> pattern, cl_event* event) const = 0;
};

} // namespace specfold::backend::opencl
