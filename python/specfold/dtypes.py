"""Element types, between NumPy and DLPack.

A type that NumPy lacks, such as bfloat16, is held as unsigned integers of its bits. Their dtype
remembers the DLPack code, so that nothing takes them for numbers.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

_KIND_OF_CODE = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_CODE_OF_KIND = {kind: code for code, kind in _KIND_OF_CODE.items()}
# The names that ml_dtypes gives NumPy for them.
_CODE_OF_NAME = {
    "bfloat16": 4,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
_BFLOAT = _CODE_OF_NAME["bfloat16"]
_KEY = "dlpack_code"
_BUILT_IN = 1  # Of `dtype.isbuiltin`: one of NumPy's own, with no metadata.


def from_dlpack_type(code: int, bits: int) -> np.dtype[Any]:
    kind = _KIND_OF_CODE.get(code)
    if kind is None or (kind, bits) == ("c", 32):
        return np.dtype(f"u{bits // 8}", metadata={_KEY: code})
    return np.dtype(f"{kind}{bits // 8}")


def to_dlpack_type(dtype: np.dtype[Any]) -> tuple[int, int]:
    """The code and the number of bits."""
    code = encoding(dtype)
    # A long double is no IEEE type of its size, and other packages' types are not what they seem.
    if code is None and dtype.char in "?bBhHiIlLqQefdFD" and dtype.type.__module__ == "numpy":
        code = _CODE_OF_KIND[dtype.kind]
    if code is None:
        raise BufferError(f"DLPack has no elements of type {dtype}")
    return code, 8 * dtype.itemsize


def encoding(dtype: np.dtype[Any]) -> int | None:
    """The DLPack code of a type that neither NumPy nor kernels have."""
    if dtype.isbuiltin == _BUILT_IN:
        return None
    return holds_bits(dtype) or _CODE_OF_NAME.get(dtype.name)


def holds_bits(dtype: np.dtype[Any]) -> int | None:
    """As `encoding`, but only for integers that stand in for such a type."""
    code: int | None = dtype.metadata.get(_KEY) if dtype.metadata else None
    return code


def encode(number: float, code: int) -> bytes | None:
    """The nearest value of an encoded type. None if it overflows, or the type is no bfloat16."""
    if code != _BFLOAT:
        return None
    rounded = float(number)
    if math.isfinite(rounded) and rounded != 0:
        # Eight significant bits, down to the subnormals. Going through a float would round twice.
        step = max(math.frexp(rounded)[1], -125) - 8
        units = round(Fraction(number) / Fraction(2) ** step)
        if abs(units) * Fraction(2) ** step >= 2**128:
            return None
        rounded = math.copysign(math.ldexp(units, step), rounded)
    return np.uint16(np.float32(rounded).view(np.uint32) >> 16).tobytes()
