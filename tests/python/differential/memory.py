"""The buffers of a case: what they hold, and which view of each the kernel is given."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import specfold as sf

Memory = dict[str, np.ndarray]  # By allocation, the part of it that holds data.

DTYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"}
DTYPES |= {"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
MARGIN = 64  # Elements of noise on both sides of the data, where stray accesses show.


@dataclass(frozen=True)
class Buffer:
    """All ranges are in the kernel's indices, which it has after moving the pointer it is given."""

    name: str
    element: str
    used: range
    content: Literal["noise", "zeros", "permutation", "flat"] = "noise"
    # What of the contents is the same in whatever order work-items run.
    check: Literal["input", "exact", "sorted", "sum", "nothing"] = "exact"
    view: range | None = None  # Where it leaves the data, the memory is never touched.
    alias_of: str | None = None

    @property
    def allocation(self) -> str:
        return self.alias_of or self.name

    @property
    def given(self) -> range:
        return self.view or self.used

    @property
    def filled(self) -> range:
        return range(self.used.start - MARGIN, self.used.stop + MARGIN)

    @property
    def allocated(self) -> range:
        filled, given = self.filled, self.given
        return range(min(filled.start, given.start), max(filled.stop, given.stop))

    @property
    def parameter(self) -> str:
        return f"global {'const ' * (self.check == 'input')}{self.element}* {self.name}"

    def within_allocation(self, part: range) -> slice:
        return slice(part.start - self.allocated.start, part.stop - self.allocated.start)

    def view_address(self, data: np.ndarray) -> int:
        return data.ctypes.data + (self.given.start - self.filled.start) * data.itemsize

    def draw(self, bits: np.random.BitGenerator) -> np.ndarray:
        dtype, count = np.dtype(DTYPES[self.element]), len(self.filled)
        data = bits.random_raw(count * dtype.itemsize // 8 + 1).view(dtype)[:count]
        used = data[MARGIN:-MARGIN]
        if self.content == "permutation":
            used[:] = np.argsort(used, kind="stable")
        elif self.content != "noise":
            used[:] = used[0] | 1 if self.content == "flat" else 0
        return data

    def place(self, queue: sf.Queue, data: np.ndarray, in_numpy: bool) -> sf.Array | np.ndarray:
        filled = self.within_allocation(self.filled)
        if in_numpy:
            array = np.empty(len(self.allocated), data.dtype)
            array[filled] = data
        else:
            array = queue.empty(len(self.allocated), data.dtype)
            queue.copy(array[filled], data)
        return array

    def argument(self, queue: sf.Queue, array: sf.Array | np.ndarray) -> object:
        return array[self.within_allocation(self.given)]

    def contents(self, array: sf.Array | np.ndarray) -> np.ndarray:
        return np.asarray(array[self.within_allocation(self.filled)])

    def difference(self, array: sf.Array | np.ndarray, expected: np.ndarray) -> str | None:
        if self.check in ("input", "nothing"):
            return None
        got = self.contents(array)
        if self.check == "sum":
            got, expected = got.sum(dtype=got.dtype), expected.sum(dtype=got.dtype)
            return None if got == expected else f"{self.name} sums to {got}, not {expected}"
        if self.check == "sorted":
            got, expected = np.sort(got), np.sort(expected)
        if not len(wrong := np.flatnonzero(got != expected)):
            return None
        at = wrong[0]
        place = f"{self.name}[{self.filled[at]}]"
        return f"{place} is {got[at]}, not {expected[at]} ({len(wrong)} differ)"
