"""Other libraries' arrays and streams: DLPack, the CUDA array interface and the buffer protocol."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from . import _core
from .dtypes import from_dlpack_type
from .errors import InvalidError


class DLDevice(IntEnum):
    CPU = 1
    CUDA = 2


LEGACY_STREAM = 1  # Both protocols forbid 0, which could mean either default stream.


class Borrowed(NamedTuple):
    """Memory that keeps its owner alive."""

    memory: _core.Memory
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def is_array(value: Any) -> bool:
    if isinstance(value, np.generic):
        return False
    if hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__"):
        return True
    try:
        return memoryview(value).ndim > 0
    except TypeError:
        return False


def stream_handle(stream: Any) -> int:
    """The `CUstream` of an integer or of a PyTorch, CuPy or cuda.core stream."""
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or not 0 <= handle < 1 << 64:
        raise InvalidError(f"{stream!r} is not a CUDA stream")
    return handle


def borrow(value: Any, queue: _core.Queue, *, only_read: bool = False) -> Borrowed:
    """The producer's pending work is put ahead of later commands of `queue`.

    With `only_read`, the result may be a read-only copy.
    """
    if _core.is_tensor(value):
        memory, shape, (code, bits) = _core.import_tensor(queue, value, only_read)
        return Borrowed(memory, shape, from_dlpack_type(code, bits))
    if hasattr(value, "__cuda_array_interface__"):
        return _from_cuda_interface(value, queue)
    return borrow_host(value, queue.device, _core.Memory.wrap)


def borrow_host(
    value: Any,
    device: _core.Device,
    lend: Callable[[_core.Device, int, int, object, bool], _core.Memory],
) -> Borrowed:
    """A NumPy array, or anything that NumPy can view. `lend` makes it the device's."""
    if not is_array(value):
        raise InvalidError(f"a value of type {type(value).__name__} is not an array")
    try:
        viewable = value if hasattr(value, "__array_interface__") else memoryview(value)
        host = np.asarray(viewable, copy=False)
    except (BufferError, TypeError, ValueError) as error:
        raise InvalidError(f"the array cannot be shared: {error}") from error
    _require_contiguous(host.shape, host.strides, host.itemsize)
    if not host.flags.aligned:
        raise InvalidError(f"the array is not aligned for its elements of type {host.dtype}")
    memory = lend(device, host.ctypes.data, host.nbytes, host, not host.flags.writeable)
    return Borrowed(memory, host.shape, host.dtype)


def _require_contiguous(shape: Sequence[int], strides: Sequence[int], item: int) -> None:
    if math.prod(shape) == 0:
        return
    for axis, (extent, stride) in enumerate(zip(shape, strides, strict=True)):
        if extent != 1 and stride != item * math.prod(shape[axis + 1 :]):
            raise InvalidError(
                f"the array is not contiguous in C order (shape {tuple(shape)}, "
                f"strides {tuple(strides)}); pass a contiguous copy"
            )


def _dtype_of(interface: dict[str, Any]) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(interface["typestr"])
    if dtype.kind != "V" or not any(name for name, *_ in interface.get("descr") or ()):
        return dtype
    return np.lib.format.descr_to_dtype(interface["descr"])


def _from_cuda_interface(value: Any, queue: _core.Queue) -> Borrowed:
    if not queue.device.abilities.takes_cuda_stream:
        raise InvalidError(f"{queue.device.id} cannot reach CUDA memory")
    interface = value.__cuda_array_interface__
    try:
        shape, dtype = tuple(map(operator.index, interface["shape"])), _dtype_of(interface)
        address, readonly = interface["data"]
        if min(shape, default=0) < 0 or interface.get("stream") == 0:
            raise ValueError("extents cannot be negative, nor the stream 0")
        if interface.get("strides") is not None and len(interface["strides"]) != len(shape):
            raise ValueError("the strides do not match the shape")
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidError(f"malformed __cuda_array_interface__: {error!r}") from error
    if interface.get("mask") is not None:
        raise InvalidError("masked arrays are not supported")
    if interface.get("strides") is not None:
        _require_contiguous(shape, interface["strides"], dtype.itemsize)
    if interface.get("stream") is not None:
        queue._follow_stream(interface["stream"])
    nbytes = math.prod(shape) * dtype.itemsize
    memory = _core.Memory.wrap(queue.device, address or 0, nbytes, value, bool(readonly))
    return Borrowed(memory, shape, dtype)
