"""Where a value is left open, some value comes out and the rest of the kernel runs as written."""

import numpy as np
import pytest

ROWS = 37
ONES = np.ones(ROWS, np.int32)

# `usable(x)` is 1 for any value. It is not, or is never stored, if x is poison or differs by use.
USABLE = """
#include "spec.h"
#define usable(x) ({ long v = (x); volatile long kept = v; int seen = 0; \\
                     if (v & 1) seen += one_data[v & 15]; \\
                     if (!(kept & 1)) seen += one_data[clamp(v, 0L, 15L)]; \\
                     seen * (kept == v); })
"""


@pytest.fixture(autouse=True)
def own_device(device):
    if device.backend == "opencl":
        pytest.skip("what a driver's optimizer makes of these is its own affair")


@pytest.fixture
def check_usable(check):
    def check_usable(inputs, expressions, options=()):
        inputs = {name: np.resize(values, ROWS) for name, values in inputs.items()}
        results = {f"usable({text})": ONES for text in expressions}
        check({"one": ONES, **inputs}, results, USABLE, options=["-w", *options])

    return check_usable


@pytest.mark.parametrize("source", ["float", "double"])
def test_floats_that_fit_no_integer(check_usable, source):
    x = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 300, -1, 7e4, 5e9], source[0])
    expressions = [f"({name})x" for name in ("char", "uchar", "ushort", "int", "uint", "ulong")]
    for known in (f"({source})1e30", f"({source})NAN", f"SPEC({source}, 1, -1e30)"):
        expressions += [f"(uchar){known}", f"(int){known}", f"convert_long_rte({known})"]
    expressions += [f"convert_uint2(({source}2)(x, 1e30)).y", "({ int q; remquo(x, 0, &q); q; })"]
    check_usable({"x": x}, expressions)


def test_a_narrow_conversion_stays_in_its_range(check):
    x = np.resize(np.array([np.nan, 1e9, -1e9, 256], np.float32), ROWS)
    results = {
        "({ volatile int v = (uchar)x; v >= 0 && v < 256; })": ONES,
        "((int)1e30f & 1) / 2 + 3": 3 * ONES,
    }
    check({"x": x}, results, options=["-w"])


def test_division_by_zero_and_overflow(check_usable):
    inputs = {"x": np.array([7, -(2**31), -(2**31)], np.int32), "d": np.array([0, -1, 0], np.int32)}
    expressions = ["x / d", "x % d", "(uint)x / d", "(ulong)x % d", "x / 0", "x % -1", "7 / 0"]
    expressions += ["x / SPEC(int, 1, 0)", "((int2)x / (int2)(1, 0)).y", "(x /= 0)"]
    check_usable(inputs, expressions)


def test_a_division_says_nothing_of_its_divisor(check):
    results = {
        "({ volatile int q = x / d; d == 0 ? 1 : 2; })": ONES,
        "({ int q = x / d; d != 0 ? q : 5; })": 5 * ONES,
        "({ int n = d ? 4 : 0; volatile int r = x % n; n; })": 0 * ONES,
        "({ int zero = 0; ((x / zero) & 1) / 2 + 3; })": 3 * ONES,
        "(7 / 0 & 1) / 2 + 3": 3 * ONES,
        "(INT_MIN % -1 & 0) + (INT_MIN / -1 > 0 ? 3 : 3)": 3 * ONES,
        "({ const uint none = 0; (7 % none | 1) != 0; })": ONES,
        "((int2)x / (int2)(1, 0)).x": 7 * ONES,
        "({ int s = 0; for (int k = 2; k >= 0; --k) s += (x / k & 0) + 1; s; })": 3 * ONES,
    }
    check({"x": 7 * ONES, "d": 0 * ONES}, results, options=["-w"])


def test_components_that_a_vector_lacks(check_usable):
    expressions = [
        "({ int4 w = n; w[n]; })",
        "({ int3 w = n; w[SPEC(int, 1, 9)]; })",
        "({ int4 w = n; int k = 9; w[k]; })",
        "({ int4 w = n; int k = 9; w[k] = 1; w.y; })",
        "as_int4((int3)n).w",
        "((int3)n).hi.y",
    ]
    check_usable({"n": np.array([4, -1, 2**30], np.int32)}, expressions)


def test_unset_variables(check_usable):
    expressions = [
        "({ int u; u; })",
        "({ int u; if (n > 99) u = 5; u; })",
        "({ int4 u; u.x = n; u.z; })",
        "({ struct { int a, b; } u; u.a = n; u.b; })",
        "({ int u[4]; for (int k = 0; k < SPEC(int, 1, 2); ++k) u[k] = n; u[3]; })",
        "__builtin_clz(n - n)",
        "__builtin_ctz(0 * n)",
    ]
    check_usable({"n": ONES}, expressions)


def test_infinities_and_nans_under_relaxed_maths(check_usable):
    expressions = [
        "x + INFINITY > 1",
        "as_int(x * SPEC(float, 1, NAN))",
        "x < SPEC(float, 2, INFINITY)",
        "as_int(fmin(x, INFINITY))",
    ]
    check_usable({"x": np.array([1, np.nan], np.float32)}, expressions, ["-cl-fast-relaxed-math"])


def test_lanes_that_a_sub_group_lacks(check_usable):
    expressions = [
        "sub_group_shuffle(n, 1000)",
        "sub_group_shuffle(n, n)",
        "sub_group_shuffle_up(n, 100)",
        "sub_group_shuffle_xor(n, n)",
        "sub_group_broadcast(n, 64)",
        "sub_group_ballot_bit_extract((uint4)n, n)",
        "sub_group_ballot_find_msb((uint4)0)",
    ]
    check_usable({"n": np.array([-1, 64, 1000], np.int32)}, expressions)


def test_instructions_of_spirv(check_assembly):
    open_values = [
        "OpUndef %i32",
        "OpCopyObject %i32 %undefined",
        "OpShiftLeftLogical %i32 %n %large",
        "OpShiftRightLogical %i32 %c1 %large",
        "OpShiftRightArithmetic %i32 %n %n",
        "OpBitFieldUExtract %i32 %n %large %c4",
        "OpBitFieldSExtract %i32 %n %c4 %large",
        "OpBitFieldInsert %i32 %n %c1 %large %large",
        "OpSMod %i32 %n %c0",
        "OpConvertFToU %i32 %huge",
        "OpVectorExtractDynamic %i32 %pair %large",
        "%a = OpVectorInsertDynamic %i32x2 %pair %n %large; OpCompositeExtract %i32 %a 0",
        "%b = OpVectorShuffle %i32x2 %pair %pair 0 0xFFFFFFFF; OpCompositeExtract %i32 %b 1",
    ]
    results = {}
    for n, text in enumerate(open_values):
        *steps, last = text.split(";")
        steps += [f"%v{n} = {last}", f"%bit{n} = OpBitwiseAnd %i32 %v{n} %c1"]
        steps += [f"%half{n} = OpUDiv %i32 %bit{n} %c2", f"%none{n} = OpISub %i32 %v{n} %v{n}"]
        steps += [f"%sum{n} = OpIAdd %i32 %half{n} %none{n}", f"OpIAdd %i32 %sum{n} %c3"]
        results[";".join(steps)] = 3 * ONES
    check_assembly(
        {"n": 77 * ONES},
        results,
        declarations="""%undefined = OpUndef %i32
                        %large = OpConstant %i32 99
                        %huge = OpConstant %f32 1e30
                        %pair = OpConstantComposite %i32x2 %c1 %c2""",
    )


@pytest.mark.parametrize("name", ["float", "double"])
def test_maths_of_constants_that_fit_no_integer(check, name):
    """The functions convert to integers inside, where the optimizer may fold the conversion."""
    dtype = np.dtype(name[0])
    functions = {"exp": np.exp, "exp2": np.exp2, "expm1": np.expm1, "log": np.log, "sin": np.sin}
    functions |= {"tan": np.tan, "tanh": np.tanh, "cbrt": np.cbrt, "cospi": np.cos}
    results = {}
    for spec_id, (text, number) in enumerate({"NAN": np.nan, "INFINITY": np.inf}.items()):
        x, known = np.full(ROWS, number, dtype), f"SPEC({name}, {spec_id}, {text})"
        results |= {f"{key}({known})": function(x) for key, function in functions.items()}
        results[f"pow(2, {known})"] = x
    check({}, results, USABLE)
