"""`specfold.dpctl`, against dpctl's documented behaviour."""

import ctypes
import gc
import pickle
import struct
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import specfold as sf
import specfold.dpctl as dpctl
import specfold.dpctl.memory as dpm
import specfold.dpctl.program as dpp
from specfold.dpctl.program import SpecializationConstant as Constant
from specfold.dpctl.program.utils import SpecializationConstantInfo, parse_spirv_specializations

SOURCE = """
#include "spec.h"
kernel void constants(global double* out) {
  out[0] = SPEC(int, 0, 1), out[1] = SPEC(float, 1, 0.5f);
  out[2] = SPEC(char, 2, 3), out[3] = SPEC(double, 3, 4);
}
kernel void shape(global long* out) {
  for (uint d = 0; d < 3; ++d) out[d] = get_global_size(d), out[3 + d] = get_local_size(d);
}
kernel void scalars(global double* out, char a, ushort b, long c, float d) {
  vstore4((double4)(a, b, c, d), 0, out);
}
typedef struct { int mul, add; } Affine;
kernel void reverse(global int* data, local int* spare, Affine f) {
  spare[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = spare[get_local_size(0) - 1 - get_local_id(0)] * f.mul + f.add;
}
"""
KINDS = [dpm.MemoryUSMShared, dpm.MemoryUSMHost, dpm.MemoryUSMDevice]


@pytest.fixture(scope="module")
def spirv(opencl):
    return opencl(SOURCE).to_spirv()[0].binary


@pytest.fixture
def q(device):
    return dpctl.SyclQueue(dpctl.SyclDevice(device).filter_string, property="enable_profiling")


@pytest.fixture
def kernel(q, spirv):
    return dpp.create_kernel_bundle_from_spirv(q, spirv).get_sycl_kernel


def shared(q, values, dtype):
    memory = dpm.MemoryUSMShared(len(values) * np.dtype(dtype).itemsize, queue=q)
    view = np.ndarray(len(values), dtype, buffer=memory)
    view[:] = values
    return memory, view


def stored(constant):
    _, size, address = struct.unpack("IQP", ctypes.string_at(constant.addressof_ref(), 24))
    return ctypes.string_at(address, size)


def test_every_form_of_constant_copies_its_bytes():
    cell = ctypes.c_int(5)
    forms = [
        (cell,),
        (np.int32(5),),
        (b"\5\0\0\0",),
        ("i4", 5),
        (4, ctypes.addressof(cell)),
        (np.array([5, 0], "u2"),),
    ]
    constants = [Constant(3, *form) for form in forms]
    cell.value = 6
    assert {stored(constant) for constant in constants} == {b"\5\0\0\0"}
    assert len(set(constants)) == 1
    assert constants[0] != Constant(4, "i4", 5)
    assert (constants[0].id, repr(constants[0])) == (3, "SpecializationConstant(3)")
    assert [Constant(0, value).size for value in (7, 0.5, True, [1, 2])] == [8, 8, 1, 16]
    assert stored(Constant(3, "u2", 258)) == b"\2\1"


@pytest.mark.parametrize(
    ("error", "args"),
    [
        (TypeError, args)
        for args in [
            ("0", 1),
            (0,),
            (0, 1, 2, 3),
            (0, np.dtype("i4"), 1),
            (0, "text"),
            (0, None),
            (0, np.zeros(1, "i4,i4")),
        ]
    ]
    + [(ValueError, args) for args in [(-1, 1), (2**32, 1), (0, 0, 4096), (0, b""), (0, 4, 42)]],
)
def test_bad_constants_are_refused(error, args):
    with pytest.raises(error):
        Constant(*args)


@pytest.mark.parametrize(
    ("constants", "expected"),
    [
        (None, [1, 0.5, 3, 4]),
        ([Constant(0, "i4", -42), Constant(1, "f4", 2.5), Constant(2, b"\7")], [-42, 2.5, 7, 4]),
        ([Constant(0, 7), Constant(1, 0.25), Constant(2, True), Constant(3, 9)], [7, 0.25, 1, 9]),
        ([Constant(0, 1), Constant(0, 2), Constant(1, "u4", 0x40400000)], [2, 3.0, 3, 4]),
    ],
)
def test_constants_reach_the_kernel(q, spirv, constants, expected):
    memory, out = shared(q, [0] * 4, "f8")
    bundle = dpp.create_kernel_bundle_from_spirv(q, spirv, specializations=constants)
    event = q.submit(bundle.get_sycl_kernel("constants"), [memory], [1])
    assert event.execution_status == dpctl.event_status_type.complete
    assert out.tolist() == expected


def test_what_cannot_be_built_names_its_cause(q, spirv):
    for constant, cause in [
        (Constant(0, 2**40), "fit"),
        (Constant(0, 0.5), "i32"),
        (Constant(0, b"ab"), "4 bytes"),
        (Constant(77, 1), "77"),
    ]:
        with pytest.raises(dpp.SyclKernelBundleCompilationError, match=cause):
            dpp.create_kernel_bundle_from_spirv(q, spirv, "", [constant])
    with pytest.raises(dpp.SyclKernelBundleCompilationError, match=r"\w"):
        dpp.create_kernel_bundle_from_spirv(q, spirv[:-8])
    for specializations in [(Constant(0, 1),), [1]]:
        with pytest.raises(TypeError):
            dpp.create_kernel_bundle_from_spirv(q, spirv, specializations=specializations)
    with pytest.warns(DeprecationWarning):
        bundle = dpp.create_program_from_spirv(q, spirv)
    with pytest.warns(DeprecationWarning):
        assert isinstance(bundle, dpp.SyclProgram)
    assert not bundle.has_sycl_kernel("absent")
    with pytest.raises(ValueError, match="reverse"):
        bundle.get_sycl_kernel("absent")


def test_source_is_built_with_its_options(q):
    source = "kernel void put(global int* out) { *out = VALUE; }"
    with pytest.raises(dpp.SyclKernelBundleCompilationError, match="VALUE"):
        dpp.create_kernel_bundle_from_source(q, source)
    put = dpp.create_kernel_bundle_from_source(q, source, '-w -DVALUE="2 + 3"').get_sycl_kernel(
        "put"
    )
    memory, out = shared(q, [0], "i4")
    q.submit(put, [memory], [1])
    assert (out[0], put.get_function_name(), put.num_args) == (5, "put", 1)
    assert put.work_group_size >= put.preferred_work_group_size_multiple >= 1
    assert put.compile_sub_group_size == 0


def module(*instructions):
    words = [0x07230203, 0x10000, 0, 99, 0]
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return struct.pack(f"{len(words)}I", *words)


def test_parsing_reports_each_id_once(spirv):
    binary = module(
        (5, 11, int.from_bytes(b"ab", "little")),
        *[(71, target, 1, n) for target, n in [(11, 9), (12, 2), (13, 9), (14, 4), (15, 5)]],
        (21, 1, 16, 1), (20, 2), (22, 3, 64),
        (50, 1, 11, 0xFFFFFFFE), (48, 2, 12), (50, 1, 13, 3), (50, 3, 14, 0, 0x3FF80000),
        (54, 1, 2, 3, 4), (71, 13, 1, 0),
    )  # fmt: skip
    assert parse_spirv_specializations(bytearray(binary)) == (
        SpecializationConstantInfo(2, "?", "unnamed_spec_const_2", 1, True),
        SpecializationConstantInfo(4, "f8", "unnamed_spec_const_4", 8, 1.5),
        SpecializationConstantInfo(5, "unknown_type", "unnamed_spec_const_5", 0, None),
        SpecializationConstantInfo(9, "i2", "ab", 2, -2),
    )
    found = [(info.dtype, info.default_value) for info in parse_spirv_specializations(spirv)]
    assert found == [("u4", 1), ("f4", 0.5), ("u1", 3), ("f8", 4.0)]
    for bad in [
        b"",
        binary[:-1],
        binary[:28],
        bytes(20),
        module() + bytes(4),
        module((21, 1)),
        module((5, 1, 0xFF)),
    ]:
        with pytest.raises(ValueError):
            parse_spirv_specializations(bad)


def test_the_last_entry_of_a_range_is_x(q, kernel):
    memory, out = shared(q, [0] * 6, "i8")
    q.submit(kernel("shape"), [memory], [2, 6, 8], [1, 3, 4])
    assert out.tolist() == [8, 6, 2, 4, 3, 1]
    for error, ranges in [
        (dpctl.SyclKernelInvalidRangeError, ([],)),
        (dpctl.SyclKernelInvalidRangeError, ([1] * 4,)),
        (ValueError, ([4, 4], [2])),
        (TypeError, ((4,),)),
        (dpctl.SyclKernelSubmitError, ([5], [2])),
    ]:
        with pytest.raises(error):
            q.submit(kernel("shape"), [memory], *ranges)


def test_scalars_are_ctypes_objects(q, kernel):
    memory, out = shared(q, [0] * 4, "f8")
    args = [
        memory,
        ctypes.c_char(b"\xfd"),
        ctypes.c_ushort(65535),
        ctypes.c_int(-2),
        ctypes.c_double(0.5),
    ]
    q.submit(kernel("scalars"), args, [1])
    assert out.tolist() == [-3, 65535, -2, 0.5]
    for refused in (1, 0.5, np.float32(1), np.zeros(1), ctypes.c_int8(1), ctypes.c_bool(), None):
        with pytest.raises(TypeError, match="argument 4"):
            q.submit(kernel("scalars"), [*args[:4], refused], [1])
    with pytest.raises(dpctl.SyclKernelSubmitError, match="5 arguments"):
        q.submit(kernel("scalars"), args[:4], [1])


@pytest.mark.parametrize(
    "local",
    [dpctl.LocalAccessor("i2", (2, 4)), dpctl.WorkGroupMemory(16), dpctl.WorkGroupMemory("i4", 4)],
)
def test_local_memory_and_raw_arguments(q, kernel, local):
    memory, data = shared(q, range(8), "i4")
    affine = (ctypes.c_int * 2)(10, 1)
    raws = dpctl.RawKernelArg(affine), dpctl.RawKernelArg(8, ctypes.addressof(affine))
    affine[0] = 0
    q.submit(kernel("reverse"), [memory, local, raws[0]], [8], [4])
    assert data.tolist() == [31, 21, 11, 1, 71, 61, 51, 41]
    q.submit(
        kernel("reverse"),
        [dpctl.RawKernelArg(ctypes.c_void_p(memory._pointer)), local, raws[1]],
        [4],
        [4],
    )
    assert data[:4].tolist() == [11, 111, 211, 311]


@pytest.mark.parametrize(
    ("error", "kind", "args"),
    [
        (TypeError, dpctl.LocalAccessor, ("i4", 4)),
        (TypeError, dpctl.LocalAccessor, ("i4", (1.5,))),
        (ValueError, dpctl.LocalAccessor, ("i4", ())),
        (ValueError, dpctl.LocalAccessor, ("i4", (-1,))),
        (ValueError, dpctl.LocalAccessor, ("c8", (1,))),
        (TypeError, dpctl.WorkGroupMemory, ("x4", 1)),
        (TypeError, dpctl.RawKernelArg, (5,)),
        (TypeError, dpctl.SyclQueue, (5,)),
        (dpctl.SyclQueueCreationError, dpctl.SyclQueue, ("level_zero:gpu",)),
        (dpctl.SyclQueueCreationError, dpctl.SyclQueue, ("cpu:gpu",)),
        (dpctl.SyclDeviceCreationError, dpctl.SyclDevice, ("cpu:-1",)),
        (dpctl.SyclDeviceCreationError, dpctl.SyclDevice, ("",)),
        (dpctl.SyclDeviceCreationError, dpctl.select_device_with_aspects, ("cpu", "cpu")),
        (ValueError, dpm.MemoryUSMShared, (0,)),
        (dpm.USMAllocationError, dpm.MemoryUSMDevice, (1 << 62,)),
        (TypeError, dpctl.SyclEvent.wait_for, (5,)),
    ],
)
def test_refusals(error, kind, args):
    with pytest.raises(error):
        kind(*args)


def test_devices_and_queues(q, device):
    sycl_device = q.sycl_device
    assert (sycl_device.name, sycl_device.has_aspect_fp64) == (device.name, device.has_fp64)
    assert sycl_device.max_work_item_sizes3d == device.max_group_extents[::-1]
    assert sycl_device in dpctl.get_devices(q.backend, device.type)
    assert dpctl.get_num_devices() == len(sf.devices())
    assert dpctl.SyclDevice(f"hip,{sycl_device.filter_string}") == sycl_device
    assert dpctl.select_cpu_device() == dpctl.SyclDevice("opencl:cpu:0") == dpctl.SyclDevice("0")
    assert dpctl.get_device_cached_queue(sycl_device) is dpctl.get_device_cached_queue(
        (q.sycl_context, sycl_device)
    )

    ordered = dpctl.SyclQueue(q.sycl_context, sycl_device, property=["in_order"])
    assert (ordered.is_in_order, ordered.has_enable_profiling, q.is_in_order) == (
        True,
        False,
        False,
    )
    capsule = q._get_capsule()
    assert len({q, dpctl.SyclQueue(capsule), ordered}) == 2
    with pytest.raises(TypeError):
        dpctl.SyclQueue(capsule)
    with pytest.raises(ValueError):
        dpctl.SyclQueue(property=None)


@pytest.mark.parametrize("kind", KINDS)
def test_fills_and_copies(q, kind):
    memory = kind(32, queue=q)
    q.memset(memory, 0x1FF, 99)
    q.fill(memory, 1 + 2j, 1, dtype="c16")
    q.memset(memory, 0, 2)
    assert bytes(memory) == struct.pack("dd", 1, 2) + b"\xff" * 16
    q.copy(memory, np.arange(9, dtype="i2"), 8, dtype="i2")
    host = bytearray(6)
    q.memcpy(host, memory, 4)
    assert host == b"\0\0\1\0\0\0"
    for error, call in [
        (RuntimeError, lambda: q.memcpy(host, memory, 7)),
        (RuntimeError, lambda: q.fill(memory, 0, 5, dtype="f8")),
        (ValueError, lambda: q.fill(memory, 256, 1)),
        (ValueError, lambda: q.copy(memory, host, 1, dtype="c8")),
        (OverflowError, lambda: q.memcpy(host, memory, -1)),
        (TypeError, lambda: q.memset(host, 0)),
        (TypeError, lambda: q.memcpy(b"frozen", memory, 1)),
        (TypeError, lambda: q.memcpy(memory, [1], 1)),
        (ValueError, lambda: memory.copy_to_host(host)),
    ]:
        with pytest.raises(error):
            call()


@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_viewed_copied_and_pickled(q, kind):
    memory = kind(16, alignment=4096, queue=q)
    memory.copy_from_host(bytes(range(16)))
    assert (memory._pointer % 4096, len(memory), memory.sycl_queue) == (0, 16, q)
    restored = pickle.loads(pickle.dumps(memory))
    assert (type(restored), restored.tobytes()) == (kind, bytes(range(16)))
    assert restored.sycl_device == q.sycl_device

    backwards = {"typestr": "<u2", "shape": (3,), "strides": (-2,), "offset": 5}
    holder = SimpleNamespace(
        __sycl_usm_array_interface__=memory.__sycl_usm_array_interface__ | backwards
    )
    view = dpm.as_usm_memory(holder)
    assert (type(view), view.reference_obj, bytes(view)) == (kind, holder, bytes(range(2, 12)))
    other = KINDS[KINDS.index(kind) - 1]
    with pytest.raises(ValueError, match="copy=True"):
        other(memory)
    copy = other(memory, copy=True)
    view.memset(9)
    assert (bytes(copy)[2], bytes(memory)[2]) == (2, 9)
    memory.copy_from_device(copy)
    assert bytes(memory)[2] == 2

    for wrong in ({"version": 2}, {"shape": (99,)}, {"data": None}):
        with pytest.raises(ValueError):
            kind(
                SimpleNamespace(
                    __sycl_usm_array_interface__=memory.__sycl_usm_array_interface__ | wrong
                )
            )
    if kind is dpm.MemoryUSMDevice:
        with pytest.raises(TypeError):
            memoryview(memory)
    else:
        assert (memoryview(memory).format, memoryview(memory).readonly) == ("B", False)


@pytest.mark.parametrize("holder", ["sycl_queue", "sycl_context"])
def test_an_interface_may_name_its_queue_by_a_capsule(q, holder):
    memory = dpm.MemoryUSMShared(64, queue=q)
    capsule = getattr(memory, holder)._get_capsule()
    other = SimpleNamespace(
        __sycl_usm_array_interface__=memory.__sycl_usm_array_interface__ | {"syclobj": capsule}
    )
    for view in (dpm.as_usm_memory(other), dpm.MemoryUSMShared(other)):
        assert (view._pointer, view.nbytes, view.sycl_device) == (
            memory._pointer,
            64,
            q.sycl_device,
        )


def test_asynchronous_commands_keep_their_operands(q):
    other, count = dpctl.SyclQueue(q.sycl_device), 1 << 22
    memory, host = dpm.MemoryUSMDevice(count, queue=q), np.zeros(count, np.uint8)
    first = other.memcpy_async(memory, np.full(count, 7, np.uint8), count)
    second = q.memcpy_async(host, memory, count, [first, dpctl.SyclEvent()])
    token = np.zeros(1)
    alive = weakref.ref(token)
    q._submit_keep_args_alive([token], [second])
    del memory, token
    gc.collect()
    assert alive() is not None
    q.wait()
    assert (host == 7).all() and alive() is None
    assert len(second.get_wait_list()) == 2
    assert first.profiling_info_end == 0 < second.profiling_info_start < second.profiling_info_end


def test_the_timer_sums_its_blocks(q):
    memory, ticks = dpm.MemoryUSMDevice(1 << 22, queue=q), iter([0, 1, 10, 12])
    timer, events = dpctl.SyclTimer(lambda: next(ticks), time_scale=1e9), []
    for _ in range(2):
        with timer(q):
            events.append(q.memset_async(memory, 1))
    host_dt, device_dt = timer.dt
    assert host_dt == timer.dt.host_dt == 3e9
    assert device_dt >= 0.9 * sum(e.profiling_info_end - e.profiling_info_start for e in events) > 0
    with pytest.raises(ValueError):
        timer(dpctl.SyclQueue(q.sycl_device))


def test_a_dpcpp_struct_is_set_leaf_by_leaf(q, device):
    if not device.has_fp64:
        pytest.skip("the module needs doubles")
    folder = Path(__file__).parents[1] / "fixtures/sycl/expected/constants.source.native"
    binary = (folder / "out_0.spv").read_bytes()
    # `Wide{4, 5, 6}` is a short, a long long and a char.
    ids = {(i.dtype, i.default_value): i.spec_id for i in parse_spirv_specializations(binary)}
    leaves = [Constant(ids["u2", 4], "i2", -9), Constant(ids["u1", 6], 100)]
    bundle = dpp.create_kernel_bundle_from_spirv(q, binary, specializations=leaves)
    aligned = bundle.get_sycl_kernel("_ZTS7Aligned")
    memory, out = shared(q, [0] * 3, "f8")
    q.submit(aligned, [memory], [1])
    assert out.tolist() == [-9, 5, 100]
