"""Expressions without side effects whose value OpenCL C defines for every input.

One that is asked to be `uniform` has the same value throughout a work-group.
"""

from random import Random
from typing import NamedTuple

from . import markup
from .launch import MAX_OFFSET, MAX_TRIPS, Launch
from .memory import DTYPES

INTEGERS = [*DTYPES, "int", "uint", "int", "uint"]
PRIVATE_SIZE = 8
MAX_DEPTH = 3

INPUTS = {"in8": "char", "in16": "ushort", "in32": "uint", "in64": "long"}
REACH = 4096  # An input may be indexed from -REACH to REACH - 1.
FLAT = 256  # Entries of `flat`, which are equal and not zero.
DISTANT = 3 << 30  # The first index of `distant` that holds data.

HELPERS = """\
SPECFOLD_CONSTANT(int, trips, 1);
SPECFOLD_CONSTANT(ulong, salt, 2);
SPECFOLD_CONSTANT(bool, enabled, false);
static __attribute__((noinline, unused)) uint first_odd(global const uint* from, uint count) {
  for (uint i = 0; i < count % 5; ++i)
    if (from[i] & 1) return from[i] + i;
  return count;
}
static __attribute__((noinline, unused)) void stir(uint* place, uint amount) {
  if (amount & 2) return;
  *place = *place * 3 + amount;
}
"""


class Index(NamedTuple):
    """An `int` expression that never overflows, and the range of its values."""

    text: str
    low: int
    high: int


class Expressions:
    near = "me"  # A number of the work-item that is small enough to index any input.

    def __init__(self, random: Random, launch: Launch) -> None:
        self.random, self.launch = random, launch
        self.sees_groups = launch.group is not None
        self.variables = {f"v{i}": random.choice(INTEGERS) for i in range(random.randint(2, 5))}
        self.uniforms = {f"u{i}": random.choice(INTEGERS) for i in range(2)}
        self.element = random.choice(["uchar", "ushort", "uint", "uint", "ulong"])
        self.length = random.choice([2, 3, 4, 4, 8])
        self.vector = f"{self.element}{self.length}"
        self.cells: list[str] = []  # Places in global memory that each work-item has to itself.

    def choose(self, *options):
        """Picks one, and calls it if it is a function. Options that are false are left out."""
        option = self.random.choice([option for option in options if option])
        return option() if callable(option) else option

    def uses(self, feature: str) -> bool:
        return feature in self.launch.features

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def dimension(self) -> int:
        return self.random.choice([0, *range(len(self.launch.size))])

    def position(self, uniform: bool) -> Index:
        d, depth = self.dimension(), self.random.randrange(MAX_DEPTH)
        has_groups = self.sees_groups
        shared = [
            Index("few", 0, MAX_TRIPS),
            Index("trips()", 0, MAX_TRIPS),
            Index(f"k{depth}", 0, MAX_TRIPS + 2),
            Index(f"(int)get_global_size({d})", 1, self.launch.size[d]),
            has_groups and Index(f"(int)get_group_id({d})", 0, self.launch.size[d]),
            has_groups and Index(f"(int)get_local_size({d})", 1, self.launch.group[d]),
        ]
        if uniform:
            return self.choose(*shared)
        offset = f" - get_global_offset({d})" if self.launch.starts_far else ""
        own = Index(f"(int)(get_global_id({d}){offset})", 0, self.launch.size[d] + MAX_OFFSET)
        return self.choose(
            *[own, own, Index("me", 0, self.launch.items), Index(f"i{depth}", 0, MAX_TRIPS + 2)],
            has_groups and Index(f"(int)get_local_id({d})", 0, self.launch.group[d]),
            lambda: self.choose(*shared),
        )

    def index(self, uniform: bool, depth: int = 2) -> Index:
        """Mostly a linear function of the IDs, since those get the vectorizer's special care."""
        if depth == 0 or self.chance(0.15):
            return self.position(uniform)
        a, b = self.index(uniform, depth - 1), self.index(uniform or self.chance(0.6), depth - 1)
        factor = self.random.choice([-3, -2, -1, 2, 2, 3, 4, 8])
        term = self.random.choice([-200, -17, -1, 1, 3, 16, 100, 250])
        products = [x * y for x in a[1:] for y in b[1:]]
        by = self.random.choice([2, 3, 4, 7, 8, 16, 32])
        return self.choose(
            Index(f"({a.text} + {b.text})", a.low + b.low, a.high + b.high),
            Index(f"({a.text} - {b.text})", a.low - b.high, a.high - b.low),
            Index(f"({a.text} + {term})", a.low + term, a.high + term),
            Index(f"({a.text} * {factor})", *sorted([a.low * factor, a.high * factor])),
            max(map(abs, products)) < REACH
            and Index(f"({a.text} * {b.text})", min(products), max(products)),
            lambda: self.choose(
                Index(f"({a.text} / {by})", a.low // by, a.high // by + 1),
                Index(f"({a.text} % {by})", -by if a.low < 0 else 0, by),
                Index(f"({a.text} >> 2)", a.low >> 2, a.high >> 2),
                Index(f"({a.text} & {by * 8 - 1})", 0, by * 8),
                Index(f"({a.text} | 1)", a.low, a.high + 1),
                Index(f"({a.text} ^ {by})", a.low - by, a.high + by),
                Index(f"clamp({a.text}, 3, 70)", 3, 70),
                Index(f"min({a.text}, {b.text})", min(a.low, b.low), min(a.high, b.high)),
            ),
            self.uses("wrapping")
            and self.choose(
                Index(f"(int)(uchar)({a.text} + {term})", 0, 255),
                Index(f"(int)(char)({a.text} + {term})", -128, 127),
                Index(f"((ushort)({a.text} - {by}) >> 5)", 0, 2047),
                Index(f"(int)((uint){a.text} + almost_wraps)", a.low - 40, a.high),
            ),
        )

    def subscript(self, uniform: bool, depth: int) -> str:
        if self.uses("gathers") and depth > 0 and self.chance(0.3):
            return f"{self.value('uint', uniform, depth - 1)} % {REACH}"
        text, low, high = self.index(uniform, self.random.randint(0, 3))
        if low < 40 - REACH or high >= REACH:
            return f"({text} & {REACH - 1})"
        return self.choose(
            text,
            text,
            f"(long){text}",
            # The sum wraps in 32 bits, and the widened result does not.
            self.uses("wrapping")
            and low >= 0
            and f"(size_t)((uint){text} + almost_wraps + (uint)-almost_wraps)",
            self.uses("wrapping") and f"(size_t)((uint){text} + almost_wraps) % {REACH}",
        )

    def load(self, uniform: bool, depth: int) -> str:
        name = self.random.choice([*INPUTS, "in32"])
        if self.uses("distances") and self.chance(0.3):
            # The index fits 32 bits, but not as a signed number.
            at = f"{self.value('uint', uniform, depth - 1)} % {REACH}"
            return f"distant[{DISTANT}U + (uint)zero + {at}]"
        if self.chance(0.8):
            return f"{name}[{self.subscript(uniform, depth)}]"
        # The lanes that fail the test would fault if they loaded.
        at = self.choose(
            lambda: f"((long){self.index(uniform).text} * {self.choose(1, 1, 1 << 12)})",
            lambda: f"(long)((uint){self.index(uniform).text} + almost_wraps)",
        )
        return f"((ulong){at} < {self.choose(5, 60, REACH)} ? {name}[{at}] : 9)"

    def leaf(self, uniform: bool, depth: int) -> str:
        shared = [
            self.choose(*self.uniforms),
            self.choose("wide", "narrow", "almost_wraps", "salt()", "get_work_dim()"),
            self.choose("0", "1", "7", "-1", "255", "0x8000", "0x7fffffff", "0x123456789abL"),
            lambda: self.index(uniform).text,
            lambda: self.load(uniform, depth),
        ]
        if uniform or self.chance(0.15):
            return self.choose(*shared)

        def small(limit):
            return f"{self.value('uint', self.chance(0.4), depth - 1)} % {limit}"

        return self.choose(
            *shared[3:],
            *[self.choose(*self.variables) for _ in range(3)],
            self.choose(f"get_global_id({self.dimension()})", "me"),
            self.cells and self.choose(*self.cells),
            self.uses("floats") and "(long)real",
            self.uses("pointers") and "*cursor",
            self.uses("vectors") and self.lane_of_vector(self.random.randrange(self.length)),
            self.uses("sub-groups")
            and self.choose(
                "get_sub_group_id()", "get_sub_group_local_id()", "get_sub_group_size()"
            ),
            depth > 0 and self.uses("vectors") and (lambda: f"lanes[{small(self.length)}]"),
            depth > 0 and self.uses("arrays") and (lambda: f"own.cell[{small(PRIVATE_SIZE)}]"),
            self.uses("tiles") and (lambda: f"tile[{self.tile_index()}]"),
        )

    def lane_of_vector(self, lane: int) -> str:
        return markup.either(f"lanes.s{lane}", f"lanes[{lane}]")

    def tile_index(self) -> str:
        return self.choose(
            "member",
            "members - 1 - member",
            "(member + 1) % members",
            "max(member - 1, 0)",
            lambda: f"(uint){self.index(self.chance(0.3)).text} % members",
        )

    def value(self, type_name: str, uniform: bool = False, depth: int = 2) -> str:
        if depth <= 0 or self.chance(0.25):
            text = self.leaf(uniform, depth)
        else:
            text = self.operation(self.choose(type_name, self.choose(*INTEGERS)), uniform, depth)
        return f"({type_name}){markup.value(f'({text})')}"

    def operation(self, type_name: str, uniform: bool, depth: int) -> str:
        def operand(of=type_name):
            return self.value(of, uniform or self.chance(0.2), depth - 1)

        def wrapping():
            unsigned = "ulong" if type_name.endswith("long") else "uint"
            return f"{operand(unsigned)} {self.choose(*'++-*')} {operand(unsigned)}"

        def division():
            divisor, sign = f"({type_name})({self.index(uniform, 1).text})", self.choose(*"/%")
            return self.choose(
                lambda: f"{operand()} {sign} {self.choose(2, 3, 10, 64)}",
                lambda: f"{divisor} > 0 ? {operand()} {sign} {divisor} : 5",
            )

        def shift():
            if self.chance(0.5):
                return markup.operator("shift_right", operand(), ">>", operand())
            unsigned = operand(self.choose("uint", "ulong"))
            return markup.operator("shift_left", unsigned, "<<", self.choose(operand, "3"))

        def builtin():
            saturate = markup.either(f"convert_{type_name}_sat(", f"saturate({type_name}, ")
            of_two = ["min", "max", "add_sat", "sub_sat", "mul_hi", "rotate", "hadd"]
            return self.choose(
                lambda: f"{self.choose(*of_two)}({operand()}, {operand()})",
                lambda: f"{self.choose('clz', 'popcount')}({operand()})",
                lambda: f"{saturate}{operand(self.choose(*INTEGERS))})",
            )

        return self.choose(
            wrapping,
            wrapping,
            lambda: f"{operand()} {self.choose(*'&|^^')} {operand()}",
            shift,
            lambda: f"{self.condition(uniform, depth - 1)} ? {operand()} : {operand()}",
            division,
            self.uses("builtins") and builtin,
            self.uses("calls")
            and (lambda: f"first_odd(in32 + {self.subscript(uniform, 0)}, {operand('uint')})"),
        )

    def condition(self, uniform: bool, depth: int = 1) -> str:
        def compare_positions():
            text, low, high = self.index(uniform, 1)
            limit = self.choose(
                str(self.random.randint(low, min(high, low + 70))), self.position(True).text
            )
            cast = self.choose("(int)", "(int)", "(uint)", "(size_t)")
            return f"{cast}{text} {self.choose('<', '<', '>=', '>', '==', '!=')} {cast}{limit}"

        def compare_values():
            of = self.choose(*INTEGERS)
            sign = self.choose("<", ">=")
            return f"{self.value(of, uniform, depth)} {sign} {self.value(of, uniform, depth)}"

        def combine():
            first, second = (self.condition(uniform or self.chance(0.3), depth - 1) for _ in "ab")
            return f"{first} {self.choose('&&', '||')} {second}"

        text = self.choose(
            compare_positions,
            compare_positions,
            compare_values,
            lambda: f"({self.value('uint', uniform, depth)} & {self.choose(1, 4, 6)}) != 0",
            depth > 0 and combine,
            uniform and "enabled()",
        )
        return f"({markup.value(f'({text})')})"

    def splat(self, scalar: str) -> str:
        return f"{markup.either(f'({self.vector})(', f'splat({self.vector}, ')}{scalar})"

    def vector_value(self, depth: int = 2) -> str:
        def operand():
            return self.vector_value(depth - 1)

        def swizzle():
            order = [str(self.random.randrange(self.length)) for _ in range(self.length)]
            listed = ", ".join(f"lanes[{lane}]" for lane in order)
            return markup.either(f"lanes.s{''.join(order)}", f"(({self.vector}){{{listed}}})")

        def load():
            start = f"{self.choose(*INPUTS)} + {self.position(True).text} % 8"
            where = f"{self.choose('0', self.near, 'few')}, {start}"
            return markup.either(
                f"convert_{self.vector}(vload{self.length}({where}))",
                f"load_lanes({self.vector}, {self.length}, {where})",
            )

        def choice():
            test = f"{operand()} < {operand()}"
            return markup.operator("choose_lanes", test, "?", operand(), ":", operand())

        if depth == 0 or self.chance(0.3):
            return self.choose(
                "lanes",
                swizzle,
                lambda: self.splat(self.value(self.element, self.chance(0.3), 1)),
                load,
            )
        return self.choose(
            lambda: f"({operand()} {self.choose(*'+-^|')} {operand()})",
            choice,
            lambda: f"{markup.either('max', 'max_lanes')}({operand()}, {operand()})",
        )
