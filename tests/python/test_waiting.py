"""Work-items that wait for each other on the CPU: every kernel ends, with the right result."""

import os

import numpy as np
import pytest

import specfold as sf

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_subgroup_non_uniform_arithmetic : enable
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)
#define SYNC barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)
#define ARGUMENTS volatile global int* state, volatile global int* data, global int* out
#define I const int i = get_global_id(0), own = get_local_id(0), size = get_local_size(0)
#define ATOMIC(p) ((volatile global atomic_int*)(p))

// Each adds one to `data` for its work-item, under a lock of some kind.
void plain(ARGUMENTS) {
  while (atomic_cmpxchg(state, 0, 1)) {}
  *data += 1;
  atomic_xchg(state, 0);
}
void test_first(ARGUMENTS) {
  do
    while (*state) {}
  while (atomic_xchg(state, 1));
  *data += 1;
  FENCE;
  *state = 0;
}
void pool(ARGUMENTS) {
  int slot = get_global_id(0) & 3;
  while (atomic_cmpxchg(state + slot, 0, 1)) slot = (slot + 1) & 3;
  data[slot] += 1;
  atomic_xchg(state + slot, 0);
}
void bit(ARGUMENTS) {
  for (;;) {
    const int old = *state;
    if (atomic_cmpxchg(state, old, old | 1) == old && !(old & 1)) break;
  }
  *data += 1;
  atomic_and(state, ~1);
}
void ticket(ARGUMENTS) {
  state += 2 * get_group_id(0);
  const int mine = atomic_inc(state);
  while (atomic_load_explicit(ATOMIC(state + 1), memory_order_acquire) != mine) {}
  data[get_group_id(0)] += 1;
  atomic_inc(state + 1);
}
void counted(ARGUMENTS) {
  state += get_group_id(0);
  while (atomic_inc(state) != 0) atomic_dec(state);
  data[get_group_id(0)] += 1;
  atomic_dec(state);
}
// In step, neighbours would each take one lock, miss the other, and give the first back.
void back_off(ARGUMENTS) {
  state += 2 * get_group_id(0);
  for (int first = get_global_id(0) & 1;; first ^= 1) {
    if (atomic_xchg(state + first, 1)) continue;
    if (!atomic_xchg(state + (first ^ 1), 1)) break;
    atomic_xchg(state + first, 0);
  }
  data[get_group_id(0)] += 1;
  atomic_xchg(state, 0);
  atomic_xchg(state + 1, 0);
}
void through_an_array(ARGUMENTS) {
  int busy[4] = {1, 1, 1, 1};
  do busy[state[2]] = atomic_xchg(state, 1);
  while (busy[state[1]]);
  *data += 1;
  atomic_xchg(state, 0);
}
void two_entries(ARGUMENTS) {
  if (get_global_id(0) & 1) goto second;
first:
  if (!atomic_xchg(state, 1)) goto held;
second:
  if (atomic_or(state, 1)) goto first;
held:
  *data += 1;
  atomic_xchg(state, 0);
}

#define KERNELS(LOCK)                                                          \\
  kernel void LOCK##_alone(ARGUMENTS) {                                        \\
    LOCK(state, data, out);                                                    \\
    out[get_global_id(0)] = 1;                                                 \\
  }                                                                            \\
  kernel void LOCK##_with_barriers(ARGUMENTS) {                                \\
    I;                                                                         \\
    local int ids[64];                                                         \\
    ids[own] = i;                                                              \\
    SYNC;                                                                      \\
    const int mirrored = ids[size - 1 - own];                                  \\
    if (i % 3) LOCK(state, data, out);                                         \\
    SYNC;                                                                      \\
    ids[own] = mirrored;                                                       \\
    SYNC;                                                                      \\
    out[i] = ids[size - 1 - own];                                              \\
  }                                                                            \\
  __attribute__((intel_reqd_sub_group_size(8)))                                \\
  kernel void LOCK##_with_sub_groups(ARGUMENTS) {                              \\
    I;                                                                         \\
    int sum = sub_group_reduce_add(1);                                         \\
    for (int round = 0; round < 3 + state[999]; ++round) {                     \\
      sum += sub_group_scan_inclusive_add(round);                              \\
      if ((i + round) % 3) LOCK(state, data, out);                             \\
      if ((i + round) % 2) sum += sub_group_non_uniform_reduce_add(100);       \\
    }                                                                          \\
    out[i] = sum + sub_group_reduce_add(1000);                                 \\
  }
KERNELS(plain) KERNELS(test_first) KERNELS(pool) KERNELS(bit) KERNELS(ticket) KERNELS(counted)
KERNELS(back_off) KERNELS(through_an_array) KERNELS(two_entries)

kernel void hash_set(ARGUMENTS) {
  const int key = get_global_id(0) / 20;
  int slot = key * 7 % 5;
  for (;;) {  // 0 is empty, 1 is being written, 2 is ready.
    const int seen = atomic_cmpxchg(state + slot, 0, 1);
    if (seen == 0) {
      data[slot] = key;
      FENCE;
      atomic_xchg(state + slot, 2);
      break;
    }
    if (seen == 2 && data[slot] == key) break;
    slot += seen == 2;
  }
  out[get_global_id(0)] = slot;
}

kernel void chain_up(ARGUMENTS) {
  I;
  if (i > 0) while (!state[i - 1]) {}
  out[i] = data[i] = (i > 0 ? data[i - 1] : 0) + 1;
  FENCE;
  state[i] = 1;
}
kernel void chain_down(ARGUMENTS) {
  I;
  local int sums[64];
  sums[own] = 0;
  SYNC;
  if (own == size - 1) {
    out[i] = sums[own] = 1;
    return;
  }
  if (own & 1)
    while (!sums[own + 1]) FENCE;
  else
    while (!atomic_or(sums + own + 1, 0)) {}
  out[i] = sums[own] = sums[own + 1] + 1;
}
__attribute__((intel_reqd_sub_group_size(8))) kernel void lanes_down(ARGUMENTS) {
  I;
  const int one = sub_group_reduce_max(1);
  if (own == size - 1) {
    out[i] = state[i] = one;
    return;
  }
  if (own & 1)
    while (!state[i + 1]) {}
  else
    while (!atomic_or(state + i + 1, 0)) {}
  out[i] = state[i] = state[i + 1] + one;
}

kernel void look_back(ARGUMENTS) {
  I;
  const int group = get_group_id(0), sum = work_group_scan_inclusive_add(i % 5);
  int before = 0;
  if (own == size - 1) {  // The low bits are 1 for a group's own sum, and 2 for all up to it.
    atomic_xchg(state + group, 4 * sum + 1);
    for (int other = group - 1, seen = 0; other >= 0 && !(seen & 2); other -= seen != 0)
      before += (seen = state[other]) / 4;
    atomic_xchg(state + group, 4 * (before + sum) + 2);
  }
  out[i] = sum + work_group_broadcast(before, size - 1);
}

kernel void sub_groups_down(ARGUMENTS) {
  I;
  const int next = i + get_max_sub_group_size();
  if (next - i + own < size)
    while (!sub_group_all(state[next])) {}
  out[i] = state[i] = 1;
}

// Each row waits for the last row of the group to its left.
kernel void wavefront(ARGUMENTS) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * 128 + x;
  if (get_group_id(0) > 0)
    for (int row = 0; row < 4;) row += state[row * 128 + x - get_local_size(0)];
  out[i] = state[i] = 1;
}

// Each waits for its neighbour above and to the right.
kernel void diagonals(volatile global int* depth) {
  const int x = get_global_id(0), y = get_global_id(1);
  int above = 0;
  if (y > 0 && x < 255)
    while (!(above = depth[256 * y + x - 255])) {}
  depth[256 * y + x] = above + 1;
}

kernel void add_floats(ARGUMENTS) {
  int seen = *state, expected;
  do seen = atomic_cmpxchg(state, expected = seen, as_int(as_float(seen) + 1));
  while (seen != expected);
}
kernel void insert(ARGUMENTS) {
  const int key = get_global_id(0) / 2 + 1;
  int slot = 0;
  for (int seen; (seen = atomic_cmpxchg(state + slot, 0, key)) && seen != key;) ++slot;
  out[get_global_id(0)] = slot;
}
kernel void work_queue(ARGUMENTS) {
  for (int job; (job = atomic_inc(state)) < 1000;) out[job] += job;
}

kernel void private_volatile(ARGUMENTS) {
  volatile int me = get_global_id(0), sum = 0;
  for (volatile int round = 0; round < me % 4; ++round) sum += me;
  out[me] = sum;
}
kernel void rounded_product(global float* x) {
  volatile float product = x[0] * x[0];
  x[0] = product - x[1];
}
"""
LOCKS = [
    "plain",
    "test_first",
    "pool",
    "bit",
    "ticket",
    "counted",
    "back_off",
    "through_an_array",
    "two_entries",
]
COUNT, GROUP = 480, 40
ID = np.arange(COUNT)


def await_end(event):
    if not event.wait(60):
        os.abort()  # It hangs, and nothing else stops a running kernel.


@pytest.fixture(scope="module", params=[2, 0], ids=["O2", "O0"])
def run(request, opencl):
    """run(name) gives the kernel's three arrays and its vector width."""
    queue = sf.Queue("cpu")
    bundle = opencl(SOURCE, request.param, ["-cl-std=CL2.0"]).build(queue.device)

    def run(name, global_size=COUNT, local_size=GROUP):
        arrays = [np.zeros(1000, np.int32) for _ in range(3)]
        await_end(queue.launch(bundle[name], arrays, global_size, local_size))
        return *arrays, bundle[name].report.vector_width

    return run


@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock(run, lock):
    _, data, out, _ = run(f"{lock}_alone")
    assert data.sum() == out.sum() == COUNT


@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_between_barriers(run, lock):
    _, data, out, _ = run(f"{lock}_with_barriers")
    assert data.sum() == COUNT * 2 // 3
    np.testing.assert_array_equal(out[:COUNT], ID)


@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_leaves_each_sub_group_operation_its_lanes(run, lock):
    _, data, out, width = run(f"{lock}_with_sub_groups")
    assert data.sum() == 2 * COUNT and width == 8
    np.testing.assert_array_equal(out[:COUNT], 8008 + 3 * (ID % 8 + 1) + 400 * (1 + ID % 2))


def test_a_hash_set_whose_slots_are_locked(run):
    state, data, out, width = run("hash_set")
    assert (state == 2).sum() == COUNT // 20 and width > 1
    np.testing.assert_array_equal(data[out[:COUNT]], ID // 20)


def test_each_waits_for_the_one_before(run):
    np.testing.assert_array_equal(run("chain_up")[2][:COUNT], ID + 1)


@pytest.mark.parametrize("name", ["chain_down", "lanes_down"])
def test_each_waits_for_the_next_in_its_group(run, name):
    np.testing.assert_array_equal(run(name)[2][:COUNT], GROUP - ID % GROUP)


def test_each_sub_group_waits_for_the_next(run):
    assert run("sub_groups_down", 512, 64)[2].sum() == 512


def test_a_scan_that_looks_back(run):
    np.testing.assert_array_equal(run("look_back")[2][:COUNT], np.cumsum(ID % 5))


def test_a_group_ends_before_its_thread_starts_the_next(run):
    assert run("wavefront", (128, 4), (16, 4))[2].sum() == 512


def test_small_groups_keep_their_order_in_two_dimensions(opencl):
    depth = np.zeros((512, 256), np.int32)
    kernel = opencl(SOURCE, options=["-cl-std=CL2.0"]).build("cpu")["diagonals"]
    await_end(sf.Queue("cpu").launch(kernel, [depth], (256, 512), (1, 1)))
    y, x = np.indices(depth.shape)
    np.testing.assert_array_equal(depth, np.minimum(y, 255 - x) + 1)


def test_loops_that_wait_for_no_one_stay_in_vectors(run):
    state, _, _, width = run("add_floats")
    assert state.view(np.float32)[0] == COUNT and width > 1
    state, _, out, width = run("insert")
    assert (state[out[:COUNT]] == ID // 2 + 1).all() and (state != 0).sum() == COUNT // 2
    assert width > 1
    _, _, out, width = run("work_queue", 8, 8)
    assert (out == np.arange(1000)).all() and width > 1


def test_private_volatile_variables_stay_in_vectors(run):
    _, _, out, width = run("private_volatile")
    assert (out[:COUNT] == ID % 4 * ID).all() and width > 1


def test_a_product_is_rounded_on_its_way_through_a_volatile_variable(opencl):
    x = np.float32([1 + 2**-12, 1])
    expected = x[0] * x[0] - x[1]
    kernel = opencl(SOURCE, options=["-cl-std=CL2.0", "-cl-fast-relaxed-math"]).build("cpu")
    sf.Queue("cpu").launch(kernel["rounded_product"], [x], 1).wait()
    assert x[0] == expected
