"""The memory of an array or an image, brought to the host for a time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from .array import Array, as_bytes
from .errors import InvalidError
from .image import Image

if TYPE_CHECKING:
    from numpy.typing import NDArray

After = _core.Event | Iterable[_core.Event]


class Mapping:
    """Made by `Queue.map`. In a `with` statement it gives `numpy()`, and is unmapped at the end."""

    def __init__(self, queue: _core.Queue, array: Array | Image, access: str, after: After) -> None:
        self._queue, self._shape, self._dtype = queue, array.shape, array.dtype
        self._readonly, self._unmapped = access == "read", False
        self._native = queue._map(array, access, after)
        self._strides = array._strides(self._native.pitches) if isinstance(array, Image) else None

    @property
    def ready(self) -> _core.Event:
        """Complete when the host may use the memory."""
        return self._native.ready

    def numpy(self) -> NDArray[Any]:
        """Waits until it is ready, and returns the mapped memory itself."""
        self._require_mapped()
        self.ready.wait()
        flat = as_bytes(self._native, readonly=self._readonly)
        if self._strides is not None:
            return np.ndarray(self._shape, self._dtype, flat, strides=self._strides)
        return flat.view(self._dtype).reshape(self._shape)

    def unmap(self, after: After = ()) -> _core.Event:
        """Gives the device what the host wrote."""
        self._require_mapped()
        event = self._queue._unmap(self._native, after)
        self._unmapped = True
        return event

    def __enter__(self) -> NDArray[Any]:
        return self.numpy()

    def __exit__(self, *raised: object) -> None:
        written = self.unmap()
        if self._queue.out_of_order:
            self._queue.barrier(written)

    def _require_mapped(self) -> None:
        if self._unmapped:
            raise InvalidError("the mapping has been unmapped")
