"""Measures what the caches are for: a quick start, and memory that stays flat.

Each figure comes from a process of its own.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import workloads
from markdown import milliseconds, print_table

import specfold as sf

MAKERS = {make.__name__: make for make in workloads.MAKERS}


def in_new_process(device, cache, *task):
    command = [sys.executable, __file__, device, "--worker", *task]
    output = subprocess.check_output(command, env=os.environ | {"SPECFOLD_CACHE": cache})
    return [float(word) for word in output.split()]


def first_result(queue, name):
    """From a module's bytes to the end of one work-group, in a process that has run no kernel."""
    work = MAKERS[name](np.random.default_rng(0), 1)
    arguments = [queue.to_device(a) if isinstance(a, np.ndarray) else a for a in work.arguments]
    module = work.spirv()
    queue.zeros(1 << 20)  # Starts the device.
    queue.wait()
    start = time.perf_counter()
    kernel = sf.load(module).build(queue.device, work.constants)[name]
    queue.launch(kernel, arguments, work.local_size, work.local_size).wait()
    return [time.perf_counter() - start]


def resident_mebibytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def footprint(queue, kind, count):
    """Resident memory after each fifth of `count` launches."""
    source = sf.load(workloads.KERNELS / "triad.spv")
    kernel = source.build(queue.device)["triad"]
    arguments = [queue.zeros(64, np.float32) for _ in range(3)]
    sizes = []
    for turn in range(1, int(count) + 1):
        if kind == "specializations":
            kernel = source.build(queue.device, {0: turn})["triad"]
        queue.launch(kernel, arguments, 64, 64)
        if turn % (int(count) // 5) == 0:
            sizes.append(resident_mebibytes())
    return sizes


def report_start(device):
    rows = []
    for name in MAKERS:
        pairs = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as cache:
                pairs.append([in_new_process(device, cache, "start", name)[0] for _ in range(2)])
        cold, warm = np.median(pairs, axis=0)
        rows.append([name, milliseconds(cold), milliseconds(warm), cold / warm])
    rows.append(["geometric mean", "", "", statistics.geometric_mean(row[3] for row in rows)])
    header = ["first result", "cold, ms", "warm, ms", "ratio"]
    print_table(header, [[*row[:3], f"{row[3]:.1f}"] for row in rows])


def report_import(_device):
    script = (
        "import numpy, time; start = time.perf_counter(); import specfold; specfold.Queue;"
        "print(time.perf_counter() - start)"
    )
    times = (float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(9))
    print(f"`import specfold` adds {milliseconds(statistics.median(times))} ms to NumPy's.\n")


def report_memory(device):
    rows = []
    for kind, count in (("launches", 1_000_000), ("specializations", 5000)):
        sizes = in_new_process(device, "off", "memory", kind, str(count))
        rows.append([f"{count:,} {kind}", *(f"{size:.1f}" for size in sizes)])
    print_table(["resident MiB after", "20%", "40%", "60%", "80%", "100%"], rows)


def main():
    reports = {"start": report_start, "import": report_import, "memory": report_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu")
    parser.add_argument("--only", nargs="+", choices=reports, default=reports)
    parser.add_argument("--worker", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()

    if options.worker:
        task, *arguments = options.worker
        measure = {"start": first_result, "memory": footprint}[task]
        print(*measure(sf.Queue(options.device), *arguments))
    else:
        for name in options.only:
            reports[name](options.device)


if __name__ == "__main__":
    main()
