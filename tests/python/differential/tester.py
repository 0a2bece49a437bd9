"""Checks cases in child processes, and keeps count."""

import functools
import multiprocessing
import signal
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import specfold as sf

from .compare import ONE_LANE, Way, difference, vectorized_ways
from .launch import Launch, Memory

PROCESSOR_SECONDS = 30  # For one case; a loaded machine would upset a limit on the clock.
load = functools.lru_cache(1)(sf.load)


def run_here(way: Way, spirv: bytes, launch: Launch) -> tuple[Memory, int] | str:
    signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)
    try:
        return way.run(load(spirv), launch)
    except sf.Error as error:
        return str(error).strip()[:300]


class Tester:
    """Gives each device a process of its own, since a fault may take that down."""

    def __init__(self, others: list[str]) -> None:
        self.others = [Way(device) for device in others]
        self.workers: dict[str, ProcessPoolExecutor] = {}
        self.counts: Counter[str] = Counter()

    def run(self, way: Way, spirv: bytes, launch: Launch) -> tuple[Memory, int] | str:
        if way.device not in self.workers:
            self.workers[way.device] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.workers[way.device].submit(run_here, way, spirv, launch).result()
        except BrokenProcessPool:
            del self.workers[way.device]
            return "crashed or hung"

    def check(self, spirv: bytes, launch: Launch) -> dict[str, str]:
        """What went wrong, by the way that it went wrong in."""
        first = self.run(ONE_LANE, spirv, launch)
        if isinstance(first, str):
            return {str(ONE_LANE): first}

        def fault(way):
            outcome = self.run(way, spirv, launch)
            if isinstance(outcome, str):
                return outcome
            self.counts["vectorized"] += way == Way("cpu") and outcome[1] > 1
            return difference(outcome[0], first[0])

        faults = {str(way): fault(way) for way in vectorized_ways(launch.seed)}
        # Drivers have faults too, so each further one is asked to settle a dispute.
        disputes = {}
        for way in self.others:
            if not way.device.startswith("opencl"):
                faults[str(way)] = fault(way)
            elif disputes is not None:
                if found := fault(way):
                    disputes[str(way)] = found
                    continue
                self.counts["confirmed by a driver"] += 1
                for driver, found in disputes.items():
                    self.counts[f"on which {driver} was outvoted"] += 1
                    print(f"{launch.seed}: outvoted: {driver}: {found}", flush=True)
                disputes = None
        return {way: found for way, found in (faults | (disputes or {})).items() if found}
