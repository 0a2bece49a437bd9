"""Long runs of the differential tester. From tests/python: python -m differential --help"""

import argparse
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import specfold as sf

from . import inexact, markup, oracle
from .cases import BATCH, SHARES, Case, family_of, generate, optimization_level, source_of
from .tester import PATIENCE, Tally, Tester
from .worker import WorkerError

PROGRESS = 2000  # Cases between summaries.


def batches_of(options: argparse.Namespace) -> list[list[int]]:
    seeds = range(options.first, options.first + options.count)
    chosen = (seed for seed in seeds if family_of(seed) in options.family)
    return [list(batch) for _, batch in itertools.groupby(chosen, lambda seed: seed // BATCH)]


def run(testers: list[Tester], batches: list[list[int]]) -> int:
    idle: SimpleQueue[Tester] = SimpleQueue()
    for tester in testers:
        idle.put(tester)

    def check(seeds):
        tester = idle.get()
        try:
            return tester.check([generate(seed) for seed in seeds])
        finally:
            idle.put(tester)

    total = Tally()
    with ThreadPoolExecutor(len(testers)) as pool:
        for done, tally in enumerate(pool.map(check, batches), 1):
            total.add(tally)
            for line in tally.details():
                print(line, flush=True)
            if done % (PROGRESS // BATCH) == 0 or done == len(batches):
                print(total, flush=True)
    return int(bool(total.findings))


def run_inexact(testers: list[Tester], seeds: range) -> int:
    def check(tester, share):
        device, failed, variants = tester.devices[0], 0, 0
        for seed in share:
            try:
                fault, count = tester.workers[device].call(inexact.check, device, seed)
            except WorkerError as error:
                fault, count = str(error), 0
            if fault:
                print(f"{seed}: {fault}\n{inexact.Generator(seed).source()}", flush=True)
            failed, variants = failed + bool(fault), variants + count
        return failed, variants

    shares = [seeds[first :: len(testers)] for first in range(len(testers))]
    with ThreadPoolExecutor(len(testers)) as pool:
        failed, variants = map(sum, zip(*pool.map(check, testers, shares), strict=True))
    print(f"{len(seeds)} cases in {variants} variants, {failed} failed")
    return int(bool(failed))


def reduce(tester: Tester, case: Case) -> Case:
    """Simplifies one piece after another for as long as the case goes wrong in the same ways."""

    def failing_ways(candidate):
        return {way for _, way, _ in tester.check([candidate]).findings}

    if not (ways := failing_ways(case)):
        sys.exit("This case does not fail.")

    at = 0
    while at < len(pieces := markup.pieces(case.marked)):
        start, end = pieces[at]
        before, after = case.marked[:start], case.marked[end:]
        forms = markup.simpler_forms(case.marked[start:end])
        candidates = (replace(case, marked=before + form + after) for form in forms)
        if simpler := next((each for each in candidates if failing_ways(each) >= ways), None):
            case = simpler
        else:
            at += 1
    for line in tester.check([case]).details():
        print(f"// {line}")
    return case


def show(case: Case, as_c: bool) -> None:
    print(f"// -O{optimization_level(case.launch.seed)}, {case.launch}")
    for buffer in case.launch.buffers:
        print(f"// {buffer.name}: {buffer.given} of {buffer.allocation} {buffer.allocated}")
    print(oracle.source_of([case]) if as_c else source_of([case]), end="")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m differential")
    add = parser.add_argument
    add("command", choices=["run", "show", "reduce", "compile", "inexact"])
    add("seed", type=int, nargs="?", default=0, help="the first or only case")
    add("--first", type=int, help="the same as the seed")
    add("--count", "--cases", type=int, default=1000, help="how many seeds to go through")
    add("--family", nargs="+", choices=SHARES, default=SHARES, help="skip the other families")
    add("--device", default="cpu")
    add("--against", nargs="+", default=[], metavar="DEVICE", help="further devices")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--patience", type=float, default=PATIENCE, help="processor seconds that make a hang")
    add("--spirv-folder", type=Path, help="keeps modules; `compile` fills it for another machine")
    add("--variants", action="store_true", help="run each variant of every case")
    add("--as-c", action="store_true", help="show the oracle's source")
    options = parser.parse_args()
    if options.first is None:
        options.first = options.seed
    return options


def main() -> int:
    options = parse_options()
    if options.command == "show":
        show(generate(options.first), options.as_c)
        return 0

    devices = [sf.Device(name).id for name in [options.device, *options.against]]
    settings = (
        devices,
        oracle.Compiler(),
        options.patience,
        options.spirv_folder,
        options.variants,
    )
    testers = [Tester(*settings) for _ in range(max(options.jobs, 1))]
    try:
        if options.command == "run":
            return run(testers, batches_of(options))
        if options.command == "inexact":
            return run_inexact(testers, range(options.first, options.first + options.count))
        if options.command == "reduce":
            show(reduce(testers[0], generate(options.first)), options.as_c)
        else:
            for seeds in batches_of(options):
                testers[0].compile([generate(seed) for seed in seeds])
        return 0
    finally:
        for tester in testers:
            tester.close()


if __name__ == "__main__":
    sys.exit(main())
