#pragma once

// The part of CUDA's driver API that we use, declared here so that a build needs no toolkit.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace specfold::backend::cuda {

enum class Result : int {
  success = 0,
  out_of_memory = 2,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  assertion = 710,
  hardware_stack_error = 714,
  launch_failed = 719,
  capture_implicit = 906,
};

enum class DeviceAttribute : int {
  max_block_x = 2,
  max_block_y = 3,
  max_block_z = 4,
  clock_khz = 13,
  texture_alignment = 14,
  multiprocessors = 16,
  ecc_enabled = 32,
  level_2_cache_bytes = 38,
  texture_pitch_alignment = 51,
  capability_major = 75,
  capability_minor = 76,
  managed_memory = 83,
  keeps_host_addresses = 91,
  max_shared_bytes = 97,
  registers_host_memory = 99,
};

enum class FunctionAttribute : int {
  shared_bytes = 1,
  private_bytes = 3,
  registers = 4,
  max_dynamic_bytes = 8
};
enum class PointerAttribute : int {
  memory_type = 2,
  device_pointer = 3,
  managed = 8,
  ordinal = 9,
  range_start = 11,
  range_size = 12
};
enum class JitOption : int { error_log = 5, error_log_size = 6, optimization = 7, line_info = 13 };

inline constexpr unsigned memory_type_host = 1;
inline constexpr unsigned memory_type_unified = 4;
inline constexpr std::uintptr_t per_thread_stream = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned attach_global = 1;
inline constexpr unsigned host_portable_and_mapped = 3;
inline constexpr unsigned host_read_only = 8;
inline constexpr unsigned wait_at_least = 0;
inline constexpr unsigned wait_for_external_event = 1;
inline constexpr unsigned destroy_without_sync = 1;
inline constexpr unsigned move_user_object = 1;
inline constexpr int input_ptx = 1;
inline constexpr int capture_status_none = 0;
inline constexpr int capture_mode_relaxed = 2;

using CUcontext = struct CUctx_st*;
using CUevent = struct CUevent_st*;
using CUfunction = struct CUfunc_st*;
using CUgraph = struct CUgraph_st*;
using CUgraphExec = struct CUgraphExec_st*;
using CUgraphNode = struct CUgraphNode_st*;
using CUlinkState = struct CUlinkState_st*;
using CUmodule = struct CUmod_st*;
using CUstream = struct CUstream_st*;
using CUuserObject = struct CUuserObject_st*;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
struct KernelNode {
  CUfunction function = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned dynamic_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
};

/// `CUDA_MEMCPY2D_v2`.
struct Rectangle {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    unsigned memory_type = memory_type_unified;
    const void* on_host = nullptr;
    const void* address = nullptr;
    void* array = nullptr;
    std::size_t pitch = 0;
  } from, to;
  std::size_t width = 0;
  std::size_t height = 0;
};

enum class ArrayFormat : int {
  uint8 = 0x01,
  uint16 = 0x02,
  int8 = 0x08,
  int16 = 0x09,
  float16 = 0x10,
  float32 = 0x20,
};

/// `CUDA_RESOURCE_DESC`, as `CU_RESOURCE_TYPE_PITCH2D`.
struct PitchedResource {
  int type = 3;
  const void* address = nullptr;
  ArrayFormat format = ArrayFormat::uint8;
  unsigned channels = 0;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t pitch = 0;
  std::array<int, 24> unused{};
};
static_assert(sizeof(PitchedResource) == 144);

/// `CUDA_TEXTURE_DESC`. Without flags, coordinates count pixels and integers are normalized.
struct TextureModes {
  static constexpr int clamp = 1, linear = 1;

  std::array<int, 3> addressing{clamp, clamp, clamp};
  int filter = linear;
  std::array<int, 22> unused{};
};
static_assert(sizeof(TextureModes) == 104);

// Name, suffix of the symbol, parameters. A `CUdeviceptr` is passed exactly as a pointer is.
#define SPECFOLD_CUDA_FUNCTIONS(X)                                                                 \
  X(cuInit, "", unsigned)                                                                          \
  X(cuDriverGetVersion, "", int*)                                                                  \
  X(cuGetErrorName, "", Result, const char**)                                                      \
  X(cuGetErrorString, "", Result, const char**)                                                    \
  X(cuDeviceGetCount, "", int*)                                                                    \
  X(cuDeviceGet, "", int*, int)                                                                    \
  X(cuDeviceGetName, "", char*, int, int)                                                          \
  X(cuDeviceGetAttribute, "", int*, DeviceAttribute, int)                                          \
  X(cuDeviceTotalMem, "_v2", std::size_t*, int)                                                    \
  X(cuDevicePrimaryCtxRetain, "", CUcontext*, int)                                                 \
  X(cuCtxGetCurrent, "", CUcontext*)                                                               \
  X(cuCtxPushCurrent, "_v2", CUcontext)                                                            \
  X(cuCtxPopCurrent, "_v2", CUcontext*)                                                            \
  X(cuMemGetInfo, "_v2", std::size_t*, std::size_t*)                                               \
  X(cuMemAlloc, "_v2", void**, std::size_t)                                                        \
  X(cuMemAllocManaged, "", void**, std::size_t, unsigned)                                          \
  X(cuMemHostAlloc, "", void**, std::size_t, unsigned)                                             \
  X(cuMemHostRegister, "_v2", const void*, std::size_t, unsigned)                                  \
  X(cuMemHostUnregister, "", const void*)                                                          \
  X(cuMemFree, "_v2", void*)                                                                       \
  X(cuMemFreeHost, "", void*)                                                                      \
  X(cuPointerGetAttributes, "", unsigned, const PointerAttribute*, void**, const void*)            \
  X(cuMemcpyAsync, "", void*, const void*, std::size_t, CUstream)                                  \
  X(cuMemcpy2DAsync, "_v2", const Rectangle*, CUstream)                                            \
  X(cuMemsetD8Async, "", void*, std::uint8_t, std::size_t, CUstream)                               \
  X(cuMemsetD16Async, "", void*, std::uint16_t, std::size_t, CUstream)                             \
  X(cuMemsetD32Async, "", void*, std::uint32_t, std::size_t, CUstream)                             \
  X(cuTexObjectCreate, "", std::uint64_t*, const PitchedResource*, const TextureModes*,            \
    const void*)                                                                                   \
  X(cuTexObjectDestroy, "", std::uint64_t)                                                         \
  X(cuStreamCreate, "", CUstream*, unsigned)                                                       \
  X(cuStreamDestroy, "_v2", CUstream)                                                              \
  X(cuStreamGetCtx, "", CUstream, CUcontext*)                                                      \
  X(cuStreamQuery, "", CUstream)                                                                   \
  X(cuStreamIsCapturing, "", CUstream, int*)                                                       \
  X(cuStreamGetCaptureInfo, "_v2", CUstream, int*, std::uint64_t*, CUgraph*, const CUgraphNode**,  \
    std::size_t*)                                                                                  \
  X(cuUserObjectCreate, "", CUuserObject*, void*, void (*)(void*), unsigned, unsigned)             \
  X(cuGraphRetainUserObject, "", CUgraph, CUuserObject, unsigned, unsigned)                        \
  X(cuThreadExchangeStreamCaptureMode, "", int*)                                                   \
  X(cuStreamWaitEvent, "", CUstream, CUevent, unsigned)                                            \
  X(cuStreamWaitValue32, "_v2", CUstream, void*, std::uint32_t, unsigned)                          \
  X(cuEventCreate, "", CUevent*, unsigned)                                                         \
  X(cuEventRecord, "", CUevent, CUstream)                                                          \
  X(cuEventQuery, "", CUevent)                                                                     \
  X(cuEventSynchronize, "", CUevent)                                                               \
  X(cuEventElapsedTime, "", float*, CUevent, CUevent)                                              \
  X(cuLinkCreate, "_v2", unsigned, JitOption*, void**, CUlinkState*)                               \
  X(cuLinkAddData, "_v2", CUlinkState, int, const void*, std::size_t, const char*, unsigned,       \
    JitOption*, void**)                                                                            \
  X(cuLinkComplete, "", CUlinkState, void**, std::size_t*)                                         \
  X(cuLinkDestroy, "", CUlinkState)                                                                \
  X(cuModuleLoadDataEx, "", CUmodule*, const void*, unsigned, JitOption*, void**)                  \
  X(cuModuleUnload, "", CUmodule)                                                                  \
  X(cuModuleGetFunction, "", CUfunction*, CUmodule, const char*)                                   \
  X(cuFuncGetAttribute, "", int*, FunctionAttribute, CUfunction)                                   \
  X(cuFuncSetAttribute, "", CUfunction, FunctionAttribute, int)                                    \
  X(cuGraphCreate, "", CUgraph*, unsigned)                                                         \
  X(cuGraphDestroy, "", CUgraph)                                                                   \
  X(cuGraphAddKernelNode, "", CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t,              \
    const KernelNode*)                                                                             \
  X(cuGraphAddEventRecordNode, "", CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t,         \
    CUevent)                                                                                       \
  X(cuGraphExecEventRecordNodeSetEvent, "", CUgraphExec, CUgraphNode, CUevent)                     \
  X(cuGraphInstantiateWithFlags, "", CUgraphExec*, CUgraph, unsigned long long)                    \
  X(cuGraphExecKernelNodeSetParams, "", CUgraphExec, CUgraphNode, const KernelNode*)               \
  X(cuGraphExecDestroy, "", CUgraphExec)                                                           \
  X(cuGraphLaunch, "", CUgraphExec, CUstream)                                                      \
  X(cuLaunchKernel, "", CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
    unsigned, CUstream, void**, void**)

struct Driver {
#define SPECFOLD_DECLARE(name, suffix, ...) Result (*name)(__VA_ARGS__) = nullptr;
  SPECFOLD_CUDA_FUNCTIONS(SPECFOLD_DECLARE)
#undef SPECFOLD_DECLARE
};

/// Filled in by `start_driver`.
extern Driver driver;

/// Opens libcuda and initializes it. Throws `errc::platform` with the reason why there is none.
void start_driver();

/// As in "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
std::string describe(Result result);

} // namespace specfold::backend::cuda
