int __attribute__((overloadable, const)) __spirv_SpecConstant(int, int);
float __attribute__((overloadable, const)) __spirv_SpecConstant(int, float);

kernel void add(global int* data, int amount) { data[get_global_id(0)] += amount; }
kernel void add_constant(global int* data) { data[get_global_id(0)] += __spirv_SpecConstant(0, 7); }
kernel void store_constant(global float* out) { *out = __spirv_SpecConstant(1, 1.5f); }

// Wrong if the pointers are assumed to be distinct when they are not.
kernel void reread(global int* to, global const int* from) {
  const size_t i = get_global_id(0);
  to[i] = from[i] + 1;
  to[i] += from[i];
}

kernel void count_items(global int* counts) { counts[get_global_linear_id()] += 1; }

kernel void last_item(global ulong* out) {
  if (get_global_linear_id() + 1 == get_global_size(0) * get_global_size(1) * get_global_size(2))
    for (uint d = 0; d < 3; ++d) out[d] = get_global_id(d);
}

// Finishes when the host sets the flag.
kernel void gate(volatile global int* flag) {
  while (*flag == 0) {}
}

kernel void scalars(global long* integers, global double* reals, char a, short b, int c, long d,
                    float e, double f, float3 g) {
  vstore4((long4)(a, b, c, d), 0, integers);
  vstore4((double4)(e, f, g.x, g.z), 0, reals);
}

typedef struct {
  char tag;
  struct { long wide; short narrow; } inner;
  global int* target;
  char last;
} Record;

kernel void unpack(Record record, int sentinel) {
  vstore4((int4)(record.tag, record.inner.wide >> 32, record.inner.narrow, record.last), 0,
          record.target);
  record.target[4] = sentinel;
}

kernel void reverse_groups(global int* data, local char* tags, local int* values) {
  const size_t own = get_local_id(0), other = get_local_size(0) - 1 - own;
  tags[own] = 1;
  values[own] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = values[other] * tags[other];
}

global int total = 40;
global int* global total_address = &total;
kernel void add_to_total(int amount) { total += amount; }
kernel void read_total(global int* out) { *out = *total_address; }
