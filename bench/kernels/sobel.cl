#include "spec.h"

// Byte-sized pixels: Sobel's edge strength, zero under a threshold. `in` has a border of one pixel.
__kernel void sobel(__global unsigned char* out, __global const unsigned char* in, int width) {
  const int threshold = SPEC_INT(0, 0);
  const int x = get_global_id(0), y = get_global_id(1);
  __global const unsigned char* above = in + y * (width + 2) + x;
  __global const unsigned char* level = above + width + 2;
  __global const unsigned char* below = level + width + 2;
  const int across = above[2] + 2 * level[2] + below[2] - above[0] - 2 * level[0] - below[0];
  const int down = below[0] + 2 * below[1] + below[2] - above[0] - 2 * above[1] - above[2];
  const int strength = (abs(across) + abs(down)) / 2;
  out[y * width + x] = strength < threshold ? 0 : min(strength, 255);
}
