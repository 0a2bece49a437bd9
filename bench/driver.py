"""Times specfold's OpenCL driver against our own interface, and against other drivers from C.

    specfold exec --also -- python driver.py build/bin/bench_opencl_calls Intel Portable
    specfold exec --also -- python driver.py build/bin/bench_opencl_calls NVIDIA --gpu --scale 8

The first argument is opencl_calls.c, built; the others are parts of the peers' platform names.

workloads  The ten kernels through PyOpenCL and through `import specfold`, by turns in one process
launch     A warm kernel of 64 work-items, from C
start      The first result of a process with empty disk caches, and of the next process, from C
"""

import argparse
import functools
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import workloads
from compare import first_result
from markdown import milliseconds, print_table
from runtimes import OpenCL, Specfold, seconds

CACHE_VARIABLES = ["SPECFOLD_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"]
TURNS = 15


def checked_launcher(runtime, work):
    first, launch = first_result(runtime, work, runtime.build)
    if first is None:
        raise SystemExit(f"{work.name} is wrong through {type(runtime).__name__}")
    return launch


def report_workloads(options):
    sides = [OpenCL(f"specfold:{options.kind}"), Specfold("cuda" if options.gpu else "cpu")]
    rows, ratios = [], []
    for make in workloads.MAKERS:
        work = make(np.random.default_rng(0), options.scale)
        work.reference = functools.cache(work.reference)
        launchers = [checked_launcher(side, work) for side in sides]
        turns = [
            [seconds(side, launch) for side, launch in zip(sides, launchers, strict=True)]
            for _ in range(TURNS * options.rounds)
        ]
        ratios.append(statistics.median(own / driver for driver, own in turns))
        rows.append([work.name, *map(milliseconds, np.median(turns, axis=0)), f"{ratios[-1]:.2f}"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}"])
    print_table(["run, ms", "driver", "own interface", "ratio"], rows)


@functools.cache
def driver_of(program, platform, kind):
    """The .icd file of a platform. A loader starts all the drivers that it is given."""
    for file in sorted(Path(os.environ["OCL_ICD_VENDORS"]).glob("*.icd")):
        with tempfile.TemporaryDirectory() as scratch:
            if run_program([program, platform, kind, "start"], file, scratch).returncode == 0:
                return file
    raise SystemExit(f"no {kind} of a platform with '{platform}' in its name works")


def run_program(command, driver, scratch):
    """The process has `driver` alone, and its disk caches in `scratch`."""
    vendors = Path(scratch, "vendors")
    vendors.mkdir(exist_ok=True)
    shutil.copy(driver, vendors / "only.icd")
    settings = dict.fromkeys(CACHE_VARIABLES, scratch) | {"OCL_ICD_VENDORS": str(vendors)}
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


def from_c(options, platform, task, scratch):
    """Microseconds by title, from a new process."""
    command = [options.program, platform, options.kind]
    done = run_program([*command, task], driver_of(*command), scratch)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    lines = done.stdout.splitlines()
    return {title: float(time) for title, time in (line.split(":") for line in lines)}


def medians(runs):
    return {title: statistics.median(run[title] for run in runs) for title in runs[0]}


def report_launch(options):
    platforms = ["specfold", *options.peers]
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [
            [from_c(options, platform, "launch", scratch) for platform in platforms]
            for _ in range(options.rounds)
        ]
    columns = [medians(runs) for runs in zip(*rounds, strict=True)]
    rows = []
    for title in columns[0]:
        subject, *peers = times = [column[title] for column in columns]
        ratio = f"{min(peers) / subject:.2f}" if peers else ""
        rows.append([title, *(f"{time:.2f}" for time in times), ratio])
    print_table(["from C, µs", *platforms, "ratio"], rows)


def report_start(options):
    rows = []
    for platform in ["specfold", *options.peers]:
        pairs = []
        for _ in range(options.rounds):
            with tempfile.TemporaryDirectory() as scratch:
                pairs.append([from_c(options, platform, "start", scratch) for _ in range(2)])
        first, second = (medians(runs) for runs in zip(*pairs, strict=True))
        for title in first:
            times = [milliseconds(1e-6 * process[title]) for process in (first, second)]
            rows.append([f"{platform}, {title}", *times, f"{first[title] / second[title]:.1f}"])
    print_table(["first result, ms", "first process", "second process", "ratio"], rows)


def main():
    reports = {"workloads": report_workloads, "launch": report_launch, "start": report_start}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("peers", nargs="*")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--only", nargs="+", choices=reports, default=reports)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the workloads' sizes")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.kind = "gpu" if options.gpu else "cpu"
    for name in options.only:
        reports[name](options)


if __name__ == "__main__":
    main()
