"""The sub-group extensions of OpenCL C, for each type that they add."""

import numpy as np
import pytest

from .kernels import opencl_kernel
from .test_collectives import Lanes, numbers, scans
from .values import FLOATS, INTEGERS, Expected

WIDTH = 8
ATTRIBUTE = f"__attribute__((intel_reqd_sub_group_size({WIDTH})))"
EXTENSIONS = ["cl_khr_subgroups", "cl_intel_required_subgroup_size"]
EXTENSIONS += [f"cl_intel_subgroups{suffix}" for suffix in ("", "_char", "_short", "_long")]
EXTENSIONS += [
    f"cl_khr_subgroup_{name}"
    for name in (
        *("ballot", "clustered_reduce", "extended_types", "non_uniform_arithmetic"),
        *("non_uniform_vote", "rotate", "shuffle", "shuffle_relative"),
    )
]


@pytest.fixture(autouse=True)
def own_device(device):
    if device.backend == "opencl":
        pytest.skip("no driver has all of these")


@pytest.mark.parametrize("version", ["1.2", "2.0", "3.0"])
def test_every_version_of_the_language_has_them(queue, opencl, version):
    a = numbers(np.int32, 2 * WIDTH)
    text = "sub_group_shuffle(a, 1) + intel_sub_group_shuffle(a, 2) + sub_group_ballot(1).x"
    guards = "".join(f"#ifndef {name}\n#error {name}\n#endif\n" for name in EXTENSIONS)
    source = opencl_kernel({"a": a}, {text: Expected(a)}, guards + ATTRIBUTE, "")
    kernel = opencl(source, options=[f"-cl-std=CL{version}"]).build(queue.device)["test"]
    out = queue.empty(len(a), np.int32)
    queue.launch(kernel, [queue.to_device(a), out], len(a), len(a))
    np.testing.assert_array_equal(out.numpy(), (a[1::WIDTH] + a[2::WIDTH] + 255).repeat(WIDTH))


@pytest.mark.parametrize("name", ["char", "ushort", "long", "half", "double"])
def test_khronos_functions(check, name):
    dtype = (INTEGERS | FLOATS)[name]
    lanes = Lanes(WIDTH, 2 * WIDTH + 4)
    a = numbers(dtype, lanes.count)
    quads = a.reshape(-1, 4)
    results = scans("sub_group", lanes.split(a), dtype)
    results |= scans("sub_group_non_uniform", lanes.split(a), dtype, ["min"])
    results |= {
        f"sub_group_broadcast(({name}3)(a, a, ({name})1), 2).y": lanes.read(a, 2),
        f"sub_group_non_uniform_broadcast(({name}16)a, 3).sf": lanes.read(a, 3),
        "sub_group_broadcast_first(a)": lanes.read(a, 0),
        "sub_group_clustered_reduce_max(a, 4)": quads.max(axis=1).repeat(4),
        "sub_group_clustered_reduce_mul(a, 2)": (a[::2] * a[1::2]).repeat(2),
        "sub_group_clustered_rotate(a, -1, 4)": np.roll(quads, 1, axis=1).ravel(),
        "sub_group_rotate(a, -3)": lanes.read(a, (lanes.lane + WIDTH - 3) % WIDTH),
        "sub_group_non_uniform_all_equal(a) != 0": np.zeros(lanes.count, np.int32),
    }
    check({"a": a}, results, ATTRIBUTE, group=lanes.count)


@pytest.mark.parametrize(
    ("name", "suffix"), [("uchar", "_uc"), ("ushort", "_us"), ("uint", ""), ("ulong", "_ul")]
)
def test_intel_functions(check, name, suffix):
    lanes = Lanes(WIDTH, 4 * WIDTH)
    a = numbers(INTEGERS[name], lanes.count)
    k = np.random.default_rng(1).integers(0, WIDTH, lanes.count).astype(np.uint32)
    below, above = lanes.lane.astype(int) - k, lanes.lane + k
    # Each sub-group writes two rows to a block of its own, and reads them back the plain way.
    write = f"""({{ local {name}* block = blocks + 2 * {WIDTH} * get_sub_group_id();
        intel_sub_group_block_write{suffix}2(block, ({name}2)(a, ({name})~a));
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); block[{WIDTH} + k]; }})"""
    results = {
        "intel_sub_group_shuffle(a, k)": lanes.read(a, k),
        "intel_sub_group_shuffle_xor(a, k)": lanes.read(a, lanes.lane ^ k),
        f"intel_sub_group_shuffle_up(({name})~a, a, k)": np.where(
            below < 0, ~a[lanes.first + below % WIDTH], a[lanes.first + below % WIDTH]
        ),
        f"intel_sub_group_shuffle_down(a, ({name})~a, k)": np.where(
            above < WIDTH, a[lanes.first + above % WIDTH], ~a[lanes.first + above % WIDTH]
        ),
        f"intel_sub_group_block_read{suffix}4(a_data)": np.tile(a.reshape(4, WIDTH).T, (4, 1)),
        f"(intel_sub_group_block_prefetch{suffix or '_ui'}(a_data), a)": a,
        write: ~a[lanes.first + k],
    }
    if name in ("uchar", "ushort"):
        results |= scans("intel_sub_group", lanes.split(a), a.dtype)
    check({"a": a, "k": k}, results, ATTRIBUTE, f"local {name} blocks[{8 * WIDTH}];", lanes.count)
