"""The table of allocations, host memory in place, and the choice of back ends."""

import gc
import weakref

import numpy as np
import pytest

import specfold as sf

SOURCE = "kernel void twice(global int* data) { data[get_global_id(0)] *= 2; }"


@pytest.mark.parametrize("kind", ["device", "shared", "host"])
def test_the_table_knows_an_allocation_for_as_long_as_it_lives(queue, kind):
    view = queue.empty(100, np.int32, kind)[10:20]
    start = view.address - 40
    for address in (start, view.address, start + 399):
        found = sf.find_allocation(address)
        assert (found.address, found.nbytes) == (start, 400)
        assert (found.kind, found.device) == (kind, queue.device)
    assert sf.find_allocation(start + 400) is None
    del view, found
    assert sf.find_allocation(start) is None


def test_a_freed_array_serves_one_later_array_of_its_size(python):
    """In a process of its own: while a checked kernel lives, freed memory is kept back."""
    script = """
        import specfold as sf

        queue, size = sf.Queue("cpu"), (3 << 20) + 12345
        address = queue.empty(size, "u1").address
        later = [queue.empty(size + more, "u1") for more in (1, 0, 0)]
        print(*(array.address == address for array in later))
    """
    assert python(script) == "False True False\n"


def test_little_freed_memory_is_kept(python):
    script = """
        import resource
        import numpy as np
        import specfold as sf

        mapped = lambda: int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        queue = sf.Queue("cpu")
        before = mapped()
        for mebibytes in [*range(2, 70), 500]:
            queue.empty(mebibytes << 20, np.uint8)
        print((mapped() - before) >> 20)
    """
    assert int(python(script)) < 270


def test_the_table_lists_no_borrowed_memory():
    borrowed = sf.Queue("cpu").asarray(np.zeros(4))
    assert sf.find_allocation(borrowed.address) is None and sf.find_allocation(0) is None


def test_host_memory_is_used_in_place_or_refused(queue, opencl):
    host = np.arange(5000, dtype=np.int32)
    if not queue.device.abilities.uses_host_in_place:
        with pytest.raises(sf.UnsupportedError, match="in place"):
            queue.use_host(host)
        return
    kernel, alive = opencl(SOURCE).build(queue.device)["twice"], weakref.ref(host)
    whole, part = queue.use_host(host), queue.use_host(host[8:16])
    assert (whole.address, whole.kind) == (host.ctypes.data, "host")
    queue.launch(kernel, [whole], host.size).wait()
    assert np.array_equal(host, 2 * np.arange(5000))
    del whole, host
    queue.fill(part[:4], 3)
    queue.launch(kernel, [part], 8)
    assert part.numpy().tolist() == [6, 6, 6, 6, 48, 52, 56, 60]
    del part
    queue.wait()
    gc.collect()
    assert alive() is None


def test_read_only_host_memory_stays_so(queue):
    if not queue.device.abilities.uses_host_in_place:
        pytest.skip("it cannot use host memory in place")
    fixed = queue.use_host(np.frombuffer(bytes(range(64)), np.uint8))
    assert fixed.numpy().tolist() == list(range(64))
    with pytest.raises(sf.InvalidError, match="read-only"):
        queue.fill(fixed, 0)


DRIVERS = """
    import re, specfold as sf, specfold.dpctl as dpctl
    {}
    print(re.findall("libOpenCL|libcuda", open("/proc/self/maps").read()))
"""


@pytest.mark.parametrize(
    "use",
    [
        "sf.Queue('cpu').zeros(4).numpy()",
        "assert sf.devices('cpu') == [sf.Device('cpu')]",
        "assert dpctl.SyclQueue('opencl:cpu').sycl_device.filter_string == 'opencl:cpu:0'",
    ],
)
def test_asking_for_the_cpu_loads_no_driver(python, use):
    assert python(DRIVERS.format(use)) == "[]\n"


def test_the_environment_chooses_back_ends(python):
    use = "print(sf.Device().id, len(sf.devices()), dpctl.get_num_devices(), sf.devices('opencl'))"
    assert python(DRIVERS.format(use), SPECFOLD_BACKENDS="cpu") == "cpu 1 1 []\n[]\n"


def test_a_back_end_that_is_left_out_or_unknown_is_named(monkeypatch):
    monkeypatch.setenv("SPECFOLD_BACKENDS", "cpu")
    assert "SPECFOLD_BACKENDS" in dict(sf.unavailable_devices())["cuda"]
    with pytest.raises(sf.InvalidError, match="SPECFOLD_BACKENDS leaves it out"):
        sf.Device("opencl")
    with pytest.raises(sf.InvalidError, match="unknown back end 'metal'"):
        sf.devices("cpu,metal")
