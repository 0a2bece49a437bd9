"""dpctl's names for loading, specializing and running kernels: `import specfold.dpctl as dpctl`."""

from .. import __version__ as __version__
from . import memory, program, utils
from ._arguments import LocalAccessor, RawKernelArg, WorkGroupMemory
from ._device import SyclContext, SyclDevice, SyclPlatform
from ._errors import (
    SyclAsynchronousError,
    SyclContextCreationError,
    SyclDeviceCreationError,
    SyclKernelInvalidRangeError,
    SyclKernelSubmitError,
    SyclQueueCreationError,
    SyclSubDeviceCreationError,
)
from ._event import SyclEvent
from ._queue import SyclQueue, get_device_cached_queue
from ._selection import (
    get_composite_devices,
    get_devices,
    get_num_devices,
    get_platforms,
    has_accelerator_devices,
    has_cpu_devices,
    has_gpu_devices,
    lsplatform,
    select_accelerator_device,
    select_cpu_device,
    select_default_device,
    select_device_with_aspects,
    select_gpu_device,
)
from ._timer import SyclTimer
from .enum_types import (
    backend_type,
    device_type,
    event_status_type,
    fp_config,
    global_mem_cache_type,
    local_mem_type,
    memory_order,
    memory_scope,
    partition_property,
)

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
    "SyclPlatform",
    "SyclQueue",
    "SyclQueueCreationError",
    "SyclSubDeviceCreationError",
    "SyclTimer",
    "WorkGroupMemory",
    "backend_type",
    "device_type",
    "event_status_type",
    "fp_config",
    "get_composite_devices",
    "get_device_cached_queue",
    "get_devices",
    "get_num_devices",
    "get_platforms",
    "global_mem_cache_type",
    "has_accelerator_devices",
    "has_cpu_devices",
    "has_gpu_devices",
    "local_mem_type",
    "lsplatform",
    "memory",
    "memory_order",
    "memory_scope",
    "partition_property",
    "program",
    "select_accelerator_device",
    "select_cpu_device",
    "select_default_device",
    "select_device_with_aspects",
    "select_gpu_device",
    "utils",
]
