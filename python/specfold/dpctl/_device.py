"""Devices, and the platforms and contexts that group them. Each of the three names the others."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from enum import Enum
from typing import Any, NamedTuple, NoReturn, SupportsInt

from .._core import Device, sycl_devices, sycl_filter_string, sycl_select, version
from . import enum_types
from ._descriptors import Descriptors
from ._errors import (
    SyclContextCreationError,
    SyclDeviceCreationError,
    SyclSubDeviceCreationError,
    raised_as,
    require,
)
from ._handle import Capsule, Handle
from .enum_types import memory_order, memory_scope, partition_property

_AFFINITY_DOMAINS = (
    "not_applicable",
    "numa",
    "L4_cache",
    "L3_cache",
    "L2_cache",
    "L1_cache",
    "next_partitionable",
)


def filter_word(given: Enum | str, kind: type[Enum]) -> str | None:
    """A back end or a device type as a filter string spells it; None for all."""
    if not isinstance(given, str | kind):
        raise TypeError(f"expected a string or a {kind.__name__}, not {type(given).__name__}")
    name = given.strip().lower() if isinstance(given, str) else given.name
    return None if name == "all" else name


class _Part(NamedTuple):
    """A sub-device is a number of the CPU's threads, not a set of its cores."""

    parent: SyclDevice
    scheme: partition_property
    units: int


class SyclDevice(Descriptors, Handle):
    """The default device, the best that a filter string accepts, or a `specfold.Device`."""

    _part: _Part | None = None

    def __init__(self, arg: SyclDevice | Device | str | None = None) -> None:
        with raised_as(SyclDeviceCreationError):
            if isinstance(arg, SyclDevice):
                self._native, self._part = arg._native, arg._part
            elif isinstance(arg, Device):
                self._native = arg
            elif isinstance(arg, str):
                self._native = sycl_select(arg)
            elif arg is None:
                self._native = Device()
            else:
                raise TypeError(f"expected a filter string or a device, not {type(arg).__name__}")

    @property
    def sycl_platform(self) -> SyclPlatform:
        return SyclPlatform(self)

    @property
    def filter_string(self) -> str:
        return self.get_filter_string()

    def get_filter_string(
        self, include_backend: bool = True, include_device_type: bool = True
    ) -> str:
        if self._part:
            raise ValueError("no filter string names a sub-device")
        return sycl_filter_string(self._native, bool(include_backend), bool(include_device_type))

    def get_device_id(self) -> int:
        """The position in `get_devices()`."""
        return int(self.get_filter_string(include_backend=False, include_device_type=False))

    def print_device_info(self) -> None:
        print(f"    Name            {self.name}")
        print(f"    Driver version  {self.driver_version}")
        print(f"    Vendor          {self.vendor}")
        print(f"    Filter string   {self.get_unpartitioned_parent_device().filter_string}\n")

    # Sub-devices.

    partition_affinity_domains: tuple[str, ...] = ()
    partition_type_affinity_domain = "not_applicable"

    @property
    def max_compute_units(self) -> int:
        return self._part.units if self._part else self._native.compute_units

    @property
    def parent_device(self) -> SyclDevice | None:
        return self._part.parent if self._part else None

    def get_unpartitioned_parent_device(self) -> SyclDevice:
        return SyclDevice(self._native)

    @property
    def partition_type_property(self) -> partition_property:
        return self._part.scheme if self._part else partition_property.no_partition

    @property
    def partition_max_sub_devices(self) -> int:
        units = self.max_compute_units
        return units if self._native.abilities.runs_on_host and units > 1 else 0

    @property
    def partition_properties(self) -> tuple[partition_property, ...]:
        if not self.partition_max_sub_devices:
            return ()
        return partition_property.partition_equally, partition_property.partition_by_counts

    def create_sub_devices(
        self, *, partition: SupportsInt | Collection[SupportsInt] | str
    ) -> tuple[SyclDevice, ...]:
        """`partition` is the compute units of every part, or a list with those of each."""
        if isinstance(partition, str):
            if partition not in _AFFINITY_DOMAINS:
                raise ValueError(f"{partition!r} is not one of {', '.join(_AFFINITY_DOMAINS)}")
            raise SyclSubDeviceCreationError("specfold divides no device by affinity domain")
        room = self.partition_max_sub_devices
        if isinstance(partition, Collection):
            if len(partition) == 0:
                raise ValueError("the list of counts is empty")
            scheme, counts = partition_property.partition_by_counts, list(map(int, partition))
        else:
            scheme, units = partition_property.partition_equally, int(partition)
            counts = [units] * (room // units if units > 0 else 0)
        if not counts or min(counts) <= 0 or sum(counts) > room:
            raise SyclSubDeviceCreationError(
                f"{self._native.id} has {room} compute units to divide, and cannot give {partition}"
            )
        parts = tuple(SyclDevice(self) for _ in counts)
        for part, units in zip(parts, counts, strict=True):
            part._part = _Part(self, scheme, units)
        return parts

    # No device is made of others, or reaches another's `device` memory.

    composite_device = None

    def component_devices(self) -> tuple[SyclDevice, ...]:
        return ()

    def can_access_peer(self, peer: SyclDevice, value: str = "access_supported") -> bool:
        require(value, str, "value")
        if value not in ("access_supported", "atomics_supported"):
            raise ValueError(
                f"value must be 'access_supported' or 'atomics_supported', not {value!r}"
            )
        require(peer, SyclDevice, "peer")
        return False

    def enable_peer_access(self, peer: SyclDevice) -> NoReturn:
        require(peer, SyclDevice, "peer")
        raise ValueError("specfold has no peer access; copy with copy_from_device")

    disable_peer_access = enable_peer_access

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SyclDevice)
            and self._native == other._native
            and self._part is other._part
        )

    def __hash__(self) -> int:
        return hash(self._native.id)

    def __repr__(self) -> str:
        return f"<dpctl.SyclDevice [{self.backend}, {self.device_type}, {self.name}]>"


class SyclPlatform(Handle):
    """specfold's CPU, its NVIDIA GPUs, or the devices of another OpenCL driver."""

    def __init__(self, arg: SyclPlatform | SyclDevice | str | None = None) -> None:
        try:
            device = arg._device if isinstance(arg, SyclPlatform) else SyclDevice(arg)
        except (SyclDeviceCreationError, TypeError) as error:
            raise ValueError(str(error)) from error
        self._device: SyclDevice = device
        self.backend = device.backend
        self.name = device._traits.platform_name or "specfold"
        self.vendor = device._traits.platform_vendor or "specfold"
        self.version = device._traits.platform_version or version

    def get_devices(
        self, device_type: enum_types.device_type | str = enum_types.device_type.all
    ) -> tuple[SyclDevice, ...]:
        found = sycl_devices(self.backend.name, filter_word(device_type, enum_types.device_type))
        return tuple(device for device in map(SyclDevice, found) if device.sycl_platform == self)

    def get_composite_devices(self) -> tuple[SyclDevice, ...]:
        return ()

    @property
    def default_context(self) -> SyclContext:
        return SyclContext(self.get_devices())

    def print_platform_info(self, verbosity: int = 0) -> None:
        """One line; at 1 a table, and at 2 the devices too."""
        if verbosity not in (0, 1, 2):
            warnings.warn(f"verbosity is 0, 1 or 2, not {verbosity!r}", stacklevel=2)
        if verbosity not in (1, 2):
            print(self.name, self.version)
            return
        devices = self.get_devices()
        print(f"    Name        {self.name}")
        print(f"    Version     {self.version}")
        print(f"    Vendor      {self.vendor}")
        print(f"    Backend     {self.backend.name}")
        print(f"    Num Devices {len(devices)}\n")
        for device in devices if verbosity == 2 else ():
            device.print_device_info()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyclPlatform) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[object, ...]:
        return self.backend, self.name, self.version

    def __repr__(self) -> str:
        return f"<dpctl.SyclPlatform [{self.name}, {self.backend.name}, {self.version}]>"


def _common(name: str) -> Any:
    """The members of a list that each of a context's devices has."""

    def get(self: SyclContext) -> tuple[Enum, ...]:
        first, *others = (getattr(device, name) for device in self.get_devices())
        return tuple(member for member in first if all(member in other for other in others))

    return property(get)


class SyclContext(Handle):
    """Two contexts of the same devices are equal."""

    def __init__(
        self, arg: SyclContext | SyclDevice | Sequence[SyclDevice] | Capsule | str | None = None
    ) -> None:
        given = arg.take() if isinstance(arg, Capsule) else arg
        self._devices: tuple[SyclDevice, ...]
        if isinstance(given, SyclContext):
            self._devices = given._devices
        elif isinstance(given, list | tuple):
            for device in given:
                require(device, SyclDevice, "each member of a context")
            if not given:
                raise SyclContextCreationError("a context needs a device")
            self._devices = tuple(given)
        else:
            try:
                self._devices = (SyclDevice(given),)  # type: ignore[arg-type]
            except SyclDeviceCreationError as error:
                raise SyclContextCreationError(str(error)) from error

    def get_devices(self) -> tuple[SyclDevice, ...]:
        return self._devices

    @property
    def device_count(self) -> int:
        return len(self._devices)

    @property
    def sycl_platform(self) -> SyclPlatform:
        return self._devices[0].sycl_platform

    atomic_memory_order_capabilities: tuple[memory_order, ...] = _common(
        "atomic_memory_order_capabilities"
    )
    atomic_memory_scope_capabilities: tuple[memory_scope, ...] = _common(
        "atomic_memory_scope_capabilities"
    )
    atomic_fence_order_capabilities: tuple[memory_order, ...] = _common(
        "atomic_fence_order_capabilities"
    )
    atomic_fence_scope_capabilities: tuple[memory_scope, ...] = _common(
        "atomic_fence_scope_capabilities"
    )

    def _holds(self, device: SyclDevice) -> bool:
        """A context serves its devices' sub-devices too."""
        parent = device.parent_device
        return device in self._devices or (parent is not None and self._holds(parent))

    def _get_capsule(self) -> Capsule:
        return Capsule(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyclContext) and self._devices == other._devices

    def __hash__(self) -> int:
        return hash(self._devices)

    def __repr__(self) -> str:
        return f"<dpctl.SyclContext of {', '.join(device.name for device in self._devices)}>"
