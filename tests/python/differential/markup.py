"""Generated source marks the pieces that a reducer may drop without making a kernel undefined."""

import re
from collections.abc import Iterator

_STATEMENT, _VALUE, _END = "\x01", "\x02", "\x03"


def statement(text: str) -> str:
    return f"{_STATEMENT}{text}\n{_END}"


def value(text: str) -> str:
    """An integer expression in whose place any other will do."""
    return f"{_VALUE}{text}{_END}"


def render(marked: str) -> str:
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
