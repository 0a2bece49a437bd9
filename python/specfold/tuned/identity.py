"""How a results file tells that a kernel is the one that was tuned."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from .. import _core
from ..reflection import KernelInfo, SpirvModule


class Tunable(Protocol):
    """What is needed of an `InputBundle`."""

    _source: _core.InputBundle

    @property
    def kernels(self) -> Mapping[str, KernelInfo]: ...
    @property
    def constants(self) -> Any: ...
    def split(self) -> tuple[SpirvModule, ...]: ...


def _digests(modules: Iterable[SpirvModule]) -> dict[str, str]:
    digests: dict[str, str] = {}
    for module in modules:
        digests.setdefault(module.kernels[0], hashlib.sha256(module.binary).hexdigest()[:32])
    return digests


@dataclass
class Fingerprints:
    """The digests of a bundle's kernels by their raw names, each kind made when first needed."""

    bundle: Tunable

    @cached_property
    def current(self) -> dict[str, str]:
        return _digests(self.bundle.split())

    @cached_property
    def released(self) -> dict[str, str]:
        return _digests(_core.split_as_released(self.bundle._source))


@dataclass
class Identity:
    fingerprints: Fingerprints
    name: str

    @property
    def code(self) -> str:
        """Changes with the kernel's SPIR-V, and with the values of the constants that it reads."""
        return self.fingerprints.current[self._raw_name]

    @cached_property
    def source(self) -> str:
        """Changes with its OpenCL C, but not with specfold's version. Empty for other code."""
        return _core.source_digest(self.fingerprints.bundle._source, self._raw_name)

    @property
    def released_code(self) -> str | None:
        """`code` as specfold 0.1 made it of OpenCL C. This takes a compilation."""
        return self.fingerprints.released.get(self._raw_name)

    @property
    def _raw_name(self) -> str:
        return self.fingerprints.bundle.kernels[self.name].raw_name
