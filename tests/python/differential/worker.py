"""A child process that may crash or hang, and is then replaced."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection

# A hang on the CPU shows in processor time, which a loaded machine does not upset. One on a GPU
# shows only on the clock, which gets this many times as long.
CLOCK_FACTOR = 6


class WorkerError(Exception):
    pass


def serve(connection: Connection, seconds: float) -> None:
    os.environ["SPECFOLD_CACHE"] = "off"
    os.environ.setdefault("SPECFOLD_THREADS", "2")  # Enough for races; more would only spin.
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            connection.send(function(*arguments))
        except Exception as error:
            connection.send(WorkerError(f"{type(error).__name__}: {str(error).strip()[:400]}"))


class Worker:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.process = seconds, None

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, self.seconds), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
            self.process = None

    def call(self, function: Callable, *arguments):
        """Any failure ends the process, since a GPU that has faulted takes no more work from it."""
        if not self.process:
            self.start()
        try:
            self.connection.send((function, arguments))
            has_answered = self.connection.poll(self.seconds * CLOCK_FACTOR)
            result = self.connection.recv() if has_answered else WorkerError("hung")
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            result = WorkerError("hung" if code == -signal.SIGPROF else f"crashed: {cause}")
        if isinstance(result, WorkerError):
            self.stop()
            raise result
        return result
