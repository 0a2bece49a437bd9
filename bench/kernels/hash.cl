#include "spec.h"

// Integer arithmetic: MurmurHash3 of keys that are `words` long, reduced to a bucket.
__kernel void hash(__global unsigned* out, __global const unsigned* keys) {
  const unsigned words = SPEC_INT(0, 1), seed = SPEC_INT(1, 0), buckets = SPEC_INT(2, 1);
  const size_t i = get_global_id(0);
  unsigned h = seed;
  for (unsigned w = 0; w < words; ++w) {
    h ^= rotate(keys[i * words + w] * 0xcc9e2d51u, 15u) * 0x1b873593u;
    h = rotate(h, 13u) * 5u + 0xe6546b64u;
  }
  h ^= 4 * words;
  h = (h ^ (h >> 16)) * 0x85ebca6bu;
  h = (h ^ (h >> 13)) * 0xc2b2ae35u;
  out[i] = (h ^ (h >> 16)) % buckets;
}
