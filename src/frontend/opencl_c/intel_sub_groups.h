/* The functions of cl_intel_subgroups and its extensions to other types, which clang cannot declare
 * on demand. This is OpenCL C. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define SPECFOLD_BUILTIN __attribute__((overloadable, convergent))

#define SPECFOLD_SHUFFLES(T)                                                                       \
  T SPECFOLD_BUILTIN intel_sub_group_shuffle(T, uint);                                             \
  T SPECFOLD_BUILTIN intel_sub_group_shuffle_xor(T, uint);                                         \
  T SPECFOLD_BUILTIN intel_sub_group_shuffle_down(T, T, uint);                                     \
  T SPECFOLD_BUILTIN intel_sub_group_shuffle_up(T, T, uint);
#define SPECFOLD_BROADCAST(T) T SPECFOLD_BUILTIN intel_sub_group_broadcast(T, uint);
#define SPECFOLD_UP_TO_8(F, T) F(T) F(T##2) F(T##3) F(T##4) F(T##8)
#define SPECFOLD_WIDE(T) SPECFOLD_UP_TO_8(SPECFOLD_SHUFFLES, T) SPECFOLD_SHUFFLES(T##16)

#define SPECFOLD_COLLECTIVES(T, op)                                                                \
  T SPECFOLD_BUILTIN intel_sub_group_reduce_##op(T);                                               \
  T SPECFOLD_BUILTIN intel_sub_group_scan_exclusive_##op(T);                                       \
  T SPECFOLD_BUILTIN intel_sub_group_scan_inclusive_##op(T);
#define SPECFOLD_NARROW(T)                                                                         \
  SPECFOLD_WIDE(T)                                                                                 \
  SPECFOLD_UP_TO_8(SPECFOLD_BROADCAST, T)                                                          \
  SPECFOLD_COLLECTIVES(T, add) SPECFOLD_COLLECTIVES(T, min) SPECFOLD_COLLECTIVES(T, max)

#define SPECFOLD_BLOCK(T, suffix, n)                                                               \
  T##n SPECFOLD_BUILTIN intel_sub_group_block_read##suffix##n(const __global T*);                  \
  T##n SPECFOLD_BUILTIN intel_sub_group_block_read##suffix##n(const __local T*);                   \
  void SPECFOLD_BUILTIN intel_sub_group_block_write##suffix##n(__global T*, T##n);                 \
  void SPECFOLD_BUILTIN intel_sub_group_block_write##suffix##n(__local T*, T##n);
#define SPECFOLD_BLOCKS(T, suffix)                                                                 \
  SPECFOLD_BLOCK(T, suffix, )                                                                      \
  SPECFOLD_BLOCK(T, suffix, 2) SPECFOLD_BLOCK(T, suffix, 4) SPECFOLD_BLOCK(T, suffix, 8)

// clang-format off
SPECFOLD_WIDE(int) SPECFOLD_WIDE(uint) SPECFOLD_WIDE(float)
SPECFOLD_SHUFFLES(long) SPECFOLD_SHUFFLES(ulong) SPECFOLD_SHUFFLES(half) SPECFOLD_SHUFFLES(double)
SPECFOLD_NARROW(char) SPECFOLD_NARROW(uchar) SPECFOLD_NARROW(short) SPECFOLD_NARROW(ushort)
SPECFOLD_BLOCKS(uint, ) SPECFOLD_BLOCKS(uint, _ui) SPECFOLD_BLOCKS(ulong, _ul)
SPECFOLD_BLOCKS(ushort, _us) SPECFOLD_BLOCK(ushort, _us, 16)
SPECFOLD_BLOCKS(uchar, _uc) SPECFOLD_BLOCK(uchar, _uc, 16)
// clang-format on

#pragma OPENCL EXTENSION cl_khr_fp16 : disable
