"""Filter strings: `backend:device_type:index`, with commas between alternatives."""

from __future__ import annotations

from typing import NamedTuple

from .._core import Device, devices
from ..errors import InvalidError

_BACKENDS = ("opencl", "level_zero", "cuda", "hip")
_TYPES_BEST_FIRST = ("gpu", "cpu", "accelerator")


def backend_of(device: Device) -> str:
    """The built-in CPU device passes for the first OpenCL one, as scripts expect of a CPU."""
    return "cuda" if device.backend == "cuda" else "opencl"


def preference(device: Device) -> int:
    """Lower is better."""
    return _TYPES_BEST_FIRST.index(device.type)


class Filter(NamedTuple):
    backend: str | None = None
    type: str | None = None
    position: int | None = None

    @staticmethod
    def parse(text: str) -> Filter:
        words = [word for word in text.split(":") if word]
        backends = [word for word in words if word in _BACKENDS]
        types = [word for word in words if word in _TYPES_BEST_FIRST]
        positions = [int(word) for word in words if word.isdecimal()]
        if not words or len(words) != bool(backends) + bool(types) + bool(positions):
            raise InvalidError(f"the filter {text!r} is not backend:device_type:index")
        return Filter(
            min(backends, default=None), min(types, default=None), min(positions, default=None)
        )

    def devices(self) -> list[Device]:
        found = [
            device
            for device in devices()
            if self.backend in (None, backend_of(device)) and self.type in (None, device.type)
        ]
        return found if self.position is None else found[self.position : self.position + 1]


def select(text: str) -> Device:
    """The best device that any alternative accepts."""
    filters = [Filter.parse(part) for part in text.split(",")]
    backend, kind, position = filters[0]
    if len(filters) == 1 and backend in (None, "opencl") and kind == "cpu" and not position:
        return Device("cpu")  # This starts no driver.
    accepted = [device for part in filters for device in part.devices()]
    if not accepted:
        present = ", ".join(f"{backend_of(device)}:{device.type}" for device in devices())
        raise InvalidError(f"no device matches {text!r}; the devices are {present}")
    return min((device for device in devices() if device in accepted), key=preference)
