"""NVIDIA's assembler accepts the PTX of every test kernel. This needs no GPU, and runs last."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import specfold as sf

ROOT = Path(__file__).parents[2]
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
PTXAS = shutil.which("ptxas") or shutil.which(TOOLKIT / "bin" / "ptxas")
MOST_KERNELS = 200  # A larger module is one kernel over and over.
LIMITS = ["CUDA has only powers of two", "CUDA's printf takes"]

pytestmark = pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")


def assemble(ptx, architecture, *options):
    """Gives the errors."""
    command = [PTXAS, f"-arch={architecture}", "-O0", *options, "-o", os.devnull, "-"]
    done = subprocess.run(command, input=ptx, capture_output=True, text=True)
    return done.stderr or "it failed" if done.returncode else ""


def complaint(source, kernel, architecture):
    try:
        ptx = source.compile(kernel, target=f"cuda:{architecture}")
    except sf.Error as error:
        try:
            source.compile(kernel, target="cpu", emit="llvm", vector_width=1)
        except sf.Error:
            return None  # It tests a refusal.
        return None if any(limit in str(error) for limit in LIMITS) else str(error)
    errors = assemble(ptx, architecture)
    return f"{kernel}: {errors}" if errors else None


def complaints(sources, architecture):
    jobs = [
        (source, kernel.raw_name, architecture)
        for source in sources
        for kernel in list(source.kernels.values())[:MOST_KERNELS]
    ]
    assert jobs
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(filter(None, pool.map(lambda job: complaint(*job), jobs)))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_120"])
def test_other_architectures(architecture):
    paths = [ROOT / "tests/fixtures/sycl/groups.bc", ROOT / "bench/kernels/options.spv"]
    assert complaints(map(sf.load, paths), architecture) == []


def test_every_kernel_of_the_suite(modules_used):
    paths = [*ROOT.glob("bench/kernels/*.spv"), *ROOT.glob("tests/fixtures/sycl/*.bc")]
    assert complaints([*map(sf.load, paths), *modules_used.values()], "sm_90") == []
