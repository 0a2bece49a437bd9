#pragma once

// Images by the formulas of the OpenCL specification, in doubles.

#include "language.h"

enum {
  CLK_NORMALIZED_COORDS_FALSE = 0,
  CLK_NORMALIZED_COORDS_TRUE = 1,
  CLK_FILTER_NEAREST = 0,
  CLK_FILTER_LINEAR = 2,
  CLK_ADDRESS_CLAMP_TO_EDGE = 4,
  CLK_ADDRESS_CLAMP = 8,
  CLK_ADDRESS_REPEAT = 16,
  CLK_ADDRESS_MIRRORED_REPEAT = 32,
};

// Name, type in memory, the number that stands for one, and the least and greatest numbers.
#define CHANNEL_TYPES(X)                                                                           \
  X(uint8, uchar, 1, 0, 255)                                                                       \
  X(uint16, ushort, 1, 0, 65535)                                                                   \
  X(uint32, uint, 1, 0, 4294967295)                                                                \
  X(int8, char, 1, -128, 127)                                                                      \
  X(int16, short, 1, -32768, 32767)                                                                \
  X(int32, int, 1, -2147483648, 2147483647)                                                        \
  X(unorm8, uchar, 255, 0, 255)                                                                    \
  X(unorm16, ushort, 65535, 0, 65535)                                                              \
  X(snorm8, char, 127, -127, 127)                                                                  \
  X(float32, float, 1, -INFINITY, INFINITY)

typedef struct {
  void* data;
  int size[3];
  int spatial; // The dimensions before an array's layer.
  const char* order;
#define ENUMERATOR(name, ...) channel_##name,
  enum { CHANNEL_TYPES(ENUMERATOR) } channel;
} Picture;

typedef union {
  double component[4];
  struct {
    double x, y, z, w;
  };
} Color;

static inline double between(double x, double low, double high) {
  return x < low ? low : x > high ? high : x;
}

static inline int component_named(char letter) {
  return letter == 'r' ? 0 : letter == 'g' ? 1 : letter == 'b' ? 2 : 3;
}

static inline long first_channel(Picture picture, const double at[3]) {
  const long pixel = (at[2] * picture.size[1] + at[1]) * picture.size[0] + at[0];
  return pixel * __builtin_strlen(picture.order);
}

static inline Color pixel_at(Picture picture, const double at[3]) {
  bool inside = true;
  for (int d = 0; d < 3; ++d) inside &= at[d] >= 0 && at[d] < picture.size[d];
  Color color = {{0, 0, 0, 1}};
  for (int c = 0; picture.order[c]; ++c) {
    double value = 0;
#define LOAD(name, T, one, low, high)                                                              \
  if (inside && picture.channel == channel_##name)                                                 \
    value = between(((T*)picture.data)[first_channel(picture, at) + c], low, high) / one;
    CHANNEL_TYPES(LOAD)
    color.component[component_named(picture.order[c])] = value;
  }
  return color;
}

static inline void oracle_write(Picture picture, const double at[3], const double color[4]) {
  for (int c = 0; picture.order[c]; ++c) {
    const double value = color[component_named(picture.order[c])];
#define STORE(name, T, one, low, high)                                                             \
  if (picture.channel == channel_##name)                                                           \
    ((T*)picture.data)[first_channel(picture, at) + c] =                                           \
        channel_##name == channel_float32 ? value                                                  \
                                          : __builtin_rint(between(value * one, low, high));
    CHANNEL_TYPES(STORE)
  }
}

// The two pixels along one dimension, and the weight of the second.
static inline double find_pair(int sampler, double s, int size, double pair[2]) {
  if (sampler & CLK_ADDRESS_REPEAT) s -= __builtin_floor(s);
  if (sampler & CLK_ADDRESS_MIRRORED_REPEAT) s = __builtin_fabs(s - 2 * __builtin_rint(s / 2));
  const bool is_linear = sampler & CLK_FILTER_LINEAR;
  const double u = s * (sampler & CLK_NORMALIZED_COORDS_TRUE ? size : 1) - 0.5 * is_linear;
  for (int i = 0; i < 2; ++i) {
    pair[i] = __builtin_floor(u) + i;
    if (sampler & CLK_ADDRESS_REPEAT) pair[i] = __builtin_fmod(pair[i] + size, size);
    if (!(sampler & CLK_ADDRESS_CLAMP)) pair[i] = between(pair[i], 0, size - 1);
  }
  return is_linear ? u - __builtin_floor(u) : 0;
}

static inline Color oracle_read(Picture picture, int sampler, const double coordinates[3]) {
  double pairs[3][2] = {}, weights[3] = {};
  for (int d = 0; d < 3; ++d)
    if (d < picture.spatial)
      weights[d] = find_pair(sampler, coordinates[d], picture.size[d], pairs[d]);
    else
      pairs[d][0] = between(__builtin_rint(coordinates[d]), 0, picture.size[d] - 1);

  Color sum = {};
  for (int corner = 0; corner < 8; ++corner) {
    double at[3], weight = 1;
    for (int d = 0; d < 3; ++d) {
      at[d] = pairs[d][corner >> d & 1];
      weight *= corner >> d & 1 ? weights[d] : 1 - weights[d];
    }
    for (int i = 0; i < 4; ++i) sum.component[i] += weight * pixel_at(picture, at).component[i];
  }
  return sum;
}
