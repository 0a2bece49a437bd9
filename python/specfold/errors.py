"""The exceptions. All derive from `Error`, and from the built-in one that they resemble."""

from enum import Enum


class ErrorCode(str, Enum):
    """SYCL's error codes, and `internal` for a fault in specfold. Each equals its name."""

    runtime = "runtime"
    kernel = "kernel"
    accessor = "accessor"
    nd_range = "nd_range"
    event = "event"
    kernel_argument = "kernel_argument"
    build = "build"
    invalid = "invalid"
    memory_allocation = "memory_allocation"
    platform = "platform"
    profiling = "profiling"
    feature_not_supported = "feature_not_supported"
    kernel_not_supported = "kernel_not_supported"
    backend_mismatch = "backend_mismatch"
    internal = "internal"

    def __str__(self) -> str:
        return self.value


class Error(Exception):
    """The message names the cause, and `code` its kind."""

    code = ErrorCode.runtime


class InvalidError(Error, ValueError):
    """A value, name or size that cannot be used."""

    code = ErrorCode.invalid


class UnknownNameError(InvalidError, KeyError):
    """No kernel or constant has this name, or several do."""

    __str__ = Exception.__str__  # KeyError would quote the message.


class ArgumentError(Error, TypeError, ValueError):
    """The arguments do not match the kernel's parameters."""

    code = ErrorCode.kernel_argument


class RangeError(Error, ValueError):
    """A global size, local size or offset that the kernel or device cannot run."""

    code = ErrorCode.nd_range


class BuildError(Error):
    """A module or source that cannot be read or compiled."""

    code = ErrorCode.build


class UnsupportedError(Error):
    """The device lacks something that the kernel or the call needs."""

    code = ErrorCode.feature_not_supported


class AllocationError(Error, MemoryError):
    """The device cannot give this much memory."""

    code = ErrorCode.memory_allocation


_CLASS_OF: dict[ErrorCode, type[Error]] = {
    ErrorCode.invalid: InvalidError,
    ErrorCode.kernel_argument: ArgumentError,
    ErrorCode.nd_range: RangeError,
    ErrorCode.build: BuildError,
    ErrorCode.feature_not_supported: UnsupportedError,
    ErrorCode.kernel_not_supported: UnsupportedError,
    ErrorCode.memory_allocation: AllocationError,
}


def error_for(name: str, message: str) -> Error:
    """The exception for one that the C++ library threw."""
    code = ErrorCode(name)
    error = _CLASS_OF.get(code, Error)(message)
    error.code = code
    return error
