/* Images and samplers in the C interface. The rules at the top of specfold.h apply. */
#pragma once

#include "specfold/specfold.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct specfold_image specfold_image;

/* image_format.hpp explains the enumerators. */

typedef enum specfold_image_type {
  SPECFOLD_IMAGE_1D,
  SPECFOLD_IMAGE_1D_BUFFER,
  SPECFOLD_IMAGE_1D_ARRAY,
  SPECFOLD_IMAGE_2D,
  SPECFOLD_IMAGE_2D_ARRAY,
  SPECFOLD_IMAGE_3D
} specfold_image_type;

typedef enum specfold_channel_order {
  SPECFOLD_ORDER_R = 0,
  SPECFOLD_ORDER_A = 1,
  SPECFOLD_ORDER_RG = 2,
  SPECFOLD_ORDER_RA = 3,
  SPECFOLD_ORDER_RGBA = 5,
  SPECFOLD_ORDER_BGRA = 6,
  SPECFOLD_ORDER_ARGB = 7,
  SPECFOLD_ORDER_INTENSITY = 8,
  SPECFOLD_ORDER_LUMINANCE = 9,
  SPECFOLD_ORDER_DEPTH = 13,
  SPECFOLD_ORDER_SRGBA = 17,
  SPECFOLD_ORDER_SBGRA = 18,
  SPECFOLD_ORDER_ABGR = 19
} specfold_channel_order;

typedef enum specfold_channel_type {
  SPECFOLD_CHANNEL_SNORM8 = 0,
  SPECFOLD_CHANNEL_SNORM16 = 1,
  SPECFOLD_CHANNEL_UNORM8 = 2,
  SPECFOLD_CHANNEL_UNORM16 = 3,
  SPECFOLD_CHANNEL_INT8 = 7,
  SPECFOLD_CHANNEL_INT16 = 8,
  SPECFOLD_CHANNEL_INT32 = 9,
  SPECFOLD_CHANNEL_UINT8 = 10,
  SPECFOLD_CHANNEL_UINT16 = 11,
  SPECFOLD_CHANNEL_UINT32 = 12,
  SPECFOLD_CHANNEL_FLOAT16 = 13,
  SPECFOLD_CHANNEL_FLOAT32 = 14
} specfold_channel_type;

typedef enum specfold_addressing {
  SPECFOLD_ADDRESS_NONE,
  SPECFOLD_ADDRESS_CLAMP_TO_EDGE,
  SPECFOLD_ADDRESS_CLAMP,
  SPECFOLD_ADDRESS_REPEAT,
  SPECFOLD_ADDRESS_MIRRORED_REPEAT
} specfold_addressing;

typedef enum specfold_filter { SPECFOLD_FILTER_NEAREST, SPECFOLD_FILTER_LINEAR } specfold_filter;

typedef struct specfold_image_layout {
  specfold_image_type type;
  specfold_channel_order order;
  specfold_channel_type channel_type;
  size_t size[3]; /* In pixels, with an array's layers last. One where the type has no dimension. */
} specfold_image_layout;

/* The bytes from one row to the next, and from one slice to the next. Zero means no gap. */
typedef struct specfold_pitches {
  size_t row;
  size_t slice;
} specfold_pitches;

/* Uninitialized, with the pitches that the device reads fastest. */
SPECFOLD_API specfold_status specfold_image_allocate(const specfold_device* device,
                                                     const specfold_image_layout* layout,
                                                     specfold_image** out_image);
/* Over the start of `memory`. A row pitch is whole pixels, and a slice pitch is whole rows. */
SPECFOLD_API specfold_status specfold_image_wrap(const specfold_memory* memory,
                                                 const specfold_image_layout* layout,
                                                 specfold_pitches pitches,
                                                 specfold_image** out_image);
/* A region of `image`, which shares its pixels. */
SPECFOLD_API specfold_status specfold_image_part(const specfold_image* image,
                                                 const size_t origin[3], const size_t size[3],
                                                 specfold_image** out_part);
SPECFOLD_API specfold_status specfold_image_get_layout(const specfold_image* image,
                                                       specfold_image_layout* out_layout,
                                                       specfold_pitches* out_pitches);
SPECFOLD_API void specfold_image_release(specfold_image* image);

/* NOLINTBEGIN(modernize-use-nullptr) */
static inline specfold_value specfold_image_value(const specfold_image* image) {
  const specfold_value value = {SPECFOLD_VALUE_IMAGE, 0, 0, image};
  return value;
}
static inline specfold_value specfold_sampler(bool normalized, specfold_addressing addressing,
                                              specfold_filter filter) {
  const uint64_t modes = (uint64_t)addressing << 32 | (uint64_t)filter << 1 | (uint64_t)normalized;
  const specfold_value value = {SPECFOLD_VALUE_SAMPLER, modes, 0, NULL};
  return value;
}
/* NOLINTEND(modernize-use-nullptr) */

/* The two must have one format and one size, and must not overlap. */
SPECFOLD_API specfold_status specfold_queue_copy_image(specfold_queue* queue, specfold_image* to,
                                                       const specfold_image* from,
                                                       specfold_event** out_event);
/* The host's bytes have `pitches`, and must stay valid until the command is complete. */
SPECFOLD_API specfold_status specfold_queue_write_image(specfold_queue* queue, specfold_image* to,
                                                        const void* from, size_t from_bytes,
                                                        specfold_pitches pitches,
                                                        specfold_event** out_event);
SPECFOLD_API specfold_status specfold_queue_read_image(specfold_queue* queue, void* to,
                                                       size_t to_bytes, specfold_pitches pitches,
                                                       const specfold_image* from,
                                                       specfold_event** out_event);
/* `color` is red, green, blue and alpha, as a kernel would write them. */
SPECFOLD_API specfold_status specfold_queue_fill_image(specfold_queue* queue, specfold_image* to,
                                                       const double color[4],
                                                       specfold_event** out_event);
/* As `specfold_queue_map`. The pixels at `specfold_mapping_data` have `out_pitches`. */
SPECFOLD_API specfold_status specfold_queue_map_image(specfold_queue* queue, specfold_image* image,
                                                      specfold_map_access access,
                                                      specfold_mapping** out_mapping,
                                                      specfold_pitches* out_pitches,
                                                      specfold_event** out_event);

#ifdef __cplusplus
}
#endif
