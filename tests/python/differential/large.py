"""Short kernels for a million work-items, for which code generators have other plans."""

from dataclasses import replace

from .kernels import Generator, Place
from .launch import MAX_ITEMS, MAX_TRIPS
from .memory import DTYPES, Buffer

CACHE_BYTES = 32 << 20  # A CPU streams its stores once the buffers hold this much.
MAX_PITCH = 4099


class LargeGenerator(Generator):
    max_loops = 1
    has_exchanged = False
    near = f"(me % {MAX_ITEMS})"

    def draw_body(self) -> None:
        self.budget = self.random.randint(1, 4)
        self.sees_groups &= self.launch.items_meet or self.chance(0.4)
        self.variables = dict(list(self.variables.items())[:2])
        self.pitch = min(self.launch.size[0], MAX_PITCH)
        self.read_stride, self.write_stride = self.choose(1, 1, 2), self.choose(1, 1, 2)
        self.is_regular = self.chance(0.6)  # One scattered access rules out wide ones on a GPU.
        if self.chance(0.35) or self.uses("views"):
            self.cells = self.row(0, "out32" if self.uses("views") else None)

    def may_exchange(self, place: Place) -> bool:
        """Each barrier costs the oracle a million changes of stack."""
        return super().may_exchange(place) and place.loops == 0 and not self.has_exchanged

    def exchange(self) -> str:
        self.has_exchanged = True
        return super().exchange()

    def own_index(self) -> str:
        last = self.launch.items - 1
        if self.write_stride == 2:
            return f"me * 2 + {self.choose(0, 1)}"
        return self.choose("me", "me", "me + few", "me + 1", f"{last} - me", "me ^ 1")

    def stream(self) -> str:
        at = self.choose(
            "me",
            f"me + {self.choose(-1, 1, 4, 'few', 'narrow')}",
            f"me {self.choose(*'+-')} {self.pitch}",
            f"me + {self.choose('k0', 'k0', 'i0')} * {self.pitch}",
            self.read_stride == 2 and f"2 * me + {self.choose(0, 1)}",
            len(self.launch.size) > 1 and f"{self.coordinate(self.dimension())} + k0",
            not self.is_regular and self.choose(f"{self.launch.items} - me", "max(me - 1, 0)"),
        )
        return f"stream[{at}]"

    def load(self, uniform: bool, depth: int) -> str:
        if uniform or not (self.is_regular or self.chance(0.5)):
            return super().load(uniform, depth)
        return self.stream()

    def initial_value(self) -> str:
        return self.choose("me", self.stream, self.stream)

    def by_one_item(self) -> str:
        return f"if (me == {self.launch.items} - 1 - few) last[0] += {self.value('uint')};"

    def records(self) -> str | None:
        fits = self.length * int(DTYPES[self.element][1]) <= 16
        return "records" if fits else None

    def sized_buffers(self) -> list[Buffer]:
        items, halo = self.launch.items, (MAX_TRIPS + 3) * self.pitch + 128
        read = range(-halo, items * self.read_stride + halo)
        stream = Buffer("stream", self.choose(*DTYPES), read, check="input")
        if self.chance(0.8):
            start = self.choose(0, 0, 0, 1, -halo) if self.uses("views") else -halo - -halo % 64
            length = CACHE_BYTES // int(DTYPES[stream.element][1])
            stream = replace(stream, view=range(start, start + length))
        return [
            Buffer("result", self.choose("uchar", "ushort", "uint", "uint", "ulong"), range(items)),
            stream,
            *self.outputs(items * self.write_stride + MAX_TRIPS + 1),
            Buffer("records", self.element, range(items * self.length)),
            Buffer("last", "uint", range(1)),
        ]

    def buffers(self, text: str) -> list[Buffer]:
        return super().buffers(f"{text} stream")  # Its size counts even if nothing reads it.
