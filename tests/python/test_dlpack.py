"""Each field of a DLPack tensor, in both directions, read and written as dlpack.h lays it out."""

import ctypes as c
import gc
import weakref

import numpy as np
import pytest

import specfold as sf

SOURCE = """
kernel void put(global int* data) { data[get_global_id(0)] = 7; }
kernel void first(global int* out, global const int* data) { *out = *data; }
kernel void bits(global int* out, global const ushort* data) { *out = *data; }
kernel void halves(global float* out, global const half* data) { *out = vload_half(0, data); }
"""
INT, FLOAT, BFLOAT, FLOAT8_E5M2 = 0, 2, 4, 12
READ_ONLY, IS_COPIED = 1, 2


class Managed(c.Structure):
    _fields_ = (
        *(("major", c.c_uint32), ("minor", c.c_uint32), ("context", c.c_void_p)),
        *(("deleter", c.c_void_p), ("flags", c.c_uint64), ("data", c.c_void_p)),
        *(("device_type", c.c_int32), ("device_id", c.c_int32), ("ndim", c.c_int32)),
        *(("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16)),
        *(("shape", c.POINTER(c.c_int64)), ("strides", c.POINTER(c.c_int64))),
        ("byte_offset", c.c_uint64),
    )


def fields(capsule):
    get = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
    managed = Managed.from_address(get(capsule, b"dltensor_versioned"))
    managed.capsule = capsule
    return managed


def exported(array, **arguments):
    return fields(array.__dlpack__(max_version=(1, 1), **arguments))


class Edited:
    """A NumPy array's tensor with some fields changed."""

    def __init__(self, array, **changes):
        self.array, self.changes, self.__dlpack_device__ = array, changes, lambda: (1, 0)

    def __dlpack__(self, **_):
        managed = exported(self.array)
        for name, value in self.changes.items():
            setattr(managed, name, value)
        return managed.capsule


class Copier(Edited):
    def __dlpack__(self, *, copy=None, **_):
        if copy is False:
            raise BufferError("it needs a copy")
        return self.array.__dlpack__(max_version=(1, 0), copy=True)


@pytest.fixture
def cpu():
    return sf.Queue("cpu")


@pytest.fixture
def kernels(opencl):
    return opencl(SOURCE).build("cpu")


@pytest.mark.parametrize("wrap", [Copier, lambda data: Edited(data, flags=IS_COPIED)])
def test_a_copy_may_be_read_but_not_written(cpu, kernels, wrap):
    tensor, out = wrap(np.int32([5])), cpu.zeros(1, np.int32)
    with pytest.raises(sf.ArgumentError, match=r"'data'.*copy"):
        cpu.launch(kernels["put"], [tensor], 1)
    for write in (cpu.asarray, lambda to: cpu.fill(to, 1), lambda to: cpu.copy(to, out)):
        with pytest.raises(sf.InvalidError, match="copy"):
            write(tensor)
    cpu.launch(kernels["first"], [out, tensor], 1)
    assert out.numpy() == 5
    cpu.copy(other := cpu.zeros(1, np.int32), tensor)
    assert other.numpy() == 5


def test_byte_offset_and_absent_strides(cpu):
    data = np.arange(8, dtype=np.int32)
    tensor = Edited(data[:6].reshape(2, 3), byte_offset=8, strides=None)
    assert cpu.asarray(tensor).numpy().tolist() == [[2, 3, 4], [5, 6, 7]]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"major": 2}, "version 2"),
        ({"lanes": 4}, "4 lanes"),
        ({"bits": 4}, "4 bits"),
        ({"code": FLOAT, "bits": 128}, "128 bits"),
        ({"device_type": 2}, "cannot reach"),
        ({"ndim": -1}, "dimensions"),
        ({"shape": (c.c_int64 * 1)(-1)}, "shape"),
        ({"shape": (c.c_int64 * 1)(1 << 62)}, "shape"),
        ({"data": None}, "cannot reach"),
    ],
)
def test_a_tensor_that_we_would_misread_is_refused_and_released(cpu, changes, cause):
    tensor = Edited(np.zeros(4, np.int32), **changes)
    alive = weakref.ref(tensor.array)
    with pytest.raises(sf.InvalidError, match=cause):
        cpu.asarray(tensor)
    del tensor
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("value", "bits"),
    [
        (2, 0x4000),
        (-0.0, 0x8000),
        (1 + 2**-8, 0x3F80),  # A tie, which goes to the even neighbour.
        (1 + 2**-8 + 2**-40, 0x3F81),
        (2.0**-133, 0x0001),
        (np.inf, 0x7F80),
    ],
)
def test_a_fill_rounds_to_bfloat16(cpu, value, bits):
    data = np.ones(2, np.uint16)
    cpu.fill(Edited(data, code=BFLOAT), value).wait()
    assert data.tolist() == [bits, bits]


def test_types_that_numpy_lacks_keep_their_code(cpu, kernels):
    bfloats = Edited(np.uint16([0x4000, 0]), code=BFLOAT)
    small = Edited(np.zeros(2, np.uint8), code=FLOAT8_E5M2)
    assert exported(cpu.asarray(bfloats)[1:].reshape(1, 1), copy=True).code == BFLOAT
    assert exported(cpu.asarray(small)).code == FLOAT8_E5M2
    assert exported(cpu.asarray(bfloats).view(np.int16)).code == INT
    for tensor, value in ((small, 1), (bfloats, 3.4e38)):
        with pytest.raises(sf.InvalidError, match="cannot be converted"):
            cpu.fill(tensor, value)
    out = cpu.zeros(1, np.int32)
    cpu.launch(kernels["bits"], [out, bfloats], 1)
    assert out.numpy() == 0x4000
    for name, tensor in (("halves", bfloats), ("halves", cpu.asarray(bfloats)), ("first", small)):
        with pytest.raises(sf.ArgumentError, match=r"'data'.*kernels lack"):
            cpu.launch(kernels[name], [out.view("u1"), tensor], 1)


def test_an_export_states_its_layout_and_flags(cpu):
    ours = cpu.zeros((4, 2, 3), np.float32)[1:]
    plain = exported(ours)
    assert (plain.major, plain.flags, plain.data + plain.byte_offset) == (1, 0, ours.address)
    assert (plain.code, plain.bits, plain.lanes) == (FLOAT, 32, 1)
    assert (plain.shape[: plain.ndim], plain.strides[: plain.ndim]) == ([3, 2, 3], [6, 3, 1])
    fixed = cpu.asarray(b"abcd")
    assert (exported(fixed).flags, exported(fixed, copy=True).flags) == (READ_ONLY, IS_COPIED)
    assert '"dltensor"' in repr(ours.__dlpack__(max_version=(0, 8)))
    with pytest.raises(BufferError, match="cannot be moved"):
        exported(ours, dl_device=(2, 0))
    if np.dtype(np.longdouble).itemsize > 8:
        with pytest.raises(BufferError, match="no elements"):
            exported(cpu.zeros(1, np.longdouble))


def test_an_export_to_the_host_says_whether_it_copied(queue):
    ours = queue.to_device(np.arange(4, dtype=np.int32))
    in_place = queue.device.abilities.runs_on_host
    tensor = exported(ours, dl_device=(1, 0))
    assert (tensor.device_type, tensor.flags) == (1, 0 if in_place else IS_COPIED)
    assert (c.c_int32 * 4).from_address(tensor.data)[:] == [0, 1, 2, 3]
    if not in_place:
        with pytest.raises(BufferError, match="cannot reach"):
            exported(ours, dl_device=(1, 0), copy=False)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_an_unused_capsule_lets_go_of_the_array(cpu, max_version):
    ours = cpu.zeros(4)
    capsule, alive = ours.__dlpack__(max_version=max_version), weakref.ref(ours)
    del ours
    assert alive() is not None
    del capsule
    assert alive() is None
