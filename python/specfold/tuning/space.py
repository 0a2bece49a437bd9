"""The search space: its points, and the launch that each stands for."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._core import Local
from ..bundle import InputBundle
from ..errors import InvalidError, UnknownNameError
from ..tuned.ranking import Candidate, plain
from .expression import Formula, Parameters, formula

Point = dict[str | int, Any]


def _extents(size: Any, name: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, size if isinstance(size, Iterable) else (size,)))
    except TypeError:
        raise InvalidError(f"{name} must be whole numbers, not {size!r}") from None


class Space:
    """A parameter sets the constant or macro that it names, if any. Formulas give all the rest."""

    def __init__(
        self,
        source: InputBundle,
        kernel: str,
        axes: Mapping[Any, Iterable[Any]],
        constants: Mapping[Any, Any],
        restrictions: Any,
        global_size: Any,
        local_size: Any,
        arguments: Sequence[Any],
        macros: Mapping[str, Any],
    ) -> None:
        self._source, self._kernel = source, source.kernels[kernel]
        self.axes = {
            plain(name): list(dict.fromkeys(map(plain, taken))) for name, taken in axes.items()
        }
        if not self.axes or not all(self.axes.values()):
            raise InvalidError("the space needs a parameter, and each parameter a value")
        self._constants: dict[str | int, Formula] = {}
        self._constant_of: dict[str | int, str | int] = {}
        for name in self.axes:
            if isinstance(name, int) or name in source.constants:
                self._add_constant(name, operator.itemgetter(name))
                self._constant_of[name] = name
        for key, value in constants.items():
            self._add_constant(plain(key), formula(value))
            if isinstance(value, str) and value in self.axes:
                self._constant_of[value] = plain(key)
        self._macros = {name: formula(value) for name, value in macros.items()}
        self._macro_defaults = self._find_macros()
        self._macros |= {name: operator.itemgetter(name) for name in self._macro_defaults}

        one = callable(restrictions) or isinstance(restrictions, str)
        self._restrictions = [formula(rule) for rule in ([restrictions] if one else restrictions)]
        self._global_size, self._local_size = formula(global_size), formula(local_size)
        self._arguments = {i: formula(value) for i, value in enumerate(arguments) if varies(value)}
        self._read: set[Any] = set()
        self._check_that_all_parameters_count()

    @property
    def size(self) -> int:
        """The number of points, with those that the restrictions rule out."""
        return math.prod(map(len, self.axes.values()))

    def at(self, index: int) -> Point:
        point = {}
        for name, taken in reversed(self.axes.items()):
            index, digit = divmod(index, len(taken))
            point[name] = taken[digit]
        return {name: point[name] for name in self.axes}

    def allows(self, point: Point) -> bool:
        return all(rule(point) for rule in self._restrictions)

    def __iter__(self) -> Iterator[Point]:
        for values in itertools.product(*self.axes.values()):
            if self.allows(point := dict(zip(self.axes, values, strict=True))):
                yield point

    def holds(self, candidate: Candidate) -> bool:
        """Whether this search could propose `candidate`, which may come from an earlier one."""
        point = candidate.parameters
        return (
            point.keys() == self.axes.keys()
            and all(value in self.axes[name] for name, value in point.items())
            and self.allows(point)
            and self.candidate(point).key == candidate.key
        )

    def candidate(self, point: Point) -> Candidate:
        values = Parameters(point, self._read)
        local_size = self._local_size(values)
        arguments = {i: rule(values) for i, rule in self._arguments.items()}
        return Candidate(
            point,
            {key: plain(rule(values)) for key, rule in self._constants.items()},
            _extents(self._global_size(values), "global_size"),
            None if local_size is None else _extents(local_size, "local_size"),
            {i: plain(v.nbytes if isinstance(v, Local) else v) for i, v in arguments.items()},
            macros={name: plain(rule(values)) for name, rule in self._macros.items()},
        )

    def baseline(self, given: Mapping[Any, Any]) -> Candidate:
        """`given`, then the source's constants and macros, then each parameter's first value."""
        if unknown := given.keys() - self.axes.keys():
            raise InvalidError(f"the baseline names {unknown.pop()!r}, which is not a parameter")
        point = {name: taken[0] for name, taken in self.axes.items()}
        point |= {name: value for name, value in self._macro_defaults.items() if value is not None}
        for name, key in self._constant_of.items():
            point[name] = self._source.get_specialization_constant(key)
        point |= {name: plain(value) for name, value in given.items()}
        return self.candidate(point if given or self.allows(point) else next(iter(self)))

    def _find_macros(self) -> dict[str, Any]:
        """The parameters that are macros of the source, with their values there."""
        origin = self._source._origin
        if origin is None and self._macros:
            raise InvalidError("macros need a bundle that `load` or `load_source` made of OpenCL C")
        free = self.axes.keys() - self._constant_of.keys() - self._macros.keys()
        known = origin.macros() if origin and free else {}
        defaults = {name: value for name, value in known.items() if name in free}
        # A default such as "16u" or "OTHER" is of no use to a formula.
        for name, value in defaults.items():
            if isinstance(value, str) != isinstance(self.axes[name][0], str):
                defaults[name] = None
        return defaults

    def _add_constant(self, key: str | int, rule: Formula) -> None:
        if key in self._constants:
            raise InvalidError(f"the constant {key!r} is both a parameter and in `constants`")
        if self._kernel.raw_name not in self._source.constants[key].kernels:
            raise InvalidError(f"kernel {self._kernel.name!r} does not read the constant {key!r}")
        self._constants[key] = rule

    def _check_that_all_parameters_count(self) -> None:
        """A misspelt constant would otherwise be tuned to no effect."""
        first = next(iter(self), None)
        if first is None:
            raise InvalidError("the restrictions leave no candidate")
        # A function may read one parameter only for some values of another.
        nearby = (first | {name: value} for name, taken in self.axes.items() for value in taken)
        for point in itertools.chain(filter(self.allows, nearby), itertools.islice(self, 10_000)):
            self.candidate(point)
            if self._read >= self.axes.keys():
                return
        read_by_kernel = (c for c in self._source.constants if self._kernel.raw_name in c.kernels)
        raise UnknownNameError(
            f"the parameter {(self.axes.keys() - self._read).pop()!r} is no constant, "
            "and no size, constant or argument depends on it; "
            "nor is it a macro that the options define or the source tests; "
            f"the constants are {[constant.name or constant.id for constant in read_by_kernel]}"
        )


def varies(argument: Any) -> bool:
    return callable(argument) or isinstance(argument, str)
