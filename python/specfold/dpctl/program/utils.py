"""Lists a module's constants as dpctl does.

specfold's own reflection is no substitute here: it checks the whole module, groups the leaves of
composites, and drops the signedness that dpctl reports.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

__all__ = ["SpecializationConstantInfo", "parse_spirv_specializations"]

_MAGIC, _HEADER_WORDS, _SPEC_ID = 0x07230203, 5, 1
_NAME, _TYPE_BOOL, _TYPE_INT, _TYPE_FLOAT = 5, 20, 21, 22
_SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT, _FUNCTION, _DECORATE = 48, 49, 50, 54, 71

_FEWEST_OPERANDS = {
    _NAME: 1,
    _TYPE_BOOL: 1,
    _TYPE_INT: 3,
    _TYPE_FLOAT: 2,
    _SPEC_TRUE: 2,
    _SPEC_FALSE: 2,
    _SPEC_CONSTANT: 2,
    _DECORATE: 2,
}
_STRUCT_LETTER = {
    "i1": "b",
    "i2": "h",
    "i4": "i",
    "i8": "q",
    "u1": "B",
    "u2": "H",
    "u4": "I",
    "u8": "Q",
    "f2": "e",
    "f4": "f",
    "f8": "d",
}


@dataclass(frozen=True)
class SpecializationConstantInfo:
    spec_id: int
    dtype: str
    name: str
    itemsize: int
    default_value: bool | int | float | None


def _instructions(data: bytes) -> Iterator[tuple[int, list[int]]]:
    """The opcode and operands of each instruction ahead of the first function."""
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise ValueError(f"{len(data)} bytes are not a SPIR-V header followed by whole words")
    words = memoryview(data).cast("I")
    if words[0] != _MAGIC:
        raise ValueError(f"the first word is {words[0]:#010x}, not SPIR-V's magic number")
    at = _HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        if length <= _FEWEST_OPERANDS.get(opcode, 0) or at + length > len(words):
            raise ValueError(f"the instruction at word {at} cannot have {length} words")
        if opcode == _FUNCTION:
            return
        yield opcode, words[at + 1 : at + length].tolist()
        at += length


def _pack(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def _decode(dtype: str, literal: bool | bytes | None) -> bool | int | float | None:
    if not isinstance(literal, bytes):
        return literal
    try:
        number: int | float = struct.unpack_from("<" + _STRUCT_LETTER[dtype], literal)[0]
    except (KeyError, struct.error):
        return None
    return number


def parse_spirv_specializations(
    spv_bytes: bytes | bytearray | memoryview,
) -> tuple[SpecializationConstantInfo, ...]:
    """One entry for each SpecId, in ascending order."""
    names: dict[int, str] = {}
    types: dict[int, tuple[str, int]] = {}
    type_of: dict[int, int] = {}
    literals: dict[int, bool | bytes] = {}
    targets: dict[int, int] = {}
    for opcode, (first, *rest) in (
        entry for entry in _instructions(memoryview(spv_bytes).tobytes()) if entry[1]
    ):
        if opcode == _NAME:
            names[first] = _pack(rest).partition(b"\0")[0].decode()
        elif opcode == _TYPE_BOOL:
            types[first] = "?", 1
        elif opcode in (_TYPE_INT, _TYPE_FLOAT):
            kind = "f" if opcode == _TYPE_FLOAT else "i" if rest[1] else "u"
            types[first] = f"{kind}{rest[0] // 8}", rest[0] // 8
        elif opcode in (_SPEC_TRUE, _SPEC_FALSE, _SPEC_CONSTANT):
            type_of[rest[0]] = first
            literals[rest[0]] = (
                _pack(rest[1:]) if opcode == _SPEC_CONSTANT else opcode == _SPEC_TRUE
            )
        elif opcode == _DECORATE and rest[0] == _SPEC_ID:
            if len(rest) < 2:
                raise ValueError("a SpecId decoration has no number")
            targets.setdefault(rest[1], first)

    def describe(spec_id: int, target: int) -> SpecializationConstantInfo:
        dtype, itemsize = types.get(type_of.get(target, -1), ("unknown_type", 0))
        name = names.get(target, f"unnamed_spec_const_{spec_id}")
        default = _decode(dtype, literals.get(target))
        return SpecializationConstantInfo(spec_id, dtype, name, itemsize, default)

    return tuple(describe(*entry) for entry in sorted(targets.items()))
