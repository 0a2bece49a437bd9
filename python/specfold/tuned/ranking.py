"""Candidates, what became of them, and their ranking."""

from __future__ import annotations

import json
import statistics
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from .._core import Device
from ..errors import Error, InvalidError


class TuningError(Error):
    """The search cannot start, or has no one winner."""


class Status(str, Enum):
    """Each equals its name. Only an `ok` candidate can win."""

    ok = "ok"
    dropped = "dropped"  # Right, but so slow that it was not timed in full.
    wrong = "wrong"
    failed = "failed"  # It could not be built, or its launch was refused.
    crashed = "crashed"
    hung = "hung"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Candidate:
    """A point of the search space, and the launch that it stands for."""

    parameters: dict[str | int, Any]
    constants: dict[str | int, Any]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    arguments: dict[int, Any]
    """The arguments that depend on the parameters, by position. Local memory is a byte count."""
    macros: dict[str, Any] = field(default_factory=dict, kw_only=True)

    @cached_property
    def key(self) -> str:
        parts: list[dict[Any, Any]] = [self.parameters, self.constants, self.arguments]
        parts += [self.macros] if self.macros else []  # Stored keys stay valid.
        named = [sorted((repr(name), value) for name, value in part.items()) for part in parts]
        return json.dumps([named, self.global_size, self.local_size])

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())


@dataclass(frozen=True)
class Trial(Candidate):
    """A candidate's outcome on one kind of device. `times` are seconds on the device's clock."""

    status: Status
    reason: str = ""
    times: tuple[float, ...] = ()
    final: bool = False
    """True when `times` come from the last stage, in which the leaders take turns."""

    @staticmethod
    def of(
        candidate: Candidate, status: Status, reason: str = "", times: tuple[float, ...] = ()
    ) -> Trial:
        launch = candidate.constants, candidate.global_size, candidate.local_size
        outcome = status, reason, times
        return Trial(
            candidate.parameters, *launch, candidate.arguments, *outcome, macros=candidate.macros
        )

    @property
    def seconds(self) -> float:
        """The median; infinite for a candidate that was not timed."""
        return statistics.median(self.times) if self.times else float("inf")


def format_seconds(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.4g} {unit}"
    return f"{seconds * 1e6:.4g} us"


@dataclass
class Ranking:
    """The trials of one kernel and problem on one kind of device."""

    kernel: str
    problem: str
    device: str
    by_key: dict[str, Trial] = field(default_factory=dict, repr=False)
    baseline_key: str | None = field(default=None, repr=False)

    @property
    def trials(self) -> list[Trial]:
        """Best first: the finalists, the other timed ones, and then the failures."""
        trials = self.by_key.values()
        # The baseline joins the last stage however slow it is, which earns it no rank.
        leaders = [t.seconds for t in trials if t.final and t.key != self.baseline_key]
        cutoff = max(leaders, default=float("inf"))
        return sorted(
            trials,
            key=lambda t: (not (t.final and t.seconds <= cutoff), t.seconds, t.status != Status.ok),
        )

    @property
    def best(self) -> Trial:
        trials = self.trials
        if trials and trials[0].status == Status.ok:
            return trials[0]
        first = f"; the first, {trials[0]}: {trials[0].reason}" if trials else ""
        raise TuningError(f"no candidate passed on {self.device} ({self._tally()}){first}")

    @property
    def baseline(self) -> Trial | None:
        return self.by_key.get(self.baseline_key or "")

    @property
    def speedup(self) -> float | None:
        """The winner's gain over the baseline, if that passed."""
        baseline = self.baseline
        if baseline is None or baseline.status != Status.ok or self.best.seconds == 0:
            return None
        return baseline.seconds / self.best.seconds

    def table(self, rows: int | None = 10) -> str:
        """The best `rows` trials and the baseline, then the first `rows` failures."""
        trials = self.trials
        timed = [trial for trial in trials if trial.times]
        names = list(dict.fromkeys(name for trial in timed for name in trial.parameters))
        cells = [["rank", *map(str, names), "time", ""]]
        for rank, trial in enumerate(timed, 1):
            is_baseline = trial.key == self.baseline_key
            if rows is None or rank <= rows or is_baseline:
                notes = {
                    "finalist": trial.final,
                    "baseline": is_baseline,
                    "dropped": trial.status == Status.dropped,
                }
                values = [str(trial.parameters.get(name, "")) for name in names]
                note = ", ".join(word for word, applies in notes.items() if applies)
                cells.append([str(rank), *values, format_seconds(trial.seconds), note])
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
        lines = [f"{self.kernel} on {self.device}, for {self.problem}", self._tally()]
        lines += ["  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in cells]
        failures = [trial for trial in trials if not trial.times][:rows]
        lines += [f"{trial.status}: {trial}: {trial.reason}" for trial in failures]
        if self.speedup:
            lines.append(f"The winner is {self.speedup:.2f} times as fast as the baseline.")
        return "\n".join(lines)

    def _tally(self) -> str:
        counts = Counter(trial.status for trial in self.by_key.values())
        parts = [f"{counts[status]} {status}" for status in Status if counts[status]]
        return ", ".join([f"{len(self.by_key)} candidates", *parts])


def device_kind(device: Device) -> str:
    """Equal for devices whose times can be compared."""
    return f"{device.backend}: {device.name}, {device.compute_units} compute units"


def plain(value: Any) -> Any:
    """A number, a string or a tuple of them, as the results file can hold it."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if not isinstance(value, bool | int | float | str):
        raise InvalidError(f"a tuned value must be a number or a sequence of them, not {value!r}")
    return value
