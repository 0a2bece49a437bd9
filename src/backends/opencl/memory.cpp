#include "backends/opencl/memory.hpp"

#include "support/fail.hpp"

#include <map>
#include <mutex>

namespace specfold::backend::opencl {
namespace {

constexpr cl_uint allocation_alignment = 128;

/// Intel's unified shared memory.
class UsmHeap final : public Heap {
public:
  UsmHeap(cl_device_id device, cl_context context) : device_(device), context_(context) {}

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    cl_int status = CL_SUCCESS;
    void* address = kind == MemoryKind::host
                        ? allocate_host_(context_, nullptr, bytes, allocation_alignment, &status)
                        : (kind == MemoryKind::shared ? allocate_shared_ : allocate_device_)(
                              context_, device_, nullptr, bytes, allocation_alignment, &status);
    if (status == CL_INVALID_OPERATION)
      fail(errc::feature_not_supported, "the OpenCL device has no {} memory", to_string(kind));
    return address;
  }

  void release(void* address) noexcept override { free_(context_, address); }

  std::optional<MemoryKind> kind_of(const void* address) const override {
    switch (query<cl_uint>(get_info_, context_, address, CL_MEM_ALLOC_TYPE_INTEL)) {
    case CL_MEM_TYPE_DEVICE_INTEL: return MemoryKind::device;
    case CL_MEM_TYPE_SHARED_INTEL: return MemoryKind::shared;
    case CL_MEM_TYPE_HOST_INTEL: return MemoryKind::host;
    default: return std::nullopt;
    }
  }

  cl_int set_argument(cl_kernel kernel, cl_uint index, const void* address) const override {
    return set_argument_(kernel, index, address);
  }

  cl_int allow_any_pointer(cl_kernel kernel) const override {
    constexpr cl_bool allowed = CL_TRUE;
    for (const cl_kernel_exec_info kind : {CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                           CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
                                           CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL})
      if (const cl_int status = cl().SetKernelExecInfo(kernel, kind, sizeof allowed, &allowed))
        return status;
    return CL_SUCCESS;
  }

  cl_int copy(cl_command_queue queue, void* to, const void* from, std::size_t bytes,
              cl_event* event) const override {
    return copy_(queue, CL_FALSE, to, from, bytes, 0, nullptr, event);
  }

  cl_int fill(cl_command_queue queue, void* to, std::size_t bytes,
              std::span<const std::byte> pattern, cl_event* event) const override {
    return fill_(queue, to, pattern.data(), pattern.size(), bytes, 0, nullptr, event);
  }

private:
  void* find(const char* name) const {
    void* function = cl().GetExtensionFunctionAddressForPlatform(
        query<cl_platform_id>(cl().GetDeviceInfo, device_, CL_DEVICE_PLATFORM), name);
    if (function == nullptr) fail(errc::platform, "the OpenCL driver lacks {}", name);
    return function;
  }

  cl_device_id device_;
  cl_context context_;
#define SPECFOLD_EXTENSION(name, member) name##_fn member = reinterpret_cast<name##_fn>(find(#name))
  SPECFOLD_EXTENSION(clDeviceMemAllocINTEL, allocate_device_);
  SPECFOLD_EXTENSION(clSharedMemAllocINTEL, allocate_shared_);
  SPECFOLD_EXTENSION(clHostMemAllocINTEL, allocate_host_);
  SPECFOLD_EXTENSION(clMemFreeINTEL, free_);
  SPECFOLD_EXTENSION(clGetMemAllocInfoINTEL, get_info_);
  SPECFOLD_EXTENSION(clSetKernelArgMemPointerINTEL, set_argument_);
  SPECFOLD_EXTENSION(clEnqueueMemcpyINTEL, copy_);
  SPECFOLD_EXTENSION(clEnqueueMemFillINTEL, fill_);
#undef SPECFOLD_EXTENSION
};

/// OpenCL 2's shared virtual memory. The host reaches only its fine-grained kind without mapping.
class SvmHeap final : public Heap {
public:
  SvmHeap(cl_device_id device, cl_context context)
      : context_(context), capabilities_(query<cl_device_svm_capabilities>(
                               cl().GetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES)) {}

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    cl_svm_mem_flags flags = CL_MEM_READ_WRITE;
    if (kind != MemoryKind::device) {
      if ((capabilities_ & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) == 0)
        fail(errc::feature_not_supported,
             "the OpenCL device has no {} memory: it lacks USM and fine-grained SVM",
             to_string(kind));
      flags |= CL_MEM_SVM_FINE_GRAIN_BUFFER;
    }
    void* address = cl().SVMAlloc(context_, flags, bytes, allocation_alignment);
    const std::scoped_lock lock(mutex_);
    if (address != nullptr) blocks_[address] = {static_cast<std::byte*>(address) + bytes, kind};
    return address;
  }

  void release(void* address) noexcept override {
    const std::scoped_lock lock(mutex_);
    blocks_.erase(address);
    cl().SVMFree(context_, address);
  }

  std::optional<MemoryKind> kind_of(const void* address) const override {
    const std::scoped_lock lock(mutex_);
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return std::nullopt;
    const auto& block = std::prev(after)->second;
    return std::less()(address, block.end) ? std::optional(block.kind) : std::nullopt;
  }

  cl_int set_argument(cl_kernel kernel, cl_uint index, const void* address) const override {
    return cl().SetKernelArgSVMPointer(kernel, index, address);
  }

  cl_int allow_any_pointer(cl_kernel kernel) const override {
    const std::scoped_lock lock(mutex_);
    std::vector<const void*> all;
    all.reserve(blocks_.size());
    for (const auto& [address, block] : blocks_) all.push_back(address);
    if (all.empty()) return CL_SUCCESS;
    return cl().SetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, std::span(all).size_bytes(),
                                  static_cast<void*>(all.data()));
  }

  cl_int copy(cl_command_queue queue, void* to, const void* from, std::size_t bytes,
              cl_event* event) const override {
    return cl().EnqueueSVMMemcpy(queue, CL_FALSE, to, from, bytes, 0, nullptr, event);
  }

  cl_int fill(cl_command_queue queue, void* to, std::size_t bytes,
              std::span<const std::byte> pattern, cl_event* event) const override {
    return cl().EnqueueSVMMemFill(queue, to, pattern.data(), pattern.size(), bytes, 0, nullptr,
                                  event);
  }

private:
  struct Block {
    const void* end = nullptr;
    MemoryKind kind = MemoryKind::device;
  };

  cl_context context_;
  cl_device_svm_capabilities capabilities_;
  mutable std::mutex mutex_;
  std::map<const void*, Block> blocks_;
};

} // namespace

std::unique_ptr<Heap> Heap::make(MemoryApi api, cl_device_id device, cl_context context) {
  if (api == MemoryApi::usm) return std::make_unique<UsmHeap>(device, context);
  return std::make_unique<SvmHeap>(device, context);
}

} // namespace specfold::backend::opencl
