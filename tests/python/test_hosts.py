"""The driver and the package load in hosts that bring libraries of their own."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import specfold as sf

PROGRAM = Path(sf.__file__).parent / "bin" / "specfold"
GCC_7 = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}

PRELUDE = """
import ctypes, numpy as np

SOURCE = "kernel void k(global int* p) { p[get_global_id(0)] = NUMBER; }"

def works(platform, number):
    import pyopencl as cl, pyopencl.array

    context = cl.Context(platform.get_devices()[-1:])
    queue = cl.CommandQueue(context)
    out = cl.array.empty(queue, 4, np.int32)
    program = cl.Program(context, SOURCE).build(f"-DNUMBER={number}")
    program.k(queue, (4,), None, out.data)
    assert out.get().tolist() == [number] * 4
"""


def host(script, *options, first=None, **variables):
    """Runs under `specfold exec`. The library `first` is loaded before ours, for all to bind to."""
    load = f"ctypes.CDLL({first!r}, ctypes.RTLD_GLOBAL)" if first else ""
    text = "\n".join([PRELUDE, load, textwrap.dedent(script)])
    command = [PROGRAM, "exec", *options, "--", sys.executable, "-c", text]
    variables |= {"SPECFOLD_CACHE": "off", "PYOPENCL_NO_CACHE": "1"}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def old_host():
    folder = os.environ.get("SPECFOLD_TEST_OLD_RUNTIME")
    if not folder:
        pytest.skip("SPECFOLD_TEST_OLD_RUNTIME names no folder with an old libstdc++")
    return lambda script: host(script, first=f"{folder}/libstdc++.so.6", LD_LIBRARY_PATH=folder)


def test_no_file_needs_more_than_gcc_7s_libraries():
    driver = Path(subprocess.check_output([PROGRAM, "driver", "path"], text=True).strip())
    libraries = list(driver.parent.glob("*specfold*.so"))
    assert driver in libraries
    for file in [*libraries, PROGRAM]:
        needs = subprocess.check_output(["readelf", "--dynamic", "--version-info", file], text=True)
        assert "libfmt" not in needs, file
        for name, version in re.findall(r"Name: (GLIBCXX|CXXABI|GCC)_([\d.]+)", needs):
            assert tuple(map(int, version.split("."))) <= GCC_7[name], (file, name)


def test_the_driver_on_an_old_libstdcxx(old_host):
    pytest.importorskip("pyopencl")
    script = """
        import pyopencl as cl

        works(cl.get_platforms()[0], 7)
        try:
            works(cl.get_platforms()[0], "oops")
        except cl.Error as error:
            print(error)
    """
    assert "undeclared identifier 'oops'" in old_host(script)


def test_a_failure_passes_between_threads_on_an_old_libstdcxx(old_host):
    script = """
        import specfold as sf

        failed = sf.Queue("cpu").host_task(lambda: 1 / 0)
        for _ in range(3):
            try:
                sf.Queue("cpu").barrier(after=failed).wait()
            except sf.Error as error:
                print(error)
    """
    assert old_host(script).count("ZeroDivisionError") == 3


def test_the_driver_beside_another_llvm():
    pytest.importorskip("pyopencl")
    others = sorted(Path("/usr/lib").glob("*/libLLVM*.so*"))
    if not others:
        pytest.skip("the system has no shared LLVM")
    host("import pyopencl as cl; works(cl.get_platforms()[0], 7)", first=str(others[0]))


def test_the_driver_beside_other_drivers():
    pytest.importorskip("pyopencl")
    script = """
        import pyopencl as cl

        [ours] = [platform for platform in cl.get_platforms() if platform.name == "specfold"]
        for number, other in enumerate(p for p in cl.get_platforms() if p != ours):
            works(other, number)
            works(ours, number)
            print(other.name)
    """
    if not host(script, "--also"):
        pytest.skip("there is no other driver")
