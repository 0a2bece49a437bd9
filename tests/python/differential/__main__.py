"""Long runs of the differential tester. From tests/python: python -m differential --help"""

import argparse
import contextlib
import os
import sys
from dataclasses import replace

import specfold as sf

from . import markup
from .compare import BATCH, optimization_level
from .kernels import Case, generate, source_of
from .tester import Tester


def to_spirv(cases: list[Case]) -> bytes:
    level = optimization_level(cases[0].launch.seed)
    [module] = sf.load_source(source_of(cases), [f"-O{level}", "-w"]).to_spirv()
    return module.binary


def compile_cases(cases: list[Case]) -> list[tuple[Case, bytes]]:
    """Leaves out the cases that clang cannot compile."""
    try:
        spirv = to_spirv(cases)
        return [(case, spirv) for case in cases]
    except sf.Error as error:
        if len(cases) == 1:
            print(f"{cases[0].launch.seed}: not compiled: {str(error)[:300]!r}", flush=True)
            return []
        return compile_cases(cases[: len(cases) // 2]) + compile_cases(cases[len(cases) // 2 :])


def run_seeds(tester: Tester, seeds: range) -> int:
    counts = tester.counts
    for start in range(seeds.start // BATCH * BATCH, seeds.stop, BATCH):
        cases = [generate(seed) for seed in range(start, start + BATCH) if seed in seeds]
        compiled = compile_cases(cases)
        counts.update({"run": len(compiled), "not compiled": len(cases) - len(compiled)})
        for case, spirv in compiled:
            faults = tester.check(spirv, case.launch)
            counts["mismatched"] += bool(faults)
            for way, fault in faults.items():
                print(f"{case.launch.seed}: {way}: {fault}", flush=True)
        if (start + BATCH) % 100 == 0 or start + BATCH >= seeds.stop:
            print(", ".join(f"{count} {what}" for what, count in counts.items()), flush=True)
    return int(counts["mismatched"] > 0)


def reduce(tester: Tester, case: Case) -> Case:
    """Simplifies one piece after another for as long as the case goes wrong in the same ways."""
    faults = tester.check(to_spirv([case]), case.launch)
    if not faults:
        sys.exit("This case does not fail.")

    def still_fails(candidate):
        with contextlib.suppress(sf.Error):
            return tester.check(to_spirv([candidate]), case.launch).keys() >= faults.keys()

    at = 0
    while at < len(pieces := markup.pieces(case.marked)):
        start, end = pieces[at]
        before, after = case.marked[:start], case.marked[end:]
        forms = markup.simpler_forms(case.marked[start:end])
        candidates = (replace(case, marked=before + form + after) for form in forms)
        if simpler := next(filter(still_fails, candidates), None):
            case = simpler
        else:
            at += 1
    for way, fault in tester.check(to_spirv([case]), case.launch).items():
        print(f"// {way}: {fault}")
    return case


def main() -> int:
    parser = argparse.ArgumentParser("python -m differential")
    parser.add_argument("command", choices=["run", "show", "reduce"])
    parser.add_argument("seed", type=int, nargs="?", default=0, help="the first or only case")
    parser.add_argument("--cases", type=int, default=1000, help="how many to run")
    parser.add_argument(
        "--against",
        nargs="*",
        metavar="DEVICE",
        help="the devices to compare the CPU with; the default is all. Of OpenCL drivers, each is "
        "asked only where those before it disagree with us",
    )
    options = parser.parse_args()
    os.environ["SPECFOLD_CACHE"] = "off"

    case = generate(options.seed)
    if options.command != "show":
        if options.against is None:
            options.against = [device.id for device in sf.devices() if device.backend != "cpu"]
        tester = Tester(options.against)
        if options.command == "run":
            return run_seeds(tester, range(options.seed, options.seed + options.cases))
        case = reduce(tester, case)
    print(f"// -O{optimization_level(options.seed)}, {case.launch}\n{source_of([case])}", end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
