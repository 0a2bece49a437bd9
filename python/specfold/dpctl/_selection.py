"""Listing and choosing devices and platforms."""

from collections.abc import Sequence

from .._core import devices, sycl_devices, sycl_score
from . import enum_types
from ._device import SyclDevice, SyclPlatform, filter_word
from ._errors import SyclDeviceCreationError

_Backend = enum_types.backend_type | str
_Type = enum_types.device_type | str


def get_devices(
    backend: _Backend = enum_types.backend_type.all, device_type: _Type = enum_types.device_type.all
) -> tuple[SyclDevice, ...]:
    found = sycl_devices(
        filter_word(backend, enum_types.backend_type),
        filter_word(device_type, enum_types.device_type),
    )
    return tuple(map(SyclDevice, found))


def get_num_devices(
    backend: _Backend = enum_types.backend_type.all, device_type: _Type = enum_types.device_type.all
) -> int:
    return len(get_devices(backend, device_type))


def get_composite_devices() -> tuple[SyclDevice, ...]:
    return ()


def get_platforms() -> tuple[SyclPlatform, ...]:
    return tuple(dict.fromkeys(device.sycl_platform for device in get_devices()))


def lsplatform(verbosity: int = 0) -> None:
    for platform in get_platforms():
        platform.print_platform_info(verbosity)


def has_cpu_devices() -> bool:
    return True


def has_gpu_devices() -> bool:
    return bool(get_devices(device_type="gpu"))


def has_accelerator_devices() -> bool:
    return bool(get_devices(device_type="accelerator"))


def select_default_device() -> SyclDevice:
    return SyclDevice()


def select_cpu_device() -> SyclDevice:
    return SyclDevice("cpu")


def select_gpu_device() -> SyclDevice:
    return SyclDevice("gpu")


def select_accelerator_device() -> SyclDevice:
    return SyclDevice("accelerator")


def _aspect_names(given: str | Sequence[str]) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"aspects must be a string or a sequence of strings, not {given!r}")
    return [f"has_aspect_{name}" for name in names]


def select_device_with_aspects(
    required_aspects: str | Sequence[str], excluded_aspects: str | Sequence[str] | None = None
) -> SyclDevice:
    required = _aspect_names(required_aspects)
    excluded = _aspect_names(() if excluded_aspects is None else excluded_aspects)
    for device in map(SyclDevice, sorted(devices(), key=sycl_score, reverse=True)):
        present = {name for name in required + excluded if getattr(device, name)}
        if present.issuperset(required) and present.isdisjoint(excluded):
            return device
    raise SyclDeviceCreationError(
        f"no device has the aspects {required_aspects!r} without {excluded_aspects!r}"
    )
