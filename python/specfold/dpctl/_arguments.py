"""Kernel arguments: the three special classes, and what `submit` accepts."""

import ctypes
import math
import numbers
import re
from collections.abc import Sequence
from typing import Any

from .._core import Buffer, Local
from ..reflection import Parameter
from ._handle import Handle

ELEMENT_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")

_SCALARS = (
    ctypes.c_char,
    ctypes.c_uint8,
    ctypes.c_short,
    ctypes.c_ushort,
    ctypes.c_int,
    ctypes.c_uint,
    ctypes.c_longlong,
    ctypes.c_ulonglong,
    ctypes.c_float,
    ctypes.c_double,
)


def element_size(dtype: str, allowed: Sequence[str] = ELEMENT_TYPES) -> int:
    if dtype not in allowed:
        raise ValueError(f"the dtype {dtype!r} is not one of {', '.join(allowed)}")
    return int(dtype[1:])


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral)


def read_address(nbytes: int, address: int) -> bytes:
    if nbytes <= 0:
        raise ValueError(f"the size must be positive, not {nbytes}")
    if address < 4096:  # No process maps its first page.
        raise ValueError(f"{address} is not an address; (nbytes, address) does not take a value")
    return ctypes.string_at(int(address), int(nbytes))


class _LocalMemory(Handle):
    nbytes: int


class LocalAccessor(_LocalMemory):
    """Fills a work-group pointer with an array of 1 to 3 dimensions."""

    def __init__(self, dtype: str, shape: Sequence[int]) -> None:
        if not isinstance(shape, list | tuple) or not all(map(is_integer, shape)):
            raise TypeError(f"the shape must be a list or tuple of integers, not {shape!r}")
        if not 1 <= len(shape) <= 3 or min(shape) < 0:
            raise ValueError(f"the shape {shape} must have 1 to 3 extents, none of them negative")
        self.nbytes = element_size(dtype) * math.prod(map(int, shape))
        self._description = f"{dtype!r}, {tuple(shape)}"

    def __repr__(self) -> str:
        return f"LocalAccessor({self._description})"


class WorkGroupMemory(_LocalMemory):
    """Fills a work-group pointer: `WorkGroupMemory(nbytes)` or `WorkGroupMemory(dtype, count)`."""

    def __init__(self, *args: Any) -> None:
        match args:
            case (nbytes,) if is_integer(nbytes):
                self.nbytes = int(nbytes)
            case (str(dtype), count) if re.fullmatch(r"[iuf]\d+", dtype) and is_integer(count):
                self.nbytes = int(dtype[1:]) * int(count)
            case _:
                raise TypeError(f"expected (nbytes) or (dtype, count), not {args}")
        if self.nbytes < 0:
            raise OverflowError(f"local memory cannot have {self.nbytes} bytes")

    @staticmethod
    def is_available() -> bool:
        return True


class RawKernelArg(Handle):
    """Bytes passed by value, copied now: `RawKernelArg(buffer)` or `(nbytes, address)`."""

    def __init__(self, *args: Any) -> None:
        match args:
            case (buffer,):
                self._data = memoryview(buffer).tobytes()
            case (nbytes, address) if is_integer(nbytes) and is_integer(address):
                self._data = read_address(nbytes, address)
            case _:
                raise TypeError(f"expected (buffer) or (nbytes, address), not {args}")

    @staticmethod
    def is_available() -> bool:
        return True


def to_argument(value: object, position: int, parameters: Sequence[Parameter]) -> object:
    if isinstance(value, ctypes.c_char):
        return ctypes.c_int8.from_buffer_copy(value)
    if isinstance(value, (Buffer, *_SCALARS)):
        return value
    if isinstance(value, _LocalMemory):
        return Local(value.nbytes)
    if isinstance(value, RawKernelArg):
        kind = parameters[position].kind if position < len(parameters) else None
        if kind in ("global_pointer", "constant_pointer") and len(value._data) == 8:
            return ctypes.c_void_p.from_buffer_copy(value._data)
        return value._data
    raise TypeError(
        f"argument {position} has the unsupported type {type(value).__name__}; pass a ctypes "
        "scalar, USM memory, a LocalAccessor, a WorkGroupMemory or a RawKernelArg"
    )
