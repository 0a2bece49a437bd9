"""Images, with the shapes of NumPy arrays: the last axis has a pixel's channels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from .array import Array, Home
from .errors import InvalidError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ORDER_OF_CHANNELS = {1: "r", 2: "rg", 4: "rgba"}
_NORMALIZED = {"uint8": "unorm8", "uint16": "unorm16", "int8": "snorm8", "int16": "snorm16"}


def image_layout(
    shape: tuple[int, ...], dtype: np.dtype[Any], type: str, order: str | None, normalized: bool
) -> _core.ImageLayout:
    dimensions = _core.image_dimensions(type)
    if len(shape) not in (dimensions, dimensions + 1) or not all(0 < n < 1 << 63 for n in shape):
        raise InvalidError(
            f"an {type} has {dimensions} axes and perhaps one for its channels, none of them "
            f"empty, not the shape {shape}"
        )
    channels = shape[-1] if len(shape) > dimensions else 1
    if channels not in _ORDER_OF_CHANNELS:
        raise InvalidError(f"a pixel has 1, 2 or 4 channels, not {channels}")
    order = order or _ORDER_OF_CHANNELS[channels]
    channel_type = _NORMALIZED.get(dtype.name, dtype.name) if normalized else dtype.name
    size = (*reversed(shape[:dimensions]), 1, 1)[:3]
    layout = _core.ImageLayout(type, order, channel_type, size)
    if layout.pixel_bytes != channels * dtype.itemsize:
        raise InvalidError(f"the order '{order}' does not have {channels} channels")
    return layout


class Image(_core.Image):
    """Pixels on a device, made by a `Queue`. Slices share them, and commands keep them alive."""

    __slots__ = ("__weakref__", "_dtype", "_queue", "_shape")

    def __init__(
        self, queue: Home, native: _core.Image, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        super().__init__(native)
        self._queue, self._shape, self._dtype = queue, shape, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def numpy(self) -> NDArray[Any]:
        """Waits for the image's queue, and returns a copy on the host."""
        host = np.empty(self._shape, self._dtype)
        self._queue.copy(host, self)
        return host

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidError("an image is always copied; map it instead")
        return np.asarray(self.numpy(), dtype)

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Image:
        """A region, by slices without steps of the axes before the channels."""
        dimensions = _core.image_dimensions(self.type)
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) > dimensions or not all(
            isinstance(part, slice) and part.step in (None, 1) for part in parts
        ):
            raise IndexError(f"a region takes up to {dimensions} slices without steps, not {key}")
        parts += (slice(None),) * (dimensions - len(parts))
        taken = [range(extent)[part] for extent, part in zip(self._shape, parts, strict=False)]
        x_first = [*reversed(taken), range(1), range(1)][:3]
        part = self._part([axis.start for axis in x_first], [len(axis) for axis in x_first])
        return Image(self._queue, part, (*map(len, taken), *self._shape[dimensions:]), self._dtype)

    def __repr__(self) -> str:
        return (
            f"<specfold.Image {self.type} {self._shape} {self.order} {self.channel_type} "
            f"on {self.device.id}>"
        )

    def _strides(self, pitches: tuple[int, int]) -> tuple[int, ...]:
        """Of an array of this image's shape whose rows and slices have `pitches`."""
        dimensions = _core.image_dimensions(self.type)
        steps = (pitches[1], pitches[0], self._pixel_bytes(), self._dtype.itemsize)
        return steps[3 - dimensions :][: len(self._shape)]

    def _pixel_bytes(self) -> int:
        has_channels = len(self._shape) > _core.image_dimensions(self.type)
        return self._dtype.itemsize * (self._shape[-1] if has_channels else 1)

    def _copy_with(
        self, other: Array | NDArray[Any], *, reads: bool
    ) -> tuple[Array, _core.Placement]:
        """This image's bytes, and the box that moves its pixels to or from an array."""
        if other.shape != self._shape or other.dtype != self._dtype:
            raise InvalidError(
                f"the image holds {self._shape} of {self._dtype}, but the array holds "
                f"{other.shape} of {other.dtype}"
            )
        width, height, depth = self.size
        sides = [(0, *self.pitches), (0, 0, 0)]
        box = _core.Placement(
            (width * self._pixel_bytes(), height, depth), *(sides[::-1] if reads else sides)
        )
        memory = self._memory
        return Array(self._queue, memory, (memory.nbytes,), np.dtype(np.uint8)), box


def to_color(value: object) -> list[float]:
    """Red, green, blue and alpha, from one number or four."""
    color = np.asarray(value)
    if color.dtype.kind not in "biuf" or color.shape not in ((), (4,)):
        raise InvalidError(f"a color is one number or four, not {value!r}")
    return [float(component) for component in np.broadcast_to(color, 4)]
