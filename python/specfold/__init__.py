"""Runs SPIR-V kernels on CPUs and GPUs with their specialization constants compiled in."""

from importlib import import_module

from . import _core
from ._core import (
    Device,
    Event,
    Kernel,
    Local,
    Sampler,
    cache_statistics,
    clear_disk_cache,
    devices,
    disassemble,
    disk_cache_info,
    find_allocation,
    unavailable_devices,
)
from .errors import (
    AllocationError,
    ArgumentError,
    BuildError,
    Error,
    ErrorCode,
    InvalidError,
    RangeError,
    UnknownNameError,
    UnsupportedError,
)
from .events import UserEvent

__version__ = _core.version
__all__ = [
    "AllocationError",
    "ArgumentError",
    "Array",
    "BuildError",
    "Device",
    "Error",
    "ErrorCode",
    "Event",
    "ExecutableBundle",
    "Image",
    "InputBundle",
    "InvalidError",
    "Kernel",
    "Local",
    "Queue",
    "RangeError",
    "Sampler",
    "UnknownNameError",
    "UnsupportedError",
    "UserEvent",
    "cache_statistics",
    "clear_disk_cache",
    "compile_source",
    "devices",
    "disassemble",
    "disk_cache_info",
    "find_allocation",
    "join",
    "link",
    "load",
    "load_source",
    "tune",
    "unavailable_devices",
]

# NumPy takes longer to import than all the rest, and `typing` as long as the library itself.
TYPE_CHECKING = False
_SUBMODULES = ("bundle", "reflection")
_MODULE_OF = {
    **dict.fromkeys(
        (
            "ExecutableBundle",
            "InputBundle",
            "compile_source",
            "join",
            "link",
            "load",
            "load_source",
        ),
        ".bundle",
    ),
    "Array": ".array",
    "Image": ".image",
    "Queue": ".queue",
    "tune": ".tuning",
}

if TYPE_CHECKING:
    from .array import Array
    from .bundle import ExecutableBundle, InputBundle, compile_source, join, link, load, load_source
    from .image import Image
    from .queue import Queue
    from .tuning import tune
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f".{name}", __name__)
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(_MODULE_OF[name], __name__), name)
        return found

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
