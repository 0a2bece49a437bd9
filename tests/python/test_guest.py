"""specfold lives in other people's processes, and leaves them as it found them."""

import importlib.util
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

SOURCE = """
#include "spec.h"
kernel void scale(global float* data) { data[get_global_id(0)] *= SPEC(float, 0, 1); }
kernel void slow(global uint* data, uint rounds) {
  for (uint i = 0; i < rounds; ++i) data[get_global_id(0)] = data[get_global_id(0)] * 3 + i;
}
"""

PRELUDE = """
import ctypes, os, sys
import numpy as np

def scale(values, factor, device=sys.argv[2]):
    import specfold as sf

    queue = sf.Queue(device)
    data = queue.to_device(np.asarray(values, np.float32))
    queue.launch(sf.load(sys.argv[1]).build(device, {0: factor})["scale"], [data], data.size)
    return data.numpy()

def works(factor=2, device=sys.argv[2]):
    assert (scale(np.ones(1 << 16), factor, device) == factor).all()

def in_child(work):
    if (child := os.fork()) == 0:
        ctypes.CDLL(None).alarm(60)
        work()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.fixture
def host(python, opencl, tmp_path):
    """host(script, device) runs in a new process, with the disk cache off."""
    module = tmp_path / "module.spv"
    module.write_bytes(opencl(SOURCE).to_spirv()[0].binary)

    def host(script, device="cpu", **variables):
        script = PRELUDE + textwrap.dedent(script)
        return python(script, module, device, SPECFOLD_CACHE="off", **variables)

    return host


def test_only_our_own_symbols_are_exported():
    maps = Path("/proc/self/maps").read_text().splitlines()
    [library] = {line.split(maxsplit=5)[-1] for line in maps if "libspecfold" in line}
    symbols = subprocess.check_output(["nm", "-DC", library], text=True).splitlines()
    assert not [symbol for symbol in symbols if "llvm" in symbol.lower()]
    assert any("specfold::Queue" in symbol for symbol in symbols)


NEIGHBOURS = {
    "numba": "import numba; assert numba.njit(lambda x: x + 1)(1) == 2",
    "torch": "import torch; x = torch.ones(9); assert torch.jit.trace(torch.neg, x)(x)[0] == -1",
}


@pytest.mark.parametrize("first", ["specfold", "neighbour"])
@pytest.mark.parametrize("name", NEIGHBOURS)
def test_beside_another_compiler(host, name, first):
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    steps = ["works(2)", NEIGHBOURS[name], "works(3)", NEIGHBOURS[name]]
    host("\n".join(steps if first == "specfold" else steps[1:]))


def test_beside_a_driver_in_either_order(host, device):
    if device.backend != "opencl":
        pytest.skip("it has no LLVM of its own")
    host("works(2, 'cpu'); works(2); works(3, 'cpu')", device.id)
    script = """
        loader = ctypes.CDLL("libOpenCL.so.1", ctypes.RTLD_GLOBAL)
        assert loader.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint())) == 0
        works(2); works(2, "cpu"); works(3)
    """
    host(script, device.id)


def test_signal_handlers_and_float_modes_are_untouched(host, device):
    script = """
        import faulthandler, signal
        faulthandler.enable()
        libc, libm = ctypes.CDLL(None), ctypes.CDLL("libm.so.6")

        def state():
            actions = [ctypes.create_string_buffer(256) for _ in range(32)]
            for number, action in enumerate(actions):
                libc.sigaction(number, None, action)
            modes = ctypes.create_string_buffer(64)
            libm.fegetmode(modes)
            subnormal = np.float32(1e-38) / np.float32(100)
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
            handlers = [action.raw[:8] for action in actions]
            return handlers, modes.raw[:2], libm.fegetround(), subnormal, blocked

        before = state()
        import specfold
        specfold.devices()
        assert state() == before
        works()
        assert state() == before
    """
    host(script, device.id)


def test_starting_drivers_leaves_the_environment_and_the_thread_alone(host):
    script = """
        import subprocess, specfold

        def state():
            stack = ctypes.create_string_buffer(24)
            ctypes.CDLL(None).sigaltstack(None, stack)
            variables = sorted(subprocess.check_output("env").splitlines())
            return variables, stack.raw, os.sched_getaffinity(0)

        before = state()
        for device in specfold.devices():
            specfold.Queue(device).wait()
        assert state() == before
    """
    host(script, OCL_ICD_FILENAMES="libabsent.so:libmissing.so")


def test_a_driver_keeps_the_handler_that_it_divides_by_zero_with(host, device):
    if device.backend != "opencl":
        pytest.skip("it has no handlers")
    script = """
        import signal
        {}
        action = ctypes.create_string_buffer(256)
        ctypes.CDLL(None).sigaction(signal.SIGFPE, None, action)
        print(any(action.raw[:8]))
    """
    alone = "ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))"
    if host(script.format(alone)) != "True\n":
        pytest.skip("no driver handles SIGFPE as it loads")
    assert host(script.format("works()"), device.id) == "True\n"


def test_compiling_keeps_the_hosts_exception_flags(host):
    script = """
        import specfold as sf

        libm, every_flag = ctypes.CDLL("libm.so.6"), -1
        source = sf.load_source(
            "float __attribute__((overloadable, const)) __spirv_SpecConstant(int, float);"
            "kernel void k(global float* p) { *p = sqrt(exp(__spirv_SpecConstant(0, 1.f))); }"
        )
        kernel = source.build("cpu", {0: 2})["k"]
        libm.feraiseexcept(every_flag)
        before = libm.fetestexcept(every_flag)
        kernel.report
        assert libm.fetestexcept(every_flag) == before != 0
    """
    host(script)


def test_the_hosts_rounding_mode_does_not_reach_kernels(host):
    script = """
        import platform
        upward = 0x800 if platform.machine() == "x86_64" else 0x400000
        values = np.arange(1, 65, dtype=np.float32)
        factor = np.float32(0.1)
        expected = values * factor
        libm = ctypes.CDLL("libm.so.6")
        libm.fesetround(upward)
        assert (values * factor != expected).any()
        for _ in range(10):  # The later launches run on this thread.
            assert (scale(values, factor) == expected).all()
        assert libm.fegetround() == upward
    """
    host(script)


def test_threads_launch_a_cold_kernel(opencl, queue):
    source = opencl(SOURCE)
    shared = source.build(queue.device, {0: 0.5})["scale"]

    def work(number):
        data = queue.to_device(np.full(1000, number, np.float32))
        own = source.build(queue.device, {0: 2 + number % 2})["scale"]
        for kernel in (shared, own, shared):
            queue.launch(kernel, [data], 1000)
        return set(data.numpy())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [{n * (2 + n % 2) / 4} for n in range(8)]


def test_the_cpu_works_after_a_fork(host):
    script = """
        import threading
        import specfold as sf

        in_child(works)
        queue = sf.Queue("cpu")
        kernel = sf.load(sys.argv[1]).build("cpu", {0: 2})["scale"]
        data = queue.to_device(np.ones(1 << 20, np.float32))
        queue.launch(kernel, [data], data.size).wait()

        def reuse():
            queue.launch(kernel, [data], data.size)
            assert (data.numpy() == 4).all()
        in_child(reuse)

        factor = 10
        def compile_until_told():
            global factor
            while not done:
                factor += 1
                works(factor)
        done = False
        busy = threading.Thread(target=compile_until_told)
        busy.start()
        try:
            for _ in range(8):
                in_child(lambda: works(factor))
        finally:
            done = True
        busy.join()
    """
    host(script)


def test_a_driver_raises_after_a_fork(host, device):
    if device.backend == "cpu":
        pytest.skip("it works after a fork")
    script = """
        import specfold as sf

        queue = sf.Queue(sys.argv[2])
        data = queue.zeros(8)
        event = queue.barrier()

        def child():
            for use in (works, queue.wait, event.wait, data.numpy, lambda: queue.empty(1)):
                try:
                    use()
                except sf.Error as error:
                    assert "forked" in str(error), error
                else:
                    raise AssertionError(use)
            works(2, "cpu")
            os._exit(0)  # A driver's own exit handlers may wait for threads that the child lacks.
        in_child(child)
        works()
    """
    host(script, device.id)


def test_exit_with_work_in_flight(host, device):
    script = f"""
        import specfold as sf
        source = sf.load(sys.argv[1])

        def leave_work(leak):
            global queue, data, event
            queue = sf.Queue(sys.argv[2])
            data = queue.zeros(1 << 16, np.uint32)
            kernel = source.build(queue.device)["slow"]
            for _ in range(4):
                event = queue.launch(kernel, [data, 200], data.size)
            if leak:
                ctypes.pythonapi.Py_IncRef(ctypes.py_object((queue, data)))

        sf.Queue
        for turn in range({100 if device.backend == "cpu" else 2}):
            in_child(lambda: leave_work(turn % 2))
    """
    host(script, device.id)


def test_running_out_of_memory_is_an_error(host):
    script = """
        import resource
        import specfold as sf

        works()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20), resource.RLIM_INFINITY))
        try:
            sf.Queue("cpu").empty(512 << 20, np.uint8)
        except sf.AllocationError as error:
            print(error)
        works(3)
    """
    assert "out of memory" in host(script)


def test_thread_counts_follow_the_affinity_mask_and_the_variable(host):
    report = "import specfold; works(); print(specfold.Device('cpu').compute_units)"
    assert host(report, SPECFOLD_THREADS=1) == "1\n"
    assert host("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);" + report) == "1\n"
