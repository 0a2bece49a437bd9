"""Arguments are converted to what the kernel declares, or refused by name."""

import ctypes
import gc
import struct

import numpy as np
import pytest

import specfold as sf

TYPES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "float": "f4", "double": "f8"}
SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { int a; char b; } Padded;
typedef struct __attribute__((packed)) { char a; int b; short c; } Packed;
typedef struct { short a[3]; } Shorts;
typedef struct { char a; struct { long b; char c; } inner; float3 v; } Nested;
typedef struct { int a[300]; } Large;

#define ECHO(T) kernel void echo_##T(global T* out, T value) { *out = value; }
ECHO(char) ECHO(short) ECHO(int) ECHO(long) ECHO(float) ECHO(double) ECHO(half)

#define SHOW(name, T, ...)                                                       \\
  kernel void name(global long* out, char before, T v, int after) {              \\
    const long leaves[] = {before, __VA_ARGS__, after};                          \\
    for (int i = 0; i < sizeof leaves / sizeof *leaves; ++i) out[i] = leaves[i]; \\
  }
SHOW(padded, Padded, v.a, v.b)
SHOW(packed, Packed, v.a, v.b, v.c)
SHOW(shorts, Shorts, v.a[0], v.a[1], v.a[2])
SHOW(nested, Nested, v.a, v.inner.b, v.inner.c, v.v.x, v.v.y, v.v.z)
SHOW(of_int3, int3, v.x, v.y, v.z)
SHOW(of_char2, char2, v.x, v.y)
SHOW(of_float4, float4, v.x, v.y, v.z, v.w)
SHOW(of_long8, long8, v.s0, v.s1, v.s2, v.s3, v.s4, v.s5, v.s6, v.s7)

kernel void own_copy(global int* out, Large large) {
  const int i = get_global_id(0);
  large.a[i % 7] += i;
  out[i] = large.a[i] + large.a[out[i]];
}
kernel void add(global float* out, global const float* left, constant float* right) {
  const size_t i = get_global_id(0);
  out[i] = left[i] + (right ? right[i] : 0);
}
kernel void store_then_load(global int* first, global int* second) {
  const size_t i = get_global_id(0);
  first[i] = 1;
  second[i] = 2;
  first[i] += 10;
}
kernel void slow(global uint* out, global const uint* in, uint rounds) {
  uint state = 1;
  for (uint k = 0; k < rounds; ++k) state = state * state + k;
  out[get_global_id(0)] = in[get_global_id(0)] + (state == in[0]);
}
"""
POINTERS = """
typedef struct { global int* to; int count; global const int* from; } Pointers;
kernel void through(Pointers p) { p.to[get_global_id(0)] = p.from[get_global_id(0)] + p.count; }
"""


@pytest.fixture(scope="module")
def kernels(opencl, device):
    return opencl(SOURCE).build(device)


def echo(queue, kernels, name, value, dtype=None):
    out = queue.zeros(1, dtype or TYPES[name])
    queue.launch(kernels[f"echo_{name}"], [out, value], (1,))
    return out.numpy()[0]


def show(queue, kernel, value, leaves):
    out = queue.zeros(leaves + 2, np.int64)
    queue.launch(kernel, [out, -7, value, 12345], (1,))
    before, *seen, after = out.numpy().tolist()
    assert (before, after) == (-7, 12345)
    return seen


def test_reflection_needs_no_device(opencl):
    kernels = opencl(SOURCE).kernels
    assert [(p.name, p.kind, p.written) for p in kernels["add"].parameters] == [
        ("out", "global_pointer", True),
        ("left", "global_pointer", False),
        ("right", "constant_pointer", False),
    ]
    sizes = {"padded": 8, "packed": 7, "shorts": 6, "nested": 48, "of_int3": 16}
    assert {name: kernels[name].parameters[2].layout.size for name in sizes} == sizes


@pytest.mark.parametrize("name", ["char", "short", "int", "long"])
def test_integers_fit_or_are_refused(queue, kernels, name):
    limits = np.iinfo(TYPES[name])
    for value in [limits.min, limits.max, True, np.uint8(100), np.int64(-5), np.array(6)]:
        assert echo(queue, kernels, name, value) == value
    assert echo(queue, kernels, name, ctypes.c_short(-9)) == -9
    assert echo(queue, kernels, name, 2**limits.bits - 1) == -1
    for value in [
        limits.min - 1,
        2**limits.bits,
        1.0,
        np.float32(1),
        "1",
        None,
        1j,
        [1, 2],
        sf.Local(4),
        queue.empty(1, "i4"),
    ]:
        with pytest.raises(sf.ArgumentError, match="'value'"):
            echo(queue, kernels, name, value)


@pytest.mark.parametrize(("name", "dtype"), [("half", "f2"), ("float", "f4"), ("double", "f8")])
def test_floats_round_to_the_declared_type(queue, kernels, name, dtype):
    if not {"half": queue.device.has_fp16, "double": queue.device.has_fp64}.get(name, True):
        pytest.skip(f"the device has no {name}")
    for value in [
        0.1,
        -0.0,
        3,
        np.inf,
        1e-7,
        np.float16(0.1),
        np.float32(0.1),
        np.float64(0.1),
        np.int16(-4),
    ]:
        assert (
            echo(queue, kernels, name, value, dtype).tobytes() == np.array(value, dtype).tobytes()
        )
    assert np.isnan(echo(queue, kernels, name, float("nan"), dtype))
    for value in ["1.0", None, 1j, b"\0", *([1e39] if name != "double" else [])]:
        with pytest.raises(sf.ArgumentError, match="'value'"):
            echo(queue, kernels, name, value, dtype)


def test_a_half_travels_as_its_bits_to_a_short(queue, kernels):
    assert echo(queue, kernels, "short", np.float16(1.5)) == 0x3E00
    assert echo(queue, kernels, "short", b"\xc0\x3f") == 0x3FC0


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_wrong_count_shows_the_signature(queue, kernels, count):
    with pytest.raises(sf.ArgumentError, match=f"echo_int.*2 arguments.*value.*not {count}"):
        queue.launch(kernels["echo_int"], [queue.empty(1, "i4"), 1, 2][:count], (1,))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("padded", "<ib3x"),
        ("packed", "<bih"),
        ("shorts", "<3h"),
        ("nested", "<b7xqb15x3f4x"),
        ("of_int3", "<3i4x"),
        ("of_char2", "<2b"),
        ("of_float4", "<4f"),
        ("of_long8", "<8q"),
    ],
)
def test_structs_and_vectors_as_leaves_and_as_bytes(queue, kernels, name, layout):
    count = len(struct.unpack(layout, bytes(struct.calcsize(layout))))
    leaves = [(-1) ** i * (i + 11) for i in range(count)]
    packed = struct.pack(layout, *leaves)
    for value in (leaves, tuple(leaves), np.array(leaves), packed):
        assert show(queue, kernels[name], value, count) == leaves
    for value in (leaves[1:], [*leaves, 1], packed[1:], packed + b"\0", 1):
        with pytest.raises(sf.ArgumentError, match="'v'"):
            show(queue, kernels[name], value, count)


def test_structs_from_ctypes_and_numpy(queue, kernels):
    class Padded(ctypes.Structure):
        _fields_ = (("a", ctypes.c_int), ("b", ctypes.c_byte))

    class Packed(ctypes.Structure):
        _pack_, _layout_ = 1, "ms"
        _fields_ = (("a", ctypes.c_byte), ("b", ctypes.c_int), ("c", ctypes.c_short))

    record = np.array([(1, 2)], np.dtype("i4,i1", align=True))
    for value in (Padded(1, 2), record[0], record):
        assert show(queue, kernels["padded"], value, 2) == [1, 2]
    assert show(queue, kernels["packed"], Packed(1, 2, 3), 3) == [1, 2, 3]
    assert show(queue, kernels["nested"], (1, (2, 3), [4, 5, 6]), 6) == [1, 2, 3, 4, 5, 6]
    with pytest.raises(sf.ArgumentError, match="8 bytes, not 5"):
        show(queue, kernels["padded"], np.array((1, 2), "i4,i1"), 2)


def test_a_struct_that_holds_pointers(queue, opencl):
    kernel = opencl(POINTERS, options=["-cl-std=CL2.0"]).build(queue.device)["through"]
    to, source = queue.zeros(100, np.int32), queue.to_device(np.arange(100, dtype=np.int32))
    queue.launch(kernel, [(to, 5, source)], (100,))
    assert to.numpy().tolist() == list(range(5, 105))


def test_each_work_item_has_its_own_copy_of_a_struct(queue, kernels):
    i = np.arange(300, dtype=np.int32)
    out = queue.to_device(i % 7)
    queue.launch(kernels["own_copy"], [out, 10 * i], (300,))
    assert (out.numpy() == 10 * i + np.where(i < 7, i, 0) + 10 * (i % 7) + i).all()


def test_none_is_a_null_pointer_and_slices_keep_their_offset(queue, kernels):
    data, out = queue.to_device(np.arange(100, dtype=np.float32)), queue.zeros(100, np.float32)
    queue.launch(kernels["add"], [out[3:], data[1:], None], (40,))
    queue.launch(kernels["add"], [out[50:], data, data[7:]], (40,))
    expected = np.zeros(100)
    expected[3:43], expected[50:90] = np.arange(1, 41), 2 * np.arange(40) + 7
    assert (out.numpy() == expected).all()


def test_one_kernel_with_separate_and_then_overlapping_arguments(queue, kernels):
    first, second = queue.zeros(256, np.int32), queue.zeros(256, np.int32)
    for other, expected in [(second, 11), (first, 12), (second, 11)]:
        queue.launch(kernels["store_then_load"], [first, other], (256,))
        assert (first.numpy() == expected).all()


@pytest.mark.parametrize("wrong", [5, 1.0, "out", [1.0, 2.0], sf.Local(16)], ids=repr)
def test_a_pointer_takes_only_memory(queue, kernels, wrong):
    out = queue.zeros(1, np.float32)
    with pytest.raises(sf.ArgumentError, match="'left'"):
        queue.launch(kernels["add"], [out, wrong, None], (1,))


@pytest.mark.parametrize("dtype", ["f8", "i4", "f2"])
def test_an_array_of_another_type_is_refused_unless_viewed_as_bytes(queue, kernels, dtype):
    out, data = queue.zeros(4, np.float32), queue.to_device(np.ones(4, np.float32)).view(dtype)
    with pytest.raises(sf.ArgumentError, match=r"'left'.*holds"):
        queue.launch(kernels["add"], [out, data, None], (4,))
    queue.launch(kernels["add"], [out, data.view("u1"), None], (4,))
    assert (out.numpy() == 1).all()


def test_a_misaligned_pointer_is_refused(queue, kernels):
    out = queue.zeros(64, np.uint8)
    with pytest.raises(sf.ArgumentError, match=r"'out'.*aligned"):
        queue.launch(kernels["echo_int"], [out[1:], 1], (1,))


def test_work_in_flight_keeps_temporaries_alive(queue, opencl):
    n = 1 << 18
    data, out = np.arange(n, dtype=np.uint32) + 7, queue.zeros(n, np.uint32)
    kernel = opencl(SOURCE).build(queue.device)["slow"]
    queue.launch(kernel, [queue.empty(1, np.uint32), queue.to_device(data), 20_000_000], (1,))
    queue.launch(kernel, [out, queue.to_device(data), 0], (n,))
    del kernel
    gc.collect()
    other = sf.Queue(queue.device)
    reused = [other.to_device(np.zeros(n, np.uint32)) for _ in range(8)]
    assert (out.numpy() == data).all()
    assert not any(array.numpy().any() for array in reused)
