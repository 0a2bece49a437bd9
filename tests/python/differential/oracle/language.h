#pragma once

// As much of OpenCL C as the generated kernels use, in GNU C. Each argument of a macro is expanded
// once, since they nest deeply.

#include "scheduler.h"

#include <stdbool.h>
#include <stddef.h>

#define global
#define local
#define NAN __builtin_nanf("")
#define INFINITY __builtin_inff()
#define SPECFOLD_CONSTANT(T, name, fallback)                                                       \
  ulong constant_##name = fallback;                                                                \
  static T name(void) { return constant_##name; }

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;

// Work-items

#define get_work_dim() ((uint)oracle_range.dimensions)
#define get_global_size(d) oracle_range.size[d]
#define get_local_size(d) oracle_range.group[d]
#define get_num_groups(d) (oracle_range.size[d] / oracle_range.group[d])
#define get_global_offset(d) oracle_range.offset[d]
#define get_global_id(d) oracle_position->global_id[d]
#define get_local_id(d) oracle_position->local_id[d]
#define get_group_id(d) oracle_position->group_id[d]
#define get_sub_group_id() ((uint)(oracle_position->member / oracle_range.sub_group_size))
#define get_sub_group_local_id() ((uint)(oracle_position->member % oracle_range.sub_group_size))

static inline uint get_sub_group_size(void) {
  const ulong full = oracle_range.sub_group_size;
  const ulong members = get_local_size(0) * get_local_size(1) * get_local_size(2);
  const ulong left = members - get_sub_group_id() * full;
  return left < full ? left : full;
}

// Integers. In `result`, `a` and `b` are the operands.

#define OF_ONE(x, result)                                                                          \
  ({                                                                                               \
    __auto_type a = (x);                                                                           \
    (typeof(a))(result);                                                                           \
  })
#define OF_TWO(x, y, result)                                                                       \
  ({                                                                                               \
    __auto_type a = (x);                                                                           \
    __auto_type b = (y);                                                                           \
    (typeof(a))(result);                                                                           \
  })

#define BITS(x) (8 * (int)sizeof(x))
#define IS_SIGNED(x) ((typeof(x))-1 < 0)
#define HIGHEST(x) (((Number)1 << (BITS(x) - IS_SIGNED(x))) - 1)
#define LOWEST(x) (IS_SIGNED(x) ? -HIGHEST(x) - 1 : 0)
#define PATTERN(x) ((ulong)(x) & ~0UL >> (64 - BITS(x)))

static inline Number limit(Number x, Number low, Number high) {
  return x < low ? low : x > high ? high : x;
}

static inline ulong rotate_bits(ulong x, int by, int bits) {
  return by == 0 ? x : x << by | x >> (bits - by);
}

#define shift_left(x, y) OF_TWO(+(x), y, a << (b & (BITS(a) - 1)))
#define shift_right(x, y) OF_TWO(+(x), y, a >> (b & (BITS(a) - 1)))
#define min(x, y) OF_TWO(x, y, a < b ? a : b)
#define max(x, y) OF_TWO(x, y, a < b ? b : a)
#define clamp(x, low, high) min(max(x, low), high)
#define add_sat(x, y) OF_TWO(x, y, limit((Number)a + b, LOWEST(a), HIGHEST(a)))
#define sub_sat(x, y) OF_TWO(x, y, limit((Number)a - b, LOWEST(a), HIGHEST(a)))
#define hadd(x, y) OF_TWO(x, y, ((Number)a + b) >> 1)
#define mul_hi(x, y) OF_TWO(x, y, ((unsigned __int128)a * b) >> BITS(a))
#define mul24(x, y) OF_TWO(x, y, (ulong)(a) * b)
#define rotate(x, y) OF_TWO(x, y, rotate_bits(PATTERN(a), PATTERN(b) % BITS(a), BITS(a)))
#define clz(x) OF_ONE(x, a == 0 ? BITS(a) : __builtin_clzl(PATTERN(a)) - (64 - BITS(a)))
#define popcount(x) OF_ONE(x, __builtin_popcountl(PATTERN(a)))
#define saturate(T, x) ((T)limit(x, LOWEST(T), HIGHEST(T)))

// Where OpenCL C leaves the value open, C leaves the behaviour open. No result may depend on this.

#define ANYTHING 42
#define divide(x, y) OF_TWO(x, y, b == 0 ? ANYTHING : (Number)a / b)
#define modulo(x, y) OF_TWO(x, y, b == 0 ? ANYTHING : (Number)a % b)
#define truncate(T, x) ((T)OF_ONE(x, a >= 0 && a < 128 ? a : ANYTHING))
#define lane_or_anything(vector, at) (at < 4 ? vector[at] : ANYTHING)

// Floats

#define fmin __builtin_fminf
#define fmax __builtin_fmaxf
#define fabs __builtin_fabsf
#define floor __builtin_floorf

static inline float as_float(uint bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// Vectors. One of three has a fourth lane that nothing reads.

#define VECTORS(T)                                                                                 \
  typedef T T##2 __attribute__((vector_size(2 * sizeof(T))));                                      \
  typedef T T##3 __attribute__((vector_size(4 * sizeof(T))));                                      \
  typedef T T##4 __attribute__((vector_size(4 * sizeof(T))));                                      \
  typedef T T##8 __attribute__((vector_size(8 * sizeof(T))))
VECTORS(uchar);
VECTORS(ushort);
VECTORS(uint);
VECTORS(ulong);

#define splat(V, x) ((V){} + (x))
#define max_lanes(x, y) OF_TWO(x, y, a ^ ((a ^ b) & (typeof(a))(a < b)))
#define choose_lanes(mask, x, y) OF_TWO(x, y, b ^ ((a ^ b) & (typeof(a))(mask)))
#define load_lanes(V, n, at, from)                                                                 \
  ({                                                                                               \
    V loaded = {};                                                                                 \
    for (int lane = 0; lane < n; ++lane) loaded[lane] = (from)[(at) * n + lane];                   \
    loaded;                                                                                        \
  })
#define store_lanes(n, x, at, to)                                                                  \
  ({                                                                                               \
    __auto_type stored = (x);                                                                      \
    for (int lane = 0; lane < n; ++lane) (to)[(at) * n + lane] = stored[lane];                     \
  })

// Atomics and fences have nothing to exclude or to order.

#define UPDATE(pointer, x, result)                                                                 \
  ({                                                                                               \
    __auto_type place = (pointer);                                                                 \
    const uint b = (x);                                                                            \
    const uint a = *place;                                                                         \
    *place = (result);                                                                             \
    a;                                                                                             \
  })
#define atomic_add(p, x) UPDATE(p, x, a + b)
#define atomic_sub(p, x) UPDATE(p, x, a - b)
#define atomic_inc(p) atomic_add(p, 1)
#define atomic_min(p, x) UPDATE(p, x, a < b ? a : b)
#define atomic_max(p, x) UPDATE(p, x, a < b ? b : a)
#define atomic_and(p, x) UPDATE(p, x, (a & b))
#define atomic_or(p, x) UPDATE(p, x, a | b)
#define atomic_xor(p, x) UPDATE(p, x, a ^ b)
#define atomic_xchg(p, x) UPDATE(p, x, b)
#define atomic_cmpxchg(p, expected, x) UPDATE(p, x, a == (expected) ? b : a)
#define atomic_load_explicit(p, ...) (*(p))
#define atomic_store_explicit(p, x, ...) atomic_xchg(p, x)
#define atomic_exchange_explicit(p, x, ...) atomic_xchg(p, x)
#define atomic_work_item_fence(...)
typedef uint atomic_uint;

// Barriers and collectives

#define MEET(...) oracle_meet(&(struct Meeting){__LINE__, __VA_ARGS__})
#define barrier(fences) MEET(of_work_group)
#define sub_group_barrier(fences) MEET(of_sub_group)

#define IDENTITY_add(x) 0
#define IDENTITY_min HIGHEST
#define IDENTITY_max LOWEST
#define collect(scope, purpose, operation, x)                                                      \
  OF_ONE(x, MEET(of_##scope, to_##purpose, by_##operation, a, IDENTITY_##operation(a)))
#define pick(scope, x, from) OF_TWO(x, from, MEET(of_##scope, to_pick, .value = a, .picked = b))

#define work_group_any(x) collect(work_group, reduce, max, (x) != 0)
#define work_group_all(x) collect(work_group, reduce, min, (x) != 0)
#define sub_group_any(x) collect(sub_group, reduce, max, (x) != 0)
#define sub_group_all(x) collect(sub_group, reduce, min, (x) != 0)
#define sub_group_broadcast(x, from) pick(sub_group, x, from)
#define sub_group_shuffle(x, from) pick(sub_group, x, from)
#define LINEAR(x, y, z, ...) ((x) + get_local_size(0) * ((y) + get_local_size(1) * (z)))
#define work_group_broadcast(x, ...) pick(work_group, x, LINEAR(__VA_ARGS__, 0, 0, 0))
