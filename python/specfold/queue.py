"""Queues. `launch`, `wait`, `marker`, `barrier` and `host_task` come from the native base class."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, interop
from ._core import Device, Event
from .array import Array, Shape, to_dtype, to_shape
from .errors import AllocationError, InvalidError
from .image import Image, image_layout, to_color
from .mapping import After, Mapping
from .values import fill_pattern

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray


class Queue(_core.Queue):
    """Runs commands on one device, without blocking the caller."""

    __slots__ = ("__weakref__",)

    def __init__(
        self,
        device: Device | str | None = None,
        *,
        profiling: bool = False,
        stream: Any = None,
        out_of_order: bool = False,
        max_threads: int = 0,
    ) -> None:
        """`device` is "cpu", "cuda", "cuda:1", "opencl:0", a Device, or None for the best one.

        `profiling` gives events their times. `stream` is a CUDA stream to submit to: a PyTorch,
        CuPy or cuda.core stream, or a handle. With `out_of_order`, commands wait only for their
        `after` and for barriers. On the CPU, at most `max_threads` threads work on one command;
        zero means all.
        """
        handle = None if stream is None else interop.stream_handle(stream)
        if not isinstance(device, Device):
            device = Device("cuda" if device is None and handle is not None else device)
        super().__init__(device, profiling, handle, stream, out_of_order, max_threads)

    def empty(self, shape: Shape, dtype: DTypeLike = float, kind: str = "device") -> Array:
        """An uninitialized array. `kind` is "device", "shared" or "host"."""
        shape, dtype = to_shape(shape), to_dtype(dtype)
        if any(extent < 0 for extent in shape):
            raise InvalidError(f"the shape {shape} has a negative extent")
        nbytes = math.prod(shape) * dtype.itemsize
        if nbytes >= 1 << 63:
            raise AllocationError(f"cannot allocate {nbytes} bytes on {self.device.id}")
        return Array(self, _core.Memory(self.device, nbytes, kind), shape, dtype)

    def zeros(self, shape: Shape, dtype: DTypeLike = float, kind: str = "device") -> Array:
        array = self.empty(shape, dtype, kind)
        filled = self.fill(array, b"\0")
        if self.out_of_order:
            self.barrier(filled)
        return array

    def to_device(self, data: ArrayLike, kind: str = "device") -> Array:
        """A copy of host data, which may be changed as soon as this returns."""
        host = np.asarray(data)
        array = self.empty(host.shape, host.dtype.newbyteorder("="), kind)
        if self.device.abilities.runs_on_host:
            array._host_view(wait=False)[...] = host
        else:
            self.copy(array, np.asarray(host, array.dtype, order="C"))
        return array

    def asarray(self, array: Any) -> Array:
        """Another library's array as one of ours, without a copy. It is kept alive."""
        if isinstance(array, Array) and array.device == self.device:
            return Array(self, array._slice(0, array.nbytes), array.shape, array.dtype)
        memory, shape, dtype = interop.borrow(array, self)
        return Array(self, memory, shape, to_dtype(dtype))

    def use_host(self, array: Any) -> Array:
        """Lets this device use a host array in place. It is kept alive, and may be pinned."""
        memory, shape, dtype = interop.borrow_host(array, self.device, _core.Memory.use_host)
        return Array(self, memory, shape, to_dtype(dtype))

    def empty_image(
        self,
        shape: Shape,
        dtype: DTypeLike,
        type: str = "image2d",
        *,
        order: str | None = None,
        normalized: bool = True,
    ) -> Image:
        """An uninitialized image. `shape` ends with the width, or with that and the channels.

        `type` is OpenCL C's without the `_t`. `order` defaults to "r", "rg" or "rgba". Kernels see
        integers of 8 and 16 bits as floats of at most 1, unless `normalized` is false.
        """
        shape, dtype = to_shape(shape), to_dtype(dtype)
        layout = image_layout(shape, dtype, type, order, normalized)
        return Image(self, _core.Image(self.device, layout), shape, dtype)

    def to_image(
        self,
        data: ArrayLike,
        type: str = "image2d",
        *,
        order: str | None = None,
        normalized: bool = True,
    ) -> Image:
        """A copy of host data, which may be changed as soon as this returns. See `empty_image`."""
        host = np.asarray(data)
        dtype = host.dtype.newbyteorder("=")
        image = self.empty_image(host.shape, dtype, type, order=order, normalized=normalized)
        self.copy(image, np.asarray(host, dtype))
        return image

    def as_image(
        self,
        array: Any,
        type: str = "image2d",
        *,
        order: str | None = None,
        normalized: bool = True,
    ) -> Image:
        """An image over whatever `asarray` takes, without a copy. See `empty_image`."""
        own = self.asarray(array)
        layout = image_layout(own.shape, own.dtype, type, order, normalized)
        return Image(self, _core.Image(own._slice(0, own.nbytes), layout), own.shape, own.dtype)

    def fill(
        self,
        array: Any,
        value: object,
        count: int | None = None,
        *,
        offset: int = 0,
        after: After = (),
    ) -> Event:
        """Writes `count` copies of `value`, or as many as fill the array, `offset` elements in.

        `value` is a scalar that fits the array's dtype, or bytes as a raw pattern of any length.
        An image is filled whole, with a color as a kernel would write it.
        """
        if isinstance(array, Image):
            if count is not None or offset != 0:
                raise InvalidError("an image takes no count or offset; fill a slice of it")
            return self._fill_image(array, to_color(value), after)
        if not isinstance(array, Array):
            array = self.asarray(array)
        pattern = fill_pattern(value, array.dtype)
        if not pattern:
            raise InvalidError("the fill pattern is empty")
        start = operator.index(offset) * array.itemsize
        if not 0 <= start <= array.nbytes:
            raise InvalidError(f"the offset {offset} is outside an array of {array.size} elements")
        if count is None:
            count, rest = divmod(array.nbytes - start, len(pattern))
            if rest:
                raise InvalidError(
                    f"a pattern of {len(pattern)} bytes does not divide the "
                    f"{array.nbytes - start} bytes to fill; give a count"
                )
        elif not 0 <= operator.index(count) < 1 << 64:
            raise InvalidError(f"a fill cannot have a count of {count}")
        return self._fill(array, start, pattern, count, after)

    def copy(self, destination: Any, source: Any, *, after: After = ()) -> Event:
        """Copies arrays or images of one type and size. With host memory on a side, it blocks."""
        if isinstance(destination, Image) or isinstance(source, Image):
            return self._copy_pixels(destination, source, after)
        return self._copy_part(
            self._operand(destination), self._operand(source, only_read=True), None, after
        )

    def copy_box(
        self,
        destination: Any,
        source: Any,
        shape: Shape,
        *,
        to: Shape | None = None,
        start: Shape | None = None,
        after: After = (),
    ) -> Event:
        """Copies the block of `shape` at index `start` of `source` to index `to` of `destination`.

        Both arrays have as many axes as `shape`, which is at most three. Otherwise as `copy`.
        """
        target, origin, extents = (
            self._operand(destination),
            self._operand(source, only_read=True),
            to_shape(shape),
        )
        if target.dtype != origin.dtype:
            raise InvalidError(f"a copy cannot convert {origin.dtype} to {target.dtype}")
        if not 1 <= len(extents) <= 3:
            raise InvalidError(f"a box has one to three axes, not {len(extents)}")
        sides = _box_within(target, extents, to), _box_within(origin, extents, start)
        depth, height, width = (1, 1, *extents)[-3:]
        part = _core.Placement((width * target.itemsize, height, depth), *sides)
        return self._copy_part(target, origin, part, after)

    def map(
        self, array: Array | Image, access: str = "read_write", *, after: After = ()
    ) -> Mapping:
        """Brings an array or an image to the host, without a copy where the host reaches it.

        `access` is "read", "read_write", or "overwrite" if the old contents are not wanted.
        """
        return Mapping(self, array, access, after)

    def __repr__(self) -> str:
        return f"<specfold.Queue on {self.device.id}>"

    def _copy_pixels(self, destination: Any, source: Any, after: After) -> Event:
        if not isinstance(destination, Image):
            target = self._operand(destination)
            pixels, box = source._copy_with(target, reads=True)
            return self._copy_part(target, pixels, box, after)
        if isinstance(source, Image):
            return self._copy_image(destination, source, after)
        origin = self._operand(source, only_read=True)
        pixels, box = destination._copy_with(origin, reads=False)
        return self._copy_part(pixels, origin, box, after)

    def _copy_part(
        self,
        to: Array | NDArray[Any],
        origin: Array | NDArray[Any],
        part: _core.Placement | None,
        after: After,
    ) -> Event:
        if to.dtype != origin.dtype and np.uint8 not in (to.dtype, origin.dtype):
            raise InvalidError(f"a copy cannot convert {origin.dtype} to {to.dtype}")
        if isinstance(to, np.ndarray):
            if isinstance(origin, np.ndarray):
                raise InvalidError("one side of a copy must be an array on a device")
            return self._read(origin, to, part, after)
        if isinstance(origin, np.ndarray):
            return self._write(to, np.ascontiguousarray(origin), part, after)
        return self._copy(to, origin, part, after)

    def _operand(self, array: Any, *, only_read: bool = False) -> Array | NDArray[Any]:
        if isinstance(array, Array | np.ndarray):
            return array
        if isinstance(array, bytes | bytearray | memoryview):
            return np.asarray(memoryview(array))
        memory, shape, dtype = interop.borrow(array, self, only_read=only_read)
        return Array(self, memory, shape, to_dtype(dtype))


def _box_within(
    array: Array | NDArray[Any], extents: tuple[int, ...], at: Shape | None
) -> tuple[int, int, int]:
    """The offset, row pitch and slice pitch in bytes of a block of `array`."""
    index = (0,) * len(extents) if at is None else to_shape(at)
    if not len(index) == len(extents) == array.ndim or not all(
        0 <= first <= first + extent <= size
        for first, extent, size in zip(index, extents, array.shape, strict=True)
    ):
        raise InvalidError(f"a box of {extents} at {index} is not within the shape {array.shape}")
    _, height, width = (1, 1, *array.shape)[-3:]
    z, y, x = (0, 0, *index)[-3:]
    row = width * array.itemsize
    offset = 0 if 0 in extents else (z * height + y) * row + x * array.itemsize
    return offset, row, row * height
