"""Times the SYCL programs of bench/sycl, each as one binary, on specfold and on Intel's runtime.

    python sycl_programs.py PREFIX FOLDER

PREFIX is a conda environment with DPC++ and Intel's OpenCL runtime, and the binaries are kept in
FOLDER. Both drivers use the CPU, with their disk caches off. A ratio is Intel's time over
specfold's. The exit status is 1 if a result of specfold's was wrong.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from markdown import milliseconds, print_table

SOURCES = Path(__file__).with_name("sycl")
NAMES = sorted(source.stem for source in SOURCES.glob("*.cpp"))
Times = tuple[float, float] | None  # To the first result, and of a later run; None if wrong.


def build(name: str, prefix: Path, folder: Path, environment: dict[str, str]) -> Path:
    binary, source = folder / name, SOURCES / f"{name}.cpp"
    changed = max(path.stat().st_mtime for path in (source, SOURCES / "harness.hpp"))
    if not binary.exists() or binary.stat().st_mtime < changed:
        command = [prefix / "bin/icpx", "-fsycl", "-O2", source, "-o", binary]
        subprocess.run(command, env=environment, check=True)
    return binary


def run(command: list[str | Path], environment: dict[str, str]) -> Times:
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        return None
    first, later = map(float, done.stdout.split())
    return first, later


def median(rounds: tuple[Times, ...], figure: int) -> float | None:
    right = [times[figure] for times in rounds if times]
    return statistics.median(right) if len(right) == len(rounds) else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--specfold", default="specfold", help="the command's path")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(options.prefix / "lib"),
        "OCL_ICD_VENDORS": str(options.prefix / "etc/OpenCL/vendors"),
        "ONEAPI_DEVICE_SELECTOR": "opencl:cpu",
        "SPECFOLD_BACKENDS": "cpu",
        "SPECFOLD_CACHE": "off",
        "SYCL_CACHE_PERSISTENT": "0",
    }

    rows, all_right = [], True
    ratios: list[list[float]] = [[], []]
    for name in options.only:
        binary = build(name, options.prefix, options.folder.resolve(), environment)
        commands: list[list[str | Path]] = [[options.specfold, "exec", "--", binary], [binary]]
        rounds = [[run(one, environment) for one in commands] for _ in range(options.rounds)]
        our_rounds, their_rounds = zip(*rounds, strict=True)
        all_right &= all(our_rounds)
        row = [name]
        for figure in (1, 0):
            ours, theirs = median(our_rounds, figure), median(their_rounds, figure)
            row += [milliseconds(ours), milliseconds(theirs), ""]
            if ours and theirs:
                ratios[figure].append(theirs / ours)
                row[-1] = f"{theirs / ours:.2f}"
        rows.append(row)
    first, later = (f"{statistics.geometric_mean(some):.2f}" if some else "" for some in ratios)
    rows.append(["geometric mean", "", "", later, "", "", first])
    header = ["SYCL program", "run, ms", "Intel", "ratio", "first result, ms", "Intel", "ratio"]
    print_table(header, rows)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
