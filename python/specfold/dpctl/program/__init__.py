"""Building kernel bundles from SPIR-V and OpenCL C."""

import shlex
import warnings
from typing import Any, NoReturn

from ...bundle import load, load_source
from .._errors import SyclKernelBundleCompilationError, raised_as, require
from .._kernel import SyclKernel, SyclKernelBundle
from .._queue import SyclQueue
from . import utils
from ._constant import SpecializationConstant

__all__ = [
    "SpecializationConstant",
    "SyclKernel",
    "SyclKernelBundle",
    "SyclKernelBundleCompilationError",
    "create_kernel_bundle_from_source",
    "create_kernel_bundle_from_spirv",
    "create_kernel_bundle_from_sycl_source",
    "create_program_from_source",
    "create_program_from_spirv",
    "is_sycl_source_compilation_available",
    "utils",
]


def create_kernel_bundle_from_spirv(
    q: SyclQueue,
    IL: Any,
    copts: str = "",
    specializations: list[SpecializationConstant] | None = None,
) -> SyclKernelBundle:
    """`IL` is the module's bytes. `copts` are a driver's hints, and are ignored."""
    require(q, SyclQueue, "q")
    require(copts, str, "copts")
    specializations = [] if specializations is None else specializations
    require(specializations, list, "specializations")
    for constant in specializations:
        require(constant, SpecializationConstant, "each specialization")
    with raised_as(SyclKernelBundleCompilationError):
        source = load(memoryview(IL))
        for constant in specializations:
            constant._apply(source)
        return SyclKernelBundle(source.build(q._native.device))


def create_kernel_bundle_from_source(q: SyclQueue, src: str, copts: str = "") -> SyclKernelBundle:
    """Compiles OpenCL C, for any device."""
    require(q, SyclQueue, "q")
    require(src, str, "src")
    require(copts, str, "copts")
    with raised_as(SyclKernelBundleCompilationError):
        return SyclKernelBundle(load_source(src, shlex.split(copts)).build(q._native.device))


def is_sycl_source_compilation_available() -> bool:
    return False


def create_kernel_bundle_from_sycl_source(
    q: SyclQueue,
    source: str,
    headers: object = None,
    registered_names: object = None,
    copts: object = None,
) -> NoReturn:
    raise SyclKernelBundleCompilationError(
        "specfold does not compile SYCL source; compile it to SPIR-V with DPC++ first"
    )


def _warn_of_old_name(old: str, new: str) -> None:
    warnings.warn(f"{old} is deprecated; use {new}", DeprecationWarning, stacklevel=3)


def create_program_from_spirv(q: SyclQueue, IL: Any, copts: str = "") -> SyclKernelBundle:
    _warn_of_old_name("create_program_from_spirv", "create_kernel_bundle_from_spirv")
    return create_kernel_bundle_from_spirv(q, IL, copts)


def create_program_from_source(q: SyclQueue, src: str, copts: str = "") -> SyclKernelBundle:
    _warn_of_old_name("create_program_from_source", "create_kernel_bundle_from_source")
    return create_kernel_bundle_from_source(q, src, copts)


_OLD_CLASSES = {
    "SyclProgram": SyclKernelBundle,
    "SyclProgramCompilationError": SyclKernelBundleCompilationError,
}


def __getattr__(name: str) -> Any:
    if name not in _OLD_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _warn_of_old_name(name, _OLD_CLASSES[name].__name__)
    return _OLD_CLASSES[name]
