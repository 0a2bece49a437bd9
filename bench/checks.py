"""What checked runs cost: python bench/checks.py [--oclgrind] [--device DEVICE] [KERNEL...]

With --oclgrind, which needs PyOpenCL, both tools run only the first groups of each kernel.
"""

import argparse
import math
import pickle
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from compare import MAKERS
from workloads import Workload

import specfold as sf
from specfold.bundle import Checks

FEW_GROUPS = 16
MOST_BYTES = 4 << 20  # Oclgrind needs some hundred bytes for each.

PEER = """
import pickle, sys, time, numpy as np, pyopencl as cl
source, options, name, size, group, arguments = pickle.load(sys.stdin.buffer)
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
kernel = cl.Kernel(cl.Program(queue.context, source).build(options, cache_dir=False), name)
upload = lambda a: cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a)
arguments = [upload(a) if isinstance(a, np.ndarray) else a for a in arguments]
start = time.perf_counter()
kernel(queue, size, group, *arguments).wait()
print(time.perf_counter() - start)
"""


def seconds(queue: sf.Queue, work: Workload, checks: Checks, runs: int) -> float:
    """The best of `runs`. Raises `sf.Error` for a report."""
    bundle = sf.load(work.folder / f"{work.name}.cl")
    kernel = bundle.build(queue.device, work.constants, checks=checks)[work.name]
    arguments = [queue.to_device(a) if isinstance(a, np.ndarray) else a for a in work.arguments]
    queue.prepare(kernel, arguments, work.global_size, work.local_size)
    queue.wait()
    best = math.inf
    for _ in range(runs):
        start = time.perf_counter()
        queue.launch(kernel, arguments, work.global_size, work.local_size)
        queue.wait()
        best = min(best, time.perf_counter() - start)
    return best


def first_groups(queue: sf.Queue, work: Workload) -> Workload | None:
    """With as little of each array as they reach, if that is little enough."""
    row = min(work.global_size[0], FEW_GROUPS * work.local_size[0])
    size = (row, *work.local_size[1:])
    for length in (1 << bits for bits in range(10, 20)):
        arguments = [
            a.ravel()[:length].copy() if isinstance(a, np.ndarray) else a for a in work.arguments
        ]
        small = replace(work, global_size=size, arguments=arguments)
        try:
            seconds(queue, small, "bounds", 1)
        except sf.Error:
            continue
        return small if sum(a.nbytes for a in arguments) <= MOST_BYTES else None
    return None


def oclgrind_seconds(work: Workload) -> float:
    job = work.source(), work.macros(), work.name, work.global_size, work.local_size, work.arguments
    command = ["oclgrind", "--data-races", sys.executable, "-c", PEER]
    return float(subprocess.check_output(command, input=pickle.dumps(job)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(MAKERS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--oclgrind", action="store_true")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the sizes")
    options = parser.parse_args()
    queue = sf.Queue(options.device)
    columns = "all | Oclgrind" if options.oclgrind else "Unchecked | bounds"
    print(f"| Kernel | {columns} | Ratio |\n|---|---:|---:|---:|")
    for name in options.kernels:
        work = MAKERS[name](np.random.default_rng(0), options.scale)
        if not options.oclgrind:
            first, second = seconds(queue, work, "none", 7), seconds(queue, work, "bounds", 7)
        elif small := first_groups(queue, work):
            first, second = seconds(queue, small, "all", 5), oclgrind_seconds(small)
        else:
            continue
        print(
            f"| {name} | {1e3 * first:.2f} ms | {1e3 * second:.2f} ms | {second / first:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
