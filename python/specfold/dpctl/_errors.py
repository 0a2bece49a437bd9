"""dpctl's exceptions. Unlike dpctl's own, each names its cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import Error


class SyclDeviceCreationError(Exception):
    """No device matches."""


class SyclSubDeviceCreationError(Exception):
    """The device cannot be divided that way."""


class SyclContextCreationError(Exception):
    """No context can be made of these arguments."""


class SyclQueueCreationError(Exception):
    """No queue can be made of these arguments."""


class SyclKernelSubmitError(Exception):
    """A launch or a barrier was refused."""


class SyclKernelInvalidRangeError(Exception):
    """A range does not have 1 to 3 dimensions."""


class SyclAsynchronousError(Exception):
    """A command failed after it was queued."""


class SyclKernelBundleCompilationError(Exception):
    """A module, source or constant cannot be built."""


class USMAllocationError(Exception):
    """The device cannot give this memory."""


@contextmanager
def raised_as(kind: type[Exception]) -> Iterator[None]:
    """Turns specfold's errors into the one that dpctl's callers catch."""
    try:
        yield
    except Error as error:
        raise kind(str(error)) from error


def require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
