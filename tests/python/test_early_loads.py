"""Loops whose loads a GPU makes ahead of their turn: right at every length, and never too far."""

import numpy as np
import pytest

import specfold as sf

SOURCE = """
kernel void strided(global uint* out, global const uint* in, int n, int stride) {
  uint sum = 0;
  int i = get_global_id(0);
  for (; i < n; i += stride) {
    if (in[i] & 1) out[64 + i] = sum;
    sum = 3 * sum + in[i];
  }
  out[get_global_id(0)] = sum + i;
}

kernel void wrapping(global uint* out, global const uint* in, uchar stride) {
  uint sum = 0;
  for (uchar i = get_global_id(0); i < 250; i += stride) sum = 3 * sum + in[i];
  out[get_global_id(0)] = sum;
}

kernel void tiles(global uint* out, global const uint* in, int n) {
  local uint tile[64];
  const int lane = get_local_id(0);
  uint sum = 0;
  for (int base = 0; base < n; base += 64) {
    uint value = 7;
    if (base + lane < n) value = in[base + lane];
    tile[lane] = value + in[base];
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 3 * sum + tile[63 - lane];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[lane] = sum;
}

kernel void rewritten(global uint* data, int n) {
  const int lane = get_local_id(0);
  for (int base = 0; base < n; base += 64) {
    const uint value = data[base + lane];
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[base + 127 - lane] += value;
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

kernel void chained(global uint* out, global const uint* in) {
  const int i = get_global_id(0);
  uint sum = 0;
  for (int k = 0; k < 4; ++k) {
    const uint at = in[64 * k + i];
    if (at < 128) sum += in[at] / (at + 1);
  }
  out[i] = sum;
}
"""
LANES = np.arange(64)


@pytest.fixture
def run(queue):
    kernels = sf.load_source(SOURCE).build(queue.device)

    def run(name, out, *arguments):
        arguments = [
            queue.to_device(each) if isinstance(each, np.ndarray) else each
            for each in (out, *arguments)
        ]
        queue.launch(kernels[name], arguments, 64, 64)
        return arguments[0].numpy()

    return run


def numbers(count, end=1 << 32):
    return np.random.default_rng(count).integers(0, end, count, np.uint32)


def running_sums(values):
    sums = [0]
    for value in values:
        sums.append((3 * sums[-1] + int(value)) % (1 << 32))
    return sums


@pytest.mark.parametrize("n", [1, 100, 200, 500, 600, 700, 1000, 1200])
def test_a_stride_that_is_an_argument(run, n):
    data, expected = numbers(n), np.zeros(64 + n, np.uint32)
    for lane in range(64):
        *before, total = running_sums(data[lane::64])
        expected[64 + lane :: 64] = np.uint32(before) * (data[lane::64] & 1)
        expected[lane] = (total + lane + 64 * len(before)) % (1 << 32)
    assert np.array_equal(run("strided", np.zeros_like(expected), data, n, 64), expected)


@pytest.mark.parametrize("stride", [1, 7, 101, 255])
def test_a_counter_that_wraps(run, stride):
    data, expected = numbers(250), []
    for lane in range(64):
        places = (lane + stride * np.arange(256)) % 256
        expected.append(running_sums(data[places[: np.argmax(places >= 250)]])[-1])
    assert run("wrapping", np.zeros(64, np.uint32), data, stride).tolist() == expected


@pytest.mark.parametrize("n", [1, 64, 65, 300])
def test_tiles_between_barriers(run, n):
    data = numbers(n)
    tiles = np.pad(data, (0, -n % 64), constant_values=7).reshape(-1, 64) + data[::64, None]
    expected = [running_sums(tiles[:, 63 - lane])[-1] for lane in LANES]
    assert run("tiles", np.zeros(64, np.uint32), data, n).tolist() == expected


def test_what_a_turn_writes_is_not_loaded_before_it(run):
    expected = numbers(5 * 64).reshape(5, 64)
    found = run("rewritten", expected.flatten(), 4 * 64)
    for row in range(4):
        expected[row + 1] += expected[row, ::-1]
    assert np.array_equal(found, expected.ravel())


def test_a_guarded_load_stays_behind_its_guard(run):
    data = numbers(256, 128)
    data[::3] = 0xF0000000
    places = data.reshape(4, 64)
    expected = np.where(places < 128, data[places % 128] // (places + 1), 0).sum(0, np.uint32)
    assert np.array_equal(run("chained", np.zeros(64, np.uint32), data), expected)


def test_a_counter_that_an_inner_loop_computes(queue, opencl):
    source = """#include <specfold/constant.h>
    SPECFOLD_CONSTANT(int, taps, 3);
    kernel void k(global int* out, global const int* in, int n) {
      local int tile[256];
      int sum = 0;
      for (int t = 0; t < n; ++t) {
        tile[get_local_id(0)] = in[t * 256 + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 250; ++j)
          for (int k = 0; k < taps(); ++k) sum += tile[j + k] * (t + k);
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      out[get_global_id(0)] = sum;
    }"""
    data, out = np.arange(5 * 256, dtype=np.int32).reshape(5, 256), queue.empty(256, np.int32)
    queue.launch(opencl(source).build(queue.device)["k"], [out, queue.to_device(data), 5], 256, 256)
    expected = sum(data[t, k : 250 + k].sum() * (t + k) for t in range(5) for k in range(3))
    assert (out.numpy() == expected).all()
