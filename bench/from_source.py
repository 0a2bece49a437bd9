"""Times the way from source text to the first result, with every cache off.

    python from_source.py specfold:cpu opencl:Intel opencl:Portable
    python from_source.py specfold:cuda nvrtc

Runtimes are named as for compare.py, and each round starts a new process for each. The constants
are macros. The first row is the first source of its process, so it includes loading the compiler;
the mean leaves it out. A kernel's own running time is subtracted.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys

import numpy as np
import workloads
from compare import MAKERS, WORKER_VARIABLES, first_result
from markdown import milliseconds, print_table
from runtimes import open_runtime, seconds

FIRST = "first in the process"


def compile_seconds(runtime, work):
    """None if the result was wrong."""
    first, launch = first_result(runtime, work, runtime.build_source)
    return first and first - min(seconds(runtime, launch) for _ in range(2))


def measure(runtime, names):
    ones = np.ones(64, np.float32)
    tiny = workloads.Workload(
        "triad", {0: np.float32(3)}, [ones] * 3, (64,), (64,), lambda: 4 * ones
    )
    times = {FIRST: compile_seconds(runtime, tiny)}
    for name in names:
        times[name] = compile_seconds(runtime, MAKERS[name](np.random.default_rng(0), 1))
    return times


def in_new_process(selector, names):
    command = [sys.executable, __file__, selector, "--worker", "--only", *names]
    return json.loads(subprocess.check_output(command, env=os.environ | WORKER_VARIABLES))


def report(selectors, names, count):
    rounds = [[in_new_process(selector, names) for selector in selectors] for _ in range(count)]
    rows, ratios = [], {}
    for name in (FIRST, *names):
        samples = [[times[name] for times in runs] for runs in zip(*rounds, strict=True)]
        subject, *peers = (None if None in each else statistics.median(each) for each in samples)
        if subject and any(peers):
            ratios[name] = min(filter(None, peers)) / subject
        ratio = f"{ratios[name]:.2f}" if name in ratios else ""
        rows.append([name, *map(milliseconds, (subject, *peers)), ratio])
    if later := [ratios[name] for name in names if name in ratios]:
        mean = statistics.geometric_mean(later)
        rows.append(["geometric mean", *[""] * len(selectors), f"{mean:.2f}"])
    print_table(["source to first result, ms", *selectors, "ratio"], rows)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runtimes", nargs="+")
    parser.add_argument("--only", nargs="+", choices=MAKERS, default=list(MAKERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(open_runtime(options.runtimes[0]), options.only)))
    else:
        report(options.runtimes, options.only, options.rounds)


if __name__ == "__main__":
    main()
