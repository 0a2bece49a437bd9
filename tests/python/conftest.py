"""Fixtures of the behaviour suite. A test that takes `queue` or `device` runs on every device."""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

import specfold as sf

# Every test kernel may `#include "spec.h"` and read a constant with SPEC(type, id, default).
SPEC_HEADER = "".join(
    f"{name} __attribute__((overloadable, const)) __spirv_SpecConstant(int, {name});\n"
    for name in ("bool", "char", "short", "int", "long", "float", "double")
) + ("#define SPEC(type, id, fallback) __spirv_SpecConstant(id, (type)(fallback))\n")


def pytest_addoption(parser):
    parser.addoption(
        "--devices",
        default=os.environ.get("SPECFOLD_TEST_DEVICES"),
        help="selectors such as cpu,cuda (or $SPECFOLD_TEST_DEVICES); the default is every device",
    )
    parser.addoption(
        "--spirv-folder",
        help="keeps the modules of the tests there, for the fuzzers' corpus",
    )


def pytest_configure(config):
    """Keeps the suite and its child processes out of the user's cache."""
    folder = tempfile.mkdtemp(prefix="specfold-tests-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["SPECFOLD_CACHE"] = os.environ.get("SPECFOLD_TEST_CACHE", folder)


@functools.cache
def chosen_devices(selectors):
    return [sf.Device(name) for name in selectors.split(",")] if selectors else sf.devices()


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        devices = chosen_devices(metafunc.config.getoption("devices"))
        metafunc.parametrize("device", devices, ids=[d.id for d in devices], scope="session")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem == "test_ptx")


@pytest.fixture(scope="session")
def modules_used():
    """The bundles that `opencl` and `spvasm` have given out so far, by their contents."""
    return {}


@pytest.fixture
def queue(device):
    """A new queue. A command that failed unnoticed fails the test."""
    queue = sf.Queue(device)
    yield queue
    queue.wait()


@pytest.fixture(scope="session")
def opencl(pytestconfig, modules_used):
    """opencl(text_or_path, optimize=2, options=()) gives a new InputBundle, compiling only once."""
    folder = pytestconfig.getoption("spirv_folder")

    @functools.cache
    def to_spirv(source, options):
        is_file = isinstance(source, Path)
        has_own_header = is_file and source.with_name("spec.h").exists()
        headers = {} if has_own_header else {"spec.h": SPEC_HEADER}
        load = sf.load if is_file else sf.load_source
        [module] = load(source, options, include_files=headers).to_spirv()
        if folder:
            Path(folder).mkdir(parents=True, exist_ok=True)
            name = hashlib.sha256(module.binary).hexdigest()
            Path(folder, f"{name}.spv").write_bytes(module.binary)
        return module.binary

    def opencl(source, optimize=2, options=()):
        binary = to_spirv(source, (f"-O{optimize}", *options))
        modules_used[binary] = sf.load(binary)
        return modules_used[binary]

    return opencl


@pytest.fixture(scope="session")
def spvasm(tmp_path_factory, pytestconfig, modules_used):
    """spvasm(text) gives the InputBundle of a module in SPIR-V's assembly language."""
    path = tmp_path_factory.mktemp("spvasm") / "module.spvasm"

    def spvasm(text):
        path.write_text(text)
        if folder := pytestconfig.getoption("spirv_folder"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, Path(folder, f"{hashlib.sha256(text.encode()).hexdigest()}.spvasm"))
        modules_used[text] = sf.load(path)
        return modules_used[text]

    return spvasm


@pytest.fixture(scope="session")
def python():
    """python(script, *arguments, **variables) runs a new interpreter and gives its output."""

    def python(script, *arguments, **variables):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python
