"""Devices, and contexts, which are only lists of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core import Device, sycl_aspect, sycl_backend, sycl_filter_string, sycl_select
from . import enum_types
from ._errors import SyclContextCreationError, SyclDeviceCreationError, raised_as, require


class Handle:
    def addressof_ref(self) -> int:
        """A number that identifies this object. It is not a handle of the C interface."""
        return id(self)


class Capsule:
    """Stands in for a PyCapsule, which dpctl itself would mistake for a SYCL object."""

    def __init__(self, held: object) -> None:
        self._held = held

    def peek(self) -> object:
        if self._held is None:
            raise TypeError("the capsule has been used already")
        return self._held

    def take(self) -> object:
        held, self._held = self.peek(), None
        return held


def _forward(name: str) -> Any:
    return property(lambda self: getattr(self._native, name))


class SyclDevice(Handle):
    """The default device, the best that a filter string accepts, or a `specfold.Device`."""

    def __init__(self, arg: SyclDevice | Device | str | None = None) -> None:
        self._native: Device
        with raised_as(SyclDeviceCreationError):
            if isinstance(arg, SyclDevice):
                self._native = arg._native
            elif isinstance(arg, Device):
                self._native = arg
            elif isinstance(arg, str):
                self._native = sycl_select(arg)
            elif arg is None:
                self._native = Device()
            else:
                raise TypeError(f"expected a filter string or a device, not {type(arg).__name__}")

    name: str = _forward("name")
    vendor: str = _forward("vendor")
    driver_version: str = _forward("driver_version")
    max_compute_units: int = _forward("compute_units")
    max_work_group_size: int = _forward("max_group_size")
    global_mem_size: int = _forward("global_memory_bytes")
    local_mem_size: int = _forward("local_memory_bytes")
    max_mem_alloc_size: int = _forward("max_allocation_bytes")
    max_work_item_dims = 3
    parent_device = None

    @property
    def backend(self) -> enum_types.backend_type:
        return enum_types.backend_type[sycl_backend(self._native)]

    @property
    def device_type(self) -> enum_types.device_type:
        return enum_types.device_type[self._native.type]

    @property
    def is_cpu(self) -> bool:
        return self._native.type == "cpu"

    @property
    def is_gpu(self) -> bool:
        return self._native.type == "gpu"

    @property
    def is_accelerator(self) -> bool:
        return self._native.type == "accelerator"

    @property
    def max_work_item_sizes1d(self) -> tuple[int, ...]:
        return self._native.max_group_extents[0::-1]

    @property
    def max_work_item_sizes2d(self) -> tuple[int, ...]:
        return self._native.max_group_extents[1::-1]

    @property
    def max_work_item_sizes3d(self) -> tuple[int, ...]:
        return self._native.max_group_extents[2::-1]

    @property
    def sub_group_sizes(self) -> list[int]:
        return list(self._native.sub_group_sizes)

    @property
    def filter_string(self) -> str:
        return self.get_filter_string()

    def get_filter_string(
        self, include_backend: bool = True, include_device_type: bool = True
    ) -> str:
        return sycl_filter_string(self._native, bool(include_backend), bool(include_device_type))

    def can_compile(self, language: str) -> bool:
        if language not in ("spirv", "spv", "opencl", "ocl", "sycl"):
            raise ValueError(f"unknown source language {language!r}")
        return language != "sycl"

    def print_device_info(self) -> None:
        print(f"    Name            {self.name}")
        print(f"    Driver version  {self.driver_version}")
        print(f"    Vendor          {self.vendor}")
        print(f"    Filter string   {self.filter_string}\n")

    def __getattr__(self, name: str) -> bool:
        aspect = name.removeprefix("has_aspect_")
        if aspect == name or (present := sycl_aspect(self._native, aspect)) is None:
            raise AttributeError(f"a SyclDevice has no attribute {name!r}")
        return present

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyclDevice) and self._native == other._native

    def __hash__(self) -> int:
        return hash(self._native.id)

    def __repr__(self) -> str:
        return f"<dpctl.SyclDevice [{self.backend}, {self.device_type}, {self.name}]>"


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

    def _get_capsule(self) -> Capsule:
        return Capsule(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SyclContext) and self._devices == other._devices

    def __hash__(self) -> int:
        return hash(self._devices)

    def __repr__(self) -> str:
        return f"<dpctl.SyclContext of {', '.join(device.name for device in self._devices)}>"
