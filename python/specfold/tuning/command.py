"""`specfold tune`."""

from __future__ import annotations

import argparse
import ast
import importlib.util
import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import Local
from ..bundle import InputBundle, load
from ..errors import Error, InvalidError
from ..reflection import Parameter
from ..tuned import store
from ..tuned.ranking import TuningError
from .expression import formula
from .results import Result
from .search import tune

_EPILOG = """\
arguments, one for each parameter of the kernel:
  3, -0.5, true, "2 * rows"  a scalar, or a formula
  1,2,3                      the scalars of a vector or a struct, in order
  in.npy                     an array, or the bytes of a struct
  float32:480x640            an array of zeros
  local:1024, local:4*x      that many bytes of local memory
  null                       a null pointer

example:
  specfold tune matmul.cl float32:512x512 a.npy b.npy 512 --space rows=1,2,4 --space x=16,32 \\
      --global "512, 512 // rows" --local "x, 1" --reference 0=c.npy --results tuning.json
"""
_SETTINGS = {
    "rtol": (float, "relative tolerance"),
    "atol": (float, "absolute tolerance"),
    "trials": (int, "stop after this many candidates"),
    "seconds": (float, "stop after this long"),
    "seed": (int, "for the random and optuna strategies"),
    "warmup": (int, "runs that are not timed (1)"),
    "repeats": (int, "runs that are timed (7)"),
    "drop": (float, "drop a candidate this many times slower than the best (2)"),
    "timeout": (float, "seconds after which a run has hung (30)"),
    "results": (str, "a JSON file to save to and resume from"),
    "problem": (str, "a label for this size of problem in the results"),
}


def _pair(text: str) -> tuple[str | int, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return int(name) if name.isdecimal() else name, value


def _literal(text: str) -> Any:
    """The number or tuple that `text` spells, or else `text` as a formula."""
    try:
        return ast.literal_eval(text.replace("true", "True").replace("false", "False"))
    except (SyntaxError, ValueError):
        return text


def _axis(text: str) -> tuple[str | int, Sequence[Any]]:
    name, values = _pair(text)
    taken = _literal(values + ",")
    if isinstance(taken, str):
        raise argparse.ArgumentTypeError(f"expected numbers with commas between, not {values!r}")
    return name, taken


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "specfold tune",
        description="Searches for the fastest constants, macros and local size.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument

    def add_list(flag: str, form: str, read: Any, text: str, *, required: bool = False) -> None:
        add(
            flag, metavar=form, type=read, action="append", default=[], help=text, required=required
        )

    add("file", help="a .spv, .spvasm, .cl, .bc, .ll or .table file")
    add("arguments", nargs="*", help="the kernel's arguments")
    add("-k", "--kernel", help="needed if there are several")
    add("-d", "--device", help="cpu, cuda, cuda:1, opencl:0, ...")
    add("--global", dest="global_size", metavar="X[,Y[,Z]]", required=True, help="formulas")
    add("--local", metavar="X[,Y[,Z]]", help="formulas")
    add_list("--space", "NAME=A,B,C", _axis, "the values of a parameter", required=True)
    add_list("--set", "NAME=FORMULA", _pair, "fix a constant, or derive it from parameters")
    add_list("--macro", "NAME=FORMULA", _pair, "derive a macro from parameters")
    add_list("--restrict", "FORMULA", str, "a condition that candidates must meet")
    add_list("--baseline", "NAME=VALUE", _pair, "a parameter of the candidate to beat")
    add_list("--reference", "ARGUMENT=FILE", _pair, "an expected output, by position or name")
    add_list("-D", "MACRO[=TEXT]", str, "define a macro for OpenCL C")
    add_list("-I", "FOLDER", str, "search a folder for OpenCL C headers")
    add_list("--options", "TEXT", str, "OpenCL C options: --options=-O0")
    add("--strategy", choices=("exhaustive", "random", "optuna"))
    for name, (kind, text) in _SETTINGS.items():
        add(f"--{name}", type=kind, default=argparse.SUPPRESS, help=text)
    add("--plot", metavar="FILE", help="draw the results; needs Matplotlib")
    add("--rows", type=int, default=10, help="how many ranks to print (10)")
    add("--json", action="store_true", help="print JSON")
    return parser


def _read_array(text: str) -> Any:
    try:
        if text.endswith(".npy"):
            return np.load(text)
        dtype, shape = text.split(":")
        return np.zeros([int(extent) for extent in shape.replace(",", "x").split("x")], dtype)
    except (EOFError, TypeError, ValueError) as error:
        raise InvalidError(
            f"{text!r} is not a .npy file or like float32:480x640: {error}"
        ) from None


def _argument(text: str, parameter: Parameter) -> Any:
    if text == "null":
        return None
    if text.startswith("local:"):
        size = _literal(text.removeprefix("local:"))
        if isinstance(size, int):
            return Local(size)
        nbytes = formula(size)
        return lambda parameters: Local(nbytes(parameters))
    is_pointer = parameter.kind in ("global_pointer", "constant_pointer")
    return _read_array(text) if is_pointer or text.endswith(".npy") else _literal(text)


def _only_kernel(source: InputBundle) -> str:
    if len(source.kernels) != 1:
        raise InvalidError(f"choose one of the kernels with --kernel: {', '.join(source.kernels)}")
    return next(iter(source.kernels))


def _search(options: argparse.Namespace) -> Result:
    macros, folders = [f"-D{m}" for m in options.D], [f'-I"{folder}"' for folder in options.I]
    source = load(options.file, [*options.options, *macros, *folders])
    kernel = options.kernel or _only_kernel(source)
    parameters = source.kernels[kernel].parameters
    if len(options.arguments) != len(parameters):
        raise InvalidError(
            f"kernel {kernel!r} takes {len(parameters)} arguments, not {len(options.arguments)}"
        )
    return tune(
        source,
        kernel,
        list(map(_argument, options.arguments, parameters)),
        dict(options.space),
        options.global_size,
        options.local,
        constants={name: _literal(value) for name, value in options.set},
        macros={str(name): _literal(value) for name, value in options.macro},
        restrictions=options.restrict,
        baseline={name: _literal(value) for name, value in options.baseline},
        reference={name: _read_array(path) for name, path in options.reference} or None,
        device=options.device,
        strategy=options.strategy,
        **{name: getattr(options, name) for name in _SETTINGS if name in options},
    )


def _as_json(result: Result) -> str:
    ranking = result.ranking
    trials = [
        store.encode_trial(trial) | {"seconds": trial.seconds if trial.times else None}
        for trial in ranking.trials
    ]
    head = {"kernel": ranking.kernel, "device": ranking.device, "problem": ranking.problem}
    best = trials[0] if trials[0]["status"] == "ok" else None
    return json.dumps(head | {"best": best, "speedup": ranking.speedup, "trials": trials})


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    try:
        if options.plot and not importlib.util.find_spec("matplotlib"):
            raise TuningError("--plot needs Matplotlib: pip install 'specfold[tune]'")
        result = _search(options)
        print(_as_json(result) if options.json else result.table(options.rows))
        if options.plot:
            result.plot(options.plot)
        _ = result.best  # Raises if no candidate passed.
    except (Error, OSError, ValueError) as error:
        print(f"specfold: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
