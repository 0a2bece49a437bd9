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
    CUDA_HOST = 3
    CUDA_MANAGED = 13


DLPACK_CODE = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
DLPACK_BFLOAT = 4
LEGACY_STREAM = 1  # Both protocols forbid 0, which could mean either default stream.

_DLPACK_KIND = {code: kind for kind, code in DLPACK_CODE.items()}


class Foreign(NamedTuple):
    """Memory that `owner` keeps alive."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    readonly: bool
    owner: object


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


def describe(value: Any, queue: _core.Queue) -> Foreign:
    """Where `value` lies. The producer's pending work is put ahead of later commands of `queue`."""
    if not is_array(value):
        raise InvalidError(f"a value of type {type(value).__name__} is not an array")
    if not isinstance(value, np.ndarray):
        if hasattr(value, "__dlpack__"):
            return _from_dlpack(value, queue)
        if hasattr(value, "__cuda_array_interface__"):
            return _from_cuda_interface(value, queue)
        value = np.asarray(memoryview(value))
    _require_contiguous(value.shape, value.strides, value.itemsize)
    if not value.flags.aligned:
        raise InvalidError(f"the array is not aligned for its elements of type {value.dtype}")
    return Foreign(value.ctypes.data, value.shape, value.dtype, not value.flags.writeable, value)


def _require_contiguous(shape: Sequence[int], strides: Sequence[int], item: int) -> None:
    if math.prod(shape) == 0:
        return
    for axis, (extent, stride) in enumerate(zip(shape, strides, strict=True)):
        if extent != 1 and stride != item * math.prod(shape[axis + 1 :]):
            raise InvalidError(
                f"the array is not contiguous in C order (shape {tuple(shape)}, "
                f"strides {tuple(strides)}); pass a contiguous copy"
            )


def _unreachable(place: str, queue: _core.Queue) -> InvalidError:
    return InvalidError(f"the array is in {place}, which device {queue.device.id} cannot reach")


def _from_dlpack(value: Any, queue: _core.Queue) -> Foreign:
    device = queue.device
    place, index = value.__dlpack_device__()
    stream = None
    if place in (DLDevice.CUDA, DLDevice.CUDA_MANAGED):
        if device.backend != "cuda" or (place == DLDevice.CUDA and index != device.index):
            raise _unreachable(f"the memory of cuda:{index}", queue)
        stream = queue_stream(queue)
    elif place not in (DLDevice.CPU, DLDevice.CUDA_HOST):
        raise _unreachable(f"the memory of a device of DLPack type {int(place)}", queue)

    try:
        try:
            capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # The producer is older than DLPack 1.0.
            capsule = value.__dlpack__(stream=stream)
    except (BufferError, RuntimeError) as error:
        raise InvalidError(f"the array cannot be shared: {error}") from error

    tensor = _core.Tensor(capsule)
    code, bits, lanes = tensor.dtype
    if bits not in (8, 16, 32, 64, 128) or lanes != 1:
        raise InvalidError(f"elements of {lanes} lanes of {bits} bits are not supported")
    # Types that NumPy lacks, such as bfloat16, travel as their bits.
    dtype = np.dtype(f"{_DLPACK_KIND.get(code, 'u')}{bits // 8}")
    _require_contiguous(tensor.shape, tensor.strides, 1)
    return Foreign(tensor.address, tuple(tensor.shape), dtype, tensor.readonly, tensor)


def _from_cuda_interface(value: Any, queue: _core.Queue) -> Foreign:
    if queue.device.backend != "cuda":
        raise _unreachable("CUDA memory", queue)
    interface = value.__cuda_array_interface__
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    if interface.get("mask") is not None:
        raise InvalidError("masked arrays are not supported")
    if interface.get("strides") is not None:
        _require_contiguous(shape, interface["strides"], dtype.itemsize)
    if interface.get("stream") not in (None, queue_stream(queue)):
        _core.Queue(queue.device, False, interface["stream"], None).barrier().wait()
    address, readonly = interface["data"]
    return Foreign(address or 0, shape, dtype, bool(readonly), value)
