#include "spec.h"

// One step of a bitonic sort, in place: each work-item orders two keys `distance` apart, upwards or
// downwards in alternate blocks of `block` keys.
__kernel void bitonic(__global unsigned* keys) {
  const unsigned block = SPEC_INT(0, 2), distance = SPEC_INT(1, 1);
  const unsigned i = get_global_id(0);
  const unsigned left = i / distance * 2 * distance + i % distance, right = left + distance;
  const unsigned a = keys[left], b = keys[right];
  const bool upwards = (left & block) == 0;
  keys[left] = upwards ? min(a, b) : max(a, b);
  keys[right] = upwards ? max(a, b) : min(a, b);
}
