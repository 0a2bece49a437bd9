"""Runs a case in several ways and tells which disagree."""

from typing import NamedTuple

import numpy as np

import specfold as sf

from .launch import Launch, Memory

BATCH = 20  # Consecutive seeds that share a module.


class Way(NamedTuple):
    device: str
    vector_width: int = 0
    fold: tuple[str, ...] = ()

    def run(self, bundle: sf.InputBundle, launch: Launch) -> tuple[Memory, int]:
        queue = sf.Queue(self.device)
        return launch.run(queue, bundle, vector_width=self.vector_width, fold=self.fold)

    def __str__(self) -> str:
        width = f" at width {self.vector_width}" if self.vector_width else ""
        return self.device + width + " with folded arguments" * bool(self.fold)


ONE_LANE = Way("cpu", 1)


def vectorized_ways(seed: int) -> list[Way]:
    """Compiling is the whole cost, so only every third case gets a second width."""
    if seed % 3:
        return [Way("cpu")]
    fold = ("few", "almost_wraps") if seed % 5 == 0 else ()
    return [Way("cpu"), Way("cpu", [2, 4, 8, 16, 32, 64][seed // 3 % 6], fold)]


def optimization_level(seed: int) -> int:
    return 0 if seed // BATCH % 4 == 3 else 2


def difference(got: Memory, expected: Memory) -> str | None:
    for name, values in got.items():
        if len(wrong := np.flatnonzero(values != expected[name])):
            at = wrong[0]
            return f"{name}[{at}] is {values[at]}, not {expected[name][at]} ({len(wrong)} differ)"
    return None
