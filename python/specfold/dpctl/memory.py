"""Unified shared memory."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from .._core import Buffer, allocate_usm, find_usm
from ..array import Array
from ._device import SyclContext, SyclDevice
from ._errors import USMAllocationError, raised_as, require
from ._handle import Capsule
from ._queue import SyclQueue, get_device_cached_queue

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = [
    "MemoryUSMDevice",
    "MemoryUSMHost",
    "MemoryUSMShared",
    "USMAllocationError",
    "as_usm_memory",
]


def _allocate(nbytes: int, alignment: int, kind: str, queue: SyclQueue) -> Array:
    if nbytes <= 0:
        raise ValueError(f"the number of bytes must be positive, not {nbytes}")
    if max(nbytes, alignment) >= 1 << 64:
        raise USMAllocationError(f"cannot allocate {nbytes} bytes aligned to {alignment}")
    with raised_as(USMAllocationError):
        memory = allocate_usm(queue._native.device, nbytes, kind, max(alignment, 0))
    return Array(queue._native, memory, (nbytes,), np.dtype(np.uint8))


def _queue_of(syclobj: Any, device: SyclDevice) -> SyclQueue:
    """A context stands for its queue on `device`, which holds the memory."""
    if not isinstance(syclobj, SyclQueue | SyclContext) and hasattr(syclobj, "_get_capsule"):
        syclobj = syclobj._get_capsule()
    if isinstance(syclobj, Capsule):
        syclobj = syclobj.peek()  # It belongs to the interface, which others may read too.
    if isinstance(syclobj, SyclContext):
        members = syclobj.get_devices()
        holders = (member for member in members if member._native == device._native)
        return get_device_cached_queue((syclobj, next(holders, members[0])))
    return syclobj if isinstance(syclobj, SyclQueue) else get_device_cached_queue(syclobj)


def _byte_span(interface: dict[str, Any]) -> tuple[int, int]:
    """The lowest address that the interface describes, and the number of bytes from there."""
    dtype, shape = np.dtype(interface["typestr"]), interface["shape"]
    if interface["version"] != 1 or dtype.kind not in "biufc" or min(shape, default=1) <= 0:
        raise ValueError("it needs version 1, numeric elements and positive extents")
    address, _writable = interface["data"]
    first, count = interface.get("offset", 0), math.prod(shape)
    if (strides := interface.get("strides")) is not None:
        reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
        first += sum(min(reach, 0) for reach in reaches)
        count = sum(map(abs, reaches)) + 1
    return int(address + first * dtype.itemsize), int(count * dtype.itemsize)


def _view(other: Any) -> tuple[Array, SyclQueue]:
    """The bytes that the `__sycl_usm_array_interface__` of `other` describes, and their queue."""
    if isinstance(other, _Memory):
        return other._array, other.sycl_queue
    if not hasattr(other, "__sycl_usm_array_interface__"):
        raise TypeError(f"a {type(other).__name__} has no __sycl_usm_array_interface__")
    try:
        interface = other.__sycl_usm_array_interface__
        address, nbytes = _byte_span(interface)
        if (memory := find_usm(address, nbytes)) is None:
            raise ValueError(f"no USM allocation holds the {nbytes} bytes at {address:#x}")
        device = SyclDevice(memory.device)
        queue = _queue_of(interface["syclobj"], device)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"malformed __sycl_usm_array_interface__: {error!r}") from error
    home = queue if queue._native.device == memory.device else get_device_cached_queue(device)
    return Array(home._native, memory, (nbytes,), np.dtype(np.uint8)), queue


def _host_bytes(buffer: Any) -> memoryview:
    view = memoryview(buffer)
    if view.ndim != 1 or view.itemsize != 1 or not view.contiguous:
        raise ValueError("a host buffer must be flat, contiguous bytes")
    return view


class _Viewed(NamedTuple):
    """An object whose interface has been read, since a second reading may differ."""

    holder: object
    bytes_and_queue: tuple[Array, SyclQueue]


class _Memory(Buffer):
    """Allocates `other` bytes, or views an object that has `__sycl_usm_array_interface__`."""

    _kind: ClassVar[str]
    _array: Array

    def __init__(
        self, other: Any, *, alignment: int = 0, queue: SyclQueue | None = None, copy: bool = False
    ) -> None:
        if queue is not None:
            require(queue, SyclQueue, "queue")
        self.reference_obj: object = None
        if isinstance(other, numbers.Integral):
            home = queue or get_device_cached_queue(SyclDevice())
            array = _allocate(int(other), alignment, self._kind, home)
        else:
            array, home = other.bytes_and_queue if isinstance(other, _Viewed) else _view(other)
            if array.kind == self._kind:
                holder = other.holder if isinstance(other, _Viewed) else other
                self.reference_obj = holder.reference_obj if isinstance(holder, _Memory) else holder
            elif copy:
                source, home = array, queue or home
                array = _allocate(source.nbytes, alignment, self._kind, home)
                _transfer(array, source)
            else:
                raise ValueError(f"the memory is {array.kind}, not {self._kind}; pass copy=True")
        super().__init__(array._slice(0, array.nbytes), "u", 1)
        self._array, self.sycl_queue = array, home

    @property
    def size(self) -> int:
        return self.nbytes

    @property
    def sycl_device(self) -> SyclDevice:
        return self.sycl_queue.sycl_device

    @property
    def sycl_context(self) -> SyclContext:
        return self.sycl_queue.sycl_context

    _context = sycl_context

    @property
    def _queue(self) -> SyclQueue:
        return self.sycl_queue

    @property
    def _pointer(self) -> int:
        return self.address

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        return {
            "data": (self.address, True),
            "shape": (self.nbytes,),
            "strides": None,
            "typestr": "|u1",
            "version": 1,
            "syclobj": self.sycl_queue,
        }

    def get_usm_type(self, syclobj: SyclQueue | SyclContext | None = None) -> str:
        if not isinstance(syclobj, SyclQueue | SyclContext | None):
            raise TypeError(f"expected a queue or a context, not {type(syclobj).__name__}")
        context = syclobj.sycl_context if isinstance(syclobj, SyclQueue) else syclobj
        known = context is None or context._holds(self.sycl_device)
        return self._kind if known else "unknown"

    def get_usm_type_enum(self, syclobj: SyclQueue | SyclContext | None = None) -> int:
        return ("unknown", "device", "shared", "host").index(self.get_usm_type(syclobj))

    def copy_to_host(self, obj: Any = None) -> Any:
        obj = np.empty(self.nbytes, np.uint8) if obj is None else obj
        _check_room(self.nbytes, _host_bytes(obj).nbytes)
        self.sycl_queue.memcpy(obj, self, self.nbytes)
        return obj

    def copy_from_host(self, obj: Any) -> None:
        nbytes = _host_bytes(obj).nbytes
        _check_room(nbytes, self.nbytes)
        self.sycl_queue.memcpy(self, obj, nbytes)

    def copy_from_device(self, sycl_usm_ary: Any) -> None:
        source, queue = _view(sycl_usm_ary)
        _check_room(source.nbytes, self.nbytes)
        queue.wait()
        _transfer(self.sycl_queue._native.asarray(self._array)[: source.nbytes], source)

    def memset(self, val: int = 0) -> None:
        self.sycl_queue.memset(self, val)

    def tobytes(self) -> bytes:
        return bytes(self.copy_to_host())

    __bytes__ = tobytes

    def _export_view(self) -> NDArray[Any]:
        """The buffer protocol exports this."""
        if self._kind == "device":
            raise TypeError("device memory exports no buffer; use copy_to_host")
        return self._array._host_view(wait=False)

    def __len__(self) -> int:
        return self.nbytes

    def __sizeof__(self) -> int:
        return self.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        device = self.sycl_device.get_unpartitioned_parent_device()
        return _restore, (type(self), self.tobytes(), device.filter_string)

    def __repr__(self) -> str:
        return f"<SYCL(TM) USM-{self._kind} allocation of {self.nbytes} bytes at {self.address:#x}>"


class MemoryUSMShared(_Memory):
    """Reached by the host and the device; it moves to whichever side uses it."""

    _kind = "shared"


class MemoryUSMHost(_Memory):
    """Stays on the host, where the device reaches it."""

    _kind = "host"


class MemoryUSMDevice(_Memory):
    """Reached by kernels and copies only."""

    _kind = "device"


def as_usm_memory(obj: Any) -> _Memory:
    """A view of `obj`, of the class that matches its kind."""
    classes = {kind._kind: kind for kind in (MemoryUSMShared, MemoryUSMHost, MemoryUSMDevice)}
    array, queue = _view(obj)
    return classes[array.kind](_Viewed(obj, (array, queue)))


def _check_room(needed: int, available: int) -> None:
    if needed > available:
        raise ValueError(f"the destination has {available} bytes, but the source has {needed}")


def _transfer(to: Array, source: Array) -> None:
    """Copies and waits. Between two devices, the bytes pass through the host."""
    source.queue.wait()
    with raised_as(RuntimeError):
        to.queue.copy(to, source if source.device == to.device else source.numpy()).wait()


def _restore(kind: type[_Memory], data: bytes, device: str) -> _Memory:
    memory = kind(len(data), queue=get_device_cached_queue(device))
    memory.copy_from_host(data)
    return memory
