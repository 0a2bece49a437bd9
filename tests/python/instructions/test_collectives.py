"""Work-group and sub-group functions. Sub-groups are as wide as the device likes."""

import numpy as np
import pytest

from .drivers import driver_of
from .values import FLOATS, INTEGERS, Expected


def numbers(dtype, count):
    return np.random.default_rng(0).integers(-20, 20, count).astype(dtype)


def scans(prefix, parts, dtype, operations=("add", "min", "max")):
    """What the reductions and scans give for each array of `parts`, one after another."""
    is_float = np.issubdtype(dtype, np.floating)
    low, high = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    known = {
        "add": (np.add, 0),
        "min": (np.minimum, high),
        "max": (np.maximum, low),
        "mul": (np.multiply, 1),
        "and": (np.bitwise_and, -1),
        "or": (np.bitwise_or, 0),
        "xor": (np.bitwise_xor, 0),
    }
    results = {}
    for name in operations:
        function, identity = known[name]
        start = np.array([identity]).astype(dtype)
        running = [function.accumulate(np.concatenate([start, p]), dtype=dtype) for p in parts]
        results |= {
            f"{prefix}_reduce_{name}(a)": np.concatenate(
                [np.repeat(r[-1], len(r) - 1) for r in running]
            ),
            f"{prefix}_scan_inclusive_{name}(a)": np.concatenate([r[1:] for r in running]),
            f"{prefix}_scan_exclusive_{name}(a)": np.concatenate([r[:-1] for r in running]),
        }
    return results


@pytest.mark.parametrize(
    ("name", "group"),
    [("int", 1), ("int", 77), ("ulong", 64), ("float", 256), ("double", 30), ("uint", None)],
)
def test_work_group_functions(check, device, name, group):
    group = group or min(device.max_group_size, 2048)
    dtype = (INTEGERS | FLOATS)[name]
    a = numbers(dtype, 3 * group)
    rows = a.reshape(3, group)
    rows[1] = 5
    results = scans("work_group", rows, dtype) | {
        "work_group_broadcast(a, get_local_size(0) / 2)": rows[:, group // 2].repeat(group),
        "work_group_all(a == 5) != 0": (rows == 5).all(axis=1).repeat(group).astype(np.int32),
        "work_group_any(a == 7) != 0": (rows == 7).any(axis=1).repeat(group).astype(np.int32),
    }
    check({"a": a}, results, group=group)


def test_work_group_functions_in_three_dimensions_and_in_a_loop(queue, build):
    bundle = build(
        """kernel void gather(global int* out, global const int* in, int rounds) {
             size_t i = get_global_linear_id();
             int a = in[i];
             for (int k = 0; k < rounds; ++k)
               a = work_group_scan_inclusive_add(a) - work_group_broadcast(a, 4, k, 1);
             out[i] = a;
           }"""
    )
    a = numbers(np.int32, 5 * 3 * 2)
    out = queue.empty(a.shape, np.int32)
    queue.launch(bundle["gather"], [out, queue.to_device(a), 3], (5, 3, 2), (5, 3, 2))
    for k in range(3):
        a = a.cumsum() - a.reshape(2, 3, 5)[1, k, 4]
    np.testing.assert_array_equal(out.numpy(), a)


class Lanes:
    """How `count` work-items fall into sub-groups of `width`."""

    def __init__(self, width, count):
        self.width, self.count = width, count
        self.sub_group, self.lane = np.divmod(np.arange(self.count, dtype=np.uint32), width)
        self.first = self.sub_group * width
        self.size = np.minimum(self.count - self.first, width)

    def split(self, values):
        return np.split(values, range(self.width, self.count, self.width))

    def read(self, values, lane):
        """`values` from another lane, where there is such a lane."""
        present = (lane >= 0) & (lane < self.size)
        return Expected(values[np.where(present, self.first + lane, 0)], defined=present)

    def ballot(self, condition):
        masks = [sum(1 << int(k) for k in np.flatnonzero(part)) for part in self.split(condition)]
        return np.array(masks, np.uint64)[self.sub_group]


@pytest.fixture
def lanes(device):
    if not device.sub_group_sizes:
        pytest.skip("the device has no sub-groups of a known size")
    width = min(device.sub_group_sizes, key=lambda size: abs(size - 16))
    # The last sub-group is short, except on PoCL, which then reads out of bounds.
    return Lanes(width, 64 if driver_of(device) == "PoCL" else 70)


@pytest.fixture
def check_lanes(check, lanes):
    def check_lanes(inputs, results, preamble=""):
        attribute = f"__attribute__((intel_reqd_sub_group_size({lanes.width})))"
        check(inputs, results, f"{preamble}\n{attribute}", group=lanes.count)

    return check_lanes


@pytest.mark.parametrize("name", ["int", "ulong", "float", "double"])
def test_sub_group_functions(check_lanes, lanes, name):
    dtype = (INTEGERS | FLOATS)[name]
    a = numbers(dtype, lanes.count)
    a[: lanes.width] = 5
    fives = lanes.ballot(a == 5)
    check_lanes(
        {"a": a},
        scans("sub_group", lanes.split(a), dtype)
        | {
            "get_sub_group_local_id()": lanes.lane,
            "get_sub_group_id()": lanes.sub_group,
            "get_sub_group_size()": lanes.size,
            "get_max_sub_group_size()": np.full(lanes.count, lanes.width, np.uint32),
            "get_num_sub_groups()": np.full(lanes.count, lanes.sub_group[-1] + 1),
            "get_enqueued_num_sub_groups()": np.full(lanes.count, lanes.sub_group[-1] + 1),
            "sub_group_broadcast(a, 1)": lanes.read(a, 1),
            "sub_group_all(a == 5) != 0": (np.bitwise_count(fives) == lanes.size).astype(np.int32),
            "sub_group_any(a == 5) != 0": (fives != 0).astype(np.int32),
        },
    )


@pytest.mark.parametrize("name", ["char", "float", "long"])
def test_shuffles(check_lanes, lanes, name):
    a = numbers((INTEGERS | FLOATS)[name], lanes.count)
    lane = lanes.lane.astype(int)
    k = np.random.default_rng(1).integers(0, lanes.size).astype(np.uint32)
    check_lanes(
        {"a": a, "k": k},
        {
            "sub_group_shuffle(a, k)": lanes.read(a, k),
            "sub_group_shuffle_xor(a, 3)": lanes.read(a, lane ^ 3),
            "sub_group_shuffle_up(a, 2)": lanes.read(a, lane - 2),
            "sub_group_shuffle_down(a, 1)": lanes.read(a, lane + 1),
        },
    )


def test_ballots(check_lanes, lanes):
    a = numbers(np.int32, lanes.count)
    a[lanes.first] = 1
    votes = lanes.ballot(a > 0)
    own = np.uint64(1) << lanes.lane
    present = lanes.ballot(a == a)
    ballot = "sub_group_ballot(a > 0)"
    results = {
        f"sub_group_inverse_ballot({ballot}) != 0": a > 0,
        f"sub_group_ballot_bit_extract({ballot}, 1) != 0": votes >> 1 & 1,
        f"sub_group_ballot_bit_count({ballot})": np.bitwise_count(votes),
        f"sub_group_ballot_inclusive_scan({ballot})": np.bitwise_count(votes & (2 * own - 1)),
        f"sub_group_ballot_exclusive_scan({ballot})": np.bitwise_count(votes & (own - 1)),
        f"sub_group_ballot_find_lsb({ballot})": 0 * a,
        # Even in a partial sub-group.
        "get_max_sub_group_size() - sub_group_ballot_bit_count((uint4)-1)": 0 * a,
        "get_max_sub_group_size() - sub_group_ballot_find_msb((uint4)-1)": 0 * a + 1,
        f"sub_group_ballot_find_msb({ballot})": np.array([int(v).bit_length() - 1 for v in votes]),
    }
    results = {text: value.astype(np.int32) for text, value in results.items()}
    results[f"as_ulong({ballot}.xy)"] = votes
    masks = {"eq": own, "lt": own - 1, "le": 2 * own - 1, "gt": ~(2 * own - 1), "ge": ~(own - 1)}
    for name, mask in masks.items():
        results[f"as_ulong(get_sub_group_{name}_mask().xy) & present"] = mask & present
    check_lanes({"a": a, "present": present}, results)


def test_non_uniform_functions_see_only_the_lanes_that_reach_them(check_lanes, lanes):
    a = numbers(np.int32, lanes.count)
    active = a % 3 != 0
    parts = [part[part % 3 != 0] for part in lanes.split(a) if (part % 3).any()]
    clusters = [part[part % 3 != 0] for part in np.split(a, range(4, lanes.count, 4))]

    def spread(function, parts=parts):
        return np.concatenate([np.broadcast_to(function(p), p.shape) for p in parts if len(p)])

    results = scans(
        "sub_group_non_uniform", parts, np.int32, ["add", "mul", "max", "and", "or", "xor"]
    )
    results |= {
        "sub_group_elect() != 0": spread(lambda p: np.arange(len(p)) == 0),
        "sub_group_broadcast_first(a)": spread(lambda p: p[0]),
        "sub_group_non_uniform_all(a % 3) != 0": spread(lambda _: 1),
        "sub_group_non_uniform_any(a > 17) != 0": spread(lambda p: (p > 17).any()),
        "sub_group_non_uniform_all_equal(a > -18) != 0": spread(lambda p: len(set(p > -18)) == 1),
        "sub_group_non_uniform_reduce_logical_xor(a > 0) != 0": spread(lambda p: (p > 0).sum() % 2),
        "sub_group_clustered_reduce_add(a, 4)": spread(np.sum, clusters),
    }
    expected = {}
    for text, values in results.items():
        expected[f"a % 3 ? {text} : 99"] = np.full_like(a, 99)
        expected[f"a % 3 ? {text} : 99"][active] = values
    check_lanes({"a": a}, expected)


def test_intel_sub_groups(check_assembly, lanes):
    width = lanes.width
    a = numbers(np.int32, 4 * width)
    rows, others = a.reshape(4, width), -a.reshape(4, width)
    check_assembly(
        {"a": a, "b": -a, "table": np.arange(4 * width, dtype=np.int32)},
        {
            "OpSubgroupShuffleINTEL %i32 %a %c3": rows[:, 3].repeat(width),
            "OpSubgroupShuffleXorINTEL %i32 %a %c2": rows[:, np.arange(width) ^ 2].ravel(),
            "OpSubgroupShuffleDownINTEL %i32 %a %b %c3": np.c_[rows, others][
                :, 3 : width + 3
            ].ravel(),
            "OpSubgroupShuffleUpINTEL %i32 %b %a %c1": np.c_[others, rows][
                :, width - 1 : -1
            ].ravel(),
            "OpSubgroupBlockReadINTEL %i32x2 %p2": np.tile(
                np.arange(2 * width, dtype=np.int32).reshape(2, -1).T, (4, 1)
            ),
            """%row = OpSubgroupShuffleINTEL %i32 %table %c0;
               %block = OpInBoundsPtrAccessChain %i32_global %p8 %row;
               OpSubgroupBlockWriteINTEL %block %a;
               OpControlBarrier %c3 %c3 %global_order;
               OpLoad %i32 %at8""": a,
        },
        group=2 * width,
        header="""OpCapability SubgroupDispatch
                  OpCapability SubgroupShuffleINTEL
                  OpCapability SubgroupBufferBlockIOINTEL
                  OpExtension "SPV_INTEL_subgroups" """,
        decorations=f"OpExecutionMode %test SubgroupSize {width}",
        declarations="%global_order = OpConstant %i32 0x208",
    )


def test_intel_functions_of_opencl_c(check, lanes):
    width = lanes.width
    a = numbers(np.uint32, 2 * width)
    rows = a.reshape(2, width)
    check(
        {"a": a},
        {
            "intel_sub_group_shuffle((uint2)(a, ~a), 1).y": ~rows[:, 1].repeat(width),
            "intel_sub_group_shuffle_down(a, a, 1)": np.roll(rows, -1, axis=1).ravel(),
            "intel_sub_group_block_read2(a_data).y": np.tile(rows[1], 2),
            "({ sub_group_barrier(CLK_GLOBAL_MEM_FENCE); a; })": a,
        },
        f"#include <opencl-c.h>\n__attribute__((intel_reqd_sub_group_size({width})))",
        group=len(a),
    )


def test_rotations_of_opencl_c(check_lanes, lanes):
    a = numbers(np.int32, lanes.count)
    check_lanes({"a": a}, {"sub_group_rotate(a, 2)": lanes.read(a, (lanes.lane + 2) % lanes.width)})


def test_rotations_and_quads(check_assembly, lanes):
    a = numbers(np.int32, 2 * lanes.width)
    rows, quads = a.reshape(2, -1), a.reshape(-1, 4)
    check_assembly(
        {"a": a},
        {
            "OpGroupNonUniformRotateKHR %i32 %c3 %a %c3": np.roll(rows, -3, axis=1).ravel(),
            "OpGroupNonUniformRotateKHR %i32 %c3 %a %c1 %c4": np.roll(quads, -1, axis=1).ravel(),
            "OpGroupNonUniformQuadBroadcast %i32 %c3 %a %c2": quads[:, 2].repeat(4),
            "OpGroupNonUniformQuadSwap %i32 %c3 %a %c2": quads[:, ::-1].ravel(),
        },
        group=len(a),
        version="1.3",
        header="""OpCapability SubgroupDispatch
                  OpCapability GroupNonUniformQuad
                  OpCapability GroupNonUniformRotateKHR
                  OpExtension "SPV_KHR_subgroup_rotate" """,
        decorations=f"OpExecutionMode %test SubgroupSize {lanes.width}",
    )
