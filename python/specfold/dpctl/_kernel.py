"""Executable bundles and their kernels."""

from .._core import Kernel
from ..bundle import ExecutableBundle
from ..reflection import KernelReport
from ._device import Handle
from ._errors import SyclKernelBundleCompilationError, raised_as, require


class SyclKernel(Handle):
    """Compiled at its first launch, or when a property needs its code."""

    compile_num_sub_groups = 0

    def __init__(self, native: Kernel, name: str) -> None:
        self._native, self._name = native, name
        self._parameters = native.info.parameters

    def get_function_name(self) -> str:
        return self._name

    def get_num_args(self) -> int:
        return self.num_args

    @property
    def num_args(self) -> int:
        return len(self._parameters)

    @property
    def work_group_size(self) -> int:
        return self._report().max_group_size

    @property
    def preferred_work_group_size_multiple(self) -> int:
        return self._report().vector_width

    @property
    def private_mem_size(self) -> int:
        return self._report().private_memory_bytes

    @property
    def max_sub_group_size(self) -> int:
        return self._report().sub_group_size

    @property
    def max_num_sub_groups(self) -> int:
        return -(-self.work_group_size // self.max_sub_group_size)

    @property
    def compile_sub_group_size(self) -> int:
        return self._native.info.required_sub_group_size or 0

    def _report(self) -> KernelReport:
        with raised_as(SyclKernelBundleCompilationError):
            return self._native.report


class SyclKernelBundle(Handle):
    """Kernels for one device, with their constants frozen."""

    def __init__(self, native: ExecutableBundle) -> None:
        self._native = native

    def has_sycl_kernel(self, kernel_name: str) -> bool:
        require(kernel_name, str, "kernel_name")
        return kernel_name in self._native

    def get_sycl_kernel(self, kernel_name: str) -> SyclKernel:
        """An unknown name is a ValueError that lists the kernels."""
        require(kernel_name, str, "kernel_name")
        return SyclKernel(self._native[kernel_name], kernel_name)
