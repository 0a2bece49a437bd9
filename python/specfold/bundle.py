"""Device code before and after its constants are frozen."""

from __future__ import annotations

import operator
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypeVar, overload

from . import _core
from ._core import Device, Kernel
from .errors import InvalidError, UnknownNameError
from .origin import Origin
from .reflection import ConstantInfo, KernelInfo, SpirvModule

Key = SupportsIndex | str
Values = Mapping[Any, object]
Checks = Literal["none", "bounds", "races", "all"]
T = TypeVar("T")


def _key(key: object) -> int | str:
    if isinstance(key, str):
        return key
    if isinstance(key, SupportsIndex) and abs(operator.index(key)) < 1 << 63:
        return operator.index(key)
    raise UnknownNameError(f"expected a name or a number, not {key!r}")


def _look_up(find: Callable[[Any], T], key: object) -> T:
    try:
        return find(key)
    except InvalidError as error:
        raise UnknownNameError(str(error)) from None


def _width(vector_width: int) -> int:
    if not 0 <= vector_width < 1 << 32:
        raise InvalidError(f"vector_width cannot be {vector_width}")
    return vector_width


class _ByKernelName(Mapping[str, T]):
    """Lists the names that authors wrote, or raw names where those clash. Either finds a kernel."""

    def __init__(
        self, native: _core.InputBundle | _core.ExecutableBundle, find: Callable[[str], T]
    ) -> None:
        self._kernels, self._find = native, find

    def __getitem__(self, name: str) -> T:
        return _look_up(self._find, str(name))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._kernels.has_kernel(name)

    def __iter__(self) -> Iterator[str]:
        names = self._kernels.kernel_names()
        uses = Counter(name for name, _ in names)
        return (name if uses[name] == 1 else raw_name for name, raw_name in names)

    def __len__(self) -> int:
        return len(self._kernels.kernel_names())

    def __repr__(self) -> str:
        return repr(dict(self))


class Constants(Collection[ConstantInfo]):
    """Iterates over a bundle's constants, and finds one by SpecId or name."""

    def __init__(self, native: _core.InputBundle) -> None:
        self._native = native

    def __getitem__(self, key: Key) -> ConstantInfo:
        return _look_up(self._native.constant, _key(key))

    def __contains__(self, key: object) -> bool:
        if isinstance(key, ConstantInfo):
            return key in self._native.constants()
        return isinstance(key, Key) and self._native.has_constant(_key(key))

    def __iter__(self) -> Iterator[ConstantInfo]:
        return iter(self._native.constants())

    def __len__(self) -> int:
        return len(self._native.constants())

    def __repr__(self) -> str:
        return repr(list(self))


class _Bundle:
    """The constants of either kind of bundle."""

    _source: _core.InputBundle

    @property
    def constants(self) -> Constants:
        return Constants(self._source)

    @property
    def contains_specialization_constants(self) -> bool:
        return len(self.constants) != 0

    @property
    def native_specialization_constant(self) -> bool:
        """True when there are constants and none came as an emulated one."""
        return self._source.native_constants()

    def has_specialization_constant(self, key: Key) -> bool:
        return self._source.has_constant(_key(key))

    def get_specialization_constant(self, key: Key, *, as_bytes: bool = False) -> Any:
        """The value set, or else the default: a number, or a composite's leaves."""
        data = _look_up(self._source.get_constant, _key(key))
        return data if as_bytes else self._source.layout(_key(key)).decode(data)


class InputBundle(_Bundle):
    """Device code and the values set so far. `load` and `load_source` make one."""

    _origin: Origin | None = None

    def __init__(self, native: _core.InputBundle, origin: Origin | None = None) -> None:
        self._source, self._origin = native, origin

    @property
    def kernels(self) -> Mapping[str, KernelInfo]:
        return _ByKernelName(self._source, self._source.kernel)

    @property
    def log(self) -> str:
        """What the compiler and the linker said."""
        return self._source.log()

    def set_specialization_constant(self, key: Key, value: object) -> None:
        """Sets a value for later builds. The SpecId of a composite's leaf sets that leaf alone."""
        self._source.set_constant(_key(key), value)

    def build(
        self,
        device: Device | str | None = None,
        values: Values | None = None,
        *,
        vector_width: int = 0,
        fold: Iterable[Key] = (),
        tuned: str | os.PathLike[str] | None = None,
        problem: object = None,
        check: bool = False,
        variants: Literal["automatic", "off", "each"] = "automatic",
        checks: Checks = "none",
    ) -> ExecutableBundle:
        """Freezes the values set so far and `values`. Each kernel compiles when first needed.

        `vector_width` is the number of work-items side by side on the CPU; 0 lets the compiler
        choose. `fold` names scalar parameters whose values are compiled in at each launch.
        `tuned` is a results file of `tune`, which gives the best values and macros; `values`
        override them.
        `problem` picks one of several sizes of problem in it.
        `check` raises `BuildError` with the log unless every kernel can run; without it, a kernel
        that cannot run fails when it is launched.
        `variants="off"` keeps a kernel's first code, however long it runs.
        `checks` has kernels look for their own faults as they run; waiting then raises `Error`.
        """
        target = device if isinstance(device, Device) else Device(device)
        if tuned is None:
            source = self._with(values)
        else:
            from .tuned import store  # It needs NumPy, which is slow to import.

            rankings = store.rankings_for(tuned, self, target, problem)
            best = self._with_macros(store.best_macros(tuned, rankings))
            source = InputBundle(best._with(store.best_values(tuned, best, rankings)))._with(values)
        folded = [fold] if isinstance(fold, str) else [_key(key) for key in fold]
        built = source.build(target, _width(vector_width), folded, check, variants, checks)
        return ExecutableBundle(built, source)

    def to_spirv(self, values: Values | None = None) -> tuple[SpirvModule, ...]:
        """The bundle's modules. Constants stay open; the values become their defaults."""
        return _core.to_spirv(self._with(values))

    def specialize(self, values: Values | None = None) -> tuple[SpirvModule, ...]:
        """The bundle's modules, with every constant frozen."""
        return _core.specialize(self._with(values))

    def split(self, values: Values | None = None) -> tuple[SpirvModule, ...]:
        """One module for each kernel, holding only the constants that it reads."""
        return _core.split(self._with(values))

    def compile(
        self,
        kernel: str,
        values: Values | None = None,
        *,
        target: str = "cpu",
        emit: Literal["assembly", "llvm"] = "assembly",
        local_size: int | Sequence[int] | None = None,
        vector_width: int = 0,
        checks: Checks = "none",
    ) -> str:
        """One kernel as text, for a target such as "cpu:znver4" or "cuda:sm_90"."""
        if emit not in ("assembly", "llvm"):
            raise InvalidError(f"emit must be 'assembly' or 'llvm', not {emit!r}")
        return _core.compile(
            self._with(values),
            kernel,
            target,
            emit == "llvm",
            local_size,
            _width(vector_width),
            checks,
        )

    def _with(self, values: Values | None) -> _core.InputBundle:
        source = self._source.copy()
        for key, value in (values or {}).items():
            source.set_constant(_key(key), value)
        return source

    def _with_macros(self, macros: Mapping[str, object]) -> InputBundle:
        if not macros:
            return self
        if self._origin is None:
            raise InvalidError("macros need a bundle that `load` or `load_source` made of OpenCL C")
        return InputBundle(self._origin.compile(macros, self._source))

    def __copy__(self) -> InputBundle:
        return InputBundle(self._source.copy(), self._origin)

    def __deepcopy__(self, memo: object) -> InputBundle:
        return self.__copy__()

    def __getstate__(self) -> bytes:
        """A pickle holds the code and the values set; reading it needs no file or compiler."""
        return _core.serialize(self._source.copy())

    def __setstate__(self, state: bytes) -> None:
        self._source = _core.deserialize(state)

    def __repr__(self) -> str:
        return f"<specfold.InputBundle of {list(self.kernels)}>"


class ExecutableBundle(_ByKernelName[Kernel], _Bundle):
    """Kernels by name, for one device, with their constants frozen."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, native: _core.ExecutableBundle, source: _core.InputBundle) -> None:
        super().__init__(native, native.get_kernel)
        self._native, self._source = native, source

    @property
    def device(self) -> Device:
        return self._native.device()

    @property
    def log(self) -> str:
        """The input bundle's log, then an error for each kernel that cannot run."""
        return self._native.log()

    def __repr__(self) -> str:
        return f"<specfold.ExecutableBundle of {list(self)} for {self.device.id}>"


def _options(options: Iterable[str]) -> list[str]:
    if isinstance(options, str):
        raise InvalidError(f"options must be a list of strings, as in {options.split()}")
    return list(options)


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    options: Iterable[str] = (),
    *,
    include_files: Mapping[str, str] | None = None,
    linkable: bool = False,
) -> InputBundle:
    """Reads a `.spv`, `.spvasm`, `.cl`, `.bc`, `.ll` or `.table` file, or SPIR-V or bitcode bytes.

    `options` and `include_files` (text by the name that `#include` uses) are for OpenCL C.
    `linkable` keeps the functions of a file of OpenCL C or LLVM IR for `link`.
    """
    if isinstance(source, str | os.PathLike):
        path = os.path.abspath(source)
        origin = Origin(path, True, _options(options), dict(include_files or {}), linkable)
        native = _core.load_file(source, origin.options, origin.include_files, linkable)
        return InputBundle(native, origin if path.endswith(".cl") else None)
    if _options(options) or include_files or linkable:
        raise InvalidError("compiler options apply to OpenCL C, not to a binary module")
    return InputBundle(_core.load_binary(memoryview(source).tobytes()))


def load_source(
    text: str, options: Iterable[str] = (), *, include_files: Mapping[str, str] | None = None
) -> InputBundle:
    """Compiles OpenCL C text."""
    origin = Origin(text, False, _options(options), dict(include_files or {}))
    return InputBundle(_core.load_source(text, origin.options, origin.include_files), origin)


def compile_source(
    text: str, options: Iterable[str] = (), *, include_files: Mapping[str, str] | None = None
) -> InputBundle:
    """As `load_source`, but keeps the functions and variables that are not static, for `link`."""
    return InputBundle(_core.compile_source(text, _options(options), dict(include_files or {})))


def link(bundles: Iterable[InputBundle]) -> InputBundle:
    """One module, in which what each bundle imports is what another defines.

    Names that none defines stay open for a later `link`, and are reported by `build`.
    """
    bundles = list(bundles)
    if not all(isinstance(bundle, InputBundle) for bundle in bundles):
        raise InvalidError("only input bundles can be linked")
    return InputBundle(_core.link([bundle._source for bundle in bundles]))


@overload
def join(bundles: Iterable[InputBundle]) -> InputBundle: ...
@overload
def join(bundles: Iterable[ExecutableBundle]) -> ExecutableBundle: ...
def join(bundles: Iterable[_Bundle]) -> _Bundle:
    """The union of bundles of one kind. Of two values for a constant, the later one wins."""
    bundles = list(bundles)
    source = _core.InputBundle.join([bundle._source for bundle in bundles])
    built = [bundle._native for bundle in bundles if isinstance(bundle, ExecutableBundle)]
    if not built:
        return InputBundle(source)
    if len(built) != len(bundles):
        raise InvalidError("input bundles cannot be joined with executable ones")
    return ExecutableBundle(_core.ExecutableBundle.join(built), source)
