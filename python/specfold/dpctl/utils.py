"""Keeping a thread's commands on a queue in sequence."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from ._errors import require
from ._event import SyclEvent
from ._queue import SyclQueue

__all__ = ["SequentialOrderManager"]

_Events = SyclEvent | Sequence[SyclEvent]


def _unfinished(events: Sequence[SyclEvent]) -> list[SyclEvent]:
    """A failed command stays, so that a wait reports it."""
    return [event for event in events if event._native.status != "complete"]


def _extended(events: list[SyclEvent], added: _Events) -> list[SyclEvent]:
    added = added if isinstance(added, Sequence) else [added]
    for event in added:
        require(event, SyclEvent, "each event")
    return [*_unfinished(events), *added]


class _Order:
    """The events that the next command should wait for."""

    def __init__(self) -> None:
        self._host_tasks: list[SyclEvent] = []
        self._submitted: list[SyclEvent] = []

    def add_event_pair(self, host_task_ev: _Events, comp_ev: _Events) -> None:
        self._host_tasks = _extended(self._host_tasks, host_task_ev)
        self._submitted = _extended(self._submitted, comp_ev)

    @property
    def host_task_events(self) -> list[SyclEvent]:
        return _unfinished(self._host_tasks)

    @property
    def submitted_events(self) -> list[SyclEvent]:
        return _unfinished(self._submitted)

    @property
    def num_host_task_events(self) -> int:
        return len(self.host_task_events)

    @property
    def num_submitted_events(self) -> int:
        return len(self.submitted_events)

    def wait(self) -> None:
        events = self._submitted + self._host_tasks
        self._submitted, self._host_tasks = [], []
        SyclEvent.wait_for(events)

    def __copy__(self) -> _Order:
        copy = _Order()
        copy.add_event_pair(self._host_tasks, self._submitted)
        return copy


class _Orders(threading.local):
    """Gives each thread its own order for each queue."""

    def __init__(self) -> None:
        self._of_queue: dict[SyclQueue, _Order] = {}

    def __getitem__(self, queue: SyclQueue) -> _Order:
        require(queue, SyclQueue, "the key")
        return self._of_queue.setdefault(queue, _Order())

    def clear(self) -> None:
        """Waits for every queue's events, and forgets them."""
        while self._of_queue:
            self._of_queue.popitem()[1].wait()


SequentialOrderManager = _Orders()
