"""Atomics under contention, within a group and between groups."""

import numpy as np
import pytest

import specfold as sf

OPERATIONS = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
SOURCE = """
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define APPLY(cells, i)                                                                  \\
  (atomic_add(cells, in[i]), atomic_sub(cells + 1, in[i]), atomic_min(cells + 2, in[i]), \\
   atomic_max(cells + 3, in[i]), atomic_and(cells + 4, in[i] | ~i),                      \\
   atomic_or(cells + 5, in[i] & i), atomic_xor(cells + 6, in[i]))

#define KERNELS(T)                                                 \\
  kernel void global_##T(global T* cells, global const T* in) {    \\
    const T i = get_global_id(0);                                  \\
    if (i % 5 != 0) APPLY(cells + 7 * (i % 3), i);                 \\
  }                                                                \\
  kernel void local_##T(global T* out, global const T* in) {       \\
    local T cells[21];                                             \\
    const T i = get_global_id(0), lane = get_local_id(0);          \\
    out += 21 * get_group_id(0);                                   \\
    if (lane < 21) cells[lane] = out[lane];                        \\
    SYNC;                                                          \\
    if (i % 5 != 0) APPLY(cells + 7 * (i % 3), i);                 \\
    SYNC;                                                          \\
    if (lane < 21) out[lane] = cells[lane];                        \\
  }
KERNELS(int)
KERNELS(uint)

kernel void compact(global int* out, global int* count) {
  if (get_global_id(0) % 3 == 0) out[atomic_inc(count)] = get_global_id(0);
}
kernel void tickets(global int* out) {
  local int next;
  if (get_local_id(0) == 0) next = 0;
  SYNC;
  out[get_global_id(0)] = atomic_add(&next, 2);
}
kernel void exchange(global int* out, global int* cell) {
  out[get_global_id(0)] = atomic_xchg(cell, get_global_id(0) + 1);
}
kernel void add_floats(global uint* sum) {
  uint seen = *(volatile global uint*)sum, expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg(sum, expected, as_uint(as_float(expected) + get_global_id(0) % 4));
  } while (seen != expected);
}
kernel void add_longs(global long* sum) { atom_add(sum, (long)get_global_id(0) << 24); }
"""
N = 96 * 200


@pytest.fixture(scope="module")
def kernels(opencl, device):
    return opencl(SOURCE).build(device)


@pytest.mark.parametrize("space", ["global", "local"])
@pytest.mark.parametrize(("name", "dtype"), [("int", np.int32), ("uint", np.uint32)])
def test_each_operation(queue, kernels, space, name, dtype):
    rng, i = np.random.default_rng(0), np.arange(N, dtype=dtype)
    data = rng.integers(0, 2**32, N, np.uint32).view(dtype)
    owner = i // 96 if space == "local" else 0 * i
    cells = rng.integers(0, 2**32, (owner[-1] + 1, 3, 7), np.uint32).view(dtype)
    out = queue.to_device(cells)
    queue.launch(kernels[f"{space}_{name}"], [out, queue.to_device(data)], (N,), (96,))

    active = i % 5 != 0
    for column, (operation, function) in enumerate(OPERATIONS.items()):
        operands = {"and": data | ~i, "or": data & i}.get(operation, data)
        function.at(cells[:, :, column], (owner[active], i[active] % 3), operands[active])
    np.testing.assert_array_equal(out.numpy(), cells)


def test_each_increment_returns_its_own_value(queue, kernels):
    out, count = queue.zeros(N // 3, np.int32), queue.zeros(1, np.int32)
    queue.launch(kernels["compact"], [out, count], (N - 1,))
    assert count.numpy()[0] == N // 3
    assert sorted(out.numpy()) == list(range(0, N, 3))


def test_each_local_addition_returns_its_own_value(queue, kernels):
    out = queue.zeros((10, 50), np.int32)
    queue.launch(kernels["tickets"], [out], (500,), (50,))
    assert (np.sort(out.numpy()) == 2 * np.arange(50)).all()


def test_exchanges_lose_no_value(queue, kernels):
    out = queue.zeros(N + 1, np.int32)
    queue.launch(kernels["exchange"], [out, out[N:]], (N,))
    assert sorted(out.numpy()) == list(range(N + 1))


def test_a_loop_of_compare_and_exchange(queue, kernels):
    total = queue.zeros(1, np.uint32)
    queue.launch(kernels["add_floats"], [total], (2048,))
    assert total.numpy().view(np.float32)[0] == 2048 * 1.5


def test_64_bit_additions(queue, kernels):
    if not queue.device.has_atomic64:
        pytest.skip("the device has no 64-bit atomics")
    total = queue.zeros(1, np.int64)
    queue.launch(kernels["add_longs"], [total], (N,))
    assert total.numpy()[0] == sum(range(N)) << 24


HANDSHAKE = """
#define AS(order) memory_order_##order, memory_scope_device
#define FENCE(order) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, AS(order))
int swap(global atomic_int* flag, int from, int to, memory_order order) {
  return atomic_compare_exchange_strong_explicit(flag, &from, to, order, AS(relaxed));
}
#define PAIR(name, ACQUIRE, RELEASE)                                                   \\
  kernel void read_##name(global int* out, global const int* data,                     \\
                          global atomic_int* flag, int tries) {                        \\
    int seen = 0;                                                                      \\
    atomic_store_explicit(flag + 1, *data + 1, AS(release));                           \\
    while (!seen && tries--) { ACQUIRE; }                                              \\
    *out = seen ? *data : -1;                                                          \\
  }                                                                                    \\
  kernel void write_##name(global int* data, global atomic_int* flag, int tries) {     \\
    while (!atomic_load_explicit(flag + 1, AS(acquire))) if (!tries--) return;         \\
    *data = 42;                                                                        \\
    RELEASE;                                                                           \\
  }
PAIR(add, seen = atomic_fetch_add_explicit(flag, 0, AS(acquire)),
     atomic_fetch_add_explicit(flag, 1, AS(release)))
PAIR(swap, seen = swap(flag, 1, 2, memory_order_acquire), swap(flag, 0, 1, memory_order_release))
PAIR(fence, seen = atomic_exchange_explicit(flag, 0, AS(relaxed)); FENCE(acquire),
     FENCE(release); atomic_store_explicit(flag, 1, AS(relaxed)))
"""


@pytest.mark.parametrize("name", ["add", "swap", "fence"])
def test_an_acquire_sees_what_another_kernel_released(opencl, queue, name):
    bundle = opencl(HANDSHAKE, options=["-cl-std=CL2.0"]).build(queue.device)
    other = sf.Queue(queue.device)
    for tries in (0, 3_000_000):  # Loading code may wait for the device, so that comes first.
        out, data, flag = (queue.zeros(2, np.int32) for _ in range(3))
        queue.wait()
        other.launch(bundle[f"write_{name}"], [data, flag, tries], 1)
        queue.launch(bundle[f"read_{name}"], [out, data, flag, tries], 1)
        other.wait()
        queue.wait()
    if out.numpy()[0] == -1:
        pytest.skip("the device did not run the two kernels side by side")
    assert out.numpy()[0] == 42
