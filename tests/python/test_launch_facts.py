"""What a launch compiles in must hold for every pointer that the kernel may legally form."""

import ctypes

import numpy as np
import pytest
from test_interop import OnlyDLPack

import specfold as sf

SOURCE = """
kernel void halo(global int* edge, global const int* inner, global int* out) {
  int before = inner[-1];
  *edge = before + 41;
  *out = inner[-1];
}
kernel void gather(global int* out, global const uchar* table, global const uint* index) {
  out[get_global_id(0)] = table[index[get_global_id(0)]];
}
kernel void through_memory(global int* edge, global const ulong* address, global int* out) {
  *edge = 1;
  *(global int*)*address = 42;
  *out = *edge;
}
kernel void add4(global float4* data) { data[get_global_id(0)] += 1; }
kernel void add16(global float16* data) { data[get_global_id(0)] += 1; }
kernel void add_cast(global float* data) { ((global float4*)data)[get_global_id(0)] += 1; }
kernel void next_address(global ulong* out, global const float4* data) { *out = (ulong)data + 4; }
"""


@pytest.fixture
def kernels(opencl, queue):
    return opencl(SOURCE).build(queue.device)


@pytest.fixture
def cpu():
    return sf.Queue("cpu")


def without_base(array):
    return np.ctypeslib.as_array((ctypes.c_char * array.nbytes).from_buffer(array)).view(
        array.dtype
    )


def as_address(array):
    return ctypes.c_void_p(array.ctypes.data)


FOREIGN = [np.asarray, memoryview, OnlyDLPack, without_base, as_address]


def test_disjoint_views_of_one_allocation_may_alias(queue, kernels):
    whole, out = queue.to_device(np.ones(8, np.int32)), queue.zeros(1, np.int32)
    queue.launch(kernels["halo"], [whole[:1], whole[1:], out], 1)
    assert out.numpy() == 42


@pytest.mark.parametrize("edge", FOREIGN)
@pytest.mark.parametrize("inner", FOREIGN)
def test_disjoint_views_of_a_foreign_allocation_may_alias(cpu, opencl, edge, inner):
    whole, out = np.ones(8, np.int32), cpu.zeros(1, np.int32)
    cpu.launch(opencl(SOURCE).build("cpu")["halo"], [edge(whole[:1]), inner(whole[1:]), out], 1)
    assert out.numpy() == 42


@pytest.mark.parametrize("wrap", FOREIGN)
def test_our_memory_is_recognized_when_another_library_hands_it_back(cpu, opencl, wrap):
    whole, out = cpu.to_device(np.ones(8, np.int32)), cpu.zeros(1, np.int32)
    inner = wrap(np.asarray(whole)[1:])
    cpu.launch(opencl(SOURCE).build("cpu")["halo"], [whole[:1], inner, out], 1)
    assert out.numpy() == 42


@pytest.mark.parametrize("wrap", FOREIGN)
def test_a_small_view_reaches_all_of_a_large_allocation(cpu, opencl, wrap):
    try:
        whole = np.empty(3 << 30, np.uint8)  # Only its last page is touched.
    except MemoryError:
        pytest.skip("there is no room for 3 GiB")
    whole[-64:] = np.arange(64)
    out, index = np.zeros(64, np.int32), np.arange(whole.size - 64, whole.size, dtype=np.uint32)
    cpu.launch(opencl(SOURCE).build("cpu")["gather"], [out, wrap(whole[:16]), index], 64).wait()
    assert out.tolist() == list(range(64))


def test_a_pointer_held_in_memory_may_alias_an_argument(queue, kernels):
    edge, out = queue.zeros(1, np.int32), queue.zeros(1, np.int32)
    address = queue.to_device(np.uint64([edge.address]))
    queue.launch(kernels["through_memory"], [edge, address, out], 1)
    assert out.numpy() == 42


def test_numpy_arrays_with_an_owner_run_the_code_that_ours_do(cpu, opencl):
    kernel = opencl(SOURCE).build("cpu")["gather"]
    types = np.int32, np.uint8, np.uint32

    def needs_other_code(arrays):
        before = sf.cache_statistics()
        cpu.launch(kernel, arrays, 8).wait()
        return sf.cache_statistics() != before

    assert needs_other_code([cpu.zeros(8, dtype) for dtype in types])
    assert not needs_other_code([np.zeros(8, dtype) for dtype in types])
    assert not needs_other_code([np.zeros((3, 8), dtype)[1:][0] for dtype in types])
    assert not needs_other_code([cpu.asarray(np.zeros(9, dtype)[1:]) for dtype in types])
    assert needs_other_code([OnlyDLPack(np.zeros(8, dtype)) for dtype in types])


@pytest.mark.parametrize(("name", "lanes"), [("add4", 4), ("add16", 16)])
def test_a_misaligned_vector_pointer_works_or_is_named(queue, kernels, name, lanes):
    view = queue.zeros(1 + 64 * lanes, np.float32)[1:]
    if queue.device.abilities.max_pointer_alignment <= 4:
        queue.launch(kernels[name], [view], 64)
        assert (view.numpy() == 1).all()
    else:
        with pytest.raises(sf.ArgumentError, match=r"'data'.*not aligned"):
            queue.launch(kernels[name], [view], 64)


def test_a_misaligned_view_may_be_cast_to_vectors(queue, kernels):
    if queue.device.backend == "opencl":
        pytest.skip("its driver compiles the cast")
    view = queue.zeros(1 + 64 * 4, np.float32)[1:]
    queue.launch(kernels["add_cast"], [view], 64)
    assert (view.numpy() == 1).all()


def test_a_kernel_that_computes_with_addresses_needs_the_declared_alignment(queue, kernels):
    out, data = queue.zeros(1, np.uint64), queue.zeros(8, np.float32)
    with pytest.raises(sf.ArgumentError, match=r"'data'.*not aligned to 16"):
        queue.launch(kernels["next_address"], [out, data[1:]], 1)
    queue.launch(kernels["next_address"], [out, data[4:]], 1)
    assert out.numpy() == data.address + 20
