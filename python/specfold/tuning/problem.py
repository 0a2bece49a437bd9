"""All that a worker needs to judge candidates. It is plain data, and can be pickled."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..array import Array, to_dtype
from ..bundle import InputBundle
from ..errors import ArgumentError, InvalidError
from ..interop import is_array
from ..origin import Origin
from ..reflection import KernelInfo
from ..tuned.ranking import device_kind as device_kind
from ..values import simplify
from .space import varies

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Problem:
    source: InputBundle
    kernel: str
    device: str | None
    """A selector, which each worker resolves for itself."""
    arguments: list[Any]
    """None stands in for each argument that depends on the candidate."""
    arrays: dict[int, NDArray[Any]]
    """What the pointer parameters point to, by position."""
    reference: dict[int, NDArray[Any]]
    rtol: float | None
    atol: float | None
    warmup: int
    repeats: int
    drop: float | None
    timeout: float
    origin: Origin | None = None
    """That of `source`, whose pickle lacks it."""

    def describe(self) -> str:
        """The problem's size, as far as the arguments tell."""
        described = (
            f"{self.arrays[i].dtype}{list(self.arrays[i].shape)}"
            if i in self.arrays
            else _spell(value)
            for i, value in enumerate(self.arguments)
        )
        return f"({', '.join(described)})"

    def conditions(self) -> str:
        """A digest of what, besides the kernel, can make a candidate fail."""
        digest = hashlib.sha256(
            repr((self.describe(), self.rtol, self.atol, self.timeout)).encode()
        )
        for array in (*self.arrays.values(), *self.reference.values()):
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]


def _spell(value: Any) -> str:
    if value is None:
        return "_"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_spell, value))})"
    return f"0x{value.hex()}" if isinstance(value, bytes) else str(value)


def _to_host(array: Any) -> NDArray[Any]:
    if isinstance(array, Array):
        return array.numpy()
    if hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray):
        return np.from_dlpack(array, device="cpu")
    return np.asarray(memoryview(array) if isinstance(array, bytes) else array)


def split_arguments(
    kernel: KernelInfo, given: Sequence[Any]
) -> tuple[list[Any], dict[int, NDArray[Any]]]:
    """The arguments without the arrays, and host copies of those. One given twice stays one."""
    if len(given) != len(kernel.parameters):
        raise ArgumentError(
            f"kernel {kernel.name!r} takes {len(kernel.parameters)} arguments, not {len(given)}"
        )
    copies: dict[int, NDArray[Any]] = {}
    arrays = {}
    fixed: list[Any] = [None] * len(given)
    for i, (parameter, value) in enumerate(zip(kernel.parameters, given, strict=True)):
        subject = f"argument {i} of kernel {kernel.name!r}"
        if parameter.kind == "image":
            raise ArgumentError(f"{subject} is an image, which the tuner does not take")
        if parameter.kind in ("global_pointer", "constant_pointer"):
            if value is None:
                continue
            if not is_array(value):
                raise ArgumentError(f"{subject} must be an array")
            if id(value) not in copies:
                host = _to_host(value)
                copies[id(value)] = np.array(
                    host, to_dtype(host.dtype.newbyteorder("=")), order="C"
                )
            arrays[i] = copies[id(value)]
        elif parameter.kind == "structure" and "pointer" in dict(parameter.layout.leaves):
            raise ArgumentError(f"{subject} holds pointers, which cannot reach a worker process")
        elif not varies(value):
            # A worker could not import a class that the caller's script defines.
            fixed[i] = simplify(value, parameter.layout, None)
    return fixed, arrays


def read_reference(
    kernel: KernelInfo, arrays: Mapping[int, NDArray[Any]], given: Mapping[Any, Any]
) -> dict[int, NDArray[Any]]:
    if not isinstance(given, Mapping) or not given:
        raise InvalidError("the reference must map an argument's position or name to its output")
    positions = {parameter.name: i for i, parameter in enumerate(kernel.parameters)}
    reference = {}
    for key, value in given.items():
        position, expected = positions.get(key, key), _to_host(value)
        if position not in arrays:
            raise InvalidError(
                f"the reference names {key!r}, but the arrays are the arguments {list(arrays)}"
            )
        if expected.size != arrays[position].size:
            raise InvalidError(
                f"reference {key!r} has {expected.size} elements, not {arrays[position].size}"
            )
        reference[position] = expected.reshape(arrays[position].shape)
    return reference
