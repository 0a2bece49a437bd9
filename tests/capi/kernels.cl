#include <specfold/constant.h>

SPECFOLD_CONSTANT_WITH_ID(0, int, amount, 7);

kernel void add(global int* data) { data[get_global_id(0)] += amount(); }

typedef struct {
  int wide;
  char narrow;
} Pair;

kernel void gather(global long* out, char a, ushort b, ulong c, float d, Pair pair, local int* spare) {
  *spare = pair.wide + pair.narrow;
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore4((long4)(a, b, c, 2 * d), 0, out);
  out[4] = *spare;
}

kernel void shape(global long* out) {
  for (uint d = 0; d < 3; ++d) {
    out[d] = get_global_size(d);
    out[3 + d] = get_local_size(d);
  }
}
