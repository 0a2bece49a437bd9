"""Runs a case as plain C, compiled by GCC. Nothing here touches specfold or LLVM."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .. import markup
from ..cases import Case
from ..expressions import HELPERS
from ..launch import Launch
from ..memory import Memory

HERE = Path(__file__).parent
COMPILER = os.environ.get("SPECFOLD_ORACLE_GCC", "gcc")
OPTIONS = ["-std=gnu11", "-Og", "-shared", "-fPIC", "-pipe", "-w", "-Wno-psabi", "-fsigned-char"]
OPTIONS += ["-fno-strict-aliasing", "-fno-asynchronous-unwind-tables", f"-I{HERE}"]


def source_of(cases: list[Case]) -> str:
    text = f'#include "language.h"\n#include "images.h"\n{HELPERS}'
    for case in cases:
        launch, name = case.launch, case.launch.kernel_name
        words = [f"(void*)words[{i}]" for i in range(len(launch.buffers) + launch.has_local)]
        words += [f"words[{len(words) + i}]" for i in range(len(launch.scalars))]
        # Only a large launch repays the optimizer's time.
        effort = "" if launch.is_large else '__attribute__((optimize("O0")))'
        text += f"#undef kernel\n#define kernel {effort}\n{markup.render(case.marked, as_c=True)}"
        text += f"kernel void run_{name}(const ulong* words) {{ {name}({', '.join(words)}); }}\n"
    return text


class Compiler:
    """Its libraries last as long as it does."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="specfold-oracle-")
        self.scheduler = self._library((HERE / "scheduler.c").read_text(), "-O2")

    def compile(self, cases: list[Case]) -> str:
        return self._library(source_of(cases), self.scheduler, "-lm")

    def _library(self, source: str, *options: str) -> str:
        path = os.path.join(tempfile.mkdtemp(dir=self.folder.name), "oracle.so")
        command = [COMPILER, *OPTIONS, "-o", path, "-xc", "-", "-xnone", *options]
        # A sanitizer that was loaded for specfold would report GCC's leaks.
        subprocess.run(
            command, input=source, text=True, check=True, env=os.environ | {"LD_PRELOAD": ""}
        )
        return path


load = functools.lru_cache(1)(ctypes.CDLL)


def run(path: str, launch: Launch, memory: Memory, sub_group_size: int) -> None:
    """Changes `memory` in place. Sub-groups are runs of `sub_group_size` linear local IDs."""
    library = load(path)
    for name, value in launch.constants.items():
        ctypes.c_ulong.in_dll(library, f"constant_{name}").value = value

    tile = np.empty(launch.members, np.uint32)
    words = [buffer.view_address(memory[buffer.allocation]) for buffer in launch.buffers]
    words += [tile.ctypes.data] * launch.has_local + launch.scalars

    def padded(extents, filler):
        return [*extents, filler, filler, filler][:3]

    shape = [len(launch.size), *padded(launch.size, 1), *padded(launch.group or launch.size, 1)]
    shape += [*padded(launch.offset or (), 0), max(sub_group_size, 1), launch.items_meet]
    arrays = [(ctypes.c_ulong * len(values))(*values) for values in (words, shape)]
    library.oracle_run.restype = ctypes.c_bool
    if not library.oracle_run(library[f"run_{launch.kernel_name}"], *arrays):
        raise RuntimeError(
            "the generator is at fault: some work-items miss a barrier or collective"
        )
