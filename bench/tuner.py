"""Tunes examples/matmul.cl with specfold, and with Kernel Tuner on an OpenCL driver.

Both search the same space with cold caches, check each candidate's output, and time it the same
number of times. The two winners are then timed in turn, each on the runtime that chose it.
Needs pyopencl and kernel_tuner.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

os.environ |= {"SPECFOLD_CACHE": "off", "PYOPENCL_NO_CACHE": "1"}

import kernel_tuner
import numpy as np
import pyopencl as cl

import specfold as sf

KERNEL = Path(__file__).parents[1] / "examples" / "matmul.cl"
SPACE = {"rows": [1, 2, 4, 8], "columns": [1, 2, 4, 8], "x": [16, 32, 64], "y": [1, 4, 16]}
# Kernel Tuner defines each parameter as a macro, so its names must differ from the kernel's.
AS_MACROS = KERNEL.read_text().replace(
    "#include <specfold/constant.h>",
    "#define SPECFOLD_CONSTANT(type, name, value) type name(void) { return tuned_##name; }",
)


def with_specfold(arguments, expected, repeats, drop):
    n = len(expected)
    result = sf.tune(
        sf.load(KERNEL),
        "matmul",
        arguments,
        SPACE,
        (f"{n} // columns", f"{n} // rows"),
        ("x", "y"),
        restrictions=f"{n} % (x * columns) == 0 and {n} % (y * rows) == 0",
        reference={0: expected},
        atol=1e-3,
        device="cpu",
        repeats=repeats,
        drop=drop,
        progress=False,
    )
    return sum(bool(trial.times) for trial in result.trials), result.best.parameters


def with_kernel_tuner(arguments, expected, repeats, platform):
    n = len(expected)
    results, _ = kernel_tuner.tune_kernel(
        "matmul",
        AS_MACROS,
        (n, n),
        arguments,
        {f"tuned_{name}": values for name, values in SPACE.items()},
        block_size_names=["tuned_x", "tuned_y"],
        grid_div_x=["tuned_x", "tuned_columns"],
        grid_div_y=["tuned_y", "tuned_rows"],
        restrictions=[
            f"{n} % (tuned_x * tuned_columns) == 0",
            f"{n} % (tuned_y * tuned_rows) == 0",
        ],
        answer=[expected, None, None, None],
        atol=1e-3,
        lang="OpenCL",
        platform=platform,
        iterations=repeats,
        quiet=True,
    )
    timed = [entry for entry in results if isinstance(entry.get("time"), float)]
    best = min(timed, key=lambda entry: entry["time"])
    return len(timed), {name: best[f"tuned_{name}"] for name in SPACE}


def sizes(point, n):
    return (n // point["columns"], n // point["rows"]), (point["x"], point["y"])


def specfold_timer(point, arguments):
    *arrays, n = arguments
    queue = sf.Queue("cpu", profiling=True)
    kernel = sf.load(KERNEL).build(queue.device, {k: point[k] for k in ("rows", "columns")})[
        "matmul"
    ]
    values = [*map(queue.to_device, arrays), n]
    return lambda: queue.launch(kernel, values, *sizes(point, n)).times.seconds


def opencl_timer(point, arguments, platform):
    *arrays, n = arguments
    context = cl.Context(cl.get_platforms()[platform].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    options = [f"-Dtuned_{name}={value}" for name, value in point.items()]
    kernel = cl.Program(context, AS_MACROS).build(options).matmul
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]

    def run():
        event = kernel(queue, *sizes(point, n), *buffers, n)
        event.wait()
        return (event.profile.end - event.profile.start) * 1e-9

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="the side of the matrices")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--platform", default="Intel", help="part of the OpenCL platform's name")
    options = parser.parse_args()

    n, repeats = options.size, options.repeats
    platform = next(i for i, p in enumerate(cl.get_platforms()) if options.platform in p.name)
    a, b = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
    arguments, expected = [np.zeros_like(a), a, b, np.int32(n)], a @ b
    tuners = {
        "Kernel Tuner": lambda: with_kernel_tuner(arguments, expected, repeats, platform),
        "specfold": lambda: with_specfold(arguments, expected, repeats, 2.0),
        "specfold, `drop=None`": lambda: with_specfold(arguments, expected, repeats, None),
    }
    rates, winners, counts = {}, {}, {}
    for name, search in tuners.items():
        start = time.perf_counter()
        counts[name], winners[name] = search()
        rates[name] = counts[name] / (time.perf_counter() - start)

    timers = {
        name: specfold_timer(point, arguments)
        if "specfold" in name
        else opencl_timer(point, arguments, platform)
        for name, point in winners.items()
    }
    times = {name: [] for name in timers}
    for _ in range(10):
        for name, run in timers.items():
            time.sleep(0.05)  # Lets the other runtime's threads fall asleep.
            times[name] += [run() for _ in range(13)][3:]

    print("| Tuner | Candidates | A second | Ratio | Winner | Its time (ms) |")
    print("|---|--:|--:|--:|---|--:|")
    for name, rate in rates.items():
        winner = ", ".join(f"{key}={value}" for key, value in winners[name].items())
        print(
            f"| {name} | {counts[name]} | {rate:.1f} | {rate / rates['Kernel Tuner']:.1f} "
            f"| {winner} | {statistics.median(times[name]) * 1e3:.3f} |"
        )


if __name__ == "__main__":
    main()
