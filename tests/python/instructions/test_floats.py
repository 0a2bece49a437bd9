"""Float arithmetic, and the OpenCL.std functions that are exact or are composed from others."""

import math
from fractions import Fraction

import numpy as np
import pytest

from .values import FLOATS, Expected, in_vectors, operands

WIDE = np.longdouble
PI = np.arccos(WIDE(-1))
SHAPES = [("half", 1), ("float", 1), ("float", 3), ("double", 1)]


def shaped(arrays, length):
    return [in_vectors(array, length) if length > 1 else array for array in arrays]


def truth(condition, dtype):
    """Scalars compare to an int of 1, and vectors to all ones."""
    if condition.ndim == 1:
        return condition.astype(np.int32)
    return -condition.astype(f"i{np.dtype(dtype).itemsize}")


@pytest.mark.parametrize(("name", "length"), SHAPES)
def test_arithmetic_and_comparison(check, name, length):
    dtype = FLOATS[name]
    a, b = shaped(operands(dtype, dtype), length)
    finite = np.isfinite(a)
    conditions = {
        "a == b": a == b,
        "a != b": a != b,
        "a < b": a < b,
        "!(a <= b)": ~(a <= b),
        "!(a > b)": ~(a > b),
        "a >= b": a >= b,
        "isequal(a, b)": a == b,
        "isnotequal(a, b)": a != b,
        "isgreater(a, b)": a > b,
        "isgreaterequal(a, b)": a >= b,
        "isless(a, b)": a < b,
        "islessequal(a, b)": a <= b,
        "islessgreater(a, b)": (a < b) | (a > b),
        "isordered(a, b)": (a == a) & (b == b),
        "isunordered(a, b)": (a != a) | (b != b),
        "isnan(a)": np.isnan(a),
        "isinf(a)": np.isinf(a),
        "isfinite(a)": finite,
        "isnormal(a)": finite & (abs(a) >= np.finfo(dtype).tiny),
        "signbit(a)": np.signbit(a),
    }
    larger, smaller = np.fmax(a, b), np.fmin(a, b)
    by_size = [abs(a) > abs(b), abs(a) < abs(b)]
    integral = np.trunc(a)
    results = {
        "a + b": a + b,
        "a - b": a - b,
        "a * b": a * b,
        "a / b": Expected(a / b, ulps=0 if name == "double" else 3),
        "-a": -a,
        "sqrt(a)": Expected(np.sqrt(a), ulps=0 if name == "double" else 3),
        "fabs(a)": abs(a),
        "copysign(a, b)": np.copysign(a, b),
        "floor(a)": np.floor(a),
        "ceil(a)": np.ceil(a),
        "trunc(a)": integral,
        "rint(a)": np.rint(a),
        "round(a)": np.copysign(abs(integral) + (abs(a - integral) >= 0.5), a),
        "fmod(a, b)": np.fmod(a, b),
        "fmax(a, b)": Expected(larger, any_zero=True),
        "fmin(a, b)": Expected(smaller, any_zero=True),
        "maxmag(a, b)": Expected(np.select(by_size, [a, b], larger), any_zero=True),
        "minmag(a, b)": Expected(np.select(by_size, [b, a], smaller), any_zero=True),
        "fdim(a, b)": np.where(a <= b, 0, a - b),
        "nextafter(a, b)": np.where(a == b, b, np.nextafter(a, b)),
        "step(a, b)": (~(b < a)).astype(dtype),
        "sign(a)": np.where(np.isnan(a), 0, np.copysign(np.sign(a), a)),
    }
    check({"a": a, "b": b}, results | {text: truth(c, dtype) for text, c in conditions.items()})


def remainder_and_quotient(x, y):
    if not math.isfinite(x) or math.isnan(y) or y == 0:
        return math.nan, 0
    quotient = 0 if math.isinf(y) else round(Fraction(x) / Fraction(y))
    return math.remainder(x, y), abs(quotient) % 128 * (-1 if quotient < 0 else 1)


@pytest.mark.parametrize(("name", "length"), SHAPES)
def test_decomposition(check, name, length):
    dtype = FLOATS[name]
    info = np.finfo(dtype)
    a, b = operands(dtype, dtype)
    reach = 2 * info.maxexp + 2 * info.nmant
    n = np.random.default_rng(0).integers(-reach, reach, len(a), np.int32)
    n[::7], n[1::13] = np.resize([0, 1, -1, -2, 2**31 - 1, -(2**31)], len(n[::7])), -info.maxexp
    a, b, n = shaped([a, b, n], length)
    suffix = str(length) if length > 1 else ""
    real, whole = name + suffix, "int" + suffix

    fraction, exponent = np.frexp(a)
    ordinary = np.isfinite(a) & (a != 0)
    exponent = np.where(ordinary, exponent, 0)
    remainder, quotient = np.frompyfunc(remainder_and_quotient, 2, 2)(
        a.astype(float), b.astype(float)
    )
    below_one = np.nextafter(dtype(1), dtype(0))
    above_floor = np.minimum(a - np.floor(a), below_one)
    check(
        {"a": a, "b": b, "n": n},
        {
            f"({{ {whole} e; frexp(a, &e); }})": fraction,
            f"({{ {whole} e; frexp(a, &e); e; }})": exponent,
            "ldexp(a, n)": np.ldexp(a.astype(WIDE), n.clip(-9999, 9999)).astype(dtype),
            "ilogb(a)": np.select([ordinary, a == 0], [exponent - 1, -(2**31)], 2**31 - 1).astype(
                "i4"
            ),
            "logb(a)": np.select([ordinary, a == 0], [exponent - 1, -np.inf], abs(a)).astype(dtype),
            f"({{ {real} w; modf(a, &w); }})": np.modf(a)[0],
            f"({{ {real} w; modf(a, &w); w; }})": np.modf(a)[1],
            f"({{ {real} w; fract(a, &w); }})": np.where(
                np.isinf(a) | (a == 0), np.copysign(0, a), above_floor
            ),
            f"({{ {real} w; fract(a, &w); w; }})": np.floor(a),
            f"({{ {whole} q; remquo(a, b, &q); }})": remainder.astype(dtype),
            f"({{ {whole} q; remquo(a, b, &q); q % 128; }})": quotient.astype(np.int32),
            f"({{ {whole} s; lgamma_r(a, &s); s; }})": Expected(
                np.select([a > 0, a == np.floor(a), np.floor(a) % 2 == 1], [1, 0, -1], 1),
                np.int32,
                defined=np.isfinite(a),
            ),
        },
    )


def tan_pi(x):
    turn = np.fmod(abs(x), 2)
    rest = turn - np.rint(turn)
    # Near a pole the distance to it is exact, and the angle is not.
    steep = np.sign(rest) / np.tan(PI * (0.5 - abs(rest)))
    value = np.where(abs(rest) > 0.25, steep, np.tan(PI * rest))
    return np.where(turn == 1, -0.0, value) * np.copysign(1, x)


@pytest.mark.parametrize(("name", "length"), SHAPES)
def test_composed_functions(check, name, length):
    dtype = FLOATS[name]
    if name == "double" and np.finfo(WIDE).nmant <= 52:
        pytest.skip("NumPy has no type more precise than a double here")
    a, b = operands(dtype, dtype)
    rng = np.random.default_rng(0)
    n = rng.choice([0, 1, -1, 2, -2, 3, -3, 5, 7, -11, 100, 2**24 + 1, -(2**31)], len(a))
    a[-40:], n[-40:] = (
        -1 - rng.integers(-4, 4, 40) * np.finfo(dtype).eps,
        2**26 + rng.integers(0, 99, 40),
    )
    a, b, n = shaped([a, b, n.astype(np.int32)], length)
    x, y, odd = a.astype(WIDE), b.astype(WIDE), n % 2 == 1

    root = abs(x) ** (1 / n.astype(WIDE))
    root = np.where((n == 0) | (x < 0) & ~odd, np.nan, np.where(odd, np.copysign(root, x), root))
    no_power = ~(x >= 0) | np.isnan(y * np.log(abs(x)))
    real = name + (str(length) if length > 1 else "")
    bounds = {
        "acospi(a)": (np.arccos(x) / PI, 5),
        "asinpi(a)": (np.arcsin(x) / PI, 5),
        "atanpi(a)": (np.arctan(x) / PI, 5),
        "atan2pi(a, b)": (np.arctan2(x, y) / PI, 6),
        "tanpi(a)": (tan_pi(x), 6),
        "pown(a, n)": (x**n, 16),
        "rootn(a, n)": (root, 16),
        "powr(a, b)": (np.where(no_power, np.nan, abs(x) ** y), 16),
        "degrees(a)": (x * 180 / PI, 2),
        "radians(a)": (x * PI / 180, 2),
        f"({{ {real} c; sincos(a, &c); }})": (np.sin(x), 4),
        f"({{ {real} c; sincos(a, &c); c; }})": (np.cos(x), 4),
    }
    results = {text: Expected(value, dtype, ulps) for text, (value, ulps) in bounds.items()}
    check({"a": a, "b": b, "n": n}, results)


def test_common_functions_and_fused_multiply_add(check):
    rng = np.random.default_rng(0)
    a, b, t = rng.uniform(1, 2, (3, 100, 4)).astype(np.float32)
    t -= 1
    x, y = a.astype(float), b.astype(float)
    ramp = np.clip((x - 1.25) / 0.5, 0, 1)
    check(
        {"a": a, "b": b, "t": t},
        {
            "fma(a, b, -(a * b))": Expected(x * y - a * b, np.float32),
            "mad(a, b, t)": Expected(x * y + t, np.float32, 2),
            "mix(a, b, t)": Expected(x + (y - x) * t, np.float32, 2),
            "mix(a, b, 0.25f)": Expected(x + (y - x) / 4, np.float32, 2),
            "clamp(a, 1.25f, 1.5f)": a.clip(1.25, 1.5),
            "max(a, 1.5f)": np.maximum(a, 1.5),
            "min(a, b)": np.minimum(a, b),
            "fmax(a, 1.5f)": np.maximum(a, 1.5),
            "step(1.5f, a)": (a >= 1.5).astype(np.float32),
            "smoothstep(1.25f, 1.75f, a)": Expected(ramp**2 * (3 - 2 * ramp), np.float32, 8),
            "ldexp(a, 3)": a * 8,
            "nan(as_uint4(a))": np.full_like(a, np.nan),
        },
    )


def test_half_and_native_forms(check):
    a, b = np.random.default_rng(0).uniform(0.1, 0.8, (2, 200)).astype(np.float32)
    x, y = a.astype(float), b.astype(float)
    values = {
        f"{name}(a)": getattr(np, name)(x)
        for name in ["cos", "exp", "exp2", "log", "log2", "log10", "sin", "sqrt", "tan"]
    }
    values |= {"exp10(a)": 10**x, "rsqrt(a)": x**-0.5, "recip(a)": 1 / x}
    values |= {"divide(a, b)": x / y, "powr(a, b)": x**y}
    # OpenCL bounds only the half_ forms, but no native one should be worse on such arguments.
    check(
        {"a": a, "b": b},
        {
            prefix + text: Expected(value, np.float32, 8192)
            for text, value in values.items()
            for prefix in ("half_", "native_")
        },
    )


@pytest.mark.parametrize(
    ("name", "length"), [("half", 2), ("float", 3), ("float", 4), ("double", 3)]
)
def test_geometry(check, name, length):
    dtype = FLOATS[name]
    info = np.finfo(dtype)
    if name == "double" and np.finfo(WIDE).maxexp == info.maxexp:
        pytest.skip("NumPy has no type with more range than a double here")
    rng = np.random.default_rng(0)
    p, q = rng.integers(-15, 16, (2, 200, length)).astype(dtype)
    # Squares of these overflow and vanish.
    far = np.ldexp(p, rng.integers(info.minexp, info.maxexp - 5, (200, 1))).astype(dtype)
    far[0], far[1, 0], far[2, :2], far[3, 1] = 0, np.inf, -np.inf, np.nan
    # The square of one component just overflows, and the others' directions are subnormal.
    huge = info.maxexp // 2
    far[4:40] = np.ldexp(rng.uniform(1, 2, (36, length)), huge + info.minexp - 6)
    far[4:40, 0] = np.ldexp(rng.uniform(1, 2, 36), huge)

    def size(v):
        return np.sqrt((v.astype(WIDE) ** 2).sum(axis=1))

    def direction(v):
        v = np.where(np.isinf(v).any(axis=1)[:, None], np.copysign(np.isinf(v), v), v)
        return v / np.where(size(v) == 0, 1, size(v))[:, None]

    results = {
        "dot(p, q)": Expected((p * q).sum(axis=1), any_zero=True),
        "length(far)": Expected(size(far), dtype, 0.25 + 0.5 * length),
        "length(far.x)": Expected(abs(far[:, 0]), ulps=1),
        "distance(p, q)": Expected(size(p - q), dtype, 2.5 + 2 * length),
        "normalize(far)": Expected(direction(far), dtype, 2 + length),
    }
    if length > 2:
        cross = np.pad(np.cross(p[:, :3], q[:, :3]), [(0, 0), (0, length - 3)])
        results["cross(p, q)"] = Expected(cross, any_zero=True)
    if name == "float":
        results["fast_length(p)"] = Expected(size(p), dtype, 8192)
        results["fast_distance(p, q)"] = Expected(size(p - q), dtype, 8192)
        results["fast_normalize(p)"] = Expected(direction(p), dtype, 8192)
    check({"p": p, "q": q, "far": far}, results)


def test_products_are_not_fused_where_contraction_is_off(check):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 100)).astype(np.float32)
    check(
        {"a": a, "b": b, "c": a * b},
        {"a * b - c": np.zeros_like(a)},
        "#pragma OPENCL FP_CONTRACT OFF",
    )


def test_relaxed_maths_stays_close(check):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 100)).astype(np.float32)
    x, y = a.astype(float), b.astype(float)
    results = {
        "a * b + a / b + sqrt(a) + exp(b)": x * y + x / y + np.sqrt(x) + np.exp(y),
        "a < b ? a : b": np.minimum(x, y),
    }
    results = {text: Expected(value, np.float32, 64) for text, value in results.items()}
    check({"a": a, "b": b}, results, options=["-cl-fast-relaxed-math"])


def test_remainders_and_scaling_of_the_core_set(check_assembly):
    a, b = (np.random.default_rng(0).integers(1, 99, (2, 200)) / 4).astype(np.float32)
    a[::2], b[::3] = -a[::2], -b[::3]
    v = np.stack([a, b], axis=1)
    check_assembly(
        {"a": a, "b": b, "v": v},
        {
            "OpFRem %f32 %a %b": Expected(np.fmod(a, b), any_zero=True),
            "OpFMod %f32 %a %b": Expected(np.mod(a, b), any_zero=True),
            "OpVectorTimesScalar %f32x2 %v %a": v * a[:, None],
        },
    )


def test_a_decoration_group_forbids_contraction(check_assembly):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 100)).astype(np.float32)
    check_assembly(
        {"a": a, "b": b, "c": a * b},
        {
            """%product = OpFMul %f32 %a %b;
               %rest = OpFSub %f32 %product %c;
               OpCopyObject %f32 %rest""": np.zeros_like(a)
        },
        decorations="""OpDecorate %group NoContraction
                       %group = OpDecorationGroup
                       OpGroupDecorate %group %product %rest""",
    )
