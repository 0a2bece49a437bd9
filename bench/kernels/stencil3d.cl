#include "spec.h"

// A seven-point stencil over a three-dimensional range. The faces of the box keep their values.
__kernel void stencil3d(__global float* out, __global const float* in) {
  const int nx = SPEC_INT(0, 3), ny = SPEC_INT(1, 3), nz = SPEC_INT(2, 3);
  const float rate = SPEC_FLOAT(3, 0.1f);
  const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  const int i = (z * ny + y) * nx + x;
  float value = in[i];
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
    const float around =
        in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - nx * ny] + in[i + nx * ny];
    value += rate * (around - 6.0f * value);
  }
  out[i] = value;
}
