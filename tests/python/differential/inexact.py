"""Kernels whose bits no oracle knows: rounded maths, NaNs, zeros and conversions out of range.

Each variant of one must give the bits of its first code.
"""

from random import Random

import numpy as np

import specfold as sf

from .compare import each_variant

ITEMS, OUTPUTS = 192, 4
UNARY = ["sin", "cos", "exp", "log", "sqrt", "rsqrt", "tanh", "atan", "fabs", "floor", "-"]
NATIVE = ["native_exp", "native_log", "native_sin", "native_rsqrt", "native_sqrt", "native_recip"]
BINARY = ["fmin", "fmax", "fmin", "fmax", "copysign", "pow", "fmod", "hypot"]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, 0.1, 3e9, -3e9, 1e20, 1e-40, np.inf, -np.inf, np.nan]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.real = self.random.choice(["float", "float", "double"])
        self.has_tile = self.random.random() < 0.3
        self.names = ["x", "y", "a", "b", "held.c", "(real)n", "(real)held.m"]
        self.names += ["(real)get_global_size(0)"]

    def leaf(self) -> str:
        if self.random.random() < 0.15:
            return f"(real){self.random.choice(['0.0f', '-0.0f', '1', '-1', '0.3f', '7'])}"
        return self.random.choice(self.names)

    def value(self, depth: int) -> str:
        if depth == 0:
            return self.leaf()
        choose = self.random.choice
        x, y, z = (self.value(self.random.randrange(depth)) for _ in range(3))
        integer = choose(["int", "uint", "long", "ulong", "short", "uchar"])
        return choose(
            [
                *[f"({x} {choose('+-*/')} {y})" for _ in range(4)],
                f"({x} * {y} {choose('+-')} {z})",
                f"({z} - {x} * {y})",
                f"mad({x}, {y}, {z})",
                f"{choose(UNARY)}({x})",
                f"(real){choose(NATIVE)}((float){x})",
                f"{choose(BINARY)}({x}, {y})",
                f"({x} < {y} ? {z} : {self.leaf()})",
                f"(real)({integer}){x}",
                f"(real)(as_int((float){x}) >> (n + 20))",
                "(real)(held.m / (n - 1))",
            ]
        )

    def statement(self, name: str) -> str:
        start, kind = f"real {name} = {self.value(2)};\n", self.random.randrange(5)
        self.names.append(name)
        if kind < 2:
            return start
        self.names.append("(real)k")
        first, second = self.value(2), self.value(2)
        self.names.pop()
        trips = self.random.choice(["n", "held.m", "3", "20", "i % 3"])
        if kind == 2:
            return f"{start}for (int k = 0; k < {trips}; ++k) {name} {self.operator()}= {first};\n"
        if kind == 3:
            return (
                f"{start}{{ real kept[4];\nfor (int k = 0; k < 4; ++k) kept[k] = {first};\n"
                f"for (int k = 0; k < {trips}; ++k) kept[k & 3] {self.operator()}= {second};\n"
                f"{name} = kept[n & 3]; }}\n"
            )
        if not self.has_tile:
            return f"{start}if ({self.value(1)} > {self.value(1)}) {name} = {self.value(2)};\n"
        return (
            f"{start}tile[get_local_id(0)] = {name};\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
            f"{name} = tile[get_local_id(0) ^ 1];\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
        )

    def operator(self) -> str:
        return self.random.choice("+-*")

    def source(self) -> str:
        body = "".join(
            f"{self.statement(f'v{n}')}out[{n * ITEMS} + i] = v{n};\n" for n in range(OUTPUTS)
        )
        return (
            f"typedef {self.real} real;\ntypedef struct {{ real c; int m; }} Held;\n"
            "kernel void inexact(global real* out, global const real* in, real a, real b, int n,\n"
            f"Held held) {{\n{'local real tile[64];' * self.has_tile}\n"
            "const int i = get_global_id(0);\n"
            f"const real x = in[i], y = in[{ITEMS} + i];\n{body}}}\n"
        )

    def options(self) -> list[str]:
        return [
            self.random.choice(["-O2", "-O2", "-O0"]),
            self.random.choice(["-ffp-contract=on", "-ffp-contract=fast"]),
            "-w",
        ]

    def scalar(self) -> float:
        return self.random.choice([*SPECIAL, *(self.random.uniform(-4, 4) for _ in SPECIAL)])

    def data(self) -> np.ndarray:
        dtype = np.dtype(self.real.replace("float", "float32"))
        data = np.array([self.scalar() for _ in range(2 * ITEMS)], dtype)
        bits = data.view(f"u{dtype.itemsize}")
        for at in self.random.sample(range(len(data)), 40):  # Any sign and payload.
            data[at] = np.inf
            bits[at] |= self.random.getrandbits(8 * dtype.itemsize)
        return data


def check(device: str, seed: int) -> tuple[str | None, int]:
    """How a variant differs from the first code, and how many variants there were."""
    generator, queue = Generator(seed), sf.Queue(device)
    bundle = sf.load_source(generator.source(), generator.options())
    kernel = bundle.build(queue.device, variants="each")["inexact"]
    data, few = generator.data(), [generator.random.randrange(6) for _ in range(2)]
    scalars = [generator.scalar(), generator.scalar(), few[0], (generator.scalar(), few[1])]

    def run() -> np.ndarray:
        out = queue.zeros(OUTPUTS * ITEMS, data.dtype)
        group = 64 if generator.has_tile else None
        queue.launch(kernel, [out, queue.to_device(data), *scalars], ITEMS, group)
        return out.numpy().view(f"u{data.itemsize}")

    (_, first), *others = each_variant(kernel, run)
    for variant, bits in others:
        if len(wrong := np.flatnonzero(bits != first)):
            at = wrong[0]
            return f"{variant}: out[{at}] is {bits[at]:#x}, not {first[at]:#x}", len(others)
    return None, len(others)
