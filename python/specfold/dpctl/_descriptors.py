"""What a device says of itself: the runtime's data, under SYCL's names."""

from __future__ import annotations

import functools
import operator
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

from .._core import Device, sycl_aspect, sycl_backend, sycl_score, version
from ..reflection import DeviceTraits
from . import enum_types
from .enum_types import fp_config, memory_order, memory_scope

_Name = TypeVar("_Name")

# Each with the bits of `<specfold/device_traits.hpp>` that give it.
_FLOAT_FEATURES = {
    fp_config.denorm: 1 << 0,
    fp_config.inf_nan: 1 << 1,
    fp_config.round_to_nearest: 1 << 2,
    fp_config.round_to_zero: 1 << 3,
    fp_config.round_to_inf: 1 << 4,
    fp_config.fma: 1 << 5,
    fp_config.correctly_rounded_divide_sqrt: 1 << 7,
    fp_config.soft_float: 1 << 6,
}
_ORDERS = {
    memory_order.relaxed: 1 << 0,
    memory_order.acquire: 1 << 1,
    memory_order.release: 1 << 1,
    memory_order.acq_rel: 1 << 1,
    memory_order.seq_cst: 1 << 2,
}
# In SYCL, a work-group's scope serves for the narrower ones.
_SCOPES = {
    memory_scope.work_item: 1 << 3 | 1 << 4,
    memory_scope.sub_group: 1 << 4,
    memory_scope.work_group: 1 << 4,
    memory_scope.device: 1 << 5,
    memory_scope.system: 1 << 6,
}


def _forward(path: str) -> Any:
    return property(operator.attrgetter(path))


def _each(path: str, index: int) -> Any:
    return property(lambda self: operator.attrgetter(path)(self)[index])


def _members(field: str, bits: Mapping[_Name, int]) -> Any:
    def get(self: Descriptors) -> tuple[_Name, ...]:
        return tuple(name for name, bit in bits.items() if getattr(self._traits, field) & bit)

    return property(get)


def _widths(field: str) -> tuple[Any, ...]:
    return tuple(_each(f"_traits.{field}", index) for index in range(7))


class Descriptors:
    """The part of a `SyclDevice` that its sub-devices share."""

    _native: Device

    @functools.cached_property
    def _traits(self) -> DeviceTraits:
        return self._native.traits

    name: str = _forward("_native.name")
    vendor: str = _forward("_native.vendor")
    vendor_id: int = _forward("_traits.vendor_id")
    driver_version: str = _forward("_native.driver_version")
    max_clock_frequency: int = _forward("_native.clock_mhz")
    profiling_timer_resolution: int = _forward("_traits.timer_resolution")
    max_work_group_size: int = _forward("_native.max_group_size")
    max_num_sub_groups: int = _forward("_traits.max_sub_groups")
    sub_group_independent_forward_progress: bool = _forward(
        "_traits.sub_groups_progress_independently"
    )
    max_parameter_size: int = _forward("_traits.max_parameter_bytes")
    global_mem_size: int = _forward("_native.global_memory_bytes")
    global_mem_cache_size: int = _forward("_native.cache_bytes")
    global_mem_cache_line_size: int = _forward("_native.cache_line_bytes")
    local_mem_size: int = _forward("_native.local_memory_bytes")
    max_mem_alloc_size: int = _forward("_native.max_allocation_bytes")
    error_correction_support: bool = _forward("_native.corrects_memory_errors")

    half_fp_config: tuple[fp_config, ...] = _members("half_features", _FLOAT_FEATURES)
    single_fp_config: tuple[fp_config, ...] = _members("float_features", _FLOAT_FEATURES)
    double_fp_config: tuple[fp_config, ...] = _members("double_features", _FLOAT_FEATURES)
    atomic_memory_order_capabilities: tuple[memory_order, ...] = _members(
        "atomic_features", _ORDERS
    )
    atomic_memory_scope_capabilities: tuple[memory_scope, ...] = _members(
        "atomic_features", _SCOPES
    )
    atomic_fence_order_capabilities: tuple[memory_order, ...] = _members("fence_features", _ORDERS)
    atomic_fence_scope_capabilities: tuple[memory_scope, ...] = _members("fence_features", _SCOPES)

    (
        preferred_vector_width_char,
        preferred_vector_width_short,
        preferred_vector_width_int,
        preferred_vector_width_long,
        preferred_vector_width_half,
        preferred_vector_width_float,
        preferred_vector_width_double,
    ) = _widths("preferred_vector_widths")
    (
        native_vector_width_char,
        native_vector_width_short,
        native_vector_width_int,
        native_vector_width_long,
        native_vector_width_half,
        native_vector_width_float,
        native_vector_width_double,
    ) = _widths("native_vector_widths")

    # The runtime lists no other kind of device.
    is_available = True
    address_bits = 64
    max_work_item_dims = 3

    # No device has SYCL's aspect `image`.
    max_read_image_args = max_write_image_args = max_samplers = image_max_buffer_size = 0
    image_2d_max_width = image_2d_max_height = 0
    image_3d_max_width = image_3d_max_height = image_3d_max_depth = 0

    @property
    def backend(self) -> enum_types.backend_type:
        return enum_types.backend_type[sycl_backend(self._native)]

    @property
    def device_type(self) -> enum_types.device_type:
        return enum_types.device_type[self._native.type]

    @property
    def is_cpu(self) -> bool:
        return self._native.type == "cpu"

    @property
    def is_gpu(self) -> bool:
        return self._native.type == "gpu"

    @property
    def is_accelerator(self) -> bool:
        return self._native.type == "accelerator"

    @property
    def version(self) -> str:
        return self._traits.device_version or version

    @property
    def backend_version(self) -> str:
        return self.version

    @property
    def default_selector_score(self) -> int:
        return sycl_score(self._native)

    @property
    def max_work_item_sizes1d(self) -> tuple[int, ...]:
        return self._native.max_group_extents[0::-1]

    @property
    def max_work_item_sizes2d(self) -> tuple[int, ...]:
        return self._native.max_group_extents[1::-1]

    @property
    def max_work_item_sizes3d(self) -> tuple[int, ...]:
        return self._native.max_group_extents[2::-1]

    @property
    def max_work_item_sizes(self) -> tuple[int, ...]:
        advice = "max_work_item_sizes is deprecated; use max_work_item_sizes3d"
        warnings.warn(advice, DeprecationWarning, stacklevel=2)
        return self.max_work_item_sizes3d

    @property
    def sub_group_sizes(self) -> list[int]:
        return list(self._native.sub_group_sizes)

    @property
    def mem_base_addr_align(self) -> int:
        """In bits."""
        return 8 * self._traits.buffer_alignment

    @property
    def global_mem_cache_type(self) -> enum_types.global_mem_cache_type:
        return enum_types.global_mem_cache_type[
            "read_write" if self._native.cache_bytes else "none"
        ]

    @property
    def local_mem_type(self) -> enum_types.local_mem_type:
        is_dedicated = self._traits.has_dedicated_local_memory
        return enum_types.local_mem_type["local" if is_dedicated else "global_mem"]

    def can_compile(self, language: str) -> bool:
        if language not in ("spirv", "spv", "opencl", "ocl", "sycl"):
            raise ValueError(f"unknown source language {language!r}")
        return language != "sycl"

    def __getattr__(self, name: str) -> bool:
        aspect = name.removeprefix("has_aspect_")
        if aspect == name or (present := sycl_aspect(self._native, aspect)) is None:
            raise AttributeError(f"a SyclDevice has no attribute {name!r}")
        return present
