/* The part of dpctl's C interface that loads, specializes and runs kernels, served by specfold.
 * Link with -lspecfold_dpctl.
 *
 * As in dpctl, failure is NULL, false or 0, and is printed only when DPCTL_VERBOSITY is "error" or
 * "warning". The caller owns every handle, string and array returned, and deletes it once; every
 * argument is borrowed, except by the functions that delete or free it. Those accept NULL. Any
 * function may be called from any thread. */
#pragma once

#include "specfold/export.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): dpctl's marks of ownership, for code that uses them.
 */
#define __dpctl_give
#define __dpctl_take
#define __dpctl_keep
/* NOLINTEND(bugprone-reserved-identifier) */

#ifdef __cplusplus
extern "C" {
#endif

/* Our addition: the cause of this thread's latest failure, valid until its next one. */
SPECFOLD_API const char* specfold_dpctl_last_error(void);

typedef struct DPCTLOpaqueSyclDeviceSelector* DPCTLSyclDeviceSelectorRef;
typedef struct DPCTLOpaqueSyclDevice* DPCTLSyclDeviceRef;
typedef struct DPCTLDeviceVector* DPCTLDeviceVectorRef;
typedef struct DPCTLOpaqueSyclContext* DPCTLSyclContextRef;
typedef struct DPCTLOpaqueSyclQueue* DPCTLSyclQueueRef;
typedef struct DPCTLOpaqueSyclEvent* DPCTLSyclEventRef;
typedef struct DPCTLOpaqueSyclUSM* DPCTLSyclUSMRef; /* The pointer itself. */
typedef struct DPCTLOpaqueSyclKernelBundle* DPCTLSyclKernelBundleRef;
typedef struct DPCTLOpaqueSyclKernel* DPCTLSyclKernelRef;
typedef struct DPCTLOpaqueSyclWorkGroupMemory* DPCTLSyclWorkGroupMemoryRef;
typedef struct DPCTLOpaqueSyclRawKernelArg* DPCTLSyclRawKernelArgRef;

/* Called with SYCL's error code by a wait that finds that a command failed. */
typedef void error_handler_callback(int code);

SPECFOLD_API void DPCTLCString_Delete(const char* text);
SPECFOLD_API void DPCTLSize_t_Array_Delete(size_t* array);

/* ---- Devices. The built-in CPU device is the first OpenCL one. ---- */

typedef enum {
  DPCTL_UNKNOWN_BACKEND = 0,
  DPCTL_CUDA = 0x10000,
  DPCTL_LEVEL_ZERO = 0x20000,
  DPCTL_OPENCL = 0x40000,
  DPCTL_HIP = 0x80000,
  DPCTL_ALL_BACKENDS = 0x1f0000
} DPCTLSyclBackendType;

typedef enum {
  DPCTL_UNKNOWN_DEVICE = 0,
  DPCTL_ACCELERATOR = 0x01,
  DPCTL_AUTOMATIC = 0x02,
  DPCTL_CPU = 0x04,
  DPCTL_CUSTOM = 0x08,
  DPCTL_GPU = 0x10,
  DPCTL_ALL = 0x3f
} DPCTLSyclDeviceType;

/* dpctl gives these no prefix. */
typedef enum {
  host,
  cpu,
  gpu,
  accelerator,
  custom,
  fp16,
  fp64,
  atomic64,
  image,
  online_compiler,
  online_linker,
  queue_profiling,
  usm_device_allocations,
  usm_host_allocations,
  usm_shared_allocations,
  usm_system_allocations,
  usm_atomic_host_allocations,
  usm_atomic_shared_allocations,
  host_debuggable,
  emulated,
  is_component,
  is_composite
} DPCTLSyclAspectType;

SPECFOLD_API DPCTLSyclDeviceSelectorRef DPCTLDefaultSelector_Create(void);
SPECFOLD_API DPCTLSyclDeviceSelectorRef DPCTLCPUSelector_Create(void);
SPECFOLD_API DPCTLSyclDeviceSelectorRef DPCTLGPUSelector_Create(void);
SPECFOLD_API DPCTLSyclDeviceSelectorRef DPCTLAcceleratorSelector_Create(void);
/* "backend:type:index", where any two parts may be left out; commas join alternatives. */
SPECFOLD_API DPCTLSyclDeviceSelectorRef DPCTLFilterSelector_Create(const char* filter);
/* Negative for a device that the selector rejects. */
SPECFOLD_API int DPCTLDeviceSelector_Score(DPCTLSyclDeviceSelectorRef selector,
                                           DPCTLSyclDeviceRef device);
SPECFOLD_API void DPCTLDeviceSelector_Delete(DPCTLSyclDeviceSelectorRef selector);

SPECFOLD_API DPCTLSyclDeviceRef DPCTLDevice_Create(void);
SPECFOLD_API DPCTLSyclDeviceRef DPCTLDevice_CreateFromSelector(DPCTLSyclDeviceSelectorRef selector);
SPECFOLD_API DPCTLSyclDeviceRef DPCTLDevice_Copy(DPCTLSyclDeviceRef device);
SPECFOLD_API void DPCTLDevice_Delete(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_AreEq(DPCTLSyclDeviceRef a, DPCTLSyclDeviceRef b);
SPECFOLD_API size_t DPCTLDevice_Hash(DPCTLSyclDeviceRef device);
SPECFOLD_API DPCTLSyclBackendType DPCTLDevice_GetBackend(DPCTLSyclDeviceRef device);
SPECFOLD_API DPCTLSyclDeviceType DPCTLDevice_GetDeviceType(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_IsCPU(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_IsGPU(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_IsAccelerator(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_HasAspect(DPCTLSyclDeviceRef device, DPCTLSyclAspectType aspect);
SPECFOLD_API bool DPCTLDevice_CanCompileSPIRV(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_CanCompileOpenCL(DPCTLSyclDeviceRef device);
SPECFOLD_API bool DPCTLDevice_CanCompileSYCL(DPCTLSyclDeviceRef device);
SPECFOLD_API const char* DPCTLDevice_GetName(DPCTLSyclDeviceRef device);
SPECFOLD_API const char* DPCTLDevice_GetVendor(DPCTLSyclDeviceRef device);
SPECFOLD_API const char* DPCTLDevice_GetDriverVersion(DPCTLSyclDeviceRef device);
SPECFOLD_API uint32_t DPCTLDevice_GetMaxComputeUnits(DPCTLSyclDeviceRef device);
SPECFOLD_API uint32_t DPCTLDevice_GetMaxWorkItemDims(DPCTLSyclDeviceRef device);
SPECFOLD_API size_t DPCTLDevice_GetMaxWorkGroupSize(DPCTLSyclDeviceRef device);
SPECFOLD_API size_t* DPCTLDevice_GetMaxWorkItemSizes1d(DPCTLSyclDeviceRef device);
SPECFOLD_API size_t* DPCTLDevice_GetMaxWorkItemSizes2d(DPCTLSyclDeviceRef device);
SPECFOLD_API size_t* DPCTLDevice_GetMaxWorkItemSizes3d(DPCTLSyclDeviceRef device);
SPECFOLD_API size_t* DPCTLDevice_GetSubGroupSizes(DPCTLSyclDeviceRef device, size_t* out_count);
SPECFOLD_API uint64_t DPCTLDevice_GetGlobalMemSize(DPCTLSyclDeviceRef device);
SPECFOLD_API uint64_t DPCTLDevice_GetLocalMemSize(DPCTLSyclDeviceRef device);
SPECFOLD_API uint64_t DPCTLDevice_GetMaxMemAllocSize(DPCTLSyclDeviceRef device);

/* `mask` joins back ends and device types with |. A part that is left out matches all. */
SPECFOLD_API DPCTLDeviceVectorRef DPCTLDeviceMgr_GetDevices(int mask);
SPECFOLD_API size_t DPCTLDeviceMgr_GetNumDevices(int mask);
SPECFOLD_API DPCTLSyclContextRef DPCTLDeviceMgr_GetCachedContext(DPCTLSyclDeviceRef device);
SPECFOLD_API DPCTLDeviceVectorRef DPCTLDeviceVector_CreateFromArray(size_t count,
                                                                    DPCTLSyclDeviceRef* devices);
SPECFOLD_API size_t DPCTLDeviceVector_Size(DPCTLDeviceVectorRef devices);
SPECFOLD_API DPCTLSyclDeviceRef DPCTLDeviceVector_GetAt(DPCTLDeviceVectorRef devices, size_t index);
SPECFOLD_API void DPCTLDeviceVector_Delete(DPCTLDeviceVectorRef devices);

/* ---- Contexts. One is only a list of devices: equal lists are equal contexts. ---- */

SPECFOLD_API DPCTLSyclContextRef DPCTLContext_Create(DPCTLSyclDeviceRef device,
                                                     error_handler_callback* handler,
                                                     int properties);
SPECFOLD_API DPCTLSyclContextRef DPCTLContext_CreateFromDevices(DPCTLDeviceVectorRef devices,
                                                                error_handler_callback* handler,
                                                                int properties);
SPECFOLD_API DPCTLSyclContextRef DPCTLContext_Copy(DPCTLSyclContextRef context);
SPECFOLD_API void DPCTLContext_Delete(DPCTLSyclContextRef context);
SPECFOLD_API bool DPCTLContext_AreEq(DPCTLSyclContextRef a, DPCTLSyclContextRef b);
SPECFOLD_API size_t DPCTLContext_Hash(DPCTLSyclContextRef context);
SPECFOLD_API size_t DPCTLContext_DeviceCount(DPCTLSyclContextRef context);
SPECFOLD_API DPCTLDeviceVectorRef DPCTLContext_GetDevices(DPCTLSyclContextRef context);
SPECFOLD_API DPCTLSyclBackendType DPCTLContext_GetBackend(DPCTLSyclContextRef context);

/* ---- Queues. Commands run in order, whatever the properties, and do not block. ---- */

typedef enum {
  DPCTL_DEFAULT_PROPERTY = 0,
  DPCTL_ENABLE_PROFILING = 1,
  DPCTL_IN_ORDER = 2
} DPCTLQueuePropertyType;

SPECFOLD_API DPCTLSyclQueueRef DPCTLQueue_Create(DPCTLSyclContextRef context,
                                                 DPCTLSyclDeviceRef device,
                                                 error_handler_callback* handler, int properties);
SPECFOLD_API DPCTLSyclQueueRef DPCTLQueue_CreateForDevice(DPCTLSyclDeviceRef device,
                                                          error_handler_callback* handler,
                                                          int properties);
SPECFOLD_API DPCTLSyclQueueRef DPCTLQueue_Copy(DPCTLSyclQueueRef queue);
SPECFOLD_API void DPCTLQueue_Delete(DPCTLSyclQueueRef queue);
SPECFOLD_API bool DPCTLQueue_AreEq(DPCTLSyclQueueRef a, DPCTLSyclQueueRef b);
SPECFOLD_API size_t DPCTLQueue_Hash(DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclBackendType DPCTLQueue_GetBackend(DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclContextRef DPCTLQueue_GetContext(DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclDeviceRef DPCTLQueue_GetDevice(DPCTLSyclQueueRef queue);
SPECFOLD_API bool DPCTLQueue_IsInOrder(DPCTLSyclQueueRef queue);
SPECFOLD_API bool DPCTLQueue_HasEnableProfiling(DPCTLSyclQueueRef queue);
SPECFOLD_API void DPCTLQueue_Wait(DPCTLSyclQueueRef queue);
/* In every list of dependencies, NULL entries are skipped. */
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_SubmitBarrier(DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_SubmitBarrierForEvents(DPCTLSyclQueueRef queue,
                                                                 const DPCTLSyclEventRef* deps,
                                                                 size_t ndeps);

/* ---- Events ---- */

typedef enum {
  DPCTL_UNKNOWN_STATUS,
  DPCTL_SUBMITTED,
  DPCTL_RUNNING,
  DPCTL_COMPLETE
} DPCTLSyclEventStatusType;

/* An event that is already complete. */
SPECFOLD_API DPCTLSyclEventRef DPCTLEvent_Create(void);
SPECFOLD_API DPCTLSyclEventRef DPCTLEvent_Copy(DPCTLSyclEventRef event);
SPECFOLD_API void DPCTLEvent_Delete(DPCTLSyclEventRef event);
SPECFOLD_API void DPCTLEvent_Wait(DPCTLSyclEventRef event);
SPECFOLD_API void DPCTLEvent_WaitAndThrow(DPCTLSyclEventRef event);
SPECFOLD_API DPCTLSyclBackendType DPCTLEvent_GetBackend(DPCTLSyclEventRef event);
SPECFOLD_API DPCTLSyclEventStatusType DPCTLEvent_GetCommandExecutionStatus(DPCTLSyclEventRef event);
/* These wait, and give nanoseconds. They need a queue with DPCTL_ENABLE_PROFILING. */
SPECFOLD_API uint64_t DPCTLEvent_GetProfilingInfoSubmit(DPCTLSyclEventRef event);
SPECFOLD_API uint64_t DPCTLEvent_GetProfilingInfoStart(DPCTLSyclEventRef event);
SPECFOLD_API uint64_t DPCTLEvent_GetProfilingInfoEnd(DPCTLSyclEventRef event);

/* ---- Memory. A command that would run past the end of an allocation is refused. ---- */

typedef enum {
  DPCTL_USM_UNKNOWN,
  DPCTL_USM_DEVICE,
  DPCTL_USM_SHARED,
  DPCTL_USM_HOST
} DPCTLSyclUSMType;

SPECFOLD_API DPCTLSyclUSMRef DPCTLmalloc_device(size_t bytes, DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclUSMRef DPCTLmalloc_shared(size_t bytes, DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclUSMRef DPCTLmalloc_host(size_t bytes, DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclUSMRef DPCTLaligned_alloc_device(size_t alignment, size_t bytes,
                                                       DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclUSMRef DPCTLaligned_alloc_shared(size_t alignment, size_t bytes,
                                                       DPCTLSyclQueueRef queue);
SPECFOLD_API DPCTLSyclUSMRef DPCTLaligned_alloc_host(size_t alignment, size_t bytes,
                                                     DPCTLSyclQueueRef queue);
/* Queued commands that were given the memory keep it until they are complete. */
SPECFOLD_API void DPCTLfree_with_queue(DPCTLSyclUSMRef memory, DPCTLSyclQueueRef queue);
SPECFOLD_API void DPCTLfree_with_context(DPCTLSyclUSMRef memory, DPCTLSyclContextRef context);
SPECFOLD_API DPCTLSyclUSMType DPCTLUSM_GetPointerType(DPCTLSyclUSMRef memory,
                                                      DPCTLSyclContextRef context);
SPECFOLD_API DPCTLSyclDeviceRef DPCTLUSM_GetPointerDevice(DPCTLSyclUSMRef memory,
                                                          DPCTLSyclContextRef context);

/* `count` is in elements. A 128-bit element holds `value[0]` and then `value[1]`. */
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill8(DPCTLSyclQueueRef queue, void* to, uint8_t value,
                                                size_t count);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill16(DPCTLSyclQueueRef queue, void* to, uint16_t value,
                                                 size_t count);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill32(DPCTLSyclQueueRef queue, void* to, uint32_t value,
                                                 size_t count);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill64(DPCTLSyclQueueRef queue, void* to, uint64_t value,
                                                 size_t count);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill128(DPCTLSyclQueueRef queue, void* to,
                                                  const uint64_t* value, size_t count);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill8WithEvents(DPCTLSyclQueueRef queue, void* to,
                                                          uint8_t value, size_t count,
                                                          const DPCTLSyclEventRef* deps,
                                                          size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill16WithEvents(DPCTLSyclQueueRef queue, void* to,
                                                           uint16_t value, size_t count,
                                                           const DPCTLSyclEventRef* deps,
                                                           size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill32WithEvents(DPCTLSyclQueueRef queue, void* to,
                                                           uint32_t value, size_t count,
                                                           const DPCTLSyclEventRef* deps,
                                                           size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill64WithEvents(DPCTLSyclQueueRef queue, void* to,
                                                           uint64_t value, size_t count,
                                                           const DPCTLSyclEventRef* deps,
                                                           size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Fill128WithEvents(DPCTLSyclQueueRef queue, void* to,
                                                            const uint64_t* value, size_t count,
                                                            const DPCTLSyclEventRef* deps,
                                                            size_t ndeps);

SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Memset(DPCTLSyclQueueRef queue, void* to, uint8_t value,
                                                 size_t bytes);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Memcpy(DPCTLSyclQueueRef queue, void* to,
                                                 const void* from, size_t bytes);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_CopyData(DPCTLSyclQueueRef queue, void* to,
                                                   const void* from, size_t bytes);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_MemsetWithEvents(DPCTLSyclQueueRef queue, void* to,
                                                           uint8_t value, size_t bytes,
                                                           const DPCTLSyclEventRef* deps,
                                                           size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_MemcpyWithEvents(DPCTLSyclQueueRef queue, void* to,
                                                           const void* from, size_t bytes,
                                                           const DPCTLSyclEventRef* deps,
                                                           size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_CopyDataWithEvents(DPCTLSyclQueueRef queue, void* to,
                                                             const void* from, size_t bytes,
                                                             const DPCTLSyclEventRef* deps,
                                                             size_t ndeps);
/* Hints, which are checked and then ignored. */
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_Prefetch(DPCTLSyclQueueRef queue, const void* memory,
                                                   size_t bytes);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_MemAdvise(DPCTLSyclQueueRef queue, const void* memory,
                                                    size_t bytes, int advice);

/* ---- Bundles and kernels ---- */

/* The value of one SpecId. `size` must be that of the constant. */
typedef struct DPCTLSpecConstTy {
  uint32_t id;
  size_t size;
  const void* value;
} DPCTLSpecConst;

/* `options` are a driver's hints, and are ignored. A kernel is compiled at its first launch. */
SPECFOLD_API DPCTLSyclKernelBundleRef DPCTLKernelBundle_CreateFromSpirv(
    DPCTLSyclContextRef context, DPCTLSyclDeviceRef device, const void* il, size_t bytes,
    const char* options, size_t nconsts, const DPCTLSpecConst* consts);
SPECFOLD_API DPCTLSyclKernelBundleRef
DPCTLKernelBundle_CreateFromOCLSource(DPCTLSyclContextRef context, DPCTLSyclDeviceRef device,
                                      const char* source, const char* options);
SPECFOLD_API DPCTLSyclKernelBundleRef DPCTLKernelBundle_Copy(DPCTLSyclKernelBundleRef bundle);
SPECFOLD_API void DPCTLKernelBundle_Delete(DPCTLSyclKernelBundleRef bundle);
SPECFOLD_API bool DPCTLKernelBundle_HasKernel(DPCTLSyclKernelBundleRef bundle, const char* name);
SPECFOLD_API DPCTLSyclKernelRef DPCTLKernelBundle_GetKernel(DPCTLSyclKernelBundleRef bundle,
                                                            const char* name);

SPECFOLD_API DPCTLSyclKernelRef DPCTLKernel_Copy(DPCTLSyclKernelRef kernel);
SPECFOLD_API void DPCTLKernel_Delete(DPCTLSyclKernelRef kernel);
/* (size_t)-1 on failure. */
SPECFOLD_API size_t DPCTLKernel_GetNumArgs(DPCTLSyclKernelRef kernel);
SPECFOLD_API size_t DPCTLKernel_GetWorkGroupSize(DPCTLSyclKernelRef kernel);
SPECFOLD_API size_t DPCTLKernel_GetPreferredWorkGroupSizeMultiple(DPCTLSyclKernelRef kernel);
SPECFOLD_API size_t DPCTLKernel_GetPrivateMemSize(DPCTLSyclKernelRef kernel);
SPECFOLD_API uint32_t DPCTLKernel_GetMaxNumSubGroups(DPCTLSyclKernelRef kernel);
SPECFOLD_API uint32_t DPCTLKernel_GetMaxSubGroupSize(DPCTLSyclKernelRef kernel);
SPECFOLD_API uint32_t DPCTLKernel_GetCompileNumSubGroups(DPCTLSyclKernelRef kernel);
SPECFOLD_API uint32_t DPCTLKernel_GetCompileSubGroupSize(DPCTLSyclKernelRef kernel);

/* ---- Launches ---- */

/* What `args[i]` is: the address of a number, unless noted. */
typedef enum {
  DPCTL_INT8_T,
  DPCTL_UINT8_T,
  DPCTL_INT16_T,
  DPCTL_UINT16_T,
  DPCTL_INT32_T,
  DPCTL_UINT32_T,
  DPCTL_INT64_T,
  DPCTL_UINT64_T,
  DPCTL_FLOAT32_T,
  DPCTL_FLOAT64_T,
  DPCTL_VOID_PTR,          /* The pointer itself. */
  DPCTL_LOCAL_ACCESSOR,    /* The address of an MDLocalAccessor. */
  DPCTL_WORK_GROUP_MEMORY, /* A DPCTLSyclWorkGroupMemoryRef. */
  DPCTL_RAW_KERNEL_ARG,    /* A DPCTLSyclRawKernelArgRef. */
  DPCTL_UNSUPPORTED_KERNEL_ARG
} DPCTLKernelArgType;

typedef struct MDLocalAccessorTy {
  size_t ndim;
  DPCTLKernelArgType dpctl_type_id;
  size_t dim0;
  size_t dim1;
  size_t dim2;
} MDLocalAccessor;

SPECFOLD_API bool DPCTLWorkGroupMemory_Available(void);
SPECFOLD_API DPCTLSyclWorkGroupMemoryRef DPCTLWorkGroupMemory_Create(size_t bytes);
SPECFOLD_API void DPCTLWorkGroupMemory_Delete(DPCTLSyclWorkGroupMemoryRef memory);
SPECFOLD_API bool DPCTLRawKernelArg_Available(void);
/* Copies the bytes. */
SPECFOLD_API DPCTLSyclRawKernelArgRef DPCTLRawKernelArg_Create(const void* bytes, size_t count);
SPECFOLD_API void DPCTLRawKernelArg_Delete(DPCTLSyclRawKernelArgRef argument);

/* Ranges are in SYCL's order: the last of the `rank` entries is x. */
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_SubmitRange(DPCTLSyclKernelRef kernel,
                                                      DPCTLSyclQueueRef queue, void** args,
                                                      const DPCTLKernelArgType* types, size_t nargs,
                                                      const size_t* range, size_t rank,
                                                      const DPCTLSyclEventRef* deps, size_t ndeps);
SPECFOLD_API DPCTLSyclEventRef DPCTLQueue_SubmitNDRange(
    DPCTLSyclKernelRef kernel, DPCTLSyclQueueRef queue, void** args,
    const DPCTLKernelArgType* types, size_t nargs, const size_t* global, const size_t* local,
    size_t rank, const DPCTLSyclEventRef* deps, size_t ndeps);

#ifdef __cplusplus
}
#endif
