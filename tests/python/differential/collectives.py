"""Work-group and sub-group functions. The caller sees to it that all who must reach them do."""

from . import markup
from .expressions import FLAT, Expressions


class Collectives(Expressions):
    def collective(self, scope: str) -> str:
        of = self.choose("int", "uint", "long", "ulong")
        operand = self.choose(lambda: self.value(of, False, 1), lambda: self.value(of), f"({of})1")
        purpose = self.choose("reduce", "reduce", "scan_inclusive", "scan_exclusive")

        def fold(operation, value):
            name, as_c = f"{scope}_{purpose}_{operation}(", f"{scope}, {purpose}, {operation}, "
            return f"{markup.either(name, f'collect({as_c}')}{value})"

        def broadcast():
            sizes = [f"get_local_size({d})" for d in range(len(self.launch.size))]
            sizes = sizes if scope == "work_group" else ["get_sub_group_size()"]
            source = ", ".join(f"{self.value('uint', True, 0)} % {size}" for size in sizes)
            return f"{scope}_broadcast({operand}, {source})"

        def shuffle():
            source = f"{self.value('uint', False, 1)} % get_sub_group_size()"
            return f"sub_group_shuffle({operand}, {source})"

        # Sums neither overflow a signed type nor round.
        result = self.choose(
            fold("add", f"(u{of.removeprefix('u')}){operand}"),
            fold("add", f"({of})(short){operand}"),
            f"(int){fold('add', f'(float)(char){operand}')}",
            fold(self.choose("min", "max"), operand),
            lambda: f"({scope}_{self.choose('any', 'all')}({self.condition(False)}) != 0)",
            broadcast,
            scope == "sub_group" and shuffle,
        )
        to = self.choose(*self.variables)
        text = f"{to} = (ulong){to} * 3 + {result};"
        if scope == "sub_group" and self.chance(0.15):
            return f"sub_group_barrier(CLK_LOCAL_MEM_FENCE);\n{text}"
        return text

    def never(self) -> str:
        """False for every work-item, which no compiler can know."""
        return f"(flat[{self.choose('me', 'me + i0', 'i0', 'i1 + few')} & {FLAT - 1}] == 0)"

    def some_sub_groups(self) -> str:
        return f"((get_sub_group_id() + {self.value('uint', True, 0)}) % {self.choose(2, 3)} == 0)"
