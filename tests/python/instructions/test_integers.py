import numpy as np
import pytest

from .values import C_NAMES, INTEGERS, Expected, each, exact, in_vectors, operands, saturate, wrap


def truncated_quotient(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("char", 16),
        ("uchar", 1),
        ("short", 1),
        ("ushort", 3),
        ("int", 1),
        ("uint", 4),
        ("long", 2),
        ("ulong", 1),
    ],
)
def test_operators_and_functions(check, name, length):
    dtype = INTEGERS[name]
    bits = np.iinfo(dtype).bits
    unsigned = np.dtype(f"u{bits // 8}")
    a, b, c = operands(dtype, dtype, dtype)
    d = np.where(np.isin(b, wrap([0, -1], dtype)), 3, b)
    if length > 1:
        a, b, c, d = (in_vectors(array, length) for array in (a, b, c, d))
    x, y, z, raw = exact(a), exact(b), exact(c), exact(a.view(unsigned))
    quotient = each(truncated_quotient, x, exact(d))
    turn = y % bits
    own = name + (str(length) if length > 1 else "")
    modular = C_NAMES[unsigned] + (str(length) if length > 1 else "")
    true = 1 if length == 1 else -1

    results = {
        f"as_{own}(({modular})(as_{modular}(a) + as_{modular}(b)))": x + y,
        f"as_{own}(({modular})(as_{modular}(a) - as_{modular}(b)))": x - y,
        f"as_{own}(({modular})(as_{modular}(a) * as_{modular}(b)))": x * y,
        "a / d": quotient,
        "a % d": x - quotient * exact(d),
        "(a & b) ^ (~a | c)": (x & y) ^ (~x | z),
        f"a << (b & ({name}){bits - 1})": x << turn,
        f"a >> (b & ({name}){bits - 1})": x >> turn,
        "hadd(a, b)": (x + y) >> 1,
        "rhadd(a, b)": (x + y + 1) >> 1,
        "min(a, b)": np.minimum(x, y),
        "max(a, b)": np.maximum(x, y),
        "clamp(a, min(b, c), max(b, c))": np.clip(x, np.minimum(y, z), np.maximum(y, z)),
        "mul_hi(a, b)": x * y >> bits,
        "mad_hi(a, b, c)": (x * y >> bits) + z,
        "rotate(a, b)": raw << turn | raw >> (bits - turn),
        "clz(a)": bits - each(int.bit_length, raw),
        "ctz(a)": each(int.bit_count, ((raw & -raw) - 1) % 2**bits),
        "popcount(a)": each(int.bit_count, raw),
        "bitselect(a, b, c)": x & ~z | y & z,
        "select(a, b, c)": np.where(c if length == 1 else c >> (bits - 1), y, x),
    }
    results = {text: wrap(value, dtype) for text, value in results.items()}
    results |= {
        "abs(a)": wrap(abs(x), unsigned),
        "abs_diff(a, b)": wrap(abs(x - y), unsigned),
        "add_sat(a, b)": saturate(x + y, dtype),
        "sub_sat(a, b)": saturate(x - y, dtype),
        "mad_sat(a, b, c)": saturate(x * y + z, dtype),
    }
    for operator, function in [
        ("<", np.less),
        ("<=", np.less_equal),
        (">", np.greater),
        (">=", np.greater_equal),
        ("==", np.equal),
        ("!=", np.not_equal),
    ]:
        results[f"a {operator} b"] = (function(a, b) * true).astype(f"i{bits // 8}")
    if bits < 64:
        wider = f"{np.dtype(dtype).kind}{bits // 4}"
        results[f"upsample(a, as_{modular}(b))"] = wrap(x << bits | y % 2**bits, wider)
    if bits == 32:
        results["mul24(a >> 8, b >> 8)"] = wrap((x >> 8) * (y >> 8), dtype)
        results["mad24(a >> 8, b >> 8, c)"] = wrap((x >> 8) * (y >> 8) + z, dtype)
    check({"a": a, "b": b, "c": c, "d": d}, results)


def test_idioms_that_the_optimizer_turns_into_intrinsics(check):
    a, b = operands(np.uint32, np.uint32)
    x, y = exact(a), exact(b)
    check(
        {"a": a, "b": b},
        {
            "a >> 24 | (a >> 8 & 0xff00) | (a << 8 & 0xff0000) | a << 24": a.byteswap(),
            "a << 5 | b >> 27": wrap(x << 5 | y >> 27, np.uint32),
            "a + b < a ? ~0u : a + b": saturate(x + y, np.uint32),
            "a > b ? a - b : 0": saturate(x - y, np.uint32),
            "(ulong)a * b >> 32 != 0": (x * y >= 2**32).astype(np.int32),
            "(a > b) - (a < b)": np.sign(x - y).astype(np.int32),
            "(a & (a - 1)) == 0": (a & (a - 1) == 0).astype(np.int32),
        },
    )


def test_loops_that_the_optimizer_narrows_or_sums(check):
    n = np.arange(50, dtype=np.uint64) * 37
    counts = [range(k) for k in n.tolist()]
    check(
        {"n": n},
        {
            "({ ulong s = 0; for (ulong k = 0; k < n; ++k) s += k * k; s; })": wrap(
                [sum(k * k for k in count) for count in counts], np.uint64
            ),
            "({ uint s = 0; for (uint k = 0; k < n; ++k) s += (i + k) % 4 == 3; s; })": wrap(
                [sum((i + k) % 4 == 3 for k in count) for i, count in enumerate(counts)], np.uint32
            ),
            """({ int r; switch (n & 3) { case 0: r = i; break; case 3: r = n / 3; break;
                   default: r = 9; } r; })""": np.select(
                [n & 3 == 0, n & 3 == 3], [n // 37, n // 3], 9
            ).astype(np.int32),
        },
    )


def test_bit_and_dot_product_extensions(check):
    a, b = operands(np.uint32, np.uint32)

    def product(left, right):
        return exact((a.view(left).astype(int) * b.view(right)).reshape(-1, 4).sum(axis=1))

    check(
        {"a": a, "b": b},
        {
            "dot(as_char4(a), as_char4(b))": wrap(product("i1", "i1"), np.int32),
            "dot(as_uchar4(a), as_char4(b))": wrap(product("u1", "i1"), np.int32),
            "dot_4x8packed_su_int(a, b)": wrap(product("i1", "u1"), np.int32),
            "dot_acc_sat(as_uchar4(a), as_uchar4(b), a)": saturate(
                product("u1", "u1") + a, np.uint32
            ),
            "bitfield_insert(a, b, 4, 8)": a & 0xFFFFF00F | (b & 0xFF) << 4,
            "bitfield_extract_signed(a, 24, 8)": a.view(np.int32) >> 24,
            "bit_reverse(a) & 1": a >> 31,
        },
    )


def test_signed_modulus_and_extended_arithmetic(check_assembly):
    a, b = operands(np.int32, np.int32)
    d = np.where(np.isin(b, [0, -1]), 3, b)
    x, y, u, v = exact(a), exact(b), exact(a.view(np.uint32)), exact(b.view(np.uint32))
    results = {"OpSMod %i32 %a %d": a % d, "OpSNegate %i32 %a": -a, "OpNot %i32 %a": ~a}
    for opcode, low, high in [
        ("IAddCarry", u + v, (u + v) >> 32),
        ("ISubBorrow", u - v, -((u - v) >> 32)),
        ("UMulExtended", u * v, u * v >> 32),
        ("SMulExtended", x * y, x * y >> 32),
    ]:
        first = f"%{opcode} = Op{opcode} %pair %a %b; OpCompositeExtract %i32 %{opcode} 0"
        results[first] = wrap(low, np.int32)
        results[f"OpCompositeExtract %i32 %{opcode} 1"] = wrap(high, np.int32)
    check_assembly({"a": a, "b": b, "d": d}, results, declarations="%pair = OpTypeStruct %i32 %i32")


def test_bit_fields(check_assembly):
    offset, count = np.array([(o, n) for o in range(33) for n in range(33 - o)], np.uint32).T
    a, b = np.random.default_rng(0).integers(0, 2**32, (2, len(offset)), np.uint32)
    x, y, o, mask = exact(a), exact(b), exact(offset), (1 << exact(count)) - 1
    field = x >> o & mask
    sign = (mask + 1) >> 1
    results = {
        "OpBitFieldInsert %i32 %a %b %offset %count": x & ~(mask << o) | (y & mask) << o,
        "OpBitFieldUExtract %i32 %a %offset %count": field,
        "OpBitFieldSExtract %i32 %a %offset %count": (field ^ sign) - sign,
        "OpBitReverse %i32 %a": each(lambda n: int(f"{n:032b}"[::-1], 2), x),
        "OpBitCount %i32 %a": each(int.bit_count, x),
    }
    check_assembly(
        {"a": a, "b": b, "offset": offset, "count": count},
        {text: wrap(value, np.uint32) for text, value in results.items()},
        header='OpCapability BitInstructions\nOpExtension "SPV_KHR_bit_instructions"',
    )


def test_integer_dot_products(check_assembly):
    a, b, c = operands(np.int32, np.int32, np.int32)

    def product(left, right):
        return exact((a.view(left).astype(int) * b.view(right)).reshape(-1, 4).sum(axis=1))

    packed = "PackedVectorFormat4x8Bit"
    check_assembly(
        {"a": a, "b": b, "c": c},
        {
            f"OpSDot %i32 %a %b {packed}": wrap(product("i1", "i1"), np.int32),
            f"OpUDot %i32 %a %b {packed}": wrap(product("u1", "u1"), np.int32),
            "%u = OpBitcast %i8x4 %a; %v = OpBitcast %i8x4 %b; OpSUDot %i32 %u %v": wrap(
                product("i1", "u1"), np.int32
            ),
            f"OpSDotAccSat %i32 %a %b %c {packed}": saturate(product("i1", "i1") + c, np.int32),
            f"OpSUDotAccSat %i32 %a %b %c {packed}": saturate(product("i1", "u1") + c, np.int32),
            f"OpUDotAccSat %i32 %a %b %c {packed}": saturate(
                product("u1", "u1") + c.view("u4"), np.uint32
            ),
        },
        header="""OpCapability DotProduct
                  OpCapability DotProductInput4x8Bit
                  OpCapability DotProductInput4x8BitPacked
                  OpExtension "SPV_KHR_integer_dot_product" """,
    )


def test_intel_integer_functions(check_assembly):
    a, b, c = operands(np.int32, np.int32, np.int32)
    x, y = exact(a), exact(b)
    check_assembly(
        {"a": a, "b": b, "c": c},
        {
            "OpAbsISubINTEL %i32 %a %b": wrap(abs(x - y), np.int32),
            "OpIAddSatINTEL %i32 %a %b": saturate(x + y, np.int32),
            "OpIAverageRoundedINTEL %i32 %a %b": wrap((x + y + 1) >> 1, np.int32),
            "OpIMul32x16INTEL %i32 %a %b": a * b.astype(np.int16),
            "OpUMul32x16INTEL %i32 %a %b": a * b.astype(np.uint16),
            # OpBitwiseFunctionINTEL, with the truth table of "a ? b : c".
            "!0x00071862 %i32 %result %a %b %c %table": Expected(a & b | ~a & c),
        },
        header="""OpCapability IntegerFunctions2INTEL
                  OpExtension "SPV_INTEL_shader_integer_functions2" """,
        declarations="%table = OpConstant %i32 0xD8",
    )
