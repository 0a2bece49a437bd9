"""Queues. They run in order, which every schedule that dpctl allows includes."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import Buffer, Event
from ..array import Array
from ..queue import Queue
from ..values import fill_pattern
from ._arguments import ELEMENT_TYPES, element_size, to_argument
from ._device import SyclContext, SyclDevice
from ._errors import (
    SyclAsynchronousError,
    SyclDeviceCreationError,
    SyclKernelInvalidRangeError,
    SyclKernelSubmitError,
    SyclQueueCreationError,
    raised_as,
    require,
)
from ._event import SyclEvent, native_events
from ._handle import Capsule, Handle
from ._kernel import SyclKernel
from .enum_types import backend_type

Events = Sequence[SyclEvent] | None

_PROFILING, _IN_ORDER = 1, 2
_PROPERTIES = {"default": 0, "enable_profiling": _PROFILING, "in_order": _IN_ORDER}


def _property_mask(given: object) -> int:
    if isinstance(given, list | tuple):
        return functools.reduce(operator.or_, map(_property_mask, given), 0)
    if isinstance(given, int):
        return given
    if isinstance(given, str) and given in _PROPERTIES:
        return _PROPERTIES[given]
    raise ValueError(f"the queue property {given!r} is not one of {', '.join(_PROPERTIES)}")


def _context_and_device(args: tuple[Any, ...]) -> tuple[SyclContext, SyclDevice]:
    match args:
        case (SyclContext() as context, SyclDevice() as device):
            if not context._holds(device):
                raise SyclQueueCreationError(f"the context does not hold {device}")
            return context, device
        case () | (str() | SyclDevice(),):
            try:
                device = SyclDevice(*args)
            except SyclDeviceCreationError as error:
                raise SyclQueueCreationError(str(error)) from error
            return SyclContext(device), device
    raise TypeError(f"expected a filter string, a device, or a context and a device, not {args}")


def _count(count: int) -> int:
    if operator.index(count) < 0:
        raise OverflowError(f"the count {count} is negative")
    return operator.index(count)


def _usm(memory: Any) -> Array:
    if not isinstance(memory, Buffer) or not hasattr(memory, "_array"):
        raise TypeError(f"expected USM memory (a _Memory), not {type(memory).__name__}")
    array: Array = memory._array
    return array


@functools.cache
def _host_queue() -> Queue:
    return Queue("cpu")


def _copy_operand(operand: Any, nbytes: int, role: str) -> Array:
    """The first bytes of USM memory or of a host buffer, which a command then keeps alive."""
    if isinstance(operand, Buffer):
        array = _usm(operand)
    else:
        try:
            view = memoryview(operand)
        except TypeError:
            given = type(operand).__name__
            raise TypeError(
                f"the {role} must be USM memory (a _Memory) or a buffer, not {given}"
            ) from None
        if not view.contiguous or (view.readonly and role == "destination"):
            raise TypeError(f"the {role} must be a contiguous buffer, and a destination writable")
        in_c_order = view if view.c_contiguous else np.asarray(view).T.data
        array = _host_queue().asarray(np.frombuffer(in_c_order, np.uint8))
    if nbytes > array.nbytes:
        raise RuntimeError(f"cannot copy {nbytes} bytes: the {role} has {array.nbytes}")
    return array[:nbytes]


def _reversed_range(extents: list[int], name: str) -> list[int]:
    require(extents, list, name)
    if not 1 <= len(extents) <= 3:
        raise SyclKernelInvalidRangeError(f"{name} must have 1 to 3 entries, not {len(extents)}")
    return extents[::-1]


class SyclQueue(Handle):
    """Made of nothing, a filter string, a device, a context and a device, or a capsule."""

    def __init__(self, *args: Any, property: object = "default") -> None:
        if len(args) == 1 and isinstance(args[0], Capsule):
            original = args[0].take()
            require(original, SyclQueue, "what the capsule holds")
            vars(self).update(vars(original))
            return
        self._properties = _property_mask(property)
        self._context, self._device = _context_and_device(args)
        with raised_as(SyclQueueCreationError):
            self._native = Queue(
                self._device._native,
                profiling=self.has_enable_profiling,
                max_threads=self._device.max_compute_units if self._device.parent_device else 0,
            )
        self._held: list[tuple[Event, object]] = []

    def submit(
        self,
        kernel: SyclKernel,
        args: list[Any],
        gS: list[int],
        lS: list[int] | None = None,
        dEvents: Events = None,
    ) -> SyclEvent:
        """As `submit_async`, and waits."""
        event = self.submit_async(kernel, args, gS, lS, dEvents)
        event.wait()
        return event

    def submit_async(
        self,
        kernel: SyclKernel,
        args: list[Any],
        gS: list[int],
        lS: list[int] | None = None,
        dEvents: Events = None,
    ) -> SyclEvent:
        """Queues one run of `kernel`. Ranges are in SYCL's order: the last entry is x."""
        require(kernel, SyclKernel, "kernel")
        require(args, list, "args")
        require([] if dEvents is None else dEvents, list, "dEvents")
        arguments = [to_argument(value, i, kernel._parameters) for i, value in enumerate(args)]
        whole = _reversed_range(gS, "gS")
        group = None if lS is None else _reversed_range(lS, "lS")
        if group is not None and len(group) != len(whole):
            raise ValueError(f"gS has {len(whole)} dimensions, but lS has {len(group)}")
        launch = functools.partial(self._native.launch, kernel._native, arguments, whole, group)
        return self._enqueue(launch, dEvents, SyclKernelSubmitError)

    def submit_barrier(self, dependent_events: Events = None) -> SyclEvent:
        return self._enqueue(self._native.barrier, dependent_events, SyclKernelSubmitError)

    def wait(self) -> None:
        with raised_as(SyclAsynchronousError):
            self._native.wait()
        self._let_go()

    def memcpy(self, dest: Any, src: Any, count: int) -> None:
        self.memcpy_async(dest, src, count).wait()

    def memcpy_async(self, dest: Any, src: Any, count: int, dEvents: Events = None) -> SyclEvent:
        """`count` is in bytes. Each side is USM memory or a contiguous buffer."""
        to = _copy_operand(dest, _count(count), "destination")
        source = _copy_operand(src, _count(count), "source")
        return self._enqueue(functools.partial(self._native.copy, to, source), dEvents)

    def copy(self, dest: Any, src: Any, count: int, dtype: str = "u1") -> None:
        self.copy_async(dest, src, count, dtype=dtype).wait()

    def copy_async(
        self, dest: Any, src: Any, count: int, dEvents: Events = None, dtype: str = "u1"
    ) -> SyclEvent:
        """`count` is in elements."""
        return self.memcpy_async(dest, src, _count(count) * element_size(dtype), dEvents)

    def memset(self, mem: Buffer, val: int, count: int = 0) -> None:
        self.memset_async(mem, val, count).wait()

    def memset_async(
        self, mem: Buffer, val: int, count: int = 0, dEvents: Events = None
    ) -> SyclEvent:
        """Writes the low byte of `val`. A `count` of zero, or above the size, means all of it."""
        nbytes = _usm(mem).nbytes
        count = min(_count(count) or nbytes, nbytes)
        return self.fill_async(mem, operator.index(val) & 0xFF, count, dEvents)

    def fill(self, dest: Buffer, value: complex, count: int, dtype: str = "u1") -> None:
        self.fill_async(dest, value, count, dtype=dtype).wait()

    def fill_async(
        self, dest: Buffer, value: complex, count: int, dEvents: Events = None, dtype: str = "u1"
    ) -> SyclEvent:
        """`count` is in elements."""
        to, size = _usm(dest), element_size(dtype, (*ELEMENT_TYPES, "c8", "c16"))
        pattern = fill_pattern(value, np.dtype(dtype))
        if len(pattern) != size:
            raise ValueError(f"the value {value!r} is not one element of type {dtype}")
        return self._enqueue(
            functools.partial(self._native.fill, to, pattern, _count(count)), dEvents
        )

    def prefetch(self, mem: Buffer, count: int = 0) -> None:
        """A hint, which is checked and then ignored."""
        _usm(mem)
        _count(count)

    def mem_advise(self, mem: Buffer, count: int, advice: int) -> None:
        """A hint, which is checked and then ignored."""
        self.prefetch(mem, count)

    @property
    def sycl_device(self) -> SyclDevice:
        return self._device

    @property
    def sycl_context(self) -> SyclContext:
        return self._context

    def get_sycl_device(self) -> SyclDevice:
        return self._device

    def get_sycl_context(self) -> SyclContext:
        return self._context

    @property
    def backend(self) -> backend_type:
        return self._device.backend

    @property
    def name(self) -> str:
        return self._device.name

    @property
    def driver_version(self) -> str:
        return self._device.driver_version

    @property
    def is_in_order(self) -> bool:
        return bool(self._properties & _IN_ORDER)

    @property
    def has_enable_profiling(self) -> bool:
        return bool(self._properties & _PROFILING)

    def print_device_info(self) -> None:
        self._device.print_device_info()

    def _get_capsule(self) -> Capsule:
        return Capsule(self)

    def _submit_keep_args_alive(self, args: object, dEvents: Events) -> SyclEvent:
        """Holds `args` until a later call on this queue finds the events complete."""
        self._let_go()
        event = self.submit_barrier(dEvents)
        self._held.append((event._native, args))
        return event

    def _let_go(self) -> None:
        for entry in self._held.copy():
            if not entry[0].is_complete:
                break
            with contextlib.suppress(ValueError):  # Another thread came first.
                self._held.remove(entry)

    def _enqueue(
        self, command: Callable[..., Event], events: Events, refusal: type[Exception] = RuntimeError
    ) -> SyclEvent:
        after = native_events(events)
        with raised_as(refusal):
            return SyclEvent._of(command(after=after), self._device, after)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyclQueue) and self._native is other._native

    def __hash__(self) -> int:
        return id(self._native)

    def __repr__(self) -> str:
        names = [name for name, bit in _PROPERTIES.items() if self._properties & bit]
        return f"<dpctl.SyclQueue on {self._device._native.id}, property={names}>"


@functools.cache
def _cached_queue(context: SyclContext, device: SyclDevice) -> SyclQueue:
    return SyclQueue(context, device)


def get_device_cached_queue(key: SyclDevice | str | tuple[SyclContext, SyclDevice]) -> SyclQueue:
    """One queue for each device and context."""
    return _cached_queue(*_context_and_device(key if isinstance(key, tuple) else (key,)))
