"""Fills the fuzzers' corpus folders with small valid inputs.

Usage: seed.py CORPUS [MODULE_FOLDER...]
"""

import hashlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import specfold as sf

ROOT = Path(__file__).parent.parent
LARGEST_MODULE = 16 << 10


def modules(folders: list[Path]) -> Iterator[bytes]:
    """Each kernel of each module, alone."""
    for path in sorted(path for folder in folders for path in folder.rglob("*.spv*")):
        try:
            source = sf.load(path)
            parts = [part.binary for part in [*source.to_spirv(), *source.split()]]
        except sf.Error:
            continue  # Some tests are of bad modules.
        yield from (part for part in parts if len(part) <= LARGEST_MODULE)


def arrays() -> Iterator[bytes]:
    record = [("a", "i1"), ("b", [("c", "f8", (2,))])]
    dtypes: list[np.dtype[np.generic]] = [np.dtype(code) for code in ("f4", ">i2", "?", "c8")]
    for dtype in [*dtypes, np.dtype(record, align=True)]:
        for shape in [(), (3,), (2, 2)]:
            for version in [(1, 0), (3, 0)]:
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, dtype), version)
                yield file.getvalue()


def fixtures(pattern: str) -> Iterator[bytes]:
    return (path.read_bytes() for path in (ROOT / "tests").rglob(pattern))


def main() -> None:
    corpus, *folders = map(Path, sys.argv[1:])
    seeds = {
        "spirv": modules([ROOT / "bench", ROOT / "tests", *folders]),
        "properties": fixtures("*.prop"),
        "table": fixtures("*.table"),
        "npy": arrays(),
    }
    for name, inputs in seeds.items():
        (corpus / name).mkdir(parents=True, exist_ok=True)
        for data in inputs:
            (corpus / name / hashlib.sha256(data).hexdigest()[:32]).write_bytes(data)


if __name__ == "__main__":
    main()
