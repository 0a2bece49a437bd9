"""Loops in which a work-item waits for one that is running, with results that no order changes."""

from .expressions import Expressions

MAX_WAITS = 3  # In a kernel. Each has locks of its own, so that protocols do not mix.
LOCKS = 8
SLOTS = 256
KEYS = 200

FENCE = "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device);"
ACQUIRE = "memory_order_acquire, memory_scope_device"
RELEASE = "memory_order_release, memory_scope_device"


class Waiting(Expressions):
    waits = 0

    def wait(self) -> str:
        body = self.choose(self.lock, self.lock, self.lock, self.pool_of_locks, self.hash_set)
        first = self.waits * LOCKS
        self.waits += 1
        which = f"{self.value('uint', self.chance(0.3), 1)} % {self.choose(1, 2, LOCKS)}"
        return (
            f"{{\nconst uint amount = {self.value('uint', False, 1)}, first = {first};\n"
            f"uint at = {which};\n{body}\n}}"
        )

    def lock(self) -> str:
        word = "(global atomic_uint*)word"
        change = f"guarded[first + at] {self.choose('+=', '^=')} amount;"
        fenced = f"{FENCE}\n{change}\n{FENCE}"
        attempt = self.choose(
            "atomic_cmpxchg(word, 0, 1) == 0",
            "atomic_xchg(word, me + 1 | 1) == 0",
            "(atomic_or(word, 4) & 4) == 0",
            "*word == 0 && atomic_cmpxchg(word, 0, 1) == 0",
        )
        unlock = "atomic_xchg(word, 0);"
        return "volatile global uint* word = locks + first + at;\n" + self.choose(
            f"while (!({attempt}));\n{fenced}\n{unlock}",
            f"for (bool done = false; !done;)\nif ({attempt}) {{\n{fenced}\n{unlock}\n"
            "done = true;\n}",
            f"while (atomic_exchange_explicit({word}, 1, {ACQUIRE}))\n"
            f"while (atomic_load_explicit({word}, {ACQUIRE}));\n"
            f"{change}\natomic_store_explicit({word}, 0, {RELEASE});",
            # The lock is one bit of a word that also counts its holders.
            "for (;;) {\nconst uint old = *word;\n"
            "if (atomic_cmpxchg(word, old, old | 1) == old && !(old & 1)) break;\n}\n"
            f"{fenced}\natomic_inc(word);",
            # Tickets are drawn from the upper half, and served in the lower.
            "const uint ticket = atomic_add(word, 0x10000) >> 16;\n"
            f"while (({self.choose('*word', 'atomic_add(word, 0)')} & 0xffff) != ticket);\n"
            f"{fenced}\natomic_inc(word);",
        )

    def pool_of_locks(self) -> str:
        return (
            f"while (atomic_cmpxchg(locks + first + at, 0, 1)) at = (at + 1) % {LOCKS};\n"
            f"{FENCE}\npooled[first + at] += amount;\n{FENCE}\natomic_xchg(locks + first + at, 0);"
        )

    def hash_set(self) -> str:
        """A slot's state is 0 while it is empty, 1 while its key is written, and then 2."""
        return (
            f"const uint key = amount % {self.choose(3, 40, KEYS)} + 1;\n"
            f"for (at = key * 2654435761U % {SLOTS} & ~3;;) {{\n"
            "const uint state = atomic_cmpxchg(states + at, 0, 1);\n"
            f"if (state == 0) {{\nkeys[at] = key;\n{FENCE}\natomic_xchg(states + at, 2);\n"
            "break;\n}\n"
            f"if (state == 2) {{\n{FENCE}\nif (keys[at] == key) break;\n"
            f"at = (at + 1) % {SLOTS};\n}}\n}}\n"
            f"{self.choose(*self.variables)} ^= keys[at];"
        )
