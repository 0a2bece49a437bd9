"""Inputs that dwell on the edges of a type, and ways to say what a result should be."""

import itertools
from dataclasses import dataclass

import numpy as np

INTEGERS = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
}
FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}
C_NAMES = {np.dtype(dtype): name for name, dtype in (INTEGERS | FLOATS).items()}


def edges(dtype):
    if np.issubdtype(dtype, np.integer):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return wrap([0, 1, 2, -1, 7, low, low + 1, high, high - 1, high // 2 + 1], dtype)
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, info.smallest_subnormal, info.tiny, info.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def scattered(dtype, count, seed=0):
    """Half are random bits, and half are of ordinary sizes."""
    rng = np.random.default_rng(seed)
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    if np.issubdtype(dtype, np.integer):
        values[::2] = wrap(rng.integers(-100, 100, len(values[::2])).tolist(), dtype)
    else:
        values[::2] = rng.normal(0, 10, len(values[::2]))
        values[np.isnan(values)] = np.nan  # Signalling NaNs are outside OpenCL.
    return values


def operands(*dtypes):
    """An array of each type: every combination of their edges, then scattered values."""
    columns = zip(*itertools.product(*map(edges, dtypes)), strict=True)
    return [
        np.concatenate([np.array(column, dtype), scattered(dtype, 301, seed)])
        for seed, (column, dtype) in enumerate(zip(columns, dtypes, strict=True))
    ]


def in_vectors(values, length):
    return np.resize(values, (-(-len(values) // length), length))


def exact(values):
    """Python's own integers, which never overflow."""
    return values.astype(object)


def wrap(numbers, dtype):
    return (np.array(numbers, object) % 2**64).astype(np.uint64).astype(dtype)


def saturate(numbers, dtype):
    return np.clip(np.array(numbers, object), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(
        dtype
    )


def each(function, *arrays):
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


@dataclass
class Expected:
    """`values`, to within `ulps` of `dtype`, wherever the result is `defined`."""

    values: np.ndarray
    dtype: type | None = None
    ulps: float = 0
    defined: np.ndarray | bool = True
    any_zero: bool = False

    def __post_init__(self):
        self.dtype = np.dtype(self.dtype or self.values.dtype)

    def wrong(self, actual):
        rounded = self.values.astype(self.dtype)
        right = actual == rounded
        if self.dtype.kind == "f":
            if self.ulps:
                top = np.nextafter(np.finfo(self.dtype).max, self.dtype.type(0))
                unit = np.spacing(np.minimum(abs(rounded), top)).astype(np.longdouble)
                near = abs(actual.astype(np.longdouble) - self.values) <= self.ulps * unit
                right |= near & (self.values != 0)
            if not self.any_zero:
                right &= (self.values != 0) | (np.signbit(actual) == np.signbit(rounded))
            right |= np.isnan(actual) & np.isnan(rounded)
        return ~right & self.defined
