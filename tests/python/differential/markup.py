"""Generated source marks the pieces that a reducer may drop without making a kernel undefined, and
the few words that differ between OpenCL C and C."""

import re
from collections.abc import Iterator

_STATEMENT, _VALUE, _END = "\x01", "\x02", "\x03"
_EITHER = "\x04"


def statement(text: str) -> str:
    return f"{_STATEMENT}{text}\n{_END}"


def value(text: str) -> str:
    """An integer expression in whose place any other will do."""
    return f"{_VALUE}{text}{_END}"


def either(opencl: str, c: str) -> str:
    """Neither text may hold marks."""
    return f"{_EITHER}{opencl}{_EITHER}{c}{_EITHER}"


def operator(c_function: str, *parts: str) -> str:
    """Operands with signs between them, for an operator that means something else in C."""
    words = (either(f" {part} ", ", ") if i % 2 else part for i, part in enumerate(parts))
    return f"{either('', c_function)}({''.join(words)})"


def vector(type_name: str, lanes: list[str]) -> str:
    listed = ", ".join(lanes)
    return either(f"({type_name})({listed})", f"(({type_name}){{{listed}}})")


def render(marked: str, as_c: bool = False) -> str:
    marked = re.sub(either("(.*?)", "(.*?)"), r"\2" if as_c else r"\1", marked)
    lines, depth = [], 0
    for line in re.sub(f"[{_STATEMENT}{_VALUE}{_END}]", "", marked).splitlines():
        lines.append("  " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"


def pieces(marked: str) -> list[tuple[int, int]]:
    """The start and end of every piece, in the order of their starts."""
    found, open_pieces = [], []
    for at, character in enumerate(marked):
        if character in (_STATEMENT, _VALUE):
            open_pieces.append(at)
        elif character == _END:
            found.append((open_pieces.pop(), at + 1))
    return sorted(found)


def simpler_forms(piece: str) -> Iterator[str]:
    kind, inside = piece[0], piece[1:-1]
    yield "" if kind == _STATEMENT else "1"
    children, covered = [], 0
    for start, end in pieces(inside):
        if start >= covered and inside[start] == kind:
            children.append(inside[start:end])
            covered = end
    if kind == _VALUE:
        yield from children
    # A jump that lost its loop would leave the next one, which may hold a barrier.
    elif children and not re.search("break|continue", "".join(children)):
        yield "".join(children)
