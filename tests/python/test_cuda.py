"""What only the CUDA back end has: its limits, its faults and its place beside other libraries."""

import contextlib
import ctypes

import numpy as np
import pytest

import specfold as sf

SOURCE = """
kernel void wild(global int* out, ulong step) { out[step] = 1; }

kernel void hold(volatile global int* flag) { while (*flag == 0) {} }

kernel void large(global int* out, local int* extra, int count) {
  local int first[9000], second[6000];
  const int lane = get_local_id(0), lanes = get_local_size(0);
  for (int k = lane; k < 9000; k += lanes) first[k] = k;
  for (int k = lane; k < 6000; k += lanes) second[k] = 2 * k;
  for (int k = lane; k < count; k += lanes) extra[k] = 3 * k;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[lane] = first[8999 - lane] + second[5999 - lane] + extra[count - 1 - lane];
}

typedef struct { int table[64]; float scale; } Settings;
kernel void look_up(global float* out, Settings settings) {
  out[get_global_id(0)] = settings.scale * settings.table[63 - get_global_id(0)];
}

kernel void fields(global float* out, Settings s) {
  out[get_global_id(0)] = s.table[0] / out[get_global_id(0)] + s.table[1] - 2 * s.table[3];
}

kernel void wave(global float* out) { out[0] = sin(out[0]); }
kernel void roots(global float* out) { out[0] = sqrt(out[0]) + rsqrt(out[1]) + native_exp(out[2]); }
"""


@pytest.fixture
def source(opencl):
    return opencl(SOURCE)


@pytest.fixture
def module(source, tmp_path):
    """The path of the SPIR-V, for other processes."""
    path = tmp_path / "module.spv"
    path.write_bytes(source.to_spirv()[0].binary)
    return path


@pytest.fixture
def gpu(queue, source):
    if queue.device.backend != "cuda":
        pytest.skip("this is not an NVIDIA GPU")
    return source.build(queue.device)


def test_without_a_driver_the_reason_is_given():
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("there is a driver")
    with pytest.raises(sf.Error, match=r"driver is not installed.*libcuda\.so\.1"):
        sf.Device("cuda")


def test_only_kernels_that_call_it_need_libdevice(python, module):
    script = """
        import sys, specfold as sf
        source = sf.load(sys.argv[1])
        assert "rsqrt.approx" in source.compile("roots", target="cuda:sm_90")
        try:
            source.compile("wave", target="cuda:sm_90")
        except sf.Error as error:
            print(error)
    """
    message = python(script, module, SPECFOLD_LIBDEVICE=module.with_name("absent.bc"))
    assert "'sin' needs NVIDIA's libdevice" in message
    assert "pip install" in message


@pytest.mark.parametrize("name", ["look_up", "fields"])
def test_a_struct_argument_is_not_copied_to_local_memory(source, name):
    assert ".local" not in source.compile(name, target="cuda:sm_90")


def test_fields_with_a_gap_between_them(queue, source):
    settings = np.arange(8, 73, dtype=np.int32)
    out = queue.to_device(np.float32([1, 2, 4]))
    queue.launch(source.build(queue.device)["fields"], [out, settings.tobytes()], 3)
    assert out.numpy().tolist() == [8 / x + 9 - 2 * 11 for x in (1, 2, 4)]


def test_local_memory_past_48_kibibytes(queue, gpu):
    room = queue.device.local_memory_bytes - gpu["large"].report.local_memory_bytes
    out, lane = queue.empty(128, np.int32), np.arange(128)
    queue.launch(gpu["large"], [out, sf.Local(room), room // 4], 128, 128)
    assert np.array_equal(out.numpy(), 8999 + 2 * 5999 + 3 * (room // 4 - 1) - 6 * lane)
    with pytest.raises(sf.Error, match="bytes of local memory"):
        queue.launch(gpu["large"], [out, sf.Local(room + 1), 128], 128, 128)


def test_a_fault_names_the_kernel(queue, gpu, python, module):
    script = """
        import sys, numpy as np, specfold as sf
        queue = sf.Queue(sys.argv[2])
        bundle, out = sf.load(sys.argv[1]).build(queue.device), queue.empty(4, np.int32)
        queue.launch(bundle["wild"], [out, 0], 1).wait()
        try:
            queue.launch(bundle["wild"], [out, 1 << 40], 1).wait()
        except sf.Error as error:
            print(error)
        try:
            queue.fill(out, 0).wait()
        except sf.Error as error:
            print(error)
    """
    first, later = python(script, module, queue.device.id).splitlines()
    assert "kernel 'wild' faulted" in first
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in first
    assert later == first


def test_an_event_does_not_take_in_later_commands(queue, gpu):
    flag, out = queue.empty(1, np.int32, kind="host"), queue.empty(1, np.int32)
    on_host = np.from_dlpack(flag)
    on_host[0] = 1
    queue.launch(gpu["hold"], [flag], 1).wait()
    on_host[0] = 0
    earlier = queue.fill(out, 1)
    held = queue.launch(gpu["hold"], [flag], 1)
    try:
        assert earlier.wait(timeout=20)
        assert not held.wait(timeout=0.01)
    finally:
        on_host[0] = 1


def test_the_threads_context_is_left_as_it_was(queue, gpu, python):
    script = """
        import ctypes, sys, numpy as np, specfold as sf
        sf.Queue(sys.argv[1]).to_device(np.ones(4)).numpy()
        current = ctypes.c_void_p(1)
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(current))
        print(current.value)
    """
    assert python(script, queue.device.id) == "None\n"


def test_freed_memory_is_reused(python, queue, gpu):
    """In a process of its own: while a checked kernel lives, freed memory is kept back."""
    script = """
        import sys
        import specfold as sf

        queue = sf.Queue(sys.argv[1])
        print(queue.empty(123_456, "u1").address == queue.empty(123_456, "u1").address)
    """
    assert python(script, queue.device.id) == "True\n"


def test_more_device_memory_than_there_is(queue, gpu):
    with pytest.raises(sf.Error, match="out of memory"):
        queue.empty(queue.device.global_memory_bytes, np.uint8)
    assert queue.to_device(np.arange(4)).numpy().tolist() == [0, 1, 2, 3]


def test_collectives_follow_lanes_through_a_divergent_loop(queue, opencl):
    code = """
        kernel void lanes(global int* out, global const int* turns) {
          const int i = get_global_id(0);
          int met = 0;
          for (int k = 0; k < turns[i]; ++k) {
            if ((k + i) % 3 == 0) continue;
            met += sub_group_non_uniform_reduce_add(1);
            if (k >= 5 && i % 2) break;
          }
          out[i] = 1000 * sub_group_scan_inclusive_add(turns[i]) + met;
        }
    """
    source = opencl(code, options=["-cl-std=CL2.0"])
    if queue.device.backend != "cuda":
        pytest.skip("this is not an NVIDIA GPU")
    turns = np.random.default_rng(4).integers(0, 12, 80, np.int32)
    expected = []
    for i in np.split(np.arange(80), [32, 64]):
        met, looping = np.zeros_like(i), np.ones(len(i), bool)
        for k in range(12):
            here = looping & (k < turns[i]) & ((k + i) % 3 != 0)
            met += here * here.sum()
            looping &= ~(here & (k >= 5) & (i % 2 == 1))
        expected += list(1000 * turns[i].cumsum() + met)
    out = queue.empty(80, np.int32)
    queue.launch(source.build(queue.device)["lanes"], [out, queue.to_device(turns)], 80, 80)
    assert out.numpy().tolist() == expected
