"""Host arrays of other libraries, in both directions and without copies."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest

import specfold as sf

SOURCE = """
#include "spec.h"
kernel void scale(global float* out, global const float* in, global ulong* addresses, uint delay) {
  const size_t i = get_global_id(0);
  uint state = 1;
  for (uint k = 0; k < delay; ++k) state = state * state + k;
  out[i] = SPEC(float, 0, 1) * in[i];
  if (i == 0 && addresses) vstore3((ulong3)((ulong)out, (ulong)in, state), 0, addresses);
}
"""
DELAY = 10_000_000


class OnlyDLPack:
    def __init__(self, inner):
        self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__


class OldDLPack(OnlyDLPack):
    def __init__(self, inner):
        super().__init__(inner)
        self.__dlpack__ = lambda stream=None: inner.__dlpack__(stream=stream)


@pytest.fixture
def cpu():
    return sf.Queue("cpu")


@pytest.fixture
def scale(cpu, opencl):
    """scale(out, x) queues out = 3 * x, and returns where the kernel notes the two addresses."""
    kernel = opencl(SOURCE).build("cpu", {0: 3})["scale"]

    def scale(out, x, count=4, delay=0):
        addresses = np.zeros(3, np.uint64)
        cpu.launch(kernel, [out, x, addresses, delay], count)
        return addresses[:2]

    return scale


@pytest.mark.parametrize(
    "wrap", [np.asarray, memoryview, np.ctypeslib.as_ctypes, OnlyDLPack, OldDLPack]
)
def test_host_arrays_are_arguments_at_their_own_address(cpu, scale, wrap):
    out, x = np.zeros(6, np.float32), np.arange(6, dtype=np.float32)
    addresses = scale(wrap(out[1:]), wrap(x[2:]))
    cpu.wait()
    assert out.tolist() == [0, 6, 9, 12, 15, 0]
    assert addresses.tolist() == [out.ctypes.data + 4, x.ctypes.data + 8]


def test_the_standard_librarys_buffers_are_arguments(cpu, scale):
    out = bytearray(16)
    scale(out, array.array("f", [1, 2, 3, 4]))
    cpu.wait()
    assert array.array("f", out).tolist() == [3, 6, 9, 12]


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDLPack])
def test_views_that_are_not_contiguous_are_refused(scale, wrap):
    square = np.zeros((4, 4), np.float32)
    for view in (
        square.T,
        square[::2],
        square[0, ::-1],
        square[:, :2],
        np.broadcast_to(square[0], (4, 4)),
    ):
        with pytest.raises(sf.ArgumentError, match=r"'in'.*contiguous"):
            scale(square, wrap(view))


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDLPack])
def test_a_read_only_array_is_refused_only_where_it_is_written(cpu, scale, wrap):
    out, fixed = np.zeros(4, np.float32), np.ones(4, np.float32)
    fixed.flags.writeable = False
    scale(out, wrap(fixed))
    with pytest.raises(sf.ArgumentError, match=r"'out'.*read-only"):
        scale(wrap(fixed), out)
    with pytest.raises(sf.InvalidError, match="read-only"):
        cpu.fill(wrap(fixed), 0)
    cpu.wait()
    assert (out == 3).all() and (fixed == 1).all()


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (np.ones(4), "holds f64"),
        (OnlyDLPack(np.ones(4, np.int32)), "holds i32"),
        (np.ones(4, ">f4"), "cannot read"),
        (np.ones(4, object), "cannot read"),
        (np.ones(20, np.uint8)[1:17].view(np.float32), "aligned"),
    ],
)
def test_arrays_that_a_kernel_would_misread_are_refused(scale, wrong, cause):
    with pytest.raises(sf.ArgumentError, match=f"'in'.*{cause}"):
        scale(np.zeros(4, np.float32), wrong)


def test_gpu_memory_is_refused_on_the_cpu(scale):
    class Interface:
        @property
        def __cuda_array_interface__(self):
            return {"version": 3, "shape": (4,), "typestr": "<f4", "data": (4096, False)}

    tensor = OnlyDLPack(np.ones(4, np.float32))
    tensor.__dlpack_device__ = lambda: (2, 0)
    for wrong in (Interface(), tensor):
        with pytest.raises(sf.ArgumentError, match=r"'in'.*cannot reach"):
            scale(np.zeros(4, np.float32), wrong)


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_a_borrowed_array_lives_until_the_work_is_done_and_no_longer(cpu, scale, wrap):
    out, x = np.zeros(1, np.float32), np.ones(1, np.float32)
    alive = weakref.ref(x)
    scale(out, wrap(x), 1, DELAY)
    del x
    gc.collect()
    assert alive() is not None or out[0] == 3
    cpu.wait()
    assert alive() is None and out[0] == 3


@pytest.mark.parametrize(
    "export", [np.from_dlpack, np.asarray, lambda a: np.asarray(memoryview(a))]
)
def test_an_export_waits_shares_the_address_and_keeps_the_memory(cpu, scale, export):
    ours = cpu.zeros((1, 2), np.float32)
    scale(ours, np.ones(2, np.float32), 2, DELAY)
    theirs = export(ours)
    assert (theirs.tolist(), theirs.dtype, theirs.ctypes.data) == (
        [[3, 3]],
        np.float32,
        ours.address,
    )
    theirs[0, 1] = 5
    assert ours.numpy().tolist() == [[3, 5]]
    del ours
    gc.collect()
    cpu.zeros((1, 2), np.float32).numpy()
    assert theirs.tolist() == [[3, 5]]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c8"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)], ids=str)
def test_dlpack_keeps_type_and_shape(cpu, dtype, shape):
    data = np.ones(shape, dtype)
    np.testing.assert_array_equal(np.from_dlpack(cpu.asarray(OnlyDLPack(data))), data, strict=True)


def test_exports_honour_read_only_and_copy(cpu):
    ours = cpu.asarray(np.frombuffer(bytes(8), np.int32))
    assert not np.from_dlpack(ours).flags.writeable and memoryview(ours).readonly
    with pytest.raises(BufferError, match="read-only"):
        ours.__dlpack__()
    with pytest.raises(TypeError):
        ctypes.c_int.from_buffer(ours)
    assert np.from_dlpack(ours, copy=True).ctypes.data != ours.address


def test_the_host_sees_shared_memory_in_place_and_device_memory_as_a_copy(queue):
    data = np.arange(4)
    for kind in ("shared", "host"):
        ours = queue.to_device(data, kind)
        assert np.asarray(ours).ctypes.data == ours.address
        assert np.from_dlpack(ours, device="cpu").tolist() == data.tolist()
    ours = queue.to_device(data)
    assert np.asarray(ours).tolist() == np.from_dlpack(ours, device="cpu").tolist() == data.tolist()
    if queue.device.backend != "cpu":
        with pytest.raises(BufferError, match="cannot reach"):
            memoryview(ours)


def test_pytorch_on_the_cpu_in_both_directions(cpu, scale):
    torch = pytest.importorskip("torch")
    ours, x = cpu.zeros(4, np.float32), torch.arange(4.0)
    addresses = scale(ours, x, 4, DELAY)
    theirs = torch.from_dlpack(ours)
    assert theirs.tolist() == [0, 3, 6, 9]
    assert addresses.tolist() == [theirs.data_ptr(), x.data_ptr()]
    for wrong, cause in [
        (torch.ones(4, 4).T, "contiguous"),
        (x.double(), "f64"),
        (x.clone().requires_grad_(), "grad"),
    ]:
        with pytest.raises(sf.ArgumentError, match=f"'in'.*{cause}"):
            scale(ours, wrong)
