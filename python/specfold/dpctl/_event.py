"""Events."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import Event
from ..errors import Error, ErrorCode
from ..reflection import EventTimes
from ._device import SyclDevice
from ._errors import SyclAsynchronousError, raised_as, require
from ._handle import Capsule, Handle
from .enum_types import backend_type, event_status_type


class SyclEvent(Handle):
    """The completion of one command. `SyclEvent()` is complete already."""

    def __init__(self, arg: SyclEvent | Capsule | None = None) -> None:
        self._native = Event()
        self._device: SyclDevice | None = None
        self._after: Sequence[Event] = ()
        if arg is not None:
            original = arg.take() if isinstance(arg, Capsule) else arg
            require(original, SyclEvent, "the argument")
            vars(self).update(vars(original))

    @staticmethod
    def _of(native: Event, device: SyclDevice | None, after: Sequence[Event] = ()) -> SyclEvent:
        event = SyclEvent()
        event._native, event._device, event._after = native, device, after
        return event

    def wait(self) -> None:
        """Raises what went wrong in the command, where dpctl would say nothing."""
        with raised_as(SyclAsynchronousError):
            self._native.wait()

    @staticmethod
    def wait_for(event: SyclEvent | Sequence[SyclEvent]) -> None:
        with raised_as(SyclAsynchronousError):
            for native in native_events([event] if isinstance(event, SyclEvent) else event):
                native.wait()

    def get_wait_list(self) -> list[SyclEvent]:
        return [SyclEvent._of(native, self._device) for native in self._after]

    @property
    def execution_status(self) -> event_status_type:
        status = self._native.status
        return event_status_type[{"queued": "submitted", "failed": "complete"}.get(status, status)]

    @property
    def backend(self) -> backend_type:
        return SyclDevice(self._device).backend

    @property
    def profiling_info_submit(self) -> int:
        return self._times().submitted

    @property
    def profiling_info_start(self) -> int:
        return self._times().started

    @property
    def profiling_info_end(self) -> int:
        return self._times().ended

    def _get_capsule(self) -> Capsule:
        return Capsule(self)

    def _times(self) -> EventTimes:
        self.wait()
        try:
            return self._native.times
        except Error as error:
            if error.code != ErrorCode.profiling:
                raise
            return EventTimes(0, 0, 0)


def native_events(events: Sequence[SyclEvent] | None) -> list[Event]:
    if events is None:
        return []
    require(events, Sequence, "the events")
    for event in events:
        require(event, SyclEvent, "each dependency")
    return [event._native for event in events]
