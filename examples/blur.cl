#include <specfold/constant.h>

SPECFOLD_CONSTANT(int, radius, 1);

// A lens blur: each pixel becomes the mean of the disc around it. With the radius compiled in, the
// loops have known lengths and the disc's outline is worked out by the compiler.
// `in` has a border of `margin` pixels, and dimension 2 is the colour plane.
kernel void blur(global float* out, global const float* in, int margin) {
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  const int width = get_global_size(0), height = get_global_size(1);
  const int pitch = width + 2 * margin;
  const int centre = (plane * (height + 2 * margin) + y + margin) * pitch + x + margin;

  float sum = 0.0f;
  int count = 0;
  for (int dy = -radius(); dy <= radius(); ++dy) {
    for (int dx = -radius(); dx <= radius(); ++dx) {
      if (dx * dx + dy * dy > radius() * radius() + radius()) continue;
      sum += in[centre + dy * pitch + dx];
      ++count;
    }
  }
  out[(plane * height + y) * width + x] = sum / count;
}
