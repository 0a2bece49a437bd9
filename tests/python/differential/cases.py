"""Turns a seed into a case. The seed alone decides its family, its module and how that is built."""

from dataclasses import dataclass
from random import Random

from . import markup
from .expressions import HELPERS
from .kernels import Generator
from .large import LargeGenerator
from .launch import Launch

# The families of consecutive seeds, which share a module.
SHARES = {"general": 10, "images": 4, "views": 6, "unspecified": 7}
SHARES |= {"collectives": 5, "waiting": 5, "large": 3}
FAMILIES = [family for family, share in SHARES.items() for _ in range(share)]
BATCH = len(FAMILIES)

# Each kernel uses a few of these, so that each gets a chance to dominate.
COMMON = ["arrays", "atomics", "builtins", "calls", "floats", "gathers", "gotos", "pointers"]
COMMON += ["returns", "switches", "tiles", "vectors", "wrapping"]
# OpenCL drivers lack these, or promise less of them than specfold does.
RARE = ["views", "unspecified", "group collectives", "sub-groups", "waiting"]


@dataclass(frozen=True)
class Case:
    launch: Launch
    marked: str

    @property
    def kernel(self) -> str:
        return markup.render(self.marked)


def family_of(seed: int) -> str:
    return FAMILIES[seed % BATCH]


def optimization_level(seed: int) -> int:
    """Unoptimized kernels take twice as long to compile."""
    return 0 if seed // BATCH % 10 == 3 else 2


OPTIONS = ("-cl-std=CL2.0", "-w")


def source_of(cases: list[Case]) -> str:
    return "#include <specfold/constant.h>\n" + HELPERS + "".join(case.kernel for case in cases)


def draw_features(family: str, random: Random) -> set[str]:
    chance = {"general": 0.35, "large": 0.1}.get(family, 0.2)
    features = {feature for feature in COMMON if random.random() < chance}
    if family == "general":
        return features
    features |= {feature for feature in RARE if random.random() < 0.04}
    if family == "collectives":
        scopes = random.choice([["group collectives"], ["sub-groups"], RARE[2:4]])
        features |= {"returns", *scopes}
    elif family == "large":
        features -= {"waiting", "sub-groups", "group collectives"}
        features |= {"views"} if random.random() < 0.3 else set()
    else:
        features.add(family)
    if "views" in features and random.random() < 0.25:
        features.add("distances")
    # Work-items of one sub-group are not promised to get past each other.
    if {"waiting", "sub-groups"} <= features:
        features.remove("sub-groups" if family == "waiting" else "waiting")
    return features


def generate(seed: int) -> Case:
    random, family = Random(seed), family_of(seed)
    features = draw_features(family, random)
    needs_group = not features.isdisjoint({"tiles", "group collectives", "sub-groups"})
    launch = Launch.draw(seed, random, family == "large", needs_group)
    launch.features = features
    generator = (LargeGenerator if launch.is_large else Generator)(random, launch)
    return Case(launch, generator.kernel())
