#include "spec.h"

// Each function becomes three kernels, which get its three settings as arguments, as specialization
// constants and as literals. All have one signature, so that their launches cost the same.
#define PARAMETERS(A, B, C) __global float* out, __global const float* in, A a, B b, C c
#define THREE_WAYS(name, A, B, C, SPEC_A, SPEC_B, SPEC_C, ...)                         \
  __kernel void name##_arguments(PARAMETERS(A, B, C)) { name(out, in, a, b, c); }      \
  __kernel void name##_constants(PARAMETERS(A, B, C)) {                                \
    name(out, in, SPEC_A, SPEC_B, SPEC_C);                                             \
  }                                                                                    \
  __kernel void name##_literals(PARAMETERS(A, B, C)) { name(out, in, __VA_ARGS__); }
#define INLINE static inline __attribute__((always_inline))

// Loop bounds, weights and a branch that is never taken. `in` is padded by the radius.
INLINE void stencil(__global float* out, __global const float* in, int radius, float falloff,
                    int logarithmic) {
  const int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
  const int pitch = width + 2 * radius;
  float sum = 0.0f;
  for (int j = -radius; j <= radius; ++j) {
    for (int i = -radius; i <= radius; ++i) {
      const float value = in[(y + radius + j) * pitch + x + radius + i];
      const float weight = 1.0f - falloff * (i * i + j * j);
      sum += weight * (logarithmic ? log(value) : value);
    }
  }
  out[y * width + x] = sum;
}
THREE_WAYS(stencil, int, float, int, SPEC_INT(0, 0), SPEC_FLOAT(1, 0), SPEC_INT(2, 1), 2, 0.0625f, 0)

// Divisions by extents. Moves the last axis to the front.
INLINE void permute(__global float* out, __global const float* in, unsigned rows, unsigned cols,
                    unsigned channels) {
  const unsigned i = get_global_id(0);
  const unsigned plane = rows * cols, image = i / (plane * channels), channel = i / plane % channels;
  out[i] = in[(image * plane + i % plane) * channels + channel];
}
THREE_WAYS(permute, int, int, int, SPEC_INT(3, 1), SPEC_INT(4, 1), SPEC_INT(5, 1), 60, 100, 3)

// A trip count and coefficients: the first terms of the series for gain * exp(rate * x).
INLINE void series(__global float* out, __global const float* in, int terms, float rate,
                   float gain) {
  const size_t i = get_global_id(0);
  float sum = 1.0f;
  for (int k = terms; k > 0; --k) sum = 1.0f + sum * in[i] * (rate / k);
  out[i] = gain * sum;
}
THREE_WAYS(series, int, float, float, SPEC_INT(6, 0), SPEC_FLOAT(7, 0), SPEC_FLOAT(8, 0), 16, 1.5f, 2.0f)
