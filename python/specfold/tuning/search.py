"""The search itself: propose, judge, record, and let the leaders take turns."""

from __future__ import annotations

import itertools
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from typing import Any

from .._core import Device
from ..bundle import InputBundle
from ..errors import InvalidError
from ..tuned.ranking import Candidate, Trial
from ..tuned.store import StrPath
from .ledger import Ledger
from .problem import Problem, read_reference, split_arguments
from .progress import ProgressBar
from .results import Result
from .runners import ExecutorRunner, LocalRunner
from .space import Space
from .strategy import Strategy, make_strategy

_MOST_POINTS_TO_COUNT = 100_000


def tune(
    source: InputBundle,
    kernel: str,
    arguments: Sequence[Any],
    space: Mapping[Any, Iterable[Any]],
    global_size: Any,
    local_size: Any = None,
    *,
    constants: Mapping[Any, Any] | None = None,
    macros: Mapping[str, Any] | None = None,
    restrictions: Any = (),
    baseline: Mapping[Any, Any] | None = None,
    reference: Mapping[Any, Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    device: Device | str | None = None,
    strategy: Any = None,
    trials: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    warmup: int = 1,
    repeats: int = 7,
    drop: float | None = 2.0,
    timeout: float = 30.0,
    results: StrPath | None = None,
    problem: object = None,
    executor: Executor | None = None,
    in_flight: int = 8,
    progress: bool | Callable[[Trial], object] | None = None,
) -> Result:
    """Finds the point of `space` at which `kernel` is right and fastest. No array is changed.

    `space` lists the values of each parameter. One that is a constant's name or SpecId sets that
    constant. One that the source's options define, or that an `#if` or `#ifndef` of it tests, is
    defined as a macro. Sizes, `constants`, `macros`, `restrictions` and scalar arguments may be
    formulas: strings such as "1024 // rows", or functions of a mapping of the parameters.

    `reference` maps an argument's position or name to its expected output; the default is the
    output of the `baseline`. `strategy` is "exhaustive", "random", "optuna" or an Optuna sampler,
    within a budget of `trials` or `seconds`. A candidate is dropped when it is `drop` times slower
    than the best, and has hung when one run takes `timeout` seconds.

    `results` is a JSON file to save to and resume from, in which `problem` labels this size of
    problem. An `executor` is given `in_flight` batches at a time. `progress` turns the bar on or
    off, or is called with each trial.
    """
    _check_at_least(1, repeats=repeats, trials=trials, drop=drop, in_flight=in_flight)
    _check_at_least(0, warmup=warmup, seconds=seconds, rtol=rtol, atol=atol)
    if not 0 < timeout < 1e6:
        raise InvalidError(f"timeout cannot be {timeout}")
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)

    info = source.kernels[kernel]
    fixed, arrays = split_arguments(info, arguments)
    task = Problem(
        source=source,
        kernel=info.name if info.name in list(source.kernels) else info.raw_name,
        device=device.id if isinstance(device, Device) else device,
        arguments=fixed,
        arrays=arrays,
        reference={} if reference is None else read_reference(info, arrays, reference),
        rtol=rtol,
        atol=atol,
        warmup=warmup,
        repeats=repeats,
        drop=drop,
        timeout=timeout,
        origin=source._origin,
    )
    points = Space(
        source,
        kernel,
        space,
        constants or {},
        restrictions,
        global_size,
        local_size,
        arguments,
        macros or {},
    )
    first = points.baseline(baseline or {})
    if strategy is None:
        strategy = "exhaustive" if trials is None and seconds is None else "random"
    order = make_strategy(strategy, points, seed)
    ledger = Ledger(
        task, task.describe() if problem is None else str(problem), points, first, results
    )

    with ExitStack() as stack:
        runner = ExecutorRunner(task, executor, in_flight) if executor else LocalRunner(task)
        stack.enter_context(closing(runner))
        stack.callback(ledger.save)
        known = dict(ledger.open(runner.start(first)).by_key)
        for trial in known.values():
            order.tell(trial)

        bar = None
        if progress is True or (progress is None and sys.stderr and sys.stderr.isatty()):
            bar = stack.enter_context(closing(ProgressBar(_total(points, first, trials), seconds)))
        batches = _batches(order, points, first, known, trials, deadline)
        with closing(runner.evaluate(batches, ledger.fastest)) as outcomes:
            for kind, trial in outcomes:
                ledger.add(kind, trial)
                order.tell(trial)
                if bar:
                    bar.show(list(ledger.rankings.values()))
                if callable(progress):
                    progress(trial)
                if not executor and time.monotonic() > deadline:
                    break
        _hold_finals(runner, ledger)
    return Result({kind: r for kind, r in ledger.rankings.items() if r.by_key}, ledger.resumed)


def _check_at_least(least: int, **settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not value >= least:
            raise InvalidError(f"{name} must be at least {least}, not {value}")


def _total(space: Space, baseline: Candidate, trials: int | None) -> int | None:
    if space.size > _MOST_POINTS_TO_COUNT:
        return trials
    count = sum(1 for _ in space) + (not space.holds(baseline))
    return min(count, trials or count)


def _batches(
    order: Strategy,
    space: Space,
    baseline: Candidate,
    known: Mapping[str, Trial],
    trials: int | None,
    deadline: float,
) -> Iterator[list[Candidate]]:
    """The baseline and then the strategy's points, while the budget lasts. `known` counts in it."""
    proposed = (space.candidate(point) for point in iter(order.ask, None))
    others = (candidate for candidate in proposed if candidate.key != baseline.key)
    head = [] if baseline.key in known else [baseline]
    left = None if trials is None else max(trials - len(known) - len(head), 0)
    allowed = itertools.takewhile(
        lambda _: time.monotonic() < deadline, itertools.islice(others, left)
    )
    candidates = itertools.chain(head, allowed)
    while batch := list(itertools.islice(candidates, order.batch)):
        yield batch


def _hold_finals(runner: LocalRunner | ExecutorRunner, ledger: Ledger) -> None:
    """Goes on to the next best if every leader fails this time."""
    while leaders := ledger.leaders():
        outcomes = list(runner.final(leaders))
        if not outcomes:
            return  # No worker of their kind is left; they keep their first times.
        for kind, trial in outcomes:
            ledger.add(kind, trial)
