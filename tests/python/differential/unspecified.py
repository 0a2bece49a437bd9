"""Operations that may give any value, in surroundings whose result does not depend on it."""

from . import markup
from .expressions import FLAT, INTEGERS, Expressions


class Unspecified(Expressions):
    """Each source declares `any`, and says when that has the one right value."""

    def unspecified(self) -> str:
        of = self.choose(*INTEGERS)
        sources = [*[self.quotient, self.conversion] * 3, self.lane, self.misused_builtin]
        declarations, is_defined = self.random.choice(sources)(of)
        uses = (self.use(of, is_defined) for _ in range(self.random.randint(1, 2)))
        return f"{{\n{declarations}\n{''.join(map(markup.statement, uses))}}}"

    def operand(self, of: str) -> str:
        return self.value(of, self.chance(0.4), 1)

    def quotient(self, of: str) -> tuple[str, str]:
        divisor = self.choose(
            lambda: f"{self.operand(of)} & 3",
            lambda: f"{self.condition(self.chance(0.4), 0)} ? 4 : 0",
            lambda: f"({self.operand('int')} & 3) - 2",
            self.choose("0", "zero", "zero - 1", "few / 4", "trips() / 4", "trips() / 4 - 1"),
        )
        lowest = "1UL << 63" if of.endswith("long") else "1U << 31"
        dividend = lowest if self.chance(0.25) else self.operand(of)
        sign, function = self.choose(("/", "divide"), ("%", "modulo"))
        result = markup.operator(function, "dividend", sign, "divisor")
        return (
            f"const {of} dividend = {dividend}, divisor = {divisor};\nconst {of} any = {result};",
            "divisor > 0" if self.chance(0.5) else "divisor != 0 && divisor != -1",
        )

    def conversion(self, of: str) -> tuple[str, str]:
        number = self.choose(
            lambda: f"as_float({self.operand('uint')})",
            lambda: f"(float){self.operand(self.choose('char', 'short', 'long'))}",
            lambda: f"{self.condition(self.chance(0.4), 0)} ? 7.5f : {self.choose('NAN', '3e9f')}",
            self.choose("NAN", "-INFINITY", "1e20f", "-300.0f"),
            self.choose("salt() * 4.0f", "wide * -4.0f", "almost_wraps * 1e10f"),
        )
        cast = self.choose(f"({of})(", f"convert_{of}(", f"convert_{of}_rtz(")
        result = f"{markup.either(cast, f'truncate({of}, ')}number)"
        declarations = f"const float number = {number};\nconst {of} any = {result};"
        return declarations, "number >= 0 && number < 128"

    def lane(self, of: str) -> tuple[str, str]:
        at = self.choose(lambda: f"{self.operand('uint')} % 9", "4", "trips() + 2", "almost_wraps")
        four = markup.vector("uint4", ["me", "few", "7", "~me"])
        result = markup.either("four[at]", "lane_or_anything(four, at)")
        declarations = f"const uint4 four = {four};\nconst uint at = {at};\n"
        return f"{declarations}const {of} any = {result};", "at < 4"

    def misused_builtin(self, of: str) -> tuple[str, str]:
        result, is_defined = self.choose(
            ("mul24(left, right)", "(left | right) < 0x1000000"),
            ("clamp((uint)me, left, right)", "left <= right"),
        )
        operands = f"const uint left = {self.operand('uint')}, right = {self.operand('uint')};"
        return f"{operands}\nconst {of} any = {result};", is_defined

    def use(self, of: str, is_defined: str) -> str:
        """All entries of `flat` are equal, and what is stored in `unchecked` may be anything."""
        to = self.choose(*self.variables)
        keep = "" if self.launch.is_large else "unchecked[me] = any;\n"
        return self.choose(
            f"{to} ^= flat[clamp((int)any, 0, {FLAT - 1})];",
            f"{to} ^= flat[any & {FLAT - 1}];",
            f"{to} ^= {is_defined} ? any : 5;",
            f"{to} ^= (any & 1) / 2 + 3;",
            f"{keep}{to} ^= {is_defined} ? 1 : 2;",
            keep and f"{keep}{to} ^= ({of})unchecked[me + zero] == any;",
            f"if (any > 3) {to} ^= flat[few];\nelse {to} ^= flat[me % {FLAT}];",
            f"for (int n = 0; n < 4; ++n)\nif (n == (any & 3)) {to} ^= flat[n];",
        )
