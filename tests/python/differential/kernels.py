"""Whole kernels. No two work-items touch the same memory but through barriers and atomics."""

import re
from dataclasses import dataclass, replace
from random import Random

from . import markup
from .collectives import Collectives
from .expressions import DISTANT, FLAT, INPUTS, INTEGERS, MAX_DEPTH, PRIVATE_SIZE, REACH
from .images import Images
from .launch import MAX_GROUP, MAX_ITEMS, MAX_TRIPS, Launch
from .memory import Buffer
from .unspecified import Unspecified
from .waiting import LOCKS, MAX_WAITS, SLOTS, Waiting

OUTPUTS = {"out8": "uchar", "out16": "short", "out32": "uint", "out64": "ulong", "alias": "uint"}
ROW = 4 * MAX_ITEMS  # Elements in each row of an output.
ROWS = 4
COUNTERS = 8  # For each kind of atomic operation.
ATOMICS = ["add", "min", "max", "and", "or", "xor"]
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"


@dataclass(frozen=True)
class Place:
    """Where a statement stands."""

    together: bool  # A group's work-items all get here, or none does.
    # The ways out, each with whether a group must take it together because it skips a barrier.
    exits: tuple[tuple[str, bool], ...]
    loops: int = 0
    depth: int = 0

    def inside(self, together: bool, *exits: str) -> "Place":
        kept = tuple(way for way in self.exits if way[0] not in exits)
        added = tuple((jump, together) for jump in exits)
        return Place(together, kept + added, self.loops, self.depth + 1)


class Generator(Collectives, Images, Unspecified, Waiting):
    max_loops = MAX_DEPTH

    def __init__(self, random: Random, launch: Launch) -> None:
        super().__init__(random, launch)
        self.labels = 0
        self.draw_body()

    def draw_body(self) -> None:
        """Settles how many statements there are, and which cells they may use."""
        is_focused = any(map(self.uses, ["unspecified", "waiting", "views", "sub-groups"]))
        is_focused |= self.uses("group collectives")
        self.budget = self.random.randint(1, 6) if is_focused else self.random.randint(3, 13)
        if self.uses("views"):
            self.cells += self.row(0, "out32")
        for row in range(self.uses("views"), self.random.randint(0, ROWS - 1)):
            self.cells += self.row(row)

    def own_index(self) -> str:
        """A one-to-one map of work-items into a row."""
        stride = self.choose(2, 3, 4)
        return self.choose(
            "me",
            "me + few",
            f"{MAX_ITEMS} - me",
            f"me * {stride} + {self.choose('0', '1', f'(uint)v0 % {stride}')}",
            f"me ^ {self.choose(1, 5, 16)}",
            "shuffled[me]",
            f"(me * 37 + few) % {MAX_ITEMS}",
            "(me & ~255) + (uchar)(me + narrow)",
            "(me & ~255) + (uchar)~(me + narrow)",
            f"{MAX_ITEMS} + few + ~(int)me",
            f"((uint)me + almost_wraps) % {MAX_ITEMS}",
        )

    def row(self, row: int, name: str | None = None) -> list[str]:
        """Cells in one row of an output, all reached through one map."""
        at, name = self.own_index(), name or self.choose(*OUTPUTS)
        names = ["out32", "alias"] if name in ("out32", "alias") else [name]
        return [f"{name}[{row * ROW} + ({at})]" for name in names]

    def block(self, place: Place) -> str:
        count = self.random.randint(1, 3)
        return "{\n" + "".join(self.statement(place) for _ in range(count)) + "}"

    def statement(self, place: Place) -> str:
        self.budget -= 1
        if text := self.chance(0.3) and self.speciality(place):
            return markup.statement(text)
        if self.budget > 0 and place.depth < 4 and self.chance(0.45):
            text = self.choose(
                lambda: self.branch(place),
                lambda: self.branch(place),
                *[place.loops < self.max_loops and (lambda: self.loop(place))] * 2,
                self.uses("switches") and (lambda: self.switch(place)),
                self.uses("gotos") and (lambda: self.labelled(place)),
            )
        elif self.may_exchange(place) and self.chance(0.4):
            text = self.exchange()
        else:
            text = (self.chance(0.25) and self.jump(place)) or self.assignment(place)
        return markup.statement(text)

    def speciality(self, place: Place) -> str | None:
        """A statement that only some families have."""
        options = [
            self.uses("unspecified") and self.unspecified,
            self.uses("images") and self.use_image,
            self.uses("views") and self.write_between_reads,
            self.uses("waiting") and self.waits < MAX_WAITS and place.loops < 2 and self.wait,
        ]
        if place.together and place.depth < 4:
            options += [
                self.uses("group collectives") and (lambda: self.gathering(place, "work_group")),
                self.uses("sub-groups") and (lambda: self.gathering(place, "sub_group")),
            ]
        return self.choose(*options) if any(options) else None

    def write_between_reads(self) -> str:
        """The two cells are one if their pointers are views of one allocation."""
        read, written = self.random.sample(self.cells[:2], 2)
        to, amount = self.choose(*self.variables), self.value("uint", False, 1)
        return f"{to} ^= {read};\n{written} += {amount};\n{to} = (ulong){to} * 3 + {read};"

    def gathering(self, place: Place, scope: str) -> str:
        """A collective, mostly after work-items have parted on paths that seem to lead away."""
        apart = place.inside(False)

        def detour():
            text = markup.statement(self.assignment(apart))
            if place.exits and self.chance(0.8):
                text += markup.statement(self.false_exit(apart))
            text += markup.statement(self.assignment(apart)) * self.chance(0.5)
            i = f"i{place.loops}"
            return self.choose(
                lambda: f"if {self.condition(False)} {{\n{text}}}",
                f"if (me & {self.choose(1, 2, 5)}) {{\n{text}}}",
                *[
                    place.loops < self.max_loops
                    and f"{i} = 0;\ndo {{\n{text}}} while (++{i} <= (me & 3));"
                ]
                * 2,
            )

        text = markup.statement(detour()) if self.chance(0.75) else ""
        text += markup.statement(self.collective(scope))
        if scope == "sub_group" and self.chance(0.25):
            return f"if {self.some_sub_groups()} {{\n{text}}}"
        return f"{{\n{text}}}"

    def false_exit(self, place: Place) -> str:
        return f"if {self.never()} {{\n{self.random.choice(place.exits)[0]}\n}}"

    def branch(self, place: Place) -> str:
        uniform = self.chance(0.35)
        inside = place.inside(place.together and uniform)
        text = f"if {self.condition(uniform)} {self.block(inside)}"
        return f"{text} else {self.block(inside)}" if self.chance(0.5) else text

    def switch(self, place: Place) -> str:
        uniform = self.chance(0.35)
        inside = place.inside(place.together and uniform, "break;")
        labels = [f"case {i}" for i in self.random.sample(range(7), self.random.randint(1, 4))]
        labels += ["default"] * self.chance(0.6)
        self.random.shuffle(labels)
        text = f"switch ({self.value(self.choose('uint', 'ulong'), uniform, 1)} % 7) {{\n"
        for label in labels:
            text += f"{label}:;\n{self.statement(inside)}" + "break;\n" * self.chance(0.7)
        return text + "}"

    def new_label(self) -> str:
        self.labels += 1
        return f"label{self.labels}"

    def labelled(self, place: Place) -> str:
        label = self.new_label()
        inside = place.inside(place.together and self.chance(0.4), f"goto {label};")
        return f"{self.block(inside)}\n{label}:;"

    def loop(self, place: Place) -> str:
        uniform = self.chance(0.55)
        together = place.together and uniform and self.chance(0.7)
        inside = replace(place.inside(together, "break;", "continue;"), loops=place.loops + 1)
        i = f"{'k' if together else 'i'}{place.loops}"

        def bound():
            return self.choose(
                lambda: f"(int)({self.value('uint', uniform, 1)} % {MAX_TRIPS + 1})",
                self.choose("2", "5", "few", "trips()") if uniform else "(me & 3)",
            )

        def with_two_entries():
            label = self.new_label()
            return (
                f"{i} = 0;\nif {self.condition(False)} goto {label};\n"
                f"for (; {i} < {bound()}; ++{i}) {{\n{self.statement(inside)}"
                f"{label}:;\n{self.statement(inside)}}}"
            )

        if self.uses("gotos") and not together and self.chance(0.1):
            return with_two_entries()
        body = self.block(inside)
        return self.choose(
            lambda: f"for ({i} = 0; {i} < {bound()}; ++{i}) {body}",
            lambda: f"for ({i} = {bound()}; {i} < {MAX_TRIPS}; {i} += 2) {body}",
            lambda: f"for ({i} = {bound()}; {i} > 0; --{i}) {body}",
            lambda: f"{i} = 0;\ndo {body} while (++{i}, {i} < {bound()});",
            lambda: f"for ({i} = 0; {i} < 6 && {self.condition(uniform)}; ++{i}) {body}",
        )

    def jump(self, place: Place) -> str | None:
        exits = [way for way in place.exits if place.together or not way[1]]
        if not exits:
            return self.false_exit(place) if place.exits and self.chance(0.5) else None
        jump, together = self.random.choice(exits)
        condition = self.condition(together or self.chance(0.2))
        return f"if {condition} {{\n{markup.statement(self.assignment(place))}{jump}\n}}"

    def may_exchange(self, place: Place) -> bool:
        return place.together and self.uses("tiles")

    def exchange(self) -> str:
        """Changes the tile between two barriers, so that it may be read everywhere else."""
        at = self.choose("member", "member", "members - 1 - member", "(member + few) % members")
        write = self.choose(
            f"tile[{at}] = sent;",
            f"tile[{at}] += sent;",
            self.uses("atomics")
            and f"atomic_{self.choose(*ATOMICS)}(tile + sent % members, sent);",
        )
        wanted = self.condition(False) if self.chance(0.5) else "true"
        return (
            f"{{\nconst uint sent = {self.value('uint')};\nconst bool wanted = {wanted};\n"
            f"{BARRIER}\nif (wanted) {write}\n{BARRIER}\n}}"
        )

    def atomic(self) -> str:
        kind = self.random.randrange(len(ATOMICS))
        which = f"{self.value('uint', self.chance(0.5), 1)} % {COUNTERS}"
        amount = self.value("uint", self.chance(0.3), 1)
        tickets = f"counters + {len(ATOMICS) * COUNTERS}"
        return self.choose(
            *[f"atomic_{ATOMICS[kind]}(counters + {kind * COUNTERS} + {which}, {amount});"] * 3,
            # In whatever order tickets are drawn, each is drawn once.
            f"atomic_add(counters, in32[atomic_inc({tickets} + {which}) % {REACH}]);",
            f"atomic_add(counters, in32[atomic_sub({tickets} + {COUNTERS}, 3) % {REACH}]);",
        )

    def by_one_item(self) -> str:
        item = self.choose("0", "few", "19")
        at = (ROWS - 1) * ROW + self.random.randrange(8)
        return f"if (me == {item}) out32[{at} + 8 * {item}] += {self.value('uint')};"

    def records(self) -> str | None:
        """Where each work-item has room for one vector."""
        fits = self.length < 8 or self.element != "ulong"
        return f"(global {self.element}*)(out64 + {(ROWS - 1) * ROW})" if fits else None

    def assignment(self, place: Place) -> str:
        def assign(name, of, uniform=False):
            return self.choose(
                lambda: f"{name} = {self.value(of, uniform or self.chance(0.2))};",
                lambda: f"{name} = (ulong){name} * 3 + {self.value('ulong', uniform)};",
                lambda: f"{name} ^= {self.value(of, uniform)};",
            )

        def slot():
            return f"{self.value('uint', self.chance(0.4), 1)} % {PRIVATE_SIZE}"

        def to_private():
            return self.choose(
                *[lambda: assign(f"own.cell[{slot()}]", "uint")] * 2,
                lambda: f"*({self.condition(False)} ? own.cell + {slot()} : spare.cell) += me;",
                self.uses("calls")
                and (lambda: f"stir(own.cell + {slot()}, {self.value('uint')});"),
                self.choose("own = spare;", "spare = own;"),
            )

        def to_real():
            # Whole numbers below 2^24 leave no room for rounding.
            term = f"(float)({self.value('int')} % 64)"
            return self.choose(
                f"real = fmin(fabs(real), 1e6f) + {term};",
                f"real = real > {term} ? -floor(real * 0.25f) : fmax(real, {term} * 3);",
            )

        def to_vector():
            at = f"{self.value('uint', self.chance(0.4), 1)} % {self.length}"
            store = markup.either(f"vstore{self.length}(", f"store_lanes({self.length}, ")
            return self.choose(
                *[lambda: f"lanes = {self.vector_value()};"] * 2,
                lambda: f"lanes[{at}] = {self.value(self.element)};",
                self.records()
                and (lambda: f"{store}{self.vector_value()}, me, {self.records()});"),
            )

        def to_cursor():
            return self.choose(
                lambda: f"cursor = in32 + {self.subscript(self.chance(0.3), 1)};",
                f"if (cursor < in32 + {REACH - 8}) cursor += {self.choose('1', 'few', 'me & 1')};",
            )

        variable, uniform = self.choose(*self.variables), self.choose(*self.uniforms)
        return self.choose(
            *[lambda: assign(variable, self.variables[variable])] * 3,
            place.together and (lambda: assign(uniform, self.uniforms[uniform], True)),
            *[self.cells and (lambda: assign(self.choose(*self.cells), self.choose(*INTEGERS)))]
            * 2,
            self.chance(0.3) and self.by_one_item,
            *[self.uses("arrays") and to_private, self.uses("vectors") and to_vector] * 2,
            self.uses("floats") and to_real,
            self.uses("pointers") and to_cursor,
            self.uses("atomics") and self.atomic,
        )

    def coordinate(self, d: int) -> str:
        offset = f" - get_global_offset({d})" if self.launch.offset else ""
        return f"(get_global_id({d}){offset})"

    def initial_value(self) -> str:
        return self.choose("3", "me", "in64[me]", "in8[-me]", "wide")

    def declarations(self) -> list[str]:
        def linear(position, extent, step=-1):
            slowest, *others = range(len(self.launch.size))[::step]
            text = position(slowest)
            for d in others:
                text = f"({text}) * {extent}({d}) + {position(d)}"
            return text

        me = linear(self.coordinate, "get_global_size", 1 if self.chance(0.15) else -1)
        lines = [f"const int me = {me};"]
        lines.append("int " + ", ".join(f"i{d} = 0, k{d} = 0" for d in range(MAX_DEPTH)) + ";")
        for name, of in self.uniforms.items():
            lines.append(f"{of} {name} = {self.choose('1', 'wide', 'few', 'narrow')};")
        for name, of in self.variables.items():
            lines.append(f"{of} {name} = {self.initial_value()};")
        optional = {
            "arrays": f"struct {{ uint cell[{PRIVATE_SIZE}]; }} own = {{{{5, me}}}}, spare = own;",
            "floats": "float real = me;",
            "pointers": f"global const uint* cursor = in32 + {self.near};",
            "vectors": f"{self.vector} lanes = {self.splat(f'({self.element})me')};",
        }
        lines += [line for feature, line in optional.items() if self.uses(feature)]
        if self.uses("tiles"):
            group = linear("get_group_id({})".format, "get_num_groups")
            size = max(MAX_GROUP, self.launch.members)
            lines += [
                f"const int member = {linear('get_local_id({})'.format, 'get_local_size')};",
                "const int members = get_local_size(0) * get_local_size(1) * get_local_size(2);",
                self.choose(
                    f"{markup.either('local', 'static')} uint tile[{size}];",
                    "local uint* tile = given_tile;",
                    not self.launch.is_large
                    and f"global uint* tile = slices + ({group}) * members;",
                ),
                f"tile[member] = in32[{self.near}];\n{BARRIER}",
            ]
        return lines

    def summary(self) -> str:
        """Stores a hash of the variables."""
        names = [*self.variables, *self.uniforms, "i0"]
        names += ["(long)real"] * self.uses("floats") + ["*cursor"] * self.uses("pointers")
        names += [self.lane_of_vector(i) for i in range(self.length) if self.uses("vectors")]
        names += [f"own.cell[{i}]" for i in range(PRIVATE_SIZE) if self.uses("arrays")]
        terms = (markup.value(f"{2 * i + 1}UL * {name}") for i, name in enumerate(names))
        return f"result[me] = {' + '.join(terms)};"

    def outputs(self, length: int) -> list[Buffer]:
        shares = self.chance(0.9 if self.uses("views") else 0.5)
        buffers = [Buffer(name, element, range(length)) for name, element in OUTPUTS.items()]
        return [*buffers[:-1], replace(buffers[-1], alias_of="out32" if shares else None)]

    def sized_buffers(self) -> list[Buffer]:
        """Those whose size follows from the number of work-items."""
        return [
            Buffer("result", "ulong", range(MAX_ITEMS)),
            *self.outputs(ROWS * ROW),
            Buffer("shuffled", "int", range(MAX_ITEMS), "permutation", "input"),
            Buffer("slices", "uint", range(MAX_ITEMS)),
            Buffer("unchecked", "ulong", range(MAX_ITEMS), check="nothing"),
        ]

    def narrowed(self, buffer: Buffer) -> Buffer:
        """Gives the kernel a short view, from which it reaches the rest in both directions."""
        if buffer.view or not self.uses("views") or self.chance(0.2):
            return buffer
        start = self.random.choice(buffer.used)
        stop = min(start + self.choose(1, 4, 100, 1000), buffer.used.stop)
        return replace(buffer, view=range(start, stop))

    def buffers(self, text: str) -> list[Buffer]:
        reach = range(-REACH, REACH + 8)
        distant = range(DISTANT, DISTANT + REACH)
        known = [
            *self.sized_buffers(),
            *(Buffer(name, element, reach, check="input") for name, element in INPUTS.items()),
            Buffer("distant", "uchar", distant, check="input", view=range(16)),
            Buffer("flat", "uint", range(FLAT), "flat", "input"),
            Buffer("counters", "uint", range(16 * COUNTERS)),
            Buffer("locks", "uint", range(MAX_WAITS * LOCKS), "zeros"),
            Buffer("guarded", "uint", range(MAX_WAITS * LOCKS)),
            Buffer("pooled", "uint", range(MAX_WAITS * LOCKS), check="sum"),
            Buffer("states", "uint", range(SLOTS), "zeros", "sorted"),
            Buffer("keys", "uint", range(SLOTS), "zeros", "sorted"),
        ]
        words = set(re.findall(r"\w+", text))
        words |= {buffer.allocation for buffer in known if buffer.name in words}
        return [self.narrowed(b) for b in known if b.name in words] + self.pictures_among(words)

    def body(self) -> str:
        leave = "result[me] = v0;\nreturn;"

        def place(together):
            return Place(together, ((leave, together),) if self.uses("returns") else ())

        # Work-items may return one by one only after the last barrier or collective.
        meet = self.launch.items_meet
        last_part = self.budget // 3 if meet else self.budget * self.chance(0.6)
        text = ""
        while self.budget > last_part:
            text += self.statement(place(True))
        if self.uses("images"):
            text += markup.statement(self.read_picture())
        if special := self.speciality(place(True)):
            text += markup.statement(special)
        if self.uses("sub-groups") and self.chance(0.3):
            text += markup.statement(f"if {self.some_sub_groups()} {{\n{leave}\n}}")
            text += markup.statement(self.collective("sub_group"))
        while self.budget > 0:
            text += self.statement(place(False))
        return text

    def kernel(self) -> str:
        """Also gives the launch the buffers that the text uses."""
        text = "\n".join([*self.declarations(), f"{self.body()}{self.summary()}"])
        launch = self.launch
        launch.buffers = self.buffers(text)
        moves = "".join(f"{b.name} -= {b.given.start};\n" for b in launch.buffers if b.given.start)
        size = self.uses("sub-groups") and self.chance(0.3) and self.choose(4, 8, 16, 32)
        demand = f"__attribute__((intel_reqd_sub_group_size({size}))) " if size else ""
        head = f"{markup.either(demand, '')}kernel void {launch.kernel_name}({launch.parameters})"
        return f"{head} {{\n{moves}{text}\n}}\n"
