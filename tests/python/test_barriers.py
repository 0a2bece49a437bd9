"""Barriers wherever they are legal, and the local and private memory that lives across them."""

import random

import numpy as np
import pytest
from instructions.drivers import driver_of

import specfold as sf

SOURCE = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

kernel void first_stores(global int* out) {
  local int box;
  out += 3 * get_group_id(0);
  if (get_local_id(0) == 0) box = 1;
  SYNC;
  if (get_local_id(0) == 0) out[0] = box++;
  SYNC;
  if (get_local_id(0) == get_local_size(0) - 1) out[1] = box;
  SYNC;
  if (get_local_id(0) == 0) out[2] = box + 1;
}

kernel void carry(global double* out, global const double* in, local double* ring) {
  const int lane = get_local_id(0), lanes = get_local_size(0);
  double a = in[get_global_id(0)], b = a + 1, c = a * b;
  for (int round = 0; round < 3; ++round) {
    ring[lane] = a;
    b += c;
    SYNC;
    a = ring[(lane + 1) % lanes] + b;
    c -= a;
    SYNC;
  }
  vstore3((double3)(a, b, c), get_global_id(0), out);
}

kernel void hoard(global int* out, int step) {
  int own[16384];
  for (int k = 0; k < 16384; k += step) own[k] = k + get_global_id(0);
  SYNC;
  out[get_global_id(0)] = own[get_global_id(0) * step % 16384] + own[16384 - step];
}

__attribute__((noinline)) int scan(int value, local int* sums) {
  const int lane = get_local_id(0);
  sums[lane] = value;
  for (int span = 1; span < get_local_size(0); span *= 2) {
    SYNC;
    if (lane >= span) value += sums[lane - span];
    SYNC;
    sums[lane] = value;
  }
  return value;
}
kernel void scan_twice(global int* data, local int* first, local int* second) {
  if (get_group_id(0) == 1) return;
  data[get_global_id(0)] = scan(scan(data[get_global_id(0)], first), second);
}

kernel void reverse(global int* data, local char* tags, local long* values) {
  local short copies[256];
  const int count = get_local_size(0) * get_local_size(1) * get_local_size(2);
  const int lane =
      (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
  data += get_group_id(0) * count;
  tags[lane] = 1;
  values[lane] = copies[lane] = data[lane];
  SYNC;
  data[lane] = values[count - 1 - lane] + copies[count - 1 - lane] + tags[count - 1 - lane];
}

kernel void collatz(global int* out, global const int* in) {
  local int busy;
  int value = in[get_global_id(0)], rounds = 0;
  for (;; ++rounds) {
    if (get_local_id(0) == 0) busy = 0;
    SYNC;
    if (value != 1) atomic_or(&busy, 1);
    SYNC;
    if (!busy) break;
    if (value != 1) value = value % 2 ? 3 * value + 1 : value / 2;
    SYNC;
  }
  out[get_global_id(0)] = rounds;
}
"""


@pytest.fixture(scope="module", params=[2, 0], ids=["O2", "O0"])
def kernels(request, opencl, device):
    return opencl(SOURCE, optimize=request.param).build(device)


def test_stores_of_one_work_item_around_barriers(queue, opencl):
    # Each size gets a kernel of its own in one sweep, and all share one in the other.
    source, out = opencl(SOURCE), queue.empty((2, 3), np.int32)
    shared = source.build(queue.device)["first_stores"]
    fresh = [(source.build(queue.device)["first_stores"], size) for size in (17, 32, 33, 64, 256)]
    for kernel, size in fresh + [(shared, size) for size in range(1, 257)]:
        queue.fill(out, 0)
        queue.launch(kernel, [out], (2 * size,), (size,))
        assert out.numpy().tolist() == [[1, 2, 3]] * 2, size


@pytest.mark.parametrize("size", [5, 64])
def test_dependent_values_live_across_barriers(queue, kernels, size):
    if not queue.device.has_fp64:
        pytest.skip("the device has no doubles")
    a = np.arange(3.0 * size).reshape(3, size)
    out = queue.empty((3, size, 3), np.float64)
    queue.launch(kernels["carry"], [out, queue.to_device(a), sf.Local(8 * size)], a.size, size)
    b, c = a + 1, a * (a + 1)
    for _ in range(3):
        b = b + c
        a = np.roll(a, -1, axis=1) + b
        c = c - a
    np.testing.assert_array_equal(out.numpy(), np.stack([a, b, c], axis=2))


def test_a_large_private_array_in_the_largest_group_on_a_small_stack(
    device, opencl, python, tmp_path
):
    if device.backend == "opencl":
        pytest.skip("the driver places private memory, and PoCL overflows its own stack")
    (tmp_path / "module.spv").write_bytes(opencl(SOURCE).to_spirv()[0].binary)
    script = """
        import resource, sys
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
        import numpy as np, specfold as sf

        queue = sf.Queue(sys.argv[1])
        size = queue.device.max_group_size
        out, i = queue.zeros(2 * size, np.int32), np.arange(2 * size)
        kernel = sf.load(sys.argv[2]).build(queue.device)["hoard"]
        try:
            queue.launch(kernel, [out, 1024], i.size, size)
            print((out.numpy() == i * 1024 % 16384 + 15360 + 2 * i).all())
        except sf.Error as error:
            print(error.code)
    """
    outcome = python(script, device.id, tmp_path / "module.spv").strip()
    assert outcome == "True" or (
        device.backend != "cpu" and outcome in ("nd_range", "memory_allocation")
    )


@pytest.mark.parametrize("size", [1, 24, 128])
def test_barriers_in_a_function_called_twice_after_an_early_return(queue, kernels, size):
    data = np.random.default_rng(0).integers(0, 100, (3, size), np.int32)
    array = queue.to_device(data)
    queue.launch(kernels["scan_twice"], [array, *[sf.Local(4 * size)] * 2], data.size, size)
    data[::2] = data[::2].cumsum(axis=1).cumsum(axis=1)
    np.testing.assert_array_equal(array.numpy(), data)


@pytest.mark.parametrize("group", [(7, 1, 1), (3, 5, 2), (16, 4, 4), (1, 1, 9)], ids=str)
def test_local_arguments_and_variables_do_not_overlap(queue, kernels, group):
    count = int(np.prod(group))
    data = np.arange(5 * count, dtype=np.int32).reshape(5, count)
    array = queue.to_device(data)
    arguments = [array, sf.Local(count), sf.Local(8 * count)]
    queue.launch(kernels["reverse"], arguments, (5 * group[0], *group[1:]), group)
    np.testing.assert_array_equal(array.numpy(), 2 * data[:, ::-1] + 1)


def test_a_loop_whose_exit_the_group_agrees_on_through_memory(queue, kernels):
    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    out, data = queue.empty((4, 20), np.int32), np.arange(1, 81, dtype=np.int32)
    queue.launch(kernels["collatz"], [out, queue.to_device(data)], (80,), (20,))
    longest = np.array([steps(n) for n in range(1, 81)]).reshape(4, 20).max(axis=1)
    assert (out.numpy() == longest[:, None]).all()


@pytest.mark.parametrize("size", [64, 1024])
def test_spare_items_may_read_past_a_short_local_argument(queue, opencl, size):
    if queue.device.backend == "opencl":
        pytest.skip("the driver places local memory")
    source = """kernel void next(global long* data, volatile local long* staged, uint count) {
      const uint i = get_local_id(0);
      if (i <= count) staged[i] = data[i];
      barrier(CLK_LOCAL_MEM_FENCE);
      const long value = staged[i + 1];
      if (i < count) data[i] = value;
    }"""
    data = queue.to_device(np.arange(4))
    queue.launch(opencl(source).build(queue.device)["next"], [data, sf.Local(32), 3], size, size)
    assert data.numpy().tolist() == [1, 2, 3, 3]


def test_code_does_not_grow_with_a_long_unrolled_loop_of_barriers(opencl):
    queue = sf.Queue("cpu")
    source = """#include <specfold/constant.h>
    SPECFOLD_CONSTANT(int, turns, 1);
    kernel void rotate_often(global int* data) {
      local int ring[16];
      const uint i = get_local_id(0);
      int value = data[i];
      #pragma unroll
      for (int turn = 0; turn < turns(); ++turn) {
        ring[i] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = ring[(i + 1) % 16] + turn;
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      data[i] = value;
    }"""
    bundle = opencl(source)
    short, long = (
        len(bundle.compile("rotate_often", {"turns": turns}, emit="llvm", local_size=16))
        for turns in (19, 39)
    )
    assert long < 1.2 * short
    data = queue.to_device(np.arange(16, dtype=np.int32))
    queue.launch(bundle.build(queue.device, {"turns": 39})["rotate_often"], [data], 16, 16)
    np.testing.assert_array_equal(data.numpy(), np.roll(np.arange(16), -39) + sum(range(39)))


def test_bad_local_memory_is_refused(queue, opencl):
    kernel, data = opencl(SOURCE).build(queue.device)["scan_twice"], queue.zeros(4, np.int32)
    most = queue.device.local_memory_bytes
    for wrong in (sf.Local(most + 1), 16, data, None):
        with pytest.raises(sf.ArgumentError, match="'first'"):
            queue.launch(kernel, [data, wrong, sf.Local(16)], (4,), (4,))
    with pytest.raises(sf.Error, match="local memory"):
        queue.launch(kernel, [data, sf.Local(most), sf.Local(most)], (4,), (4,))


def generate_block(rng, depth, counters):
    """Random statements in OpenCL C, and in Python over a group's arrays. Control is uniform."""
    c, python = [], []
    for _ in range(rng.randint(2, 3)):
        kind = rng.choice(
            [
                "step",
                "rotate",
                "some",
                *["if", "for", "for"] * (depth > 0),
                *["leave"] * bool(counters),
            ]
        )
        number = rng.randint(2, 5)
        uniform = f"({' + '.join(['group', *counters])}) % {number}"
        if kind == "step":
            c += [f"*effects += {number}; x = 3 * x + lane;"]
            python += [f"effects += {number}; x[:] = 3 * x + lane"]
        elif kind == "some":
            c += [f"if (x % {number} == 0) *effects += 100;"]
            python += [f"effects[x % {number} == 0] += 100"]
        elif kind == "rotate":
            c += ["ring[lane] = x; SYNC; x += ring[(lane + 1) % get_local_size(0)]; SYNC;"]
            python += ["x += np.roll(x, -1)"]
        elif kind == "leave":
            jump = rng.choice(["break", "continue"])
            c += [f"if ({uniform} == 1) {{ SYNC; {jump}; }}"]
            python += [f"if {uniform} == 1: {jump}"]
        else:
            i = f"i{depth}"
            heads = {
                "if": [(f"if ({uniform})", f"if {uniform}:"), ("else", "else:")],
                "for": [
                    (
                        f"for (int {i} = 0; {i} <= {uniform}; ++{i})",
                        f"for {i} in range({uniform} + 1):",
                    )
                ],
            }
            for c_head, python_head in heads[kind]:
                body = generate_block(rng, depth - 1, [*counters, i] if kind == "for" else counters)
                c += [c_head, "{", *body[0], "}"]
                python += [python_head, *(f"  {line}" for line in body[1])]
    return c, python


NESTS = [generate_block(random.Random(seed), 3, []) for seed in range(12)]
NEST_SOURCE = "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n" + "".join(
    f"""kernel void nest{number}(global uint* effects, global uint* out, local uint* ring) {{
      const uint lane = get_local_id(0), group = get_group_id(0);
      uint x = lane;
      effects += get_global_id(0);
      {" ".join(c)}
      *effects += 10000;
      out[get_global_id(0)] = x;
    }}
    """
    for number, (c, _) in enumerate(NESTS)
)


@pytest.mark.parametrize("number", range(len(NESTS)))
def test_generated_nests_of_loops_branches_and_barriers(queue, opencl, number):
    if driver_of(queue.device) == "PoCL":
        pytest.skip("PoCL repeats stores in some of these nests; Intel's runtime gets them right")
    groups, size = 6, (3, 16, 40)[number % 3]
    lane = np.arange(size, dtype=np.uint32)
    effects, x = np.zeros((groups, size), np.uint32), np.tile(lane, (groups, 1))
    for group in range(groups):
        names = {"np": np, "group": group, "lane": lane, "effects": effects[group], "x": x[group]}
        exec("\n".join(NESTS[number][1]), names)

    kernel = opencl(NEST_SOURCE, optimize=2 * (number % 2)).build(queue.device)[f"nest{number}"]
    outs = [queue.zeros(x.shape, np.uint32) for _ in range(2)]
    queue.launch(kernel, [*outs, sf.Local(4 * size)], x.size, size)
    np.testing.assert_array_equal(outs[0].numpy(), effects + 10000)
    np.testing.assert_array_equal(outs[1].numpy(), x)
