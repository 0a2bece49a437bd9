"""Times blocks of submissions on the host and on the device."""

from __future__ import annotations

import timeit
from collections.abc import Callable
from typing import NamedTuple

from ._errors import require
from ._event import SyclEvent
from ._queue import SyclQueue


class HostDeviceDuration(NamedTuple):
    host_dt: float
    device_dt: float


class SyclTimer:
    """`with timer(queue):` times a block, and `timer.dt` sums all blocks so far."""

    def __init__(
        self,
        host_timer: Callable[[], float] = timeit.default_timer,
        device_timer: str | None = None,
        time_scale: float = 1,
    ) -> None:
        # Queues run in order, so both device timers come to a pair of barriers.
        if device_timer not in (None, "queue_barrier", "order_manager"):
            raise ValueError(
                f"device_timer must be 'queue_barrier' or 'order_manager', not {device_timer!r}"
            )
        self.timer, self.time_scale = host_timer, time_scale
        self._host_seconds = 0.0
        self._brackets: list[tuple[SyclEvent, SyclEvent]] = []

    def __call__(self, queue: SyclQueue) -> SyclTimer:
        require(queue, SyclQueue, "queue")
        if not queue.has_enable_profiling:
            raise ValueError("the queue was not made with property='enable_profiling'")
        self.queue = queue
        return self

    def __enter__(self) -> SyclTimer:
        self._opening = self.queue.submit_barrier()
        self._host_start = self.timer()
        return self

    def __exit__(self, *exception: object) -> None:
        self._host_seconds += self.timer() - self._host_start
        self._brackets.append((self._opening, self.queue.submit_barrier()))

    @property
    def dt(self) -> HostDeviceDuration:
        """Waits first. Seconds, times `time_scale`."""
        nanoseconds = sum(
            closing.profiling_info_start - opening.profiling_info_end
            for opening, closing in self._brackets
        )
        return HostDeviceDuration(
            self._host_seconds * self.time_scale, nanoseconds * 1e-9 * self.time_scale
        )
