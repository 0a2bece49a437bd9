"""Other libraries' arrays and streams: DLPack, the CUDA array interface and the buffer protocol."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from . import _core
from .errors import InvalidError


class DLDevice(IntEnum):
    CPU = 1
    CUDA = 2


DLPACK_CODE = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
DLPACK_BFLOAT = 4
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


def queue_stream(queue: _core.Queue) -> int:
    return queue.native_handle or LEGACY_STREAM


def borrow(value: Any, queue: _core.Queue) -> Borrowed:
    """The producer's pending work is put ahead of later commands of `queue`."""
    if _core.is_tensor(value):
        memory, shape, dtype = _core.import_tensor(queue, value)
        return Borrowed(memory, shape, np.dtype(dtype))
    if hasattr(value, "__cuda_array_interface__"):
        return _from_cuda_interface(value, queue)
    if not is_array(value):
        raise InvalidError(f"a value of type {type(value).__name__} is not an array")
    host = np.asarray(value if isinstance(value, np.ndarray) else memoryview(value))
    _require_contiguous(host.shape, host.strides, host.itemsize)
    if not host.flags.aligned:
        raise InvalidError(f"the array is not aligned for its elements of type {host.dtype}")
    readonly = not host.flags.writeable
    memory = _core.Memory.wrap(queue.device, host.ctypes.data, host.nbytes, host, readonly)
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


def _from_cuda_interface(value: Any, queue: _core.Queue) -> Borrowed:
    if queue.device.backend != "cuda":
        raise InvalidError(f"{queue.device.id} cannot reach CUDA memory")
    interface = value.__cuda_array_interface__
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    if interface.get("mask") is not None:
        raise InvalidError("masked arrays are not supported")
    if interface.get("strides") is not None:
        _require_contiguous(shape, interface["strides"], dtype.itemsize)
    if interface.get("stream") not in (None, queue_stream(queue)):
        _core.Queue(queue.device, False, interface["stream"], None).barrier().wait()
    address, readonly = interface["data"]
    nbytes = math.prod(shape) * dtype.itemsize
    memory = _core.Memory.wrap(queue.device, address or 0, nbytes, value, bool(readonly))
    return Borrowed(memory, shape, dtype)
