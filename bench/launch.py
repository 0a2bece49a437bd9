"""Times launches of a tiny warm kernel from Python, with 1 argument and with 10.

    python launch.py specfold:cpu opencl:Intel opencl:Portable
    python launch.py specfold:cuda nvrtc

Every call passes all its arguments, by each library's cheapest usual way. `launch` is the time of
many calls and one wait, over their number. Each runtime runs in its own process, and each figure is
the median of its batches.
"""

import argparse
import multiprocessing
import statistics
import timeit
from functools import partial

import numpy as np
from markdown import print_table
from runtimes import Nvrtc, Specfold, open_runtime
from workloads import Workload

CALLS, BATCHES = 2000, 9


def launcher(runtime, count):
    kernel = runtime.build(Workload(f"touch{count}", {}, [], (), (), np.ones))
    out = runtime.upload(np.zeros(1, np.int32))
    numbers = range(1, count)
    if isinstance(runtime, Specfold):
        return partial(runtime.queue.launch, kernel, [out, *numbers], (1,), (1,))
    if isinstance(runtime, Nvrtc):
        return partial(kernel, (1,), (1,), (out, *map(np.int32, numbers)))
    kernel.set_scalar_arg_dtypes([None, *(np.int32 for _ in numbers)])
    return partial(kernel, runtime.queue, (1,), (1,), out, *numbers)


def microseconds(launch, wait):
    def many():
        for _ in range(CALLS):
            launch()
        wait()

    def each():
        for _ in range(CALLS):
            launch()
            wait()

    launch()
    for batch in (many, each):
        yield statistics.median(timeit.repeat(batch, number=1, repeat=BATCHES)) / CALLS * 1e6


def measure(selector):
    runtime = open_runtime(selector)
    return [t for count in (1, 10) for t in microseconds(launcher(runtime, count), runtime.wait)]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runtimes", nargs="+")
    runtimes = parser.parse_args().runtimes
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        columns = pool.map(measure, runtimes, chunksize=1)

    kinds = ("launch", "launch and wait")
    titles = [f"{kind}, {count}" for count in ("1 argument", "10 arguments") for kind in kinds]
    rows = []
    for title, subject, *peers in zip(titles, *columns, strict=True):
        ratio = f"{min(peers) / subject:.2f}" if peers else ""
        rows.append([title, *(f"{time:.2f}" for time in (subject, *peers)), ratio])
    print_table(["from Python, µs", *runtimes, "ratio"], rows)


if __name__ == "__main__":
    main()
