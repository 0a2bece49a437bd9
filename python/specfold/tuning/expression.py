"""Formulas over a candidate's parameters: functions of a mapping, or arithmetic in a string."""

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..errors import InvalidError

Formula = Callable[[Mapping[Any, Any]], Any]

_FUNCTIONS = {
    "abs": abs,
    "min": min,
    "max": max,
    "ceil_div": lambda a, b: -(-a // b),
    "round_up": lambda a, b: -(-a // b) * b,
}
_ARITHMETIC = (
    ast.Expression,
    ast.Constant,
    ast.Name,
    ast.Load,
    ast.Tuple,
    ast.Call,
    ast.IfExp,
    ast.BinOp,
    ast.operator,
    ast.UnaryOp,
    ast.unaryop,
    ast.BoolOp,
    ast.boolop,
    ast.Compare,
    ast.cmpop,
)


class Parameters(Mapping[Any, Any]):
    """One point's values. It notes which are read, to find those that affect nothing."""

    def __init__(self, values: Mapping[Any, Any], read: set[Any]) -> None:
        self._values, self._read = values, read

    def __getitem__(self, name: Any) -> Any:
        self._read.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def formula(given: Any) -> Formula:
    """A function, a string, a fixed value, or a sequence of any of these."""
    if callable(given):
        return given  # type: ignore[no-any-return]
    if isinstance(given, str):
        return _parse(given)
    if isinstance(given, list | tuple):
        parts = [formula(part) for part in given]
        return lambda parameters: tuple(part(parameters) for part in parts)
    return lambda parameters: given


def _parse(text: str) -> Formula:
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError as error:
        raise InvalidError(f"cannot read the formula {text!r}: {error.msg}") from None
    if not all(isinstance(node, _ARITHMETIC) for node in ast.walk(tree)):
        raise InvalidError(f"the formula {text!r} is not plain arithmetic")
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    code = compile(tree, "<formula>", "eval")

    def evaluate(parameters: Mapping[Any, Any]) -> Any:
        scope = {name: parameters[name] for name in names if name in parameters}
        try:
            return eval(code, {"__builtins__": _FUNCTIONS}, scope)
        except (ArithmeticError, NameError, TypeError) as error:
            raise InvalidError(
                f"the formula {text!r} fails for {dict(parameters)}: {error}"
            ) from None

    return evaluate
