"""Exactly the work-items asked for run, and each sees its place in the range."""

import math

import numpy as np
import pytest

import specfold as sf

SOURCE = """
size_t place(void) {
  size_t i = 0;
  for (int d = 2; d >= 0; --d) i = i * get_global_size(d) + get_global_id(d) - get_global_offset(d);
  return i;
}
kernel void mark(global int* out, global long* sizes) {
  out[place()] += 1;
  if (place() == 0) for (int d = 0; d < 3; ++d) sizes[d] = get_global_size(d);
}
kernel void mark_groups(global int* out, global long* sizes) {
  size_t i = 0;
  for (int d = 2; d >= 0; --d)
    i = (i * get_num_groups(d) + get_group_id(d)) * get_local_size(d) + get_local_id(d);
  out[i] += 1;
  if (i == 0) for (int d = 0; d < 3; ++d) sizes[d] = get_num_groups(d) * get_local_size(d);
}
kernel void describe(global long* out) {
  out += 22 * place();
  *out++ = get_work_dim();
  for (int d = 0; d < 3; ++d) {
    *out++ = get_global_id(d);
    *out++ = get_local_id(d);
    *out++ = get_group_id(d);
    *out++ = get_global_size(d);
    *out++ = get_local_size(d);
    *out++ = get_num_groups(d);
    *out++ = get_global_offset(d);
  }
}
kernel void sample(global int* out) {
  const size_t i = get_global_id(0);
  if (i % (1 << 24) == 0 || i >= get_global_size(0) - 1)
    atomic_inc(&out[(i + (1 << 24) - 1) >> 24]);
}
__attribute__((reqd_work_group_size(8, 2, 1))) kernel void required(global int* out) {
  out[place()] = 10 * get_local_size(0) + get_local_size(1);
}
"""
GUARD = 1024


@pytest.fixture(scope="module")
def kernels(opencl, device):
    return opencl(SOURCE).build(device)


def check_each_item_runs_once(queue, kernel, extents, local=None):
    count = math.prod(extents)
    out, sizes = queue.zeros(count + 2 * GUARD, np.int32), queue.zeros(3, np.int64)
    queue.launch(kernel, [out[GUARD:], sizes], extents, local)
    np.testing.assert_array_equal(out.numpy(), np.pad(np.ones(count, np.int32), GUARD))
    assert sizes.numpy().tolist() == [*extents, 1, 1][:3]


@pytest.mark.parametrize("name", ["mark", "mark_groups"])
@pytest.mark.parametrize("extents", [(1,), (7,), (1009,), (31, 37), (1, 257), (5, 3, 67)], ids=str)
def test_prime_extents(queue, kernels, name, extents):
    check_each_item_runs_once(queue, kernels[name], extents)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("extent", [65536, 65537, 2_000_000])
def test_a_long_extent_in_each_dimension(queue, kernels, axis, extent):
    extents = [extent if d == axis else 1 for d in range(3)]
    check_each_item_runs_once(queue, kernels["mark"], extents)
    check_each_item_runs_once(queue, kernels["mark_groups"], extents, (1, 1, 1))


def test_more_than_four_billion_work_items(queue, kernels):
    out = queue.zeros(260, np.int32)
    queue.launch(kernels["sample"], [out], (2**32 + 256,))
    assert out.numpy().tolist() == [1] * 258 + [0] * 2


@pytest.mark.parametrize(
    ("extents", "local", "offset"),
    [
        ((96,), (32,), None),
        ((21,), (7,), (5,)),
        ((64,), (16,), (2**31 - 20,)),
        ((64,), (16,), (2**40,)),
        ((6, 40), (2, 20), (0, 3)),
        ((20, 6, 4), (10, 3, 2), (1, 2, 3)),
    ],
    ids=str,
)
def test_what_each_work_item_sees(queue, kernels, extents, local, offset):
    out = queue.zeros((math.prod(extents), 22), np.int64)
    queue.launch(kernels["describe"], [out], extents, local, offset=offset)

    size, group = (np.array([*sizes, 1, 1][:3]) for sizes in (extents, local))
    start = np.array([*(offset or ()), 0, 0, 0][:3])
    index = np.array([place[::-1] for place in np.ndindex(*size[::-1])])
    columns = index + start, index % group, index // group, size, group, size // group, start
    seen = out.numpy()
    assert (seen[:, 0] == len(extents)).all()
    expected = np.stack(np.broadcast_arrays(*columns), axis=2)
    np.testing.assert_array_equal(seen[:, 1:].reshape(-1, 3, 7), expected)


@pytest.mark.parametrize("extents", [0, (0,), (4, 0), (0, 5, 5)], ids=str)
def test_an_empty_range_runs_nothing(queue, kernels, extents):
    out = queue.zeros(22, np.int64)
    queue.launch(kernels["describe"], [out], extents).wait()
    assert not out.numpy().any()


@pytest.mark.parametrize(
    "extents", [6, np.int64(6), [6], np.array([3, 2]), (np.uint8(6),)], ids=repr
)
def test_a_size_is_an_integer_or_any_sequence(queue, kernels, extents):
    out = queue.zeros(8, np.int32)
    queue.launch(kernels["mark"], [out, queue.empty(3, np.int64)], extents)
    assert out.numpy().tolist() == [1] * 6 + [0] * 2


def test_a_required_group_size_is_used_and_enforced(queue, kernels):
    assert kernels["required"].info.required_group_size == (8, 2, 1)
    out = queue.zeros(64, np.int32)
    queue.launch(kernels["required"], [out], (16, 4))
    assert (out.numpy() == 82).all()
    with pytest.raises(sf.RangeError, match=r"requires.*\(8, 2, 1\)"):
        queue.launch(kernels["required"], [out], (16, 4), (16, 1))
    with pytest.raises(sf.RangeError, match="divide"):
        queue.launch(kernels["required"], [out], (12, 4))


@pytest.mark.parametrize(
    ("extents", "local", "offset", "cause"),
    [
        ((10,), (4,), None, "does not divide"),
        ((8,), (0,), None, "zero"),
        ((8, 8), (4,), None, "dimensions"),
        ((8,), None, (1, 1), "dimensions"),
        ((1 << 20,), (1 << 20,), None, "too large"),
        ((256, 256), (256, 256), None, "too large"),
        ((2**40, 2**40), None, None, "overflows"),
        ((8,), None, (2**64 - 1,), "overflows"),
        ((), None, None, "one to three"),
        ((1, 1, 1, 1), None, None, "one to three"),
        ((-1,), None, None, "global_size"),
        ((8.0,), None, None, "global_size"),
        ((8,), "8", None, "local_size"),
    ],
)
def test_a_bad_range_is_refused_and_the_queue_lives(queue, kernels, extents, local, offset, cause):
    with pytest.raises(sf.RangeError, match=cause):
        queue.launch(kernels["mark"], [None, None], extents, local, offset=offset)
    check_each_item_runs_once(queue, kernels["mark"], (7,))
