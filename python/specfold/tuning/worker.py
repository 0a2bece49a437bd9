"""The process in which candidates are compiled and run, and which a bad one may take down."""

from __future__ import annotations

import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import Kernel, Local
from ..bundle import InputBundle
from ..errors import Error
from ..queue import Queue
from ..tuned.ranking import Candidate, Status, Trial, device_kind
from .check import difference
from .problem import Problem

if TYPE_CHECKING:
    from numpy.typing import NDArray

_GUARD_BYTES, _GUARD = 4096, 0xA5
# One slow run may be the machine's doing.
_RUNS_BEFORE_DROPPING = 2


class _GuardedArray:
    """An argument on the device, between two zones that no kernel should write."""

    def __init__(self, queue: Queue, host: NDArray[Any], written: bool) -> None:
        self._queue, self._host, self.written = queue, host, written
        self._whole = queue.empty(host.nbytes + 2 * _GUARD_BYTES, np.uint8)
        self.array = self._whole[_GUARD_BYTES:-_GUARD_BYTES].view(host.dtype)
        self._pristine = queue.empty(self.array.shape if written else 0, host.dtype)
        self.upload()

    def upload(self) -> None:
        self._queue.fill(self._whole, _GUARD)
        self._queue.copy(self.array, self._host.reshape(-1))
        if self.written:
            self._queue.copy(self._pristine, self.array)

    def restore(self) -> None:
        self._queue.copy(self.array, self._pristine)

    def download(self) -> NDArray[Any] | None:
        """Nothing when a guard zone was written."""
        whole = self._whole.numpy()
        if (whole[:_GUARD_BYTES] != _GUARD).any() or (whole[-_GUARD_BYTES:] != _GUARD).any():
            return None
        return whole[_GUARD_BYTES:-_GUARD_BYTES].view(self._host.dtype).reshape(self._host.shape)


class Bench:
    """Its public methods are the requests that a `Sandbox` makes."""

    def __init__(self, problem: Problem, beat: Callable[[], None]) -> None:
        self._problem, self._beat = problem, beat
        self._queue = Queue(problem.device, profiling=True)
        self._parameters = problem.source.kernels[problem.kernel].parameters
        self._source = InputBundle(problem.source._source, problem.origin)
        self._kernels: dict[str, Kernel] = {}
        self._reference = problem.reference
        self._accepted: dict[int, bytes] = {}

        written = {id(host) for i, host in problem.arrays.items() if self._parameters[i].written}
        hosts = {id(host): host for host in problem.arrays.values()}
        shared = {
            key: _GuardedArray(self._queue, host, key in written) for key, host in hosts.items()
        }
        self._distinct = list(shared.values())
        self._arrays = {i: shared[id(host)] for i, host in problem.arrays.items()}

    def identify(self) -> tuple[str, str | None]:
        """The kind of device, and its selector unless it runs on the host's cores."""
        device = self._queue.device
        return device_kind(device), None if device.type == "cpu" else device.id

    def compile(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Compiles on every core, runs nothing, and gives the failures."""
        self._kernels.clear()
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return [failure for failure in pool.map(self._compile, candidates) if failure]

    def measure(self, candidate: Candidate, limit: float, repeats: int) -> Trial:
        """Checks the first run. Gives up when the fastest of the first few is above `limit`."""
        times = [self._run(candidate)]
        if fault := self._check():
            for array in self._distinct:
                array.upload()  # The candidate may have written anywhere.
            return Trial.of(candidate, Status.wrong, fault)
        warmup = self._problem.warmup
        while len(times) < warmup + repeats:
            if len(times) >= _RUNS_BEFORE_DROPPING and min(times) > limit:
                return Trial.of(candidate, Status.dropped, times=(min(times),))
            times.append(self._run(candidate))
        return Trial.of(candidate, Status.ok, times=tuple(times[warmup:]))

    def adopt(self, candidate: Candidate) -> dict[int, NDArray[Any]]:
        """Makes the candidate's outputs the reference, and gives them."""
        self._run(candidate)
        outputs = {i: array.download() for i, array in self._arrays.items() if array.written}
        self._reference = {i: output for i, output in outputs.items() if output is not None}
        if fault := self._check():
            raise Error(fault)
        return self._reference

    def _launch(self, candidate: Candidate) -> tuple[Kernel, list[Any], Any, Any]:
        arguments = list(self._problem.arguments)
        for i, array in self._arrays.items():
            arguments[i] = array.array
        for i, value in candidate.arguments.items():
            arguments[i] = Local(value) if self._parameters[i].kind == "local_pointer" else value
        return self._kernels[candidate.key], arguments, candidate.global_size, candidate.local_size

    def _compile(self, candidate: Candidate) -> Trial | None:
        try:
            source = self._source._with_macros(candidate.macros)
            # A variant compiled meanwhile would disturb the times.
            bundle = source.build(self._queue.device, candidate.constants, variants="off")
            self._kernels[candidate.key] = bundle[self._problem.kernel]
            self._queue.prepare(*self._launch(candidate))
        except Error as error:
            return Trial.of(candidate, Status.failed, str(error))
        finally:
            self._beat()
        return None

    def _run(self, candidate: Candidate) -> float:
        for array in self._distinct:
            if array.written:
                array.restore()
        seconds = self._queue.launch(*self._launch(candidate)).times.seconds
        self._beat()
        return seconds

    def _check(self) -> str | None:
        for i, array in self._arrays.items():
            if not array.written and i not in self._reference:
                continue
            name = f"argument {self._parameters[i].name or i!r}"
            if (output := array.download()) is None:
                return f"it wrote outside {name}"
            # Most candidates give the very same bits, and comparing those is much quicker.
            if i in self._reference and (bits := output.tobytes()) != self._accepted.get(i):
                tolerances = self._problem.rtol, self._problem.atol
                if fault := difference(output, self._reference[i], *tolerances):
                    return f"{name}: {fault}"
                self._accepted[i] = bits
        return None


def _exit_with_parent() -> None:
    """Nothing is ever written to our input, so it ends when the parent does, however it does."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def serve(descriptor: int) -> None:
    """Answers each (method, arguments) with ("done", result) or ("error", exception)."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    pipe, sending = Connection(descriptor), threading.Lock()
    problem: Problem = pipe.recv()
    last_word = time.monotonic()

    def beat() -> None:
        """Says that we are not hung; seldom, because it wakes the parent."""
        nonlocal last_word
        with sending:
            if time.monotonic() - last_word > problem.timeout / 20:
                last_word = time.monotonic()
                pipe.send(("alive", None))

    bench = None
    while True:
        method, arguments = pipe.recv()
        last_word = time.monotonic()
        try:
            bench = bench or Bench(problem, beat)
            pipe.send(("done", getattr(bench, method)(*arguments)))
        except Error as error:
            pipe.send(("error", error))
