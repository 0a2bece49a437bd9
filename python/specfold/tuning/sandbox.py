"""Drives a worker process, and turns its crashes and hangs into trials."""

from __future__ import annotations

import fcntl
import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from multiprocessing import Pipe
from typing import TYPE_CHECKING, Any

from ..errors import Error
from ..tuned.ranking import Candidate, Status, Trial, TuningError
from .problem import Problem

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SERVE = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
sys.path[:] = sys.argv[2:]
from {__package__}.worker import serve
serve(int(sys.argv[1]))
"""
_LEAST_SECONDS_TO_COMPILE = 120
_FINAL_ROUNDS = 3


@contextmanager
def _turn(resource: str, mode: int) -> Iterator[None]:
    """Takes turns with this user's other searches on this machine, such as a cluster's workers."""
    path = os.path.join(tempfile.gettempdir(), f"specfold-tune-{os.getuid()}-{resource}.lock")
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child forked meanwhile shares the descriptor.
        os.close(descriptor)


def _compiling() -> AbstractContextManager[None]:
    return _turn("cores", fcntl.LOCK_SH)


class _Lost(Exception):
    """The worker is gone."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Worker:
    """A new interpreter: drivers do not survive a fork, and `spawn` reruns the caller's script."""

    def __init__(self) -> None:
        self._owned = ExitStack()
        self._log = self._owned.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._pipe, far_end = Pipe()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _SERVE, str(far_end.fileno()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[far_end.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self._owned.enter_context(self._pipe)
        self._owned.enter_context(self._process)
        self._owned.callback(self._process.kill)
        self.runs = 0

    def close(self) -> None:
        self._owned.close()

    def ask(self, messages: Sequence[object], timeout: float) -> Any:
        try:
            for message in messages:
                self._pipe.send(message)
            while self._pipe.poll(timeout):
                kind, value = self._pipe.recv()
                if kind == "done":
                    return value
                if kind == "error":
                    raise value
        except (EOFError, OSError):
            raise _Lost(Status.crashed, self._cause_of_death()) from None
        raise _Lost(Status.hung, f"it did not end within {timeout:g} s")

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return ": ".join([f"the worker process ended ({cause})", *last_words])


class Sandbox:
    """Judges candidates in a worker process, and starts a new one when that is lost."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._worker: _Worker | None = None
        self._compiled: set[str] = set()
        self._long_timeout = max(problem.timeout, _LEAST_SECONDS_TO_COMPILE)
        self._fastest = math.inf
        with _compiling():
            self._start()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker, self._compiled = None, set()

    def adopt_reference(self, baseline: Candidate) -> dict[int, NDArray[Any]]:
        """Takes the baseline's outputs as the reference, and gives them."""
        try:
            for failure in self._compile([baseline]):
                raise _Lost(failure.status, failure.reason)
            with self._timing():
                reference: dict[int, NDArray[Any]] = self._ask(
                    "adopt", baseline, timeout=self.problem.timeout
                )
        except _Lost as lost:
            raise TuningError(
                f"the baseline ({baseline}) cannot serve as the reference: {lost}"
            ) from None
        if not reference:
            raise TuningError("the kernel writes to none of its arrays, so nothing can be checked")
        self.problem = replace(self.problem, reference=reference)
        return reference

    def evaluate(
        self, batch: Sequence[Candidate], fastest: Mapping[str, float]
    ) -> Generator[Trial, None, None]:
        """`fastest` has the best time so far on each kind of device."""
        self._fastest = fastest.get(self.device, math.inf)
        return self._trials(batch, self.problem.drop or math.inf)

    def final(self, leaders: Mapping[str, Sequence[Candidate]]) -> Iterator[Trial]:
        """Times this device's leaders in turn, so that a slow spell hits them alike."""
        running = list(leaders.get(self.device, ()))
        times: dict[str, tuple[float, ...]] = {}
        for _ in range(_FINAL_ROUNDS):
            order, running = running[::-1], []
            for trial in self._trials(order, math.inf):
                if trial.status == Status.ok:
                    running.append(trial)
                    times[trial.key] = times.get(trial.key, ()) + trial.times
                else:
                    yield trial
        for leader in running:
            yield replace(Trial.of(leader, Status.ok, times=times[leader.key]), final=True)

    def _trials(self, batch: Sequence[Candidate], drop: float) -> Generator[Trial, None, None]:
        waiting = {candidate.key: candidate for candidate in batch}
        while waiting:
            if not self._compiled >= waiting.keys():
                for failure in self._compile(list(waiting.values())):
                    del waiting[failure.key]
                    yield failure
            with self._timing():
                for key in [key for key in waiting if key in self._compiled]:
                    if trial := self._measure(waiting[key], drop):
                        del waiting[key]
                        yield trial
                    if not self._worker:
                        break

    def _measure(self, candidate: Candidate, drop: float) -> Trial | None:
        """Nothing when the candidate deserves another try."""
        assert self._worker
        self._worker.runs += 1
        is_first = self._worker.runs == 1
        limit = self._fastest * drop if self._fastest > 0 else math.inf
        try:
            trial: Trial = self._ask(
                "measure", candidate, limit, self.problem.repeats, timeout=self.problem.timeout
            )
        except _Lost as lost:
            # An earlier candidate may have damaged the process.
            if lost.status == Status.crashed and not is_first:
                return None
            return Trial.of(candidate, lost.status, str(lost))
        self._fastest = min(self._fastest, trial.seconds)
        return trial

    def _compile(self, batch: Sequence[Candidate]) -> list[Trial]:
        """Gives the failures. If the compiler crashes, it finds the culprit by halving."""
        with _compiling():
            if not self._worker:
                self._start()
            try:
                failures: list[Trial] = self._ask("compile", batch, timeout=self._long_timeout)
                self._compiled = {c.key for c in batch} - {failure.key for failure in failures}
                return failures
            except _Lost as lost:
                if len(batch) == 1:
                    return [Trial.of(batch[0], lost.status, f"while it was compiled, {lost}")]
        return self._compile(batch[: len(batch) // 2])

    def _timing(self) -> AbstractContextManager[None]:
        return _turn(self._accelerator or "cores", fcntl.LOCK_EX)

    def _start(self) -> None:
        self._worker = _Worker()
        try:
            identity = self._worker.ask([self.problem, ("identify", ())], self._long_timeout)
        except BaseException as error:
            self.close()
            if isinstance(error, _Lost):
                raise TuningError(f"cannot start a worker: {error}") from None
            raise
        self.device: str = identity[0]
        self._accelerator: str | None = identity[1]

    def _ask(self, method: str, *arguments: object, timeout: float) -> Any:
        assert self._worker
        try:
            return self._worker.ask([(method, arguments)], timeout)
        except (_Lost, Error) as error:
            self.close()  # After a fault, a GPU's context is of no more use.
            raise error if isinstance(error, _Lost) else _Lost(Status.crashed, str(error)) from None
