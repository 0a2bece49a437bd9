"""Fills of every pattern length, offset and size write their range and nothing else."""

import itertools

import numpy as np
import pytest

import specfold as sf

BLANK = 0xEE


def pattern_of(length):
    return bytes(range(1, length + 1))


def check_fill(queue, pattern, count, offset, kind="device"):
    end = offset + len(pattern) * count
    expected = np.full(end + 160, BLANK, np.uint8)
    memory = queue.to_device(expected, kind)
    queue.fill(memory, pattern, count, offset=offset)
    expected[offset:end] = np.frombuffer(pattern * count, np.uint8)
    assert np.array_equal(memory.numpy(), expected), (len(pattern), count, offset)


@pytest.mark.parametrize("kind", ["device", "shared", "host"])
def test_every_pattern_length(queue, kind):
    for length in [*range(1, 34), 127, 128, 129]:
        for count in (0, 1, 2, 1001):
            check_fill(queue, pattern_of(length), count, 128, kind)


@pytest.mark.parametrize("length", [1, 2, 4, 8, 16, 32, 64, 128])
def test_every_misalignment(queue, length):
    for offset in range(length):
        check_fill(queue, pattern_of(length), 37, offset)


@pytest.mark.parametrize("length", [1, 3, 16, 24, 129])
def test_fills_large_enough_for_threads_and_streaming_stores(queue, length):
    check_fill(queue, pattern_of(length), (40 << 20) // length + 1, 5)


def test_a_long_pattern(queue):
    check_fill(queue, np.random.default_rng(0).bytes(100_003), 5, 1)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", 200),
        ("i2", -3),
        ("f2", 0.1),
        ("f4", -0.0),
        ("u4", 2**32 - 1),
        ("f8", 0.1),
        ("i8", -(2**63)),
        ("c16", 1 + 2j),
        ("?", True),
        ("i4,f8", (1, 2.5)),
    ],
)
def test_a_typed_fill_of_an_inner_range(queue, dtype, value):
    for offset, count in [(1, 1), (1, 2), (3, 5), (0, 9)]:
        expected = np.ones(9, dtype)
        array = queue.to_device(expected)
        queue.fill(array, value, count, offset=offset)
        expected[offset : offset + count] = value
        assert array.numpy().tobytes() == expected.tobytes()


def test_a_fill_of_a_view(queue):
    array = queue.zeros((3, 4), np.int16)
    queue.fill(array[1], 7)
    assert array.numpy().tolist() == [[0] * 4, [7] * 4, [0] * 4]


def test_fills_past_two_and_four_gibibytes(queue):
    spare = min(queue.device.max_allocation_bytes, queue.device.global_memory_bytes // 2)
    sizes = [boundary + 4096 for boundary in (2**31, 2**32) if boundary + 4096 <= spare]
    if not sizes:
        pytest.skip("the device cannot spare 2 GiB")
    memory = queue.empty(sizes[-1], np.uint8)
    for size, length in itertools.product(sizes, (1, 3, 16)):
        pattern, count = np.arange(length, dtype=np.uint8) + 10 * length, (size - 100) // length
        queue.fill(memory[size - 200 : size], BLANK)
        queue.fill(memory, pattern.tobytes(), count)
        for start in (0, 2**31 - 100, size - 4096 - 100, size - 200):
            places = np.arange(start, start + 200)
            expected = np.where(places < count * length, pattern[places % length], BLANK)
            np.testing.assert_array_equal(memory[start : start + 200].numpy(), expected)


@pytest.mark.parametrize(
    ("value", "options", "cause"),
    [
        (1, {"count": 9}, "past the end"),
        (1, {"count": 8, "offset": 1}, "past the end"),
        (1, {"count": 32}, "past the end"),
        (1, {"count": 2**62 + 1}, "past the end"),
        (1, {"count": 2**64}, "count"),
        (1, {"count": -1}, "count"),
        (1, {"offset": 9}, "offset"),
        (1, {"offset": -1}, "offset"),
        (b"", {}, "empty"),
        (b"abc", {}, "does not divide"),
        (2**31, {}, "does not fit"),
        (1.5, {}, "does not fit"),
        ("1", {}, "does not fit"),
        ([1, 2], {}, "does not fit"),
    ],
)
def test_a_bad_fill_is_refused_and_the_queue_lives(queue, value, options, cause):
    array = queue.zeros(8, np.int32)
    with pytest.raises(sf.InvalidError, match=cause):
        queue.fill(array, value, **options)
    queue.fill(array, 5, 2)
    assert array.numpy().tolist() == [5, 5, 0, 0, 0, 0, 0, 0]
