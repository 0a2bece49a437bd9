"""Plants faults in generated kernels, and counts those that specfold and Oclgrind find.

From tests/python, with PyOpenCL: python -m differential.seeded [COUNT]
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random

import numpy as np

import specfold as sf

from .cases import Case, family_of, generate
from .expressions import HELPERS
from .kernels import BARRIER
from .launch import MAX_GROUP, Launch

NO_FAULT = "none"
KERNELS_OF_A_CASE = 4
SPECFOLD = [str(Path(sf.__file__).parent / "bin" / "specfold"), "exec"]
OCLGRIND = ["oclgrind", "--data-races", "--uninitialized"]


def cases(number: int) -> Iterator[Case]:
    """Those that any OpenCL 1.2 can run, and that share a tile."""
    general = (generate(seed) for seed in count() if family_of(seed) == "general")
    return islice((case for case in general if case.launch.has_local), number)


def mutants(case: Case) -> dict[str, str]:
    # An array that is longer than it need be would hide the fault.
    text = case.kernel.replace(f"tile[{MAX_GROUP}];", f"tile[{case.launch.members}];")
    random = Random(case.launch.seed)
    step = random.choice(["+ 1", "- 1"])

    def changed(old: str, new: str) -> str:
        at = random.choice(list(re.finditer(re.escape(old), text)))
        return text[: at.start()] + new + text[at.end() :]

    return {
        NO_FAULT: text,
        "output index off by one": changed("result[me] =", f"result[me {step}] ="),
        "tile index off by one": changed("tile[member] = in32", f"tile[member {step}] = in32"),
        "barrier removed": changed(BARRIER, ""),
    }


def run(queue, launch: Launch, text: str) -> tuple[str, bool]:
    """A digest of the results, and whether the launch failed."""
    import pyopencl as cl

    header = "#define SPECFOLD_CONSTANT(type, name, _) type name(void) { return name##_value; }\n"
    options = [f"-D{name}_value={int(value)}UL" for name, value in launch.constants.items()]
    program = cl.Program(queue.context, header + HELPERS + text).build(["-w", *options])
    memory, buffers = launch.memory(), {}
    for buffer in launch.buffers:
        if not buffer.alias_of:
            length = launch.items if buffer.name in ("result", "slices") else len(buffer.used)
            start = buffer.used.start - buffer.filled.start
            memory[buffer.name] = memory[buffer.name][start : start + length]
            flags = cl.mem_flags.COPY_HOST_PTR
            buffers[buffer.name] = cl.Buffer(queue.context, flags, hostbuf=memory[buffer.name])
    arguments = [buffers[buffer.allocation] for buffer in launch.buffers]
    arguments.append(cl.LocalMemory(4 * launch.members))
    types = [np.int32, np.uint32, np.uint64, np.int8, np.int32]
    arguments += [kind(value) for kind, value in zip(types, launch.scalars, strict=True)]
    kernel = cl.Kernel(program, launch.kernel_name)
    try:
        kernel(queue, launch.size, launch.group, *arguments, global_offset=launch.offset).wait()
        has_failed = False
    except cl.Error:
        has_failed = True
    digest = hashlib.sha256()
    for buffer in launch.buffers:
        if buffer.check == "exact" and not buffer.alias_of:
            cl.enqueue_copy(queue, memory[buffer.name], buffers[buffer.name])
            digest.update(memory[buffer.name])
    return digest.hexdigest(), has_failed


def run_all(number: int, first: int) -> None:
    """On the one platform that this process sees. Oclgrind reports on standard error."""
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    with tempfile.TemporaryFile() as errors:
        os.dup2(errors.fileno(), 2)
        for case in islice(cases(number), first, None):
            for fault, text in mutants(case).items():
                before = errors.seek(0, os.SEEK_END)
                digest, has_failed = run(cl.CommandQueue(context), case.launch, text)
                found = has_failed or errors.seek(0, os.SEEK_END) > before
                print(json.dumps([case.launch.seed, fault, digest, found]), flush=True)


def outcomes(tool: list[str], number: int) -> dict[tuple[int, str], tuple[str, bool]]:
    """A tool that crashes loses the rest of that case, and goes on with the next."""
    first, found = 0, {}
    while first < number:
        command = [*tool, sys.executable, "-Wignore", "-m", __spec__.name, str(number), str(first)]
        environment = os.environ | {"PYOPENCL_NO_CACHE": "1"}
        lines = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
        rows = [json.loads(line) for line in lines.splitlines()]
        found |= {(seed, fault): (digest, is_found) for seed, fault, digest, is_found in rows}
        first += len(rows) // KERNELS_OF_A_CASE + 1
    return found


def main(number: int) -> None:
    ours = outcomes([*SPECFOLD, "--check"], number)
    peers = (
        outcomes([*OCLGRIND, "--max-errors", "1000000000"], number)
        if shutil.which("oclgrind")
        else {}
    )
    rows = defaultdict(list)
    for (seed, fault), (digest, found) in ours.items():
        changes = digest != ours[seed, NO_FAULT][0]
        peer_found = peers.get((seed, fault), ("", False))[1]
        rows[fault].append(
            (1, changes, changes and found, found, (seed, fault) in peers, peer_found)
        )
        if (changes or peer_found) != found and (fault == NO_FAULT or not found):
            print(f"case {seed}, {fault}: {changes=}, {found=}, {peer_found=}")
    print(
        "| Fault | Kernels | Change a result | Of those, found | Found | Oclgrind ran | It found |"
    )
    print("|---|" + "---:|" * 6)
    for fault, counts in rows.items():
        print(f"| {fault} | {' | '.join(map(str, np.sum(counts, axis=0)))} |")


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[1:]] or [50]
    (run_all if len(numbers) == 2 else main)(*numbers)
