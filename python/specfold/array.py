"""Typed, contiguous memory on a device."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex

import numpy as np

from . import _core
from .dtypes import encoding, to_dlpack_type
from .errors import InvalidError
from .interop import LEGACY_STREAM, DLDevice

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Shape = SupportsIndex | Iterable[SupportsIndex]


class Home(Protocol):
    """What an array needs of the `Queue` that made it."""

    @property
    def native_handle(self) -> int: ...
    def copy(self, destination: Any, source: Any, *, after: _core.Event = ...) -> _core.Event: ...
    def marker(self) -> _core.Event: ...
    def wait(self) -> bool: ...
    def _precede_stream(self, stream: int, /) -> None: ...


def to_shape(shape: Shape) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))


def to_dtype(like: DTypeLike) -> np.dtype[Any]:
    dtype = np.dtype(like)
    if dtype.hasobject or not dtype.isnative or dtype.itemsize == 0 or dtype.shape:
        raise InvalidError(f"a kernel cannot read elements of type {dtype}")
    return dtype


def as_bytes(owner: _core.Buffer | _core.Mapping, *, readonly: bool) -> NDArray[np.uint8]:
    """Memory that the host reaches, as a NumPy array that keeps it alive."""
    data = (owner.address, readonly)
    interface = {"version": 3, "shape": (owner.nbytes,), "typestr": "|u1", "data": data}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


class Array(_core.Buffer):
    """Memory in C order, made by a `Queue`. Views share it, and commands keep it alive."""

    __slots__ = ("__weakref__", "_dtype", "_export_error", "_queue", "_shape")

    def __init__(
        self, queue: Home, memory: _core.Memory, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        super().__init__(memory, dtype.kind if encoding(dtype) is None else "x", dtype.itemsize)
        self._queue, self._shape, self._dtype = queue, shape, dtype
        self._export_error: BaseException | None = None

    @property
    def queue(self) -> Any:
        """The `Queue` that reading the array waits for."""
        return self._queue

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    def numpy(self) -> NDArray[Any]:
        """Waits for the array's queue, and returns a copy on the host."""
        host = np.empty(self._shape, self._dtype)
        self._queue.copy(host, self)
        return host

    def reshape(self, *shape: Any) -> Array:
        """A view of another shape. One extent may be -1."""
        try:
            extents = self._outline().reshape(*shape).shape
        except ValueError as error:
            raise InvalidError(str(error)) from None
        return self._view(0, extents, self._dtype)

    def view(self, dtype: DTypeLike) -> Array:
        """The same bytes as another type. The last extent grows or shrinks to fit."""
        dtype = to_dtype(dtype)
        if dtype.itemsize == self.itemsize:
            return self._view(0, self._shape, dtype)
        *outer, last = self._shape or (1,)
        count, rest = divmod(last * self.itemsize, dtype.itemsize)
        if rest:
            raise InvalidError(f"rows of {last * self.itemsize} bytes cannot be viewed as {dtype}")
        return self._view(0, (*outer, count), dtype)

    def __getitem__(self, key: Any) -> Array:
        """A view by integers and slices, as in NumPy, provided that it is contiguous."""
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) > self.ndim:
            raise IndexError(f"too many indices for an array of shape {self._shape}")
        first, last, shape, stepped = 0, 0, [], False
        for axis, extent in enumerate(self._shape):
            part = parts[axis] if axis < len(parts) else slice(None)
            taken = range(extent)[part]
            if isinstance(taken, range):
                shape.append(len(taken))
                stepped |= len(taken) > 1 and taken.step != 1
            else:
                taken = range(taken, taken + 1)
            first = first * extent + taken.start
            last = last * extent + taken.start + len(taken) - 1
        if 0 in shape:
            first = 0
        elif stepped or last - first + 1 != math.prod(shape):
            raise InvalidError(f"the view {key} is not contiguous")
        return self._view(first * self.itemsize, tuple(shape), self._dtype)

    def __len__(self) -> int:
        return len(self._outline())

    def __repr__(self) -> str:
        return f"<specfold.Array {self._shape} {self._dtype}, {self.kind} on {self.device.id}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._export_error is not None:
            error, self._export_error = self._export_error, None
            raise error
        if self._host_reaches():
            return np.array(self._host_view(), dtype, copy=copy)
        if copy is False:
            raise InvalidError(f"the host cannot reach device memory of {self.device.id}")
        return np.asarray(self.numpy(), dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.device.abilities.takes_cuda_stream:
            raise AttributeError(f"an array on {self.device.id} has no CUDA array interface")
        self._queue.wait()  # PyTorch ignores "stream".
        self._lend()
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "descr": self._dtype.descr if self._dtype.names else [("", self._dtype.str)],
            "data": (self.address if self.nbytes else 0, self.readonly),
            "strides": None,
            "stream": self._stream(),
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        if (own := self.device.abilities.dlpack_device_type) and self.kind != "host":
            return own, self.device.index
        if self._host_reaches():
            return DLDevice.CPU.value, 0
        raise BufferError(f"device memory of {self.device.id} cannot be shared through DLPack")

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A CUDA consumer's stream is made to wait for the array's queue; the host waits itself."""
        element = to_dlpack_type(self._dtype)
        versioned = max_version is not None and max_version[0] >= 1
        export = functools.partial(_core.export_tensor, versioned=versioned)
        host = (DLDevice.CPU.value, 0)
        to_host = dl_device is not None and tuple(dl_device) == host
        if to_host and not self._host_reaches():
            if copy is False:
                raise BufferError(f"the host cannot reach device memory of {self.device.id}")
            data = self.numpy()
            return export(
                data, data.ctypes.data, self._shape, element, host, readonly=False, copied=True
            )
        place = host if to_host else self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != place:
            raise BufferError(f"an array on {self.device.id} cannot be moved to {dl_device}")

        array = self._copy() if copy else self
        if array.readonly and not versioned:
            raise BufferError("a read-only array needs DLPack 1.0")
        if place[0] != DLDevice.CUDA:
            self._queue.wait()
        elif stream != -1:
            self._queue._precede_stream(stream or LEGACY_STREAM)
        array._lend()
        return export(
            array,
            array.address,
            self._shape,
            element,
            place,
            readonly=array.readonly,
            copied=bool(copy),
        )

    def _copy(self) -> Array:
        memory = _core.Memory(self.device, self.nbytes, self.kind)
        copy = Array(self._queue, memory, self._shape, self._dtype)
        self._queue.copy(copy, self, after=self._queue.marker())
        return copy

    def _view(self, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        memory = self._slice(offset, math.prod(shape) * dtype.itemsize)
        return Array(self._queue, memory, shape, dtype)

    def _stream(self) -> int:
        return self._queue.native_handle or LEGACY_STREAM

    def _outline(self) -> NDArray[Any]:
        """An array of this shape that takes no memory, for NumPy's rules on shapes."""
        return np.empty(self._shape, np.dtype([]))

    def _host_reaches(self) -> bool:
        return self.kind != "device" or self.device.abilities.runs_on_host

    def _export_view(self) -> NDArray[Any]:
        """What the buffer protocol exports.

        NumPy drops any error from here, even Ctrl-C or a kernel's failure, and then calls
        `__array__`. So it is kept for that.
        """
        self._export_error = None
        if self._host_reaches():
            try:
                self._queue.wait()
            except BaseException as error:
                self._export_error = error
                raise
        return self._host_view(wait=False)

    def _host_view(self, *, wait: bool = True) -> NDArray[Any]:
        """The memory itself as a NumPy array."""
        if not self._host_reaches():
            raise BufferError(f"the host cannot reach device memory of {self.device.id}")
        if wait:
            self._queue.wait()
        if self.nbytes == 0:
            empty = np.empty(self._shape, self._dtype)
            empty.flags.writeable = not self.readonly
            return empty
        return as_bytes(self, readonly=self.readonly).view(self._dtype).reshape(self._shape)
