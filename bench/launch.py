"""Times launches of a tiny warm kernel from Python, by the kind and number of its arguments."""

import argparse
import timeit
from collections.abc import Callable

import numpy as np

import specfold as sf

CALLS = 5000


def module(count: int) -> str:
    scalars = "".join(f", int s{i}" for i in range(1, count))
    return f"kernel void touch(global int* out{scalars}) {{ *out = 0; }}"


def microseconds(action: Callable[[], object], finish: Callable[[], object]) -> float:
    def batch() -> None:
        for _ in range(CALLS):
            action()
        finish()

    return min(timeit.repeat(batch, number=1, repeat=5)) / CALLS * 1e6


def report(title: str, queue: sf.Queue, arguments: list[object]) -> None:
    kernel = sf.load_source(module(len(arguments))).build(queue.device)["touch"]

    def launch() -> None:
        queue.launch(kernel, arguments, (1,), (1,))

    def launch_and_wait() -> None:
        queue.launch(kernel, arguments, (1,), (1,))
        queue.wait()

    times = (microseconds(action, queue.wait) for action in (launch, launch_and_wait))
    print(f"{title:28}", *(f"{time:16.2f}" for time in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu")
    queue = sf.Queue(parser.parse_args().device)
    out = queue.empty(1, np.int32)

    print(f"{'microseconds':28} {'launch':>16} {'launch and wait':>16}")
    report("1 array", queue, [out])
    report("1 array, 9 ints", queue, [out, *range(9)])
    report("1 array, 9 NumPy ints", queue, [out, *np.arange(9, dtype=np.int32)])
    if queue.device.backend == "cpu":
        report("1 NumPy array", queue, [np.empty(1, np.int32)])


if __name__ == "__main__":
    main()
