"""The geometry and arguments of a case, and the limits that generated kernels rely on."""

import math
from dataclasses import dataclass, field
from random import Random

import numpy as np

from .memory import Buffer, Memory

MAX_ITEMS = 512  # Of a small launch.
MAX_GROUP = 128
MAX_OFFSET = 300
MAX_TRIPS = 7
SCALARS = "int few, uint almost_wraps, ulong wide, char narrow, int zero"

# Each has 2^20 work-items or a few more. Most extents are prime.
LARGE_SIZES = [(1048583,), (1200007,), (1 << 20,), (1050011,)]
LARGE_SIZES += [(1031, 1021), (1024, 1024), (4099, 257), (257, 4099), (67, 15661), (17, 61703)]
LARGE_SIZES += [(101, 103, 107), (128, 128, 64), (1031, 31, 37)]
LARGE_GROUPS = {
    1: [(32,), (64,), (100,), (128,), (256,)],
    2: [(8, 8), (16, 16), (32, 8), (64, 1), (64, 4), (128, 2), (7, 5)],
    3: [(4, 4, 4), (32, 4, 2), (64, 2, 1), (16, 16, 1)],
}

Extents = tuple[int, ...]


def small_range(random: Random) -> tuple[Extents, Extents]:
    dimensions = random.choice([1, 1, 1, 2, 2, 3])
    extents = [1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 24, 31, 32, 33, 48, 64, 64, 100, 128]
    while True:
        group = tuple(random.choice(extents) for _ in range(dimensions))
        size = tuple(extent * random.choice([1, 2, 3, 5]) for extent in group)
        fits = math.prod(group) <= MAX_GROUP and (dimensions == 1 or group[-1] <= 64)
        if fits and math.prod(size) <= MAX_ITEMS:
            return size, group


def large_range(random: Random, has_group: bool) -> tuple[Extents, Extents]:
    size = random.choice(LARGE_SIZES)
    group = random.choice(LARGE_GROUPS[len(size)])
    if has_group:
        # A GPU joins groups only where a row has a multiple of eight.
        steps = (group[0] * random.choice([1, 8] if size[0] > 1000 else [1]), *group[1:])
        size = tuple(extent + -extent % step for extent, step in zip(size, steps, strict=True))
    return size, group


@dataclass
class Launch:
    seed: int
    size: Extents
    group: Extents | None
    offset: Extents | None
    scalars: list[int]
    constants: dict[str, int]
    features: set[str] = field(default_factory=set)
    buffers: list[Buffer] = field(default_factory=list, repr=False)

    @staticmethod
    def draw(seed: int, random: Random, is_large: bool, needs_group: bool) -> "Launch":
        has_group = needs_group or random.random() < (0.4 if is_large else 0.7)
        size, group = large_range(random, has_group) if is_large else small_range(random)
        offset = tuple(random.randint(0, MAX_OFFSET) for _ in size)
        if random.random() < 0.2:
            offset = (random.choice([2**31, 2**32]) - random.randint(0, size[0]), *offset[1:])
        has_offset = random.random() < 0.3

        scalars = [random.randint(0, MAX_TRIPS), 2**32 - random.randint(1, 40)]
        scalars += [random.getrandbits(64), random.randint(-128, 127), 0]
        constants = {"trips": random.randint(0, MAX_TRIPS), "salt": random.getrandbits(64)}
        constants["enabled"] = random.random() < 0.5
        group, offset = group if has_group else None, offset if has_offset else None
        return Launch(seed, size, group, offset, scalars, constants)

    @property
    def kernel_name(self) -> str:
        return f"case{self.seed}"

    @property
    def items(self) -> int:
        return math.prod(self.size)

    @property
    def members(self) -> int:
        return math.prod(self.group or ())

    @property
    def is_large(self) -> bool:
        return self.items > MAX_ITEMS

    @property
    def starts_far(self) -> bool:
        return self.offset is not None and self.offset[0] > MAX_OFFSET

    @property
    def has_local(self) -> bool:
        return "tiles" in self.features

    @property
    def items_meet(self) -> bool:
        return not self.features.isdisjoint({"tiles", "group collectives", "sub-groups"})

    @property
    def parameters(self) -> str:
        local = ["local uint* given_tile"] * self.has_local
        return ", ".join([*(buffer.parameter for buffer in self.buffers), *local, SCALARS])

    def memory(self) -> Memory:
        bits = np.random.SFC64(self.seed)
        return {buffer.name: buffer.draw(bits) for buffer in self.buffers if not buffer.alias_of}
