"""Checks cases in child processes, and keeps count."""

import functools
import hashlib
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import specfold as sf

from . import oracle
from .cases import OPTIONS, SHARES, Case, family_of, optimization_level, source_of
from .compare import SIGNS, Outcome, Way, compare, ways_on
from .launch import Launch
from .worker import Worker, WorkerError

PATIENCE = 10  # Seconds of processor time for one kernel.
load = functools.lru_cache(1)(sf.load)


def to_spirv(source: str, level: int) -> bytes:
    [module] = sf.load_source(source, [f"-O{level}", *OPTIONS]).to_spirv()
    return module.binary


def run_here(way: Way, spirv: bytes, library: str, launch: Launch) -> Outcome:
    return compare(way, load(spirv), library, launch)


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    findings: list[tuple[int, str, str]] = field(default_factory=list)  # Seed, way and fault.
    outvoted: list[tuple[int, str, str]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.counts += other.counts
        self.findings += other.findings
        self.outvoted += other.outvoted

    def details(self) -> list[str]:
        lines = [f"{n} ({family_of(n)}): {way}: {fault}" for n, way, fault in self.findings]
        return lines + [f"{n}: outvoted: {way}: {fault}" for n, way, fault in self.outvoted]

    def __str__(self) -> str:
        failed = Counter(map(family_of, {seed for seed, _, _ in self.findings}))
        families = ", ".join(
            f"{self.counts[name]} {name}" + f" ({failed[name]} failed)" * (name in failed)
            for name in SHARES
        )
        reached = ", ".join(f"{self.counts[name]} {name}" for name in ["vectorized", *SIGNS])
        total = sum(self.counts[name] for name in SHARES)
        outvoted = f"; a driver was outvoted {len(self.outvoted)} times" * bool(self.outvoted)
        return f"{total} cases, {failed.total()} failed: {families}; {reached}{outvoted}"


class Tester:
    """Gives each device a process of its own, since a fault may take that down."""

    __test__ = False

    def __init__(
        self,
        devices: list[str],
        compiler: oracle.Compiler,
        patience: float = PATIENCE,
        spirv_folder: Path | None = None,
        variants: bool = False,
    ) -> None:
        self.variants = variants
        self.devices, self.compiler, self.spirv_folder = devices, compiler, spirv_folder
        self.workers = defaultdict(lambda: Worker(patience))

    def close(self) -> None:
        for worker in self.workers.values():
            worker.stop()

    def compile(self, cases: list[Case]) -> bytes:
        source, level = source_of(cases), optimization_level(cases[0].launch.seed)
        key = hashlib.sha256(f"{level} {source}".encode()).hexdigest()[:32]
        kept = self.spirv_folder and self.spirv_folder / f"{key}.spv"
        if kept and kept.exists():
            return kept.read_bytes()
        spirv = self.workers[self.devices[0]].call(to_spirv, source, level)
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(spirv)
        return spirv

    def check(self, cases: list[Case], spirv: bytes | None = None) -> Tally:
        """The cases share a module, unless the front end fails on it."""
        tally = Tally()
        try:
            spirv = spirv or self.compile(cases)
        except WorkerError as error:
            if len(cases) == 1:
                seed = cases[0].launch.seed
                return Tally(Counter([family_of(seed)]), [(seed, "front end", str(error))])
            tally.add(self.check(cases[: len(cases) // 2]))
            tally.add(self.check(cases[len(cases) // 2 :]))
            return tally

        library = self.compiler.compile(cases)
        for case in cases:
            tally.add(self.check_launch(spirv, library, case.launch))
        shutil.rmtree(Path(library).parent)
        return tally

    def run(self, way: Way, spirv: bytes, library: str, launch: Launch) -> Outcome:
        try:
            return self.workers[way.device].call(run_here, way, spirv, library, launch)
        except WorkerError as error:
            return Outcome(str(error))

    def check_launch(self, spirv: bytes, library: str, launch: Launch) -> Tally:
        ways = [way for device in self.devices for way in ways_on(device, launch, self.variants)]
        outcomes = {way: self.run(way, spirv, library, launch) for way in ways}
        tally = Tally(Counter({name for outcome in outcomes.values() for name in outcome.reached}))
        tally.counts[family_of(launch.seed)] += bool(ways)
        # Drivers have faults too.
        is_confirmed = any(not outcome.fault for outcome in outcomes.values())
        for way, outcome in outcomes.items():
            if outcome.fault:
                faults = tally.outvoted if way.is_driver and is_confirmed else tally.findings
                faults.append((launch.seed, str(way), outcome.fault))
        return tally
