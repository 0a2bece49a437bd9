"""dpctl's enumerations, with its numbers."""

from enum import Enum


class backend_type(Enum):
    all = 1
    cuda = 2
    hip = 3
    level_zero = 4
    opencl = 5


class device_type(Enum):
    all = 1
    accelerator = 2
    automatic = 3
    cpu = 4
    custom = 5
    gpu = 6


class event_status_type(Enum):
    unknown_status = 1
    submitted = 2
    running = 3
    complete = 4
