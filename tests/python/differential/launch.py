"""The geometry and data of a case, and the limits that generated kernels rely on."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

import specfold as sf

Memory = dict[str, np.ndarray]

MAX_ITEMS = 512
MAX_GROUP = 128
MAX_OFFSET = 300
MAX_TRIPS = 7
REACH = 4096  # An input may be indexed from -REACH to REACH - 1.
ROW = 4 * MAX_ITEMS  # Elements in each row of an output.
ROWS = 4
COUNTERS = 8  # For each kind of atomic operation.

INPUTS = {"in8": "char", "in16": "ushort", "in32": "uint", "in64": "long"}
OUTPUTS = {"out8": "uchar", "out16": "short", "out32": "uint", "out64": "ulong", "alias": "uint"}
DTYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"}
DTYPES |= {"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}

PARAMETERS = ", ".join(
    [
        "global ulong* result",
        *(f"global const {element}* {name}" for name, element in INPUTS.items()),
        *(f"global {element}* {name}" for name, element in OUTPUTS.items()),
        "global const int* shuffled, global uint* counters, global uint* slices",
        "int few, uint almost_wraps, ulong wide, char narrow",
    ]
)


@dataclass(frozen=True)
class Launch:
    seed: int
    size: tuple[int, ...]
    group: tuple[int, ...] | None
    offset: tuple[int, ...] | None

    @staticmethod
    def draw(seed: int, random: Random) -> "Launch":
        dimensions = random.choice([1, 1, 1, 2, 2, 3])
        extents = [1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 24, 31, 32, 33, 48, 64, 64, 100, 128]
        while True:
            group = tuple(random.choice(extents) for _ in range(dimensions))
            size = tuple(extent * random.choice([1, 2, 3, 5]) for extent in group)
            if math.prod(group) <= MAX_GROUP and math.prod(size) <= MAX_ITEMS and group[-1] <= 64:
                break
            if dimensions == 1 and size[0] <= MAX_ITEMS:
                break
        offset = tuple(random.randint(0, MAX_OFFSET) for _ in size)
        if random.random() < 0.2:
            offset = (random.choice([2**31, 2**32]) - random.randint(0, size[0]), *offset[1:])
        has_group, has_offset = random.random() < 0.75, random.random() < 0.3
        return Launch(seed, size, group if has_group else None, offset if has_offset else None)

    @property
    def starts_far(self) -> bool:
        return self.offset is not None and self.offset[0] > MAX_OFFSET

    def run(self, queue: sf.Queue, bundle: sf.InputBundle, **options) -> tuple[Memory, int]:
        """Gives everything that the kernel can write to, and the vector width that it ran at."""
        random = Random(self.seed)

        def noise(count, element):
            dtype = np.dtype(DTYPES[element])
            return np.frombuffer(random.randbytes(count * dtype.itemsize), dtype)

        hosts = {"result": noise(MAX_ITEMS, "ulong")}
        hosts |= {name: noise(2 * REACH + 8, element) for name, element in INPUTS.items()}
        hosts |= {name: noise(ROWS * ROW, element) for name, element in OUTPUTS.items()}
        hosts["shuffled"] = np.argsort(noise(MAX_ITEMS, "ulong")).astype(np.int32)
        hosts["counters"] = noise(16 * COUNTERS, "uint")
        hosts["slices"] = noise(MAX_ITEMS, "uint")
        arrays = {name: queue.to_device(host) for name, host in hosts.items()}
        if random.random() < 0.5:
            arrays["alias"] = arrays["out32"]

        scalars = [random.randint(0, MAX_TRIPS), 2**32 - random.randint(1, 40)]
        scalars += [random.getrandbits(64), random.randint(-128, 127)]
        constants = {"trips": random.randint(0, MAX_TRIPS), "salt": random.getrandbits(64)}
        constants["enabled"] = random.random() < 0.5
        values = {name: value for name, value in constants.items() if name in bundle.constants}

        kernel = bundle.build(queue.device, values, **options)[f"case{self.seed}"]
        local = [sf.Local(4 * math.prod(self.group))] if self.group else []
        arguments = [*arrays.values(), *scalars, *local]
        queue.launch(kernel, arguments, self.size, self.group, offset=self.offset)
        written = {name: arrays[name].numpy().copy() for name in hosts if name not in INPUTS}
        return written, kernel.report.vector_width
