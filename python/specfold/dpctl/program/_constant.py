"""The value of one SpecId."""

from __future__ import annotations

import ctypes
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from ...bundle import InputBundle
from .._arguments import is_integer, read_address

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _DPCTLSpecConst(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint32), ("size", ctypes.c_size_t), ("value", ctypes.c_char_p))


def _numbers(value: Any, dtype: str | None = None) -> NDArray[Any]:
    array = np.ascontiguousarray(value, dtype=dtype)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"a constant must hold numbers, not {array.dtype}")
    return array


def _read(args: tuple[Any, ...]) -> bytes | NDArray[Any]:
    """Bytes where the value has no numeric type, and else an array."""
    match args:
        case (np.ndarray() | np.number() | np.bool_() | ctypes._SimpleCData() as value,):
            return bytes(value) if isinstance(value, ctypes.c_char) else _numbers(value)
        case (value,):
            try:
                return memoryview(value).tobytes()
            except TypeError:
                return _numbers(value)
        case (str(dtype), value):
            return _numbers(value, dtype)
        case (nbytes, address) if is_integer(nbytes) and is_integer(address):
            return read_address(nbytes, address)
    raise TypeError(f"expected (value), (dtype, value) or (nbytes, address), not {args}")


class SpecializationConstant:
    """`(id, value)`, `(id, dtype, value)` or `(id, nbytes, address)`. The value is copied."""

    def __init__(self, spec_id: int, *args: Any) -> None:
        if not is_integer(spec_id):
            raise TypeError(f"spec_id must be an integer, not {type(spec_id).__name__}")
        if not 0 <= spec_id < 1 << 32:
            raise ValueError(f"spec_id {spec_id} does not fit 32 unsigned bits")
        value = _read(args)
        self._id = int(spec_id)
        self._data = value if isinstance(value, bytes) else value.tobytes()
        if not self._data:
            raise ValueError("the value is empty")
        is_number = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind != "c"
        self._number = value.flat[0] if is_number and isinstance(value, np.ndarray) else None

    @property
    def id(self) -> int:
        return self._id

    @property
    def size(self) -> int:
        return len(self._data)

    def addressof_ref(self) -> int:
        """The address of a `DPCTLSpecConst`, which lives as long as this object."""
        return ctypes.addressof(self._record)

    @functools.cached_property
    def _record(self) -> _DPCTLSpecConst:
        return _DPCTLSpecConst(self._id, self.size, self._data)

    def _apply(self, source: InputBundle) -> None:
        """A number is converted to the constant's type; bytes must have its size."""
        declared = source.get_specialization_constant(self._id, as_bytes=True)
        # Unsigned integers and halves of the right size are how bit patterns are written.
        are_bits = isinstance(self._number, np.unsignedinteger | np.float16)
        if self._number is None or (are_bits and self.size == len(declared)):
            source.set_specialization_constant(self._id, self._data)
        else:
            source.set_specialization_constant(self._id, self._number)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SpecializationConstant):
            return NotImplemented
        return (self._id, self._data) == (other._id, other._data)

    def __hash__(self) -> int:
        return hash((self._id, self._data))

    def __repr__(self) -> str:
        return f"SpecializationConstant({self._id})"
