"""Plain records that describe modules, kernels, devices and events."""

import os
import struct
from typing import NamedTuple

Number = bool | int | float

_STRUCT_LETTER = {
    "bool": "?",
    "i8": "b",
    "i16": "h",
    "i32": "i",
    "i64": "q",
    "f16": "e",
    "f32": "f",
    "f64": "d",
    "pointer": "P",
}


class Leaf(NamedTuple):
    """One scalar inside a value. Integers have no sign: "i32" is `int` and `unsigned`."""

    type: str
    offset: int


class Layout(NamedTuple):
    """How a value lies in memory. Bytes that no leaf covers are padding."""

    spelling: str
    size: int
    alignment: int
    leaves: tuple[Leaf, ...]

    def decode(self, data: bytes) -> Number | tuple[Number, ...]:
        """The scalar in `data`, or a composite's leaves. Integers are read as signed."""
        values: list[Number] = [
            struct.unpack_from(_STRUCT_LETTER[leaf.type], data[leaf.offset : leaf.offset + 8])[0]
            for leaf in self.leaves
        ]
        return values[0] if self.spelling in _STRUCT_LETTER else tuple(values)


class Parameter(NamedTuple):
    """`written` is false only where the kernel provably never writes through the pointer.

    `type_name` is as in the source, such as "uint*", or empty when the module does not tell.
    `type_qualifiers` holds those of "const", "restrict" and "volatile" that a pointer has.
    """

    name: str
    kind: str
    layout: Layout
    element: str | None
    written: bool
    type_name: str = ""
    address_qualifier: str = "private"
    access_qualifier: str = "none"
    type_qualifiers: tuple[str, ...] = ()

    @property
    def type(self) -> str:
        return self.layout.spelling

    def __repr__(self) -> str:
        return f"<Parameter {self.type} {self.name}".rstrip() + ">"


class KernelInfo(NamedTuple):
    name: str
    raw_name: str
    parameters: tuple[Parameter, ...]
    required_group_size: tuple[int, int, int] | None
    required_sub_group_size: int | None


class ConstantInfo(NamedTuple):
    """`ids` has the SpecId of each leaf, and `kernels` the raw names of the constant's readers."""

    name: str
    raw_name: str
    layout: Layout
    ids: tuple[int, ...]
    default_bytes: bytes
    kernels: tuple[str, ...]

    @property
    def id(self) -> int:
        """The SpecId of a scalar, or of a composite's first leaf."""
        return self.ids[0]

    @property
    def type(self) -> str:
        return self.layout.spelling

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def default(self) -> Number | tuple[Number, ...]:
        return self.layout.decode(self.default_bytes)

    def __repr__(self) -> str:
        return (
            f"ConstantInfo(ids={self.ids}, name={self.name!r}, type={self.type!r}, "
            f"default={self.default}, kernels={self.kernels})"
        )


class KernelReport(NamedTuple):
    """What the compiler made of a kernel. `fallback_reason` says why a CPU kernel has one lane.

    `variant` says how the code that was chosen differs from the first; it is empty for the first.
    """

    vector_width: int
    fallback_reason: str
    sub_group_size: int
    max_group_size: int
    local_memory_bytes: int
    private_memory_bytes: int
    variant: str = ""


class KernelLimits(NamedTuple):
    """What every launch can count on. `Local` arguments may take the rest of local memory."""

    max_group_size: int
    preferred_group_multiple: int
    local_memory_bytes: int
    private_memory_bytes: int
    required_group_size: tuple[int, int, int] | None
    required_sub_group_size: int | None


class SpirvModule(NamedTuple):
    kernels: tuple[str, ...]
    binary: bytes


class EventTimes(NamedTuple):
    """Nanoseconds on the device's clock."""

    submitted: int
    started: int
    ended: int

    @property
    def seconds(self) -> float:
        """How long the command ran."""
        return (self.ended - self.started) * 1e-9


class CacheStatistics(NamedTuple):
    """Each miss is one compilation of one kernel."""

    memory_hits: int
    disk_hits: int
    misses: int
    compile_seconds: float


class DiskCacheInfo(NamedTuple):
    """`folder` is None when the cache is off."""

    folder: os.PathLike[str] | None
    entries: int
    bytes: int
    max_bytes: int


class DeviceTraits(NamedTuple):
    """What OpenCL and SYCL programs ask of a device. `<specfold/device_traits.hpp>` explains it."""

    platform_name: str
    platform_vendor: str
    platform_version: str
    device_version: str
    vendor_id: int
    max_sub_groups: int
    sub_groups_progress_independently: bool
    max_parameter_bytes: int
    buffer_alignment: int
    timer_resolution: int
    has_dedicated_local_memory: bool
    preferred_vector_widths: tuple[int, ...]
    native_vector_widths: tuple[int, ...]
    half_features: int
    float_features: int
    double_features: int
    atomic_features: int
    fence_features: int


class Unavailable(NamedTuple):
    name: str
    reason: str
