"""Fails when a layer includes one that is not above it. `./dev lint` runs this."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder may use the rows above its own, and nothing else in its row.
LAYERS = [
    ["include/specfold"],
    ["src/support"],
    ["src/llvm_host", "src/cache", "src/spirv"],
    ["src/llvm_to_spirv", "src/spirv_to_llvm"],
    ["src/frontend"],
    ["src/program"],
    ["src/codegen/common"],
    ["src/codegen/checks"],
    ["src/codegen/cpu", "src/codegen/nvptx"],
    ["src/backends"],
    ["src/backends/cpu", "src/backends/cuda", "src/backends/opencl"],
    ["src/runtime", "src/toolchain"],
    ["src/api/c", "src/api/dpctl", "src/api/opencl"],
    ["python/src", "tools"],
]
RANK = {folder: rank for rank, row in enumerate(LAYERS) for folder in row}
# Interfaces only translate, so they see the library as its users do.
FIRST_INTERFACE = RANK["src/api/c"]
OPEN_TO_INTERFACES = {"include/specfold", "src/support", "src/api/dpctl"}
BACK_ENDS = set(LAYERS[RANK["src/backends/cpu"]])
WITHOUT_LLVM = {"include/specfold", "src/support", "src/spirv", "src/runtime"}


def layer_of(path: str) -> str | None:
    return max((folder for folder in RANK if path.startswith(folder + "/")), key=len, default=None)


def objection(user: str, header: str) -> str | None:
    if header.startswith(("llvm/", "clang/")):
        barred = user in WITHOUT_LLVM or RANK[user] >= FIRST_INTERFACE
        return "it stays free of LLVM" if barred else None
    used = layer_of(f"include/{header}") or layer_of(f"src/{header}")
    if used is None or used == user:
        return None
    if RANK[used] >= RANK[user]:
        return f"{used} is not above it"
    if used in BACK_ENDS:
        return "a back end is reached through backends/backend.hpp"
    if RANK[user] >= FIRST_INTERFACE and used not in OPEN_TO_INTERFACES:
        return "an interface uses the public headers"
    return None


def main() -> int:
    faults = []
    for top in ("include", "src", "python/src", "tools"):
        for file in sorted((ROOT / top).rglob("*.[ch]pp")):
            path = file.relative_to(ROOT).as_posix()
            user = layer_of(path)
            if user is None:
                faults.append(f"{path} is in no layer")
                continue
            for header in re.findall(r'^#include [<"](.+)[>"]', file.read_text(), re.MULTILINE):
                if reason := objection(user, header):
                    faults.append(f"{path} includes {header}, but {reason}")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
