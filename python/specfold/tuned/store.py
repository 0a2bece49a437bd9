"""The results file: JSON, with one search for each kernel, kind of device and problem."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core import Device
from ..errors import InvalidError
from .identity import Fingerprints, Identity, Tunable
from .ranking import Ranking, Status, Trial, device_kind, plain

StrPath = str | os.PathLike[str]

_FORMAT, _VERSION = "specfold tuning results", 1


@dataclass
class Search:
    """A ranking as the file holds it."""

    ranking: Ranking
    code: str
    """The kernel's `Identity.code`."""
    conditions: str
    """Failures are tried again when this changes."""
    others: tuple[Trial, ...] = ()
    """Trials of earlier searches that lie outside the latest one's space."""
    source: str | None = None
    """The kernel's `Identity.source`; None in a search that specfold 0.1 wrote."""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.ranking.kernel, self.code, self.ranking.device, self.ranking.problem

    @property
    def has_macros(self) -> bool:
        """Then it rests on text that leaves no trace in `code`."""
        return any(trial.macros for trial in (*self.ranking.by_key.values(), *self.others))


def searches_of(kernel: Identity, searches: Iterable[Search]) -> list[Search]:
    """Those that tuned this kernel: for each device and problem, the one that matches closest."""
    rivals: dict[tuple[str, str], list[Search]] = {}
    for search in searches:
        if search.ranking.kernel == kernel.name:
            rivals.setdefault((search.ranking.device, search.ranking.problem), []).append(search)
    tests: list[Callable[[Search], bool]] = [
        lambda search: search.code == kernel.code and not search.has_macros,
        lambda search: bool(search.source) and search.source == kernel.source,
        lambda search: search.source is None and search.code == kernel.released_code,
    ]
    closest = (
        next((search for test in tests for search in reversed(group) if test(search)), None)
        for group in rivals.values()
    )
    return [search for search in closest if search]


def encode_trial(trial: Trial) -> dict[str, Any]:
    # Pairs, because the keys of a JSON object cannot be numbers.
    return {
        "parameters": list(trial.parameters.items()),
        "constants": list(trial.constants.items()),
        "global_size": trial.global_size,
        "local_size": trial.local_size,
        "arguments": list(trial.arguments.items()),
        "status": trial.status.value,
        "reason": trial.reason,
        "times": trial.times,
        "final": trial.final,
        **({"macros": trial.macros} if trial.macros else {}),
    }


def _decode_trial(entry: dict[str, Any]) -> Trial:
    return Trial(
        dict(plain(entry["parameters"])),
        dict(plain(entry["constants"])),
        plain(entry["global_size"]),
        entry["local_size"] and plain(entry["local_size"]),
        dict(plain(entry["arguments"])),
        Status(entry["status"]),
        entry["reason"],
        tuple(map(float, entry["times"])),
        entry["final"],
        macros=dict(entry.get("macros", {})),
    )


def _encode(search: Search) -> dict[str, Any]:
    ranking = search.ranking
    return {
        **dict(zip(("kernel", "code", "device", "problem"), search.key, strict=True)),
        "source": search.source,
        "conditions": search.conditions,
        "baseline": ranking.baseline_key,
        "trials": list(map(encode_trial, ranking.trials)),
        "others": list(map(encode_trial, search.others)),
    }


def _decode(entry: dict[str, Any]) -> Search:
    trials = {trial.key: trial for trial in map(_decode_trial, entry["trials"])}
    ranking = Ranking(entry["kernel"], entry["problem"], entry["device"], trials, entry["baseline"])
    others = tuple(map(_decode_trial, entry["others"]))
    return Search(ranking, entry["code"], entry["conditions"], others, entry.get("source"))


def read(path: StrPath, *, missing_ok: bool = False) -> list[Search]:
    try:
        text = Path(path).read_bytes()
    except OSError as error:
        if missing_ok and isinstance(error, FileNotFoundError):
            return []
        raise InvalidError(f"cannot read {path}: {error.strerror}") from error
    if not text:
        return []
    try:
        document = json.loads(text)
        if document["format"] != _FORMAT or document["version"] != _VERSION:
            raise ValueError(f"it has version {document['version']} of {document['format']!r}")
        return list(map(_decode, document["searches"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidError(f"{path} is not version {_VERSION} of {_FORMAT}: {error}") from error


def save(path: StrPath, searches: Iterable[Search]) -> None:
    """Replaces these searches and keeps all others. A reader never sees half a file."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.new")
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        merged = {search.key: search for search in (*read(target, missing_ok=True), *searches)}
        entries = list(map(_encode, merged.values()))
        draft.write_text(json.dumps({"format": _FORMAT, "version": _VERSION, "searches": entries}))
        draft.replace(target)
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)
        os.close(folder)


def load(
    path: StrPath,
    kernel: str | None = None,
    device: Device | str | None = None,
    problem: object = None,
) -> list[Ranking]:
    """The rankings in a results file; those for `kernel`, `device` and `problem`, where given."""
    return [
        search.ranking
        for search in _select(read(path), device, problem)
        if kernel in (None, search.ranking.kernel)
    ]


def _select(searches: list[Search], device: Device | str | None, problem: object) -> list[Search]:
    kind = device and device_kind(device if isinstance(device, Device) else Device(device))
    return [
        search
        for search in searches
        if kind in (None, search.ranking.device)
        and (problem is None or str(problem) == search.ranking.problem)
    ]


def rankings_for(path: StrPath, source: Tunable, device: Device, problem: object) -> list[Ranking]:
    """One for each kernel of `source` that the file has a search for."""
    searches = read(path)
    selected = _select(searches, device, problem)
    fingerprints = Fingerprints(source)
    found = [
        search.ranking
        for name in dict.fromkeys(search.ranking.kernel for search in selected)
        if name in source.kernels
        for search in searches_of(Identity(fingerprints, name), selected)
    ]
    if not found:
        raise InvalidError(
            f"{path} has no search for this code on {device_kind(device)}"
            f"{'' if problem is None else f' for {problem}'}; a kernel that has changed must be "
            f"tuned again. It has: {_list(search.ranking for search in searches)}"
        )
    if len({ranking.kernel for ranking in found}) < len(found):
        raise InvalidError(f"{path} has several problems; choose with `problem`: {_list(found)}")
    return found


def best_macros(path: StrPath, rankings: Iterable[Ranking]) -> dict[str, Any]:
    macros: dict[str, Any] = {}
    for ranking in rankings:
        for name, value in ranking.best.macros.items():
            if macros.setdefault(name, value) != value:
                raise InvalidError(
                    f"the kernels in {path} want different values for the macro {name!r}"
                )
    return macros


def best_values(path: StrPath, source: Tunable, rankings: Iterable[Ranking]) -> dict[Any, Any]:
    values: dict[Any, Any] = {}
    chosen: dict[int, object] = {}
    for ranking in rankings:
        for key, value in ranking.best.constants.items():
            constant = source.constants[key]
            leaves = (
                zip(constant.ids, _leaves(value), strict=False)
                if isinstance(key, str)
                else [(key, value)]
            )
            if any(chosen.setdefault(spec_id, leaf) != leaf for spec_id, leaf in leaves):
                raise InvalidError(
                    f"the kernels in {path} want different values for the constant {key!r}"
                )
            values[key] = value
    return values


def _leaves(value: Any) -> list[Any]:
    return (
        [leaf for part in value for leaf in _leaves(part)] if isinstance(value, tuple) else [value]
    )


def _list(rankings: Iterable[Ranking]) -> str:
    return "; ".join(f"{r.kernel} on {r.device} for {r.problem!r}" for r in rankings) or "none"
