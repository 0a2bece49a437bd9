"""Runs a case on a device, and tells how it differs from the oracle."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

import specfold as sf

from . import oracle
from .cases import RARE
from .launch import Launch
from .memory import Buffer, Memory

T = TypeVar("T")

# What a stage's dump holds if the code generator took a path that is meant for large launches.
SIGNS = {
    "streamed": ("*-entry.ll", "!nontemporal"),
    "prefetched": ("*-entry.ll", "@llvm.prefetch"),
    "coarsened": ("*-interleave.ll", "define"),
}


class Way(NamedTuple):
    device: str
    vector_width: int = 0
    fold: tuple[str, ...] = ()
    variants: bool = False

    @property
    def is_driver(self) -> bool:
        return self.device.startswith("opencl")

    def __str__(self) -> str:
        if self.variants:
            return f"{self.device} in each variant"
        width = f" at width {self.vector_width}" if self.vector_width else ""
        return self.device + width + " with folded arguments" * bool(self.fold)


class Outcome(NamedTuple):
    fault: str | None
    reached: tuple[str, ...] = ()


def ways_on(device: str, launch: Launch, variants: bool = False) -> list[Way]:
    """Compiling is the whole cost, so a case runs once, and one in eleven in a second way."""
    usual, turn = Way(device), launch.seed // 11
    if usual.is_driver:
        is_plain = launch.features.isdisjoint([*RARE, "images"]) and not launch.is_large
        return [usual] if is_plain else []
    if variants:
        return [Way(device, variants=True)]
    if launch.seed % 11:
        return [usual]
    fold = ("few", "almost_wraps", "wide", "zero") if turn % 3 == 0 else ()
    width = [1, 2, 4, 8, 16, 32, 64][turn % 7] if device == "cpu" else 0
    if "sub-groups" in launch.features:
        width = 0
    other = Way(device, width, fold)
    return [other] if launch.is_large or other == usual else [usual, other]


@contextlib.contextmanager
def watch_compiler(reached: list[str]) -> Iterator[None]:
    if "SPECFOLD_DUMP" in os.environ:  # The user wants the files.
        yield
        return
    with tempfile.TemporaryDirectory(prefix="specfold-dump-") as folder:
        os.environ["SPECFOLD_DUMP"] = folder
        try:
            yield
        finally:
            del os.environ["SPECFOLD_DUMP"]
        for name, (pattern, sign) in SIGNS.items():
            if any(sign in path.read_text() for path in Path(folder).glob(pattern)):
                reached.append(name)


def each_variant(kernel: sf.Kernel, run: Callable[[], T]) -> Iterator[tuple[str, T]]:
    """What `run` gives with the first code, and then with each variant until the first is back."""
    yield "", run()
    while True:
        result = run()
        if not (variant := kernel.report.variant):
            return
        yield variant, result


def compare(way: Way, bundle: sf.InputBundle, library: str, launch: Launch) -> Outcome:
    queue, memory, reached = sf.Queue(way.device), launch.memory(), []
    owners = [buffer for buffer in launch.buffers if not buffer.alias_of]
    # Of another library's memory, specfold sees the view alone.
    in_numpy = way.device == "cpu" and "views" in launch.features and launch.seed % 2 == 0
    values = {name: value for name, value in launch.constants.items() if name in bundle.constants}
    settings = {"fold": way.fold, "variants": "each" if way.variants else "off"}
    built = bundle.build(queue.device, values, vector_width=way.vector_width, **settings)
    kernel = built[launch.kernel_name]

    def run(memory: Memory) -> dict[str, sf.Array | np.ndarray]:
        arrays = {each.name: each.place(queue, memory[each.name], in_numpy) for each in owners}
        arguments = [b.argument(queue, arrays[b.allocation]) for b in launch.buffers]
        arguments += [sf.Local(4 * launch.members)] * launch.has_local + launch.scalars
        queue.launch(kernel, arguments, launch.size, launch.group, offset=launch.offset).wait()
        return arrays

    runs = each_variant(kernel, lambda: run(launch.memory()))
    with watch_compiler(reached) if launch.is_large else contextlib.nullcontext():
        first = run(memory) if not way.variants else next(runs)[1]
    report = kernel.report
    reached += ["vectorized"] * (way.device == "cpu" and report.vector_width > 1)

    oracle.run(library, launch, memory, report.sub_group_size)
    if fault := first_difference(owners, first, memory):
        return Outcome(fault, tuple(reached))
    if way.variants:
        # What may be anything must be the same thing in each.
        for index, buffer in enumerate(owners):
            if buffer.check == "nothing":
                owners[index] = replace(buffer, check="exact")
                memory[buffer.name] = buffer.contents(first[buffer.name])
        for variant, arrays in runs:
            if fault := first_difference(owners, arrays, memory):
                return Outcome(f"{variant}: {fault}", tuple(reached))
    return Outcome(None, tuple(reached))


def first_difference(buffers: list[Buffer], arrays: dict, expected: Memory) -> str | None:
    faults = (buffer.difference(arrays[buffer.name], expected[buffer.name]) for buffer in buffers)
    return next(filter(None, faults), None)
