/* The C interface of specfold, for C99 and later.
 *
 * Errors. A function that can fail returns a status, and `specfold_last_error` names the cause. A
 * call that fails changes nothing, and sets the handle that it would have given to NULL.
 *
 * Ownership. The caller owns each handle that comes through an `out_` parameter and releases it
 * once, in any order: a handle keeps alive all that it needs, and so does a queued command. Every
 * other argument is borrowed for the call, unless its function says otherwise. Releasing NULL does
 * nothing.
 *
 * Threads. Any function may be called from any thread, and on one handle from many at once. There
 * are two exceptions: releasing a handle, and setting a constant of an input bundle, must not
 * overlap another use of that handle. */
#pragma once

#include "specfold/export.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct specfold_device specfold_device;
typedef struct specfold_memory specfold_memory;
typedef struct specfold_input_bundle specfold_input_bundle;
typedef struct specfold_executable_bundle specfold_executable_bundle;
typedef struct specfold_kernel specfold_kernel;
typedef struct specfold_queue specfold_queue;
typedef struct specfold_event specfold_event;

/* ---- Errors ---- */

/* SYCL's error codes, in SYCL's order, followed by our own. */
typedef enum specfold_status {
  SPECFOLD_SUCCESS,
  SPECFOLD_ERROR_RUNTIME,
  SPECFOLD_ERROR_KERNEL,
  SPECFOLD_ERROR_ACCESSOR,
  SPECFOLD_ERROR_ND_RANGE,
  SPECFOLD_ERROR_EVENT,
  SPECFOLD_ERROR_KERNEL_ARGUMENT,
  SPECFOLD_ERROR_BUILD,
  SPECFOLD_ERROR_INVALID,
  SPECFOLD_ERROR_MEMORY_ALLOCATION,
  SPECFOLD_ERROR_PLATFORM,
  SPECFOLD_ERROR_PROFILING,
  SPECFOLD_ERROR_FEATURE_NOT_SUPPORTED,
  SPECFOLD_ERROR_KERNEL_NOT_SUPPORTED,
  SPECFOLD_ERROR_BACKEND_MISMATCH,
  SPECFOLD_ERROR_INTERNAL /* A fault in specfold, never the caller's mistake. */
} specfold_status;

/* As in "kernel_argument". The text is static. */
SPECFOLD_API const char* specfold_status_name(specfold_status status);
/* The message of this thread's latest failure, valid until its next one; "" before the first. */
SPECFOLD_API const char* specfold_last_error(void);

/* ---- Devices ---- */

/* The strings live as long as the process. */
typedef struct specfold_device_info {
  const char* id;      /* The selector that names it: "cpu", "cuda:0", "opencl:1". */
  const char* backend; /* "cpu", "cuda" or "opencl". */
  const char* type;    /* "cpu", "gpu" or "accelerator". */
  const char* name;
  const char* vendor;
  const char* driver_version;
  size_t compute_units;
  size_t max_group_size;
  size_t max_group_extents[3];
  size_t global_memory_bytes;
  size_t local_memory_bytes;
  size_t max_allocation_bytes;
  bool has_fp16;
  bool has_fp64;
  bool has_atomic64;
} specfold_device_info;

/* What a device can do; `specfold::DeviceAbilities` explains each. */
typedef struct specfold_device_abilities {
  bool runs_on_host;
  bool vectorizes;
  bool survives_fork;
  bool takes_cuda_stream;
  bool has_shared_memory;
  bool has_host_memory;
  bool uses_host_in_place;
  size_t max_pointer_alignment;
  int dlpack_device_type;
} specfold_device_abilities;

/* `selector` is "cpu", "cuda", "cuda:1" or "opencl:0". NULL gives the device that
 * SPECFOLD_DEVICE names, or else the best one present. */
SPECFOLD_API specfold_status specfold_device_open(const char* selector,
                                                  specfold_device** out_device);
SPECFOLD_API specfold_status specfold_device_count(size_t* out_count);
SPECFOLD_API specfold_status specfold_device_at(size_t index, specfold_device** out_device);
/* As the two above, but they start and count only the back ends in a list such as "cpu,cuda". */
SPECFOLD_API specfold_status specfold_device_count_of(const char* backends, size_t* out_count);
SPECFOLD_API specfold_status specfold_device_at_of(const char* backends, size_t index,
                                                   specfold_device** out_device);
SPECFOLD_API specfold_status specfold_device_get_abilities(
    const specfold_device* device, specfold_device_abilities* out_abilities);
SPECFOLD_API specfold_status specfold_device_get_info(const specfold_device* device,
                                                      specfold_device_info* out_info);
SPECFOLD_API void specfold_device_release(specfold_device* device);

/* ---- Memory ---- */

typedef enum specfold_memory_kind {
  SPECFOLD_MEMORY_DEVICE, /* Reached by kernels and copies only. */
  SPECFOLD_MEMORY_SHARED, /* Reached by the host too; it moves to whichever side uses it. */
  SPECFOLD_MEMORY_HOST    /* Stays on the host, where the device reaches it. */
} specfold_memory_kind;

/* Uninitialized, and aligned to at least 128 bytes. */
SPECFOLD_API specfold_status specfold_memory_allocate(const specfold_device* device, size_t bytes,
                                                      specfold_memory_kind kind,
                                                      specfold_memory** out_memory);
/* Borrows memory that `device` can reach. The caller keeps it valid while commands use it. */
SPECFOLD_API specfold_status specfold_memory_wrap(const specfold_device* device, void* data,
                                                  size_t bytes, specfold_memory** out_memory);
/* Lets `device` use ordinary host memory in place, if its abilities say so. The caller keeps the
 * bytes valid until the handle is released and no command uses them. */
SPECFOLD_API specfold_status specfold_memory_use_host(const specfold_device* device, void* data,
                                                      size_t bytes, specfold_memory** out_memory);
/* The whole of the allocation that holds `address`. It gives NULL, and succeeds, if specfold made
 * none that does. */
SPECFOLD_API specfold_status specfold_memory_find(const void* address,
                                                  specfold_memory** out_memory);
SPECFOLD_API specfold_status specfold_memory_get_kind(const specfold_memory* memory,
                                                      specfold_memory_kind* out_kind);
SPECFOLD_API specfold_status specfold_memory_get_device(const specfold_memory* memory,
                                                        specfold_device** out_device);
/* A part of `memory`, which shares its allocation. */
SPECFOLD_API specfold_status specfold_memory_slice(const specfold_memory* memory, size_t offset,
                                                   size_t bytes, specfold_memory** out_slice);
/* NULL and zero for NULL. */
SPECFOLD_API void* specfold_memory_data(const specfold_memory* memory);
SPECFOLD_API size_t specfold_memory_size(const specfold_memory* memory);
SPECFOLD_API void specfold_memory_release(specfold_memory* memory);

/* ---- Values: kernel arguments and constants ---- */

typedef enum specfold_value_kind {
  SPECFOLD_VALUE_BOOL = 1,
  SPECFOLD_VALUE_INT,
  SPECFOLD_VALUE_UINT,
  SPECFOLD_VALUE_FLOAT,
  SPECFOLD_VALUE_BYTES,
  SPECFOLD_VALUE_MEMORY,
  SPECFOLD_VALUE_POINTER,
  SPECFOLD_VALUE_LOCAL,
  SPECFOLD_VALUE_IMAGE, /* See image.h for these two. */
  SPECFOLD_VALUE_SAMPLER
} specfold_value_kind;

/* Converted to the type that the module declares, or refused: a number must fit, and bytes must
 * have the exact size. The functions below make one. */
typedef struct specfold_value {
  specfold_value_kind kind;
  uint64_t integer; /* Or a size in bytes. */
  double real;
  const void* address;
} specfold_value;

/* NOLINTBEGIN(modernize-use-nullptr) */
static inline specfold_value specfold_bool(bool truth) {
  const specfold_value value = {SPECFOLD_VALUE_BOOL, truth, 0, NULL};
  return value;
}
static inline specfold_value specfold_int(int64_t number) {
  const specfold_value value = {SPECFOLD_VALUE_INT, (uint64_t)number, 0, NULL};
  return value;
}
static inline specfold_value specfold_uint(uint64_t number) {
  const specfold_value value = {SPECFOLD_VALUE_UINT, number, 0, NULL};
  return value;
}
static inline specfold_value specfold_float(double number) {
  const specfold_value value = {SPECFOLD_VALUE_FLOAT, 0, number, NULL};
  return value;
}
/* A struct, vector or scalar as it lies in memory. */
static inline specfold_value specfold_bytes(const void* data, size_t size) {
  const specfold_value value = {SPECFOLD_VALUE_BYTES, size, 0, data};
  return value;
}
static inline specfold_value specfold_buffer(const specfold_memory* memory) {
  const specfold_value value = {SPECFOLD_VALUE_MEMORY, 0, 0, memory};
  return value;
}
/* An address whose extent is unknown, or NULL. The caller keeps what it points to alive. */
static inline specfold_value specfold_pointer(const void* address) {
  const specfold_value value = {SPECFOLD_VALUE_POINTER, 0, 0, address};
  return value;
}
/* Fills a work-group pointer parameter with this much local memory. */
static inline specfold_value specfold_local(size_t bytes) {
  const specfold_value value = {SPECFOLD_VALUE_LOCAL, bytes, 0, NULL};
  return value;
}
/* NOLINTEND(modernize-use-nullptr) */

/* ---- Bundles and kernels ---- */

/* The pointers live as long as the bundle's handle. */
typedef struct specfold_kernel_info {
  const char* name;     /* As its author wrote it: "Nested". */
  const char* raw_name; /* As in the module: "_ZTS6Nested". */
  size_t parameter_count;
} specfold_kernel_info;

/* The pointers live as long as the bundle's handle. */
typedef struct specfold_constant_info {
  const char* name; /* Empty when the module gives none. */
  const char* raw_name;
  const char* type; /* As in "f32" or "{i32, [3 x f32]}". */
  size_t size;
  const void* default_value;
  const uint32_t* ids; /* The SpecId of each scalar leaf. */
  size_t id_count;
} specfold_constant_info;

/* The strings live as long as the bundle's handle. */
typedef struct specfold_parameter_info {
  const char* name;      /* Empty when the module gives none. */
  const char* type_name; /* As in the source: "uint*". Empty when the module does not tell. */
  const char* type;      /* As in "global i32*". */
  size_t size;
  const char* address_qualifier; /* "private", "global", "constant" or "local". */
  const char* access_qualifier;  /* "none", "read_only", "write_only" or "read_write". */
  bool is_const;
  bool is_restrict;
  bool is_volatile;
} specfold_parameter_info;

/* What every launch of a kernel can count on. */
typedef struct specfold_kernel_limits {
  size_t max_group_size;
  size_t preferred_group_multiple;
  size_t local_memory_bytes;     /* `specfold_local` arguments may take the rest of the device's. */
  size_t private_memory_bytes;   /* For each work-item. */
  size_t required_group_size[3]; /* Zeros when it requires none. */
  size_t required_sub_group_size; /* Zero when it requires none. */
} specfold_kernel_limits;

/* Reads .spv, .spvasm, .cl, .bc, .ll or .table. `options` is for the OpenCL C compiler: NULL, or
 * a list that ends with NULL. */
SPECFOLD_API specfold_status specfold_load_file(const char* path, const char* const* options,
                                                specfold_input_bundle** out_bundle);
/* Reads SPIR-V or LLVM bitcode. */
SPECFOLD_API specfold_status specfold_load_binary(const void* data, size_t bytes,
                                                  specfold_input_bundle** out_bundle);
/* Compiles OpenCL C text. */
SPECFOLD_API specfold_status specfold_load_source(const char* text, const char* const* options,
                                                  specfold_input_bundle** out_bundle);
/* As `specfold_load_source`, but keeps the functions and variables that are not static. */
SPECFOLD_API specfold_status specfold_compile_source(const char* text, const char* const* options,
                                                     specfold_input_bundle** out_bundle);
/* Makes one module, in which what each bundle imports is what another defines. Names that none
 * defines stay open for a later link, and are reported by the build. */
SPECFOLD_API specfold_status specfold_link(specfold_input_bundle* const* bundles, size_t count,
                                           specfold_input_bundle** out_bundle);
/* What the compiler and the linker said. The text lives as long as the bundle's handle. */
SPECFOLD_API specfold_status specfold_input_bundle_log(const specfold_input_bundle* bundle,
                                                       const char** out_log);
/* The copy shares the code, and has values of its own. */
SPECFOLD_API specfold_status specfold_input_bundle_copy(const specfold_input_bundle* bundle,
                                                        specfold_input_bundle** out_copy);
SPECFOLD_API void specfold_input_bundle_release(specfold_input_bundle* bundle);

/* Both are zero for NULL. */
SPECFOLD_API size_t specfold_kernel_count(const specfold_input_bundle* bundle);
SPECFOLD_API size_t specfold_constant_count(const specfold_input_bundle* bundle);
SPECFOLD_API specfold_status specfold_kernel_at(const specfold_input_bundle* bundle, size_t index,
                                                specfold_kernel_info* out_info);
SPECFOLD_API specfold_status specfold_parameter_at(const specfold_input_bundle* bundle,
                                                   size_t kernel, size_t index,
                                                   specfold_parameter_info* out_info);
SPECFOLD_API specfold_status specfold_constant_at(const specfold_input_bundle* bundle, size_t index,
                                                  specfold_constant_info* out_info);

/* The last value wins. A name sets a composite whole; the SpecId of a leaf sets that leaf. */
SPECFOLD_API specfold_status specfold_set_constant(specfold_input_bundle* bundle, const char* name,
                                                   specfold_value value);
SPECFOLD_API specfold_status specfold_set_constant_by_id(specfold_input_bundle* bundle, uint32_t id,
                                                         specfold_value value);
/* Copies the value set, or else the default. `bytes` must be its size. */
SPECFOLD_API specfold_status specfold_get_constant(const specfold_input_bundle* bundle,
                                                   const char* name, void* to, size_t bytes);
SPECFOLD_API specfold_status specfold_get_constant_by_id(const specfold_input_bundle* bundle,
                                                         uint32_t id, void* to, size_t bytes);

/* Freezes the values. Each kernel is compiled at its first launch. */
SPECFOLD_API specfold_status specfold_build(const specfold_input_bundle* bundle,
                                            const specfold_device* device,
                                            specfold_executable_bundle** out_bundle);
/* As above, but fails, with the log as its message, unless every kernel can run. */
SPECFOLD_API specfold_status specfold_build_checked(const specfold_input_bundle* bundle,
                                                    const specfold_device* device,
                                                    specfold_executable_bundle** out_bundle);
/* What a checked run looks for. ALL is all that the device can find. */
typedef enum specfold_checks {
  SPECFOLD_CHECKS_NONE,
  SPECFOLD_CHECKS_BOUNDS,
  SPECFOLD_CHECKS_RACES,
  SPECFOLD_CHECKS_ALL
} specfold_checks;
/* As specfold_build, for kernels that look for their own faults as they run. A launch that finds
 * any fails with SPECFOLD_ERROR_KERNEL, and its message is the report. */
SPECFOLD_API specfold_status specfold_build_with_checks(const specfold_input_bundle* bundle,
                                                        const specfold_device* device,
                                                        specfold_checks checks,
                                                        specfold_executable_bundle** out_bundle);
/* The input bundle's log, then an error for each kernel that cannot run. The text lives as long as
 * the bundle's handle. */
SPECFOLD_API specfold_status
specfold_executable_bundle_log(const specfold_executable_bundle* bundle, const char** out_log);
SPECFOLD_API void specfold_executable_bundle_release(specfold_executable_bundle* bundle);

SPECFOLD_API specfold_status specfold_get_kernel(const specfold_executable_bundle* bundle,
                                                 const char* name, specfold_kernel** out_kernel);
SPECFOLD_API specfold_status specfold_kernel_get_limits(const specfold_kernel* kernel,
                                                        specfold_kernel_limits* out_limits);
SPECFOLD_API void specfold_kernel_release(specfold_kernel* kernel);

/* ---- Queues ----
 * A queue runs its commands in order unless asked otherwise, and queuing one does not wait for it.
 * Pass NULL as `out_event` when no event is wanted. */

enum {
  SPECFOLD_QUEUE_PROFILING = 1, /* Gives events their times. */
  SPECFOLD_QUEUE_OUT_OF_ORDER =
      2 /* Commands wait only for what they depend on, and for barriers. */
};

SPECFOLD_API specfold_status specfold_queue_create(const specfold_device* device, unsigned flags,
                                                   specfold_queue** out_queue);
/* Submits to `stream`, a CUstream that the caller keeps alive. */
SPECFOLD_API specfold_status specfold_queue_wrap_cuda_stream(const specfold_device* device,
                                                             void* stream, unsigned flags,
                                                             specfold_queue** out_queue);
/* Gives another handle to `queue`. Each command that is queued through it depends on the events,
 * which may be of any queue: it waits for them, and fails without running if one fails. */
SPECFOLD_API specfold_status specfold_queue_after(const specfold_queue* queue,
                                                  specfold_event* const* after, size_t count,
                                                  specfold_queue** out_queue);
/* Returns the first failure among the commands since the last wait. */
SPECFOLD_API specfold_status specfold_queue_wait(specfold_queue* queue);
/* Releasing the last handle waits for the commands, unless they wait for a user event. */
SPECFOLD_API void specfold_queue_release(specfold_queue* queue);

/* Sizes are in SPIR-V order: entry 0 is x. When `local` is all zero, any `global` works and
 * exactly that many work-items run. */
typedef struct specfold_range {
  unsigned dimensions;
  size_t global[3];
  size_t local[3];
  size_t offset[3];
} specfold_range;

/* Checks `arguments` against the kernel's parameters, and copies them before it returns. */
SPECFOLD_API specfold_status specfold_queue_launch(specfold_queue* queue,
                                                   const specfold_kernel* kernel,
                                                   const specfold_range* range,
                                                   const specfold_value* arguments, size_t count,
                                                   specfold_event** out_event);

/* Writes `count` copies of `pattern`, which has any length, from the start of `to`. */
SPECFOLD_API specfold_status specfold_queue_fill(specfold_queue* queue, specfold_memory* to,
                                                 const void* pattern, size_t pattern_bytes,
                                                 size_t count, specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_fill8(specfold_queue* queue, specfold_memory* to,
                                                  uint8_t value, size_t count,
                                                  specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_fill16(specfold_queue* queue, specfold_memory* to,
                                                   uint16_t value, size_t count,
                                                   specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_fill32(specfold_queue* queue, specfold_memory* to,
                                                   uint32_t value, size_t count,
                                                   specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_fill64(specfold_queue* queue, specfold_memory* to,
                                                   uint64_t value, size_t count,
                                                   specfold_event** out_event);
/* Each element holds `value[0]` and then `value[1]`. */
SPECFOLD_API specfold_status specfold_queue_fill128(specfold_queue* queue, specfold_memory* to,
                                                    const uint64_t value[2], size_t count,
                                                    specfold_event** out_event);

/* These copy the first `bytes` bytes. Host bytes must stay valid, and untouched, until the command
 * is complete. */
SPECFOLD_API specfold_status specfold_queue_copy(specfold_queue* queue, specfold_memory* to,
                                                 const specfold_memory* from, size_t bytes,
                                                 specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_write(specfold_queue* queue, specfold_memory* to,
                                                  const void* from, size_t bytes,
                                                  specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_read(specfold_queue* queue, void* to,
                                                 const specfold_memory* from, size_t bytes,
                                                 specfold_event** out_event);

/* The shape of a rectangular copy: `depth` slices of `height` rows of `width` bytes. On each side
 * it starts `offset` bytes in. A pitch of zero means that there is no gap. */
typedef struct specfold_box_side {
  size_t offset;
  size_t row_pitch;
  size_t slice_pitch;
} specfold_box_side;

typedef struct specfold_box {
  size_t width;
  size_t height;
  size_t depth;
  specfold_box_side to;
  specfold_box_side from;
} specfold_box;

SPECFOLD_API specfold_status specfold_queue_copy_box(specfold_queue* queue, specfold_memory* to,
                                                     const specfold_memory* from,
                                                     const specfold_box* box,
                                                     specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_write_box(specfold_queue* queue, specfold_memory* to,
                                                      const void* from, size_t from_bytes,
                                                      const specfold_box* box,
                                                      specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_read_box(specfold_queue* queue, void* to,
                                                     size_t to_bytes, const specfold_memory* from,
                                                     const specfold_box* box,
                                                     specfold_event** out_event);

typedef enum specfold_map_access {
  SPECFOLD_MAP_READ,
  SPECFOLD_MAP_READ_WRITE,
  SPECFOLD_MAP_OVERWRITE /* The old bytes are not brought to the host, so all must be written. */
} specfold_map_access;

typedef struct specfold_mapping specfold_mapping;

/* Brings memory to the host, without a copy where the host reaches it. The host may use the bytes
 * at `specfold_mapping_data` from when the command is complete until they are unmapped. */
SPECFOLD_API specfold_status specfold_queue_map(specfold_queue* queue, specfold_memory* memory,
                                                specfold_map_access access,
                                                specfold_mapping** out_mapping,
                                                specfold_event** out_event);
SPECFOLD_API void* specfold_mapping_data(const specfold_mapping* mapping);
/* Gives the device what the host wrote. */
SPECFOLD_API specfold_status specfold_queue_unmap(specfold_queue* queue,
                                                  const specfold_mapping* mapping,
                                                  specfold_event** out_event);
SPECFOLD_API void specfold_mapping_release(specfold_mapping* mapping);

/* Calls `task(data)` on a thread of ours, as a command, which fails unless the result is zero. */
SPECFOLD_API specfold_status specfold_queue_host_task(specfold_queue* queue,
                                                      int (*task)(void* data), void* data,
                                                      specfold_event** out_event);

/* Ends when the events and all earlier commands have. Out of order, earlier commands count only if
 * there are no events. */
SPECFOLD_API specfold_status specfold_queue_marker(specfold_queue* queue,
                                                   specfold_event* const* after, size_t count,
                                                   specfold_event** out_event);
/* A marker that all later commands wait for. */
SPECFOLD_API specfold_status specfold_queue_barrier(specfold_queue* queue,
                                                    specfold_event* const* after, size_t count,
                                                    specfold_event** out_event);

/* ---- Events ---- */

/* Nanoseconds on one clock for each device. */
typedef struct specfold_event_times {
  uint64_t submitted;
  uint64_t started;
  uint64_t ended;
} specfold_event_times;

typedef enum specfold_event_status {
  SPECFOLD_EVENT_QUEUED,    /* Held on the host, for what it depends on. */
  SPECFOLD_EVENT_SUBMITTED, /* Handed to the device. */
  SPECFOLD_EVENT_RUNNING,
  SPECFOLD_EVENT_COMPLETE,
  SPECFOLD_EVENT_FAILED
} specfold_event_status;

SPECFOLD_API specfold_status specfold_event_get_status(const specfold_event* event,
                                                       specfold_event_status* out_status);

/* Callbacks run once, one at a time, on a thread of ours. `event` is valid during the call. */
typedef void (*specfold_event_callback)(const specfold_event* event, void* data);
/* When the command is no longer queued. */
SPECFOLD_API specfold_status specfold_event_when_submitted(const specfold_event* event,
                                                           specfold_event_callback callback,
                                                           void* data);
/* When the command is seen to be running, or has ended. */
SPECFOLD_API specfold_status specfold_event_when_started(const specfold_event* event,
                                                         specfold_event_callback callback,
                                                         void* data);
/* When the command is complete or has failed. */
SPECFOLD_API specfold_status specfold_event_when_ended(const specfold_event* event,
                                                       specfold_event_callback callback,
                                                       void* data);

/* An event that the program ends, once. It fails if it is released before that. */
SPECFOLD_API specfold_status specfold_user_event_create(specfold_event** out_event);
SPECFOLD_API specfold_status specfold_user_event_complete(specfold_event* event);
SPECFOLD_API specfold_status specfold_user_event_fail(specfold_event* event, const char* reason);

/* Returns what went wrong in the command. */
SPECFOLD_API specfold_status specfold_event_wait(const specfold_event* event);
/* As above, but gives up after `nanoseconds`. Zero only asks. */
SPECFOLD_API specfold_status specfold_event_wait_for(const specfold_event* event,
                                                     uint64_t nanoseconds, bool* out_complete);
/* Waits first. Needs a queue made with SPECFOLD_QUEUE_PROFILING. */
SPECFOLD_API specfold_status specfold_event_get_times(const specfold_event* event,
                                                      specfold_event_times* out_times);
SPECFOLD_API void specfold_event_release(specfold_event* event);

#ifdef __cplusplus
}
#endif
