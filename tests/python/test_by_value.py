"""Every byte of an argument arrives, whichever member of a union the compiler took for its type."""

import ctypes

import numpy as np
import pytest

MEMBERS = {
    "padding_inside": ("struct { char tag; long value; }", 16),
    "padding_after": ("struct { long value; char tag; }", 16),
    "small": ("struct { char tag; short value; }", 4),
    "float3": ("float3", 16),
    "char3": ("char3", 4),
    "packed": ("struct __attribute__((packed)) { char tag; int3 value; }", 17),
    "aligned": ("struct __attribute__((aligned(64))) { char tag; }", 64),
    "array": ("struct { struct { short value; char tag; } items[40]; }", 160),
}

SOURCE = """
typedef union {{ {member} member; uchar bytes[{size}]; }} Whole;
__attribute__((noinline)) uchar pick(Whole w, int i) {{ return w.bytes[i]; }}

kernel void indexed(global uchar* out, char add, Whole w) {{
  out[get_global_id(0)] = w.bytes[get_global_id(0)] + add;
}}
kernel void passed(global uchar* out, char add, Whole w) {{
  out[get_global_id(0)] = pick(w, get_global_id(0)) + add;
}}
kernel void changed(global uchar* out, char add, Whole w) {{
  Whole copy = w;
  copy.bytes[get_global_id(0)] += add;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = copy.bytes[get_global_id(0)];
}}
kernel void stored(global uchar* out, char add, Whole w) {{
  if (get_global_id(0) != 0) return;
  *(global Whole*)out = w;
  for (int i = 0; i < sizeof w; ++i) out[i] += add;
}}
"""


@pytest.mark.parametrize(("level", "fold"), [(0, []), (2, ["add"])])
@pytest.mark.parametrize("case", MEMBERS)
def test_the_bytes_of_a_union(opencl, queue, case, level, fold):
    member, size = MEMBERS[case]
    source = opencl(SOURCE.format(member=member, size=size), level)
    data = np.arange(2, size + 2, dtype=np.uint8)
    for name, kernel in source.build(queue.device, fold=fold).items():
        out = queue.zeros(size, np.uint8)
        queue.launch(kernel, [out, 3, data.tobytes()], size)
        np.testing.assert_array_equal(out.numpy(), data + 3, name)


class Tagged(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_byte), ("value", ctypes.c_int64))


class Either(ctypes.Union):
    _fields_ = (("tagged", Tagged), ("bytes", ctypes.c_ubyte * 16))


RECORD = np.dtype([("tag", "i1"), ("value", "i8")], align=True)
OVERLAPPING = np.dtype({"names": ["a", "b"], "formats": [RECORD, "16u1"], "offsets": [0, 0]})


@pytest.mark.parametrize(
    "make",
    [
        bytearray,
        memoryview,
        Tagged.from_buffer_copy,
        Either.from_buffer_copy,
        lambda data: np.frombuffer(data, np.uint8),
        lambda data: np.frombuffer(data, RECORD),
        lambda data: np.frombuffer(data, RECORD)[0],
        lambda data: np.frombuffer(data, OVERLAPPING)[0],
    ],
)
def test_each_form_of_a_record_keeps_its_padding(opencl, queue, make):
    member, size = MEMBERS["padding_inside"]
    kernel = opencl(SOURCE.format(member=member, size=size)).build(queue.device)["indexed"]
    out = queue.zeros(size, np.uint8)
    queue.launch(kernel, [out, 0, make(bytes(range(1, 17)))], size)
    assert out.numpy().tolist() == list(range(1, 17))
