"""What `specfold.dpctl` says of devices, platforms and kernels, and its sub-devices."""

import copy
import os
import pickle
import platform
import subprocess
import threading

import numpy as np
import pytest

import specfold as sf
import specfold.dpctl as dpctl
import specfold.dpctl.memory as dpm
import specfold.dpctl.program as dpp
from specfold.dpctl.utils import SequentialOrderManager


@pytest.fixture
def d(device):
    return dpctl.SyclDevice(device)


@pytest.fixture
def divisible():
    cpu = dpctl.SyclDevice("cpu")
    if cpu.max_compute_units < 2:
        pytest.skip("the CPU has one compute unit")
    return cpu


def run(q, source, dtype, values):
    kernel = dpp.create_kernel_bundle_from_source(q, source).get_sycl_kernel("f")
    memory = dpm.MemoryUSMDevice(len(values) * np.dtype(dtype).itemsize, queue=q)
    memory.copy_from_host(np.array(values, dtype).view("u1"))
    q.submit(kernel, [memory], [len(values)])
    return memory.copy_to_host().view(dtype)


def test_descriptors_meet_the_minimums_of_sycl(d):
    assert d.max_parameter_size >= 1024
    assert d.mem_base_addr_align >= 8 * 16 * 8
    assert d.max_num_sub_groups >= 1 and d.profiling_timer_resolution >= 1
    assert {dpctl.fp_config.inf_nan, dpctl.fp_config.round_to_nearest} <= set(d.single_fp_config)
    assert (dpctl.fp_config.fma in d.double_fp_config) == d.has_aspect_fp64
    assert dpctl.memory_order.relaxed in d.atomic_memory_order_capabilities
    assert dpctl.memory_order.acq_rel in d.atomic_fence_order_capabilities
    assert dpctl.memory_scope.work_group in d.atomic_memory_scope_capabilities
    assert d.preferred_vector_width_float >= 1 and d.native_vector_width_char >= 1
    assert (d.local_mem_type == dpctl.local_mem_type.local) == d.is_gpu
    assert (d.has_aspect_image, d.max_read_image_args) == (False, 0)
    with pytest.warns(DeprecationWarning):
        assert d.max_work_item_sizes == d.max_work_item_sizes3d


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the vendors are those of x86")
def test_the_cpu_is_described_as_the_system_describes_it():
    cpu = dpctl.SyclDevice("cpu")
    line = subprocess.check_output(["getconf", "LEVEL1_DCACHE_LINESIZE"])
    assert cpu.global_mem_cache_line_size == int(line)
    assert cpu.vendor_id == {"GenuineIntel": 0x8086, "AuthenticAMD": 0x1022}.get(cpu.vendor, 0)
    assert cpu.max_compute_units <= os.cpu_count()


def test_denormals_are_kept_where_they_are_promised(d):
    tiny = np.finfo("f4").smallest_normal
    halved = run(dpctl.SyclQueue(d), "kernel void f(global float* x) { *x /= 2; }", "f4", [tiny])
    assert dpctl.fp_config.denorm not in d.single_fp_config or halved[0] == tiny / np.float32(2)


def test_each_device_is_in_one_platform(capsys):
    devices, platforms = dpctl.get_devices(), dpctl.get_platforms()
    assert [device.get_device_id() for device in devices] == list(range(len(devices)))
    for device in devices:
        assert [p for p in platforms if device in p.get_devices()] == [device.sycl_platform]
        assert dpctl.SyclPlatform(device.filter_string) == device.sycl_platform
        assert device in device.sycl_platform.default_context.get_devices()
        assert dpctl.SyclContext(device).sycl_platform.backend == device.backend
    own = dpctl.SyclPlatform("cpu")
    assert (own.name, own.version, own.get_devices("gpu")) == ("specfold", sf.__version__, ())
    dpctl.lsplatform(2)
    listing = capsys.readouterr().out
    assert all(device.name in listing for device in devices)
    with pytest.raises(ValueError, match="abc"):
        dpctl.SyclPlatform("abc")


def test_sub_devices_divide_the_compute_units(divisible):
    units = divisible.max_compute_units
    assert [part.max_compute_units for part in divisible.create_sub_devices(partition=1)] == [
        1
    ] * units
    one, rest = divisible.create_sub_devices(partition=(1, units - 1))
    assert (one.max_compute_units, rest.max_compute_units) == (1, units - 1)
    assert one != rest != divisible and dpctl.SyclDevice(one) == one
    assert one.parent_device == one.get_unpartitioned_parent_device() == divisible
    assert one.partition_type_property == dpctl.partition_property.partition_by_counts
    assert (one.partition_max_sub_devices, one.partition_properties) == (0, ())
    with pytest.raises(ValueError, match="sub-device"):
        one.get_filter_string()


def test_a_sub_device_runs_kernels_and_shares_memory(divisible):
    first, second = divisible.create_sub_devices(partition=(1, 1))
    q = dpctl.SyclQueue(dpctl.SyclContext(divisible), first)
    source = "kernel void f(global int* x) { x[get_global_id(0)] *= 3; }"
    assert run(q, source, "i4", range(1000)).tolist() == list(range(0, 3000, 3))
    here, there = (dpm.MemoryUSMDevice(4, queue=home) for home in (q, dpctl.SyclQueue(second)))
    here.copy_from_host(b"abcd")
    there.copy_from_device(here)
    assert pickle.loads(pickle.dumps(there)).tobytes() == b"abcd"
    assert (there.get_usm_type_enum(q), there.get_usm_type(dpctl.SyclContext(first))) == (
        1,
        "unknown",
    )


@pytest.mark.parametrize("partition", [0, -1, 1 << 20, (0, 1), (1 << 20, 1), "numa"])
def test_impossible_partitions_are_refused(d, partition):
    with pytest.raises(dpctl.SyclSubDeviceCreationError):
        d.create_sub_devices(partition=partition)


def test_no_device_is_offered_as_a_peer(d):
    assert not d.can_access_peer(d)
    with pytest.raises(ValueError, match="peer access"):
        d.enable_peer_access(d)


def test_a_launch_does_not_change_what_a_kernel_says(d):
    q = dpctl.SyclQueue(d)
    source = """kernel void f(global int* x) {
      int table[64];
      for (int i = 0; i < 64; ++i) table[i] = x[0] * i;
      x[1] = table[get_local_size(0) % 64];
    }"""
    kernel = dpp.create_kernel_bundle_from_source(q, source).get_sycl_kernel("f")

    def answers():
        multiple = kernel.preferred_work_group_size_multiple
        return kernel.work_group_size, multiple, kernel.private_mem_size

    before = answers()
    q.submit(kernel, [dpm.MemoryUSMDevice(8, queue=q)], [1], [1])
    assert answers() == before


def test_an_order_holds_unfinished_events_for_one_thread_and_queue(d):
    q, gate = dpctl.SyclQueue(d), sf.UserEvent()
    order = SequentialOrderManager[q]
    held = q.submit_barrier([dpctl.SyclEvent._of(gate, d)])
    order.add_event_pair(dpctl.SyclEvent(), [held])
    elsewhere = []
    thread = threading.Thread(
        target=lambda: elsewhere.append(SequentialOrderManager[q].num_submitted_events)
    )
    thread.start()
    thread.join()
    seen = copy.copy(order).submitted_events, order.num_host_task_events
    gate.complete()
    assert seen == ([held], 0) and elsewhere == [0]
    assert SequentialOrderManager[q] is order is not SequentialOrderManager[dpctl.SyclQueue(d)]
    SequentialOrderManager.clear()
    assert held.execution_status == dpctl.event_status_type.complete
