#include "spec.h"

// One radix-2 pass of Stockham's FFT, which joins transforms of length `span` in pairs:
// interleaved complex numbers, a sine and a cosine, and stores that are contiguous only in runs.
__kernel void fft(__global float2* out, __global const float2* in) {
  const int span = SPEC_INT(0, 1);
  const int i = get_global_id(0), pairs = get_global_size(0);
  const int k = i & (span - 1);
  const float angle = -3.14159265f * k / span;
  const float c = cos(angle), s = sin(angle);
  const float2 even = in[i], odd = in[i + pairs];
  float2 turned;
  turned.x = odd.x * c - odd.y * s;
  turned.y = odd.x * s + odd.y * c;
  out[2 * i - k] = even + turned;
  out[2 * i - k + span] = even - turned;
}
