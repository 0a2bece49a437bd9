"""The OpenCL C that a bundle was loaded from, which can be compiled again with other macros."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _core
from .errors import InvalidError

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_OPTION = rf"""(?:^|[\s"'])-D\s*["']?({_NAME})(?:=["']?([^\s"']*))?"""
_CONDITION = r"(?m)^[ \t]*#[ \t]*(?:if|ifdef|ifndef|elif)\b(.*)"
_DEFAULT = rf"#[ \t]*ifndef[ \t]+({_NAME})\s+#[ \t]*define[ \t]+\1[ \t]+(.*)"
_COMMENT = r"//.*|/\*[\s\S]*?\*/"


def _value(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def _definition(name: str, value: object) -> str:
    text = str(int(value) if isinstance(value, bool) else value)
    if not re.fullmatch(_NAME, name):
        raise InvalidError(f"{name!r} is not a name for a macro")
    if isinstance(value, tuple) or not text.isprintable() or re.search(r"""["'\\]""", text):
        raise InvalidError(
            f"the macro {name} needs a number, or one line without quotes, not {value!r}"
        )
    # In quotes, no word of it can pass for another option.
    return f'-D{name}="{text}"' if " " in text else f"-D{name}={text}"


class Origin(NamedTuple):
    """Plain data. A file is read anew each time."""

    code: str
    """The text, or the absolute path of a file."""
    is_file: bool
    options: list[str]
    include_files: dict[str, str]
    linkable: bool = False

    def macros(self) -> dict[str, Any]:
        """Those that the options define or the text tests, with their values; None if unknown."""
        own = self.code
        if self.is_file:
            with open(self.code, errors="replace") as file:
                own = file.read()
        text = re.sub(_COMMENT, "", "\n".join([own, *self.include_files.values()]))
        macros: dict[str, Any] = dict.fromkeys(
            re.findall(_NAME, " ".join(re.findall(_CONDITION, text)))
        )
        macros |= {name: _value(value.strip()) for name, value in re.findall(_DEFAULT, text)[::-1]}
        options = re.findall(_OPTION, " ".join(self.options))
        return macros | {name: _value(value or "1") for name, value in options}

    def compile(self, macros: Mapping[str, object], like: _core.InputBundle) -> _core.InputBundle:
        """With `macros` in place of the options' own, and the values that were set on `like`."""
        options = [*self.options]
        for name, value in macros.items():
            options += [f"-U{name}", _definition(name, value)]
        if self.is_file:
            bundle = _core.load_file(self.code, options, self.include_files, self.linkable)
        else:
            bundle = _core.load_source(self.code, options, self.include_files)
        for constant in like.constants():
            key = constant.name or constant.id
            if (data := like.get_constant(key)) != constant.default_bytes and bundle.has_constant(
                key
            ):
                bundle.set_constant(key, data)
        return bundle
