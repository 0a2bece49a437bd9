"""Rewrites the less common arguments, constants and fill values as ones the extension reads."""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from . import _core
from .dtypes import encode, holds_bits
from .errors import InvalidError
from .interop import is_array
from .reflection import Layout

_MAX_NESTING = 64


class Borrower(Protocol):
    """The `Queue` that a launch is on."""

    def asarray(self, array: Any) -> _core.Buffer: ...


def as_pointer(value: object, queue: Borrower) -> object:
    """Borrows another library's array. Anything else is left for the library to judge."""
    if isinstance(value, ctypes.c_void_p) or not is_array(value):
        return value
    return queue.asarray(value)


def simplify(value: Any, layout: Layout, queue: Borrower | None) -> object:
    """`value` as bytes, one scalar, or a flat list of the leaves of `layout`."""
    if (data := _raw_bytes(value, layout)) is not None:
        return data
    leaves: list[object] = []
    _flatten(value, [leaf.type for leaf in layout.leaves], queue, leaves, 0)
    return leaves[0] if _parts(value) is None else leaves


def _raw_bytes(value: Any, layout: Layout) -> bytes | None:
    """Records and byte strings travel as they are; arrays of numbers are converted one by one."""
    if isinstance(value, bytes | bytearray | ctypes.Structure | ctypes.Union):
        return bytes(value)
    if isinstance(value, np.ndarray | np.void | memoryview | ctypes.Array):
        array = np.asarray(value)
        is_record = array.dtype.kind in "VS" and not _is_bfloat16(array.dtype)
        if is_record or (array.dtype == np.uint8 and array.size == layout.size):
            return array.tobytes()
    return None


def _is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.name == "bfloat16"


def _parts(value: Any) -> Iterator[Any] | None:
    if isinstance(value, complex | np.complexfloating):
        return iter((value.real, value.imag))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names and value.ndim == 0:
        return (value[name] for name in value.dtype.names)
    if isinstance(value, np.ndarray):
        return iter(value.flat)
    if isinstance(value, ctypes.Structure):
        return (getattr(value, field[0]) for field in value._fields_)
    if isinstance(value, Sequence | ctypes.Array) and not isinstance(value, str | bytes):
        return iter(value)
    return None


def _flatten(
    value: Any, types: list[str], queue: Borrower | None, leaves: list[object], depth: int
) -> None:
    if depth > _MAX_NESTING:
        raise InvalidError("the value is nested too deeply")
    wanted = types[len(leaves)] if len(leaves) < len(types) else None
    is_record = isinstance(value, ctypes.Structure) or (depth == 0 and len(types) > 1)
    if wanted == "pointer" and queue is not None and not is_record and is_array(value):
        leaves.append(as_pointer(value, queue))
    elif (parts := _parts(value)) is not None:
        for part in parts:
            _flatten(part, types, queue, leaves, depth + 1)
    else:
        leaves.append(_scalar(value, wanted))


def _scalar(value: Any, wanted: str | None) -> object:
    if isinstance(value, np.float16):
        return value.tobytes() if wanted in ("f16", "i16") else float(value)
    if isinstance(value, np.generic) and _is_bfloat16(value.dtype):
        return value.tobytes() if wanted == "i16" else float(value.item())
    if isinstance(value, ctypes.c_char):
        return ord(value.value)
    if isinstance(value, np.bool_ | ctypes.c_bool):
        return bool(value)
    if isinstance(value, bool | _core.Buffer):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    return value


def fill_pattern(value: Any, dtype: np.dtype[Any]) -> bytes:
    """The bytes of one element. A number must fit `dtype`; floats round to the nearest."""
    if isinstance(value, bytes | bytearray | memoryview | ctypes.Structure | ctypes.Array):
        return bytes(value)
    refusal = InvalidError(f"the fill value {value!r} does not fit an element of type {dtype}")
    if (code := holds_bits(dtype)) is not None:
        return _encoded_pattern(value, code)
    given = np.asarray(value, dtype=object if dtype.names and isinstance(value, tuple) else None)
    if given.dtype == dtype and given.ndim == 0:
        return given.tobytes()
    if dtype.names:
        if not isinstance(value, tuple) or len(value) != len(dtype.names):
            raise refusal
        return _record_pattern(value, dtype)
    if given.ndim != 0 or not (given.dtype.kind in "biufc" or isinstance(value, int)):
        raise refusal
    number = given.item()
    try:
        with np.errstate(over="raise", invalid="raise"):
            element = np.array(number, dtype)
    except (ArithmeticError, TypeError, ValueError):
        raise refusal from None
    if dtype.kind in "biu" and element.item() != number:
        raise refusal
    return element.tobytes()


def _encoded_pattern(value: Any, code: int) -> bytes:
    number = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(number, float) or (isinstance(number, int) and abs(number) < 1 << 128)
    if not is_number or (pattern := encode(number, code)) is None:
        raise InvalidError(
            f"the fill value {value!r} cannot be converted to DLPack's type {code}; give its bytes"
        )
    return pattern


def _record_pattern(values: tuple[Any, ...], dtype: np.dtype[Any]) -> bytes:
    pattern = bytearray(dtype.itemsize)
    assert dtype.names and dtype.fields
    for name, value in zip(dtype.names, values, strict=True):
        field, offset = dtype.fields[name][:2]
        items = np.asarray(value, object).flat if field.shape else [value]
        data = b"".join(fill_pattern(item, field.base) for item in items)
        if len(data) != field.itemsize:
            raise InvalidError(f"the fill value {value!r} does not fit the field {name!r}: {field}")
        pattern[offset : offset + len(data)] = data
    return bytes(pattern)
