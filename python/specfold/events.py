"""User events, and what becomes of host tasks and callbacks when the interpreter ends."""

from __future__ import annotations

import atexit
import os
import sys
import weakref

from . import _core

_user_events: weakref.WeakSet[UserEvent] = weakref.WeakSet()


class UserEvent(_core.UserEvent):
    """An event that the program ends, once. It fails if it is dropped before that."""

    __slots__ = ("__weakref__",)

    def __init__(self) -> None:
        super().__init__()
        _user_events.add(self)


@atexit.register
def _finish() -> None:
    for event in list(_user_events):
        if not event.is_complete:
            event.fail("the program ended first")
    _core.finish_host_code(isinstance(getattr(sys, "last_value", None), KeyboardInterrupt))


os.register_at_fork(after_in_child=_core.forget_host_code)
