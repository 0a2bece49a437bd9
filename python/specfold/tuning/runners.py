"""Where batches are judged: in one sandbox here, or wherever an executor sends them."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import closing
from dataclasses import replace
from typing import Any

from ..tuned.ranking import Candidate, Trial
from .problem import Problem
from .sandbox import Sandbox

Outcomes = Generator[tuple[str, Trial], None, None]
"""Trials, each with its kind of device."""

Batches = Iterator[Sequence[Candidate]]
Fastest = Callable[[], Mapping[str, float]]
Leaders = Mapping[str, Sequence[Candidate]]

# An executor cannot be told which worker to use, so the right kind is found by trying.
_ROUNDS_TO_FIND_A_DEVICE = 8


class LocalRunner:
    def __init__(self, problem: Problem) -> None:
        self._sandbox = Sandbox(problem)

    def start(self, baseline: Candidate) -> str:
        """Settles the reference, and gives the kind of one device."""
        if not self._sandbox.problem.reference:
            self._sandbox.adopt_reference(baseline)
        return self._sandbox.device

    def evaluate(self, batches: Batches, fastest: Fastest) -> Outcomes:
        for batch in batches:
            # It holds a lock while it is suspended, and Python 3.12 does not drop it with this one.
            with closing(self._sandbox.evaluate(batch, fastest())) as trials:
                for trial in trials:
                    yield self._sandbox.device, trial

    def final(self, leaders: Leaders) -> Outcomes:
        for trial in self._sandbox.final(leaders):
            yield self._sandbox.device, trial

    def close(self) -> None:
        self._sandbox.close()


def _task(nonce: str, problem: Problem, method: str | None, *arguments: Any) -> tuple[str, Any]:
    """Runs on an executor. Without `nonce`, Dask would take two like calls for one."""
    with closing(Sandbox(problem)) as sandbox:
        result = method and getattr(sandbox, method)(*arguments)
        return sandbox.device, list(result) if isinstance(result, Iterator) else result


class ExecutorRunner:
    """A task keeps nothing on its worker, so the executor is free to move or repeat it."""

    def __init__(self, problem: Problem, executor: Executor, in_flight: int) -> None:
        self._problem, self._executor, self._in_flight = problem, executor, in_flight
        self._pending: set[Future[tuple[str, Any]]] = set()

    def start(self, baseline: Candidate) -> str:
        self._submit(None if self._problem.reference else "adopt_reference", baseline)
        [(device, reference)] = self._finished()
        self._problem = replace(self._problem, reference=reference or self._problem.reference)
        return device

    def evaluate(self, batches: Batches, fastest: Fastest) -> Outcomes:
        while True:
            while len(self._pending) < self._in_flight and (batch := next(batches, None)):
                self._submit("evaluate", batch, fastest())
            if not self._pending:
                return
            for device, trials in self._finished():
                yield from ((device, trial) for trial in trials)

    def final(self, leaders: Leaders) -> Outcomes:
        waiting = dict(leaders)
        for attempt in range(_ROUNDS_TO_FIND_A_DEVICE):
            if waiting:
                for _ in range(self._in_flight if attempt else len(waiting)):
                    self._submit("final", dict(waiting))
            while self._pending:
                for device, trials in self._finished():
                    if waiting.pop(device, None):
                        yield from ((device, trial) for trial in trials)

    def close(self) -> None:
        for future in self._pending:
            future.cancel()

    def _submit(self, method: str | None, *arguments: Any) -> None:
        nonce = uuid.uuid4().hex
        self._pending.add(self._executor.submit(_task, nonce, self._problem, method, *arguments))

    def _finished(self) -> Iterator[tuple[str, Any]]:
        """Waits for a task. Results come ahead of a failure, so that none is lost to it."""
        done, self._pending = wait(self._pending, return_when=FIRST_COMPLETED)
        for future in sorted(done, key=lambda f: f.cancelled() or f.exception() is not None):
            yield future.result()
