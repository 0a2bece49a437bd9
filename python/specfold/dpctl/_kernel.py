"""Executable bundles and their kernels."""

from .._core import Kernel
from ..bundle import ExecutableBundle
from ..reflection import KernelLimits
from ._errors import SyclKernelBundleCompilationError, raised_as, require
from ._handle import Handle


class SyclKernel(Handle):
    """Compiled at its first launch, or when the size of its sub-groups is asked for."""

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
        return self._limits().max_group_size

    @property
    def preferred_work_group_size_multiple(self) -> int:
        return self._limits().preferred_group_multiple

    @property
    def private_mem_size(self) -> int:
        return self._limits().private_memory_bytes

    @property
    def max_sub_group_size(self) -> int:
        with raised_as(SyclKernelBundleCompilationError):
            return self._native.report.sub_group_size

    @property
    def max_num_sub_groups(self) -> int:
        return -(-self.work_group_size // self.max_sub_group_size)

    @property
    def compile_sub_group_size(self) -> int:
        return self._limits().required_sub_group_size or 0

    def _limits(self) -> KernelLimits:
        with raised_as(SyclKernelBundleCompilationError):
            return self._native.limits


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
