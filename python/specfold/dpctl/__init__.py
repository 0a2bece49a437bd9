"""dpctl's names for loading, specializing and running kernels: `import specfold.dpctl as dpctl`."""

from .. import __version__ as __version__
from . import memory, program
from ._arguments import LocalAccessor, RawKernelArg, WorkGroupMemory
from ._device import SyclContext, SyclDevice
from ._errors import (
    SyclAsynchronousError,
    SyclContextCreationError,
    SyclDeviceCreationError,
    SyclKernelInvalidRangeError,
    SyclKernelSubmitError,
    SyclQueueCreationError,
)
from ._event import SyclEvent
from ._queue import SyclQueue, get_device_cached_queue
from ._selection import (
    get_devices,
    get_num_devices,
    has_accelerator_devices,
    has_cpu_devices,
    has_gpu_devices,
    select_accelerator_device,
    select_cpu_device,
    select_default_device,
    select_device_with_aspects,
    select_gpu_device,
)
from ._timer import SyclTimer
from .enum_types import backend_type, device_type, event_status_type

__all__ = [
    "LocalAccessor",
    "RawKernelArg",
    "SyclAsynchronousError",
    "SyclContext",
    "SyclContextCreationError",
    "SyclDevice",
    "SyclDeviceCreationError",
    "SyclEvent",
    "SyclKernelInvalidRangeError",
    "SyclKernelSubmitError",
    "SyclQueue",
    "SyclQueueCreationError",
    "SyclTimer",
    "WorkGroupMemory",
    "backend_type",
    "device_type",
    "event_status_type",
    "get_device_cached_queue",
    "get_devices",
    "get_num_devices",
    "has_accelerator_devices",
    "has_cpu_devices",
    "has_gpu_devices",
    "memory",
    "program",
    "select_accelerator_device",
    "select_cpu_device",
    "select_default_device",
    "select_device_with_aspects",
    "select_gpu_device",
]
