"""Arrays: their views, and copies to, from and between them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import specfold as sf


@pytest.mark.parametrize("kind", ["device", "shared", "host"])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5,), (3, 100_000)], ids=str)
def test_a_round_trip(queue, kind, shape):
    data = np.random.default_rng(0).random(shape)
    array = queue.to_device(data, kind)
    assert (array.shape, array.dtype, array.kind, array.nbytes) == (
        shape,
        data.dtype,
        kind,
        data.nbytes,
    )
    assert array.address % 128 == 0
    np.testing.assert_array_equal(array.numpy(), data, strict=True)


def test_to_device_copies_any_layout_at_once(queue):
    data = np.arange(12, dtype=">i4").reshape(3, 4)
    expected = data.T[::-1].tolist()
    array = queue.to_device(data.T[::-1])
    data[...] = 0
    assert array.numpy().tolist() == expected
    array.numpy()[...] = 0
    assert array.numpy().tolist() == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.data())
def test_an_index_gives_numpys_view_or_is_refused_as_not_contiguous(data):
    host = np.arange(24).reshape(data.draw(st.sampled_from([(24,), (4, 6), (2, 1, 12), (2, 3, 4)])))
    key = data.draw(npst.basic_indices(host.shape, allow_ellipsis=False))
    array, expected = sf.Queue("cpu").to_device(host), np.asarray(host[key])
    if expected.flags.c_contiguous:
        np.testing.assert_array_equal(array[key].numpy(), expected, strict=True)
    else:
        with pytest.raises(sf.InvalidError, match="not contiguous"):
            array[key]


def test_views_share_memory_and_keep_it_alive(queue):
    array = queue.zeros(8, np.uint16)
    view = array.reshape(2, -1).view(np.uint32)[1]
    queue.fill(view, 0x00020001)
    assert array.numpy().tolist() == [0, 0, 0, 0, 1, 2, 1, 2]
    del array
    assert (len(view), view.numpy().tolist()) == (2, [0x00020001] * 2)


def test_copies_in_each_direction(queue):
    a, b, host = queue.zeros(6, np.int32), queue.zeros(6, np.int32, "host"), np.zeros(6, np.int32)
    queue.copy(a[1:4], np.int32([1, 0, 2, 0, 3])[::2])
    queue.copy(a[5:], b"\x09\0\0\0")
    queue.copy(b, a)
    queue.copy(host, b)
    assert host.tolist() == [0, 1, 2, 3, 0, 9]


def test_bad_copies_are_refused(queue):
    array = queue.zeros(4, np.int32)
    for to, source, cause in [
        (array, np.ones(5, np.int32), "16 bytes.*20"),
        (array, np.ones(4, np.float32), "convert"),
        (array[:3], array[1:], "overlap"),
        (np.ones(8, np.int32)[::2], array, "contiguous"),
        (bytes(16), array, "writable"),
        (np.ones(4), np.ones(4), "on a device"),
        (array, [1, 2, 3, 4], "not an array"),
    ]:
        with pytest.raises(sf.InvalidError, match=cause):
            queue.copy(to, source)
    assert not array.numpy().any()


def test_bad_allocations_and_views_are_refused(queue):
    array = queue.zeros((2, 3), np.int8)
    for action, cause in [
        (lambda: queue.empty(-1), "negative"),
        (lambda: queue.empty(1, object), "cannot read"),
        (lambda: queue.empty(1, kind="fast"), "device, shared and host"),
        (lambda: array.reshape(4), "reshape"),
        (lambda: array.view(np.int16), "cannot be viewed"),
    ]:
        with pytest.raises(sf.InvalidError, match=cause):
            action()
    with pytest.raises(IndexError):
        array[2]
    for size in (2**50, 2**70):
        with pytest.raises(sf.AllocationError, match="cannot allocate"):
            queue.empty(size, np.uint8)
