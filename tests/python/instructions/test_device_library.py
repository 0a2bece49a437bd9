"""The functions that DPC++ leaves for its device libraries, called as its bitcode calls them."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import specfold as sf

from .values import Expected, each, edges, exact, operands, saturate, scattered, wrap

IR_TYPES = {"f2": "half", "f4": "float", "f8": "double"}
MODES = ["rn", "rz", "ru", "rd"]


def ir_type(dtype):
    return IR_TYPES.get(dtype.str[1:], f"i{8 * dtype.itemsize}")


@pytest.fixture
def run(queue, tmp_path, modules_used):
    """run(code, *arrays) gives the arrays afterwards. %p0, %p1... point to a work-item's rows."""
    if queue.device.backend == "opencl":
        pytest.skip("what a module leaves undefined is the driver's to supply")

    def run(declarations, code, *arrays):
        parameters = ", ".join(f"ptr addrspace(1) %all{n}" for n in range(len(arrays)))
        rows = "\n".join(
            f"%p{n} = getelementptr [{a[0].nbytes} x i8], ptr addrspace(1) %all{n}, i64 %i"
            for n, a in enumerate(arrays)
        )
        text = f"""@__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>
            {declarations}
            define spir_kernel void @test({parameters}) {{
              %i = load i64, ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId
              {rows}\n{code}
              ret void
            }}"""
        (tmp_path / "test.ll").write_text(text)
        modules_used[text] = sf.load(tmp_path / "test.ll")
        copies = [queue.to_device(array) for array in arrays]
        queue.launch(modules_used[text].build(queue.device)["test"], copies, len(arrays[0]))
        return [copy.numpy() for copy in copies]

    return run


@pytest.fixture
def call(run):
    """call(name, dtype, *arguments) gives the results. A row of several goes by reference."""

    def call(name, dtype, *arguments):
        result = ir_type(np.dtype(dtype))
        types = [ir_type(a.dtype) if a.ndim == 1 else "ptr addrspace(1)" for a in arguments]
        code, passed = [], []
        for n, (array, kind) in enumerate(zip(arguments, types, strict=True), 1):
            code.append(f"%a{n} = load {kind}, ptr addrspace(1) %p{n}" if array.ndim == 1 else "")
            passed.append(f"{kind} %{'a' if array.ndim == 1 else 'p'}{n}")
        code.append(f"%r = call {result} @{name}({', '.join(passed)})")
        code.append(f"store {result} %r, ptr addrspace(1) %p0")
        declaration = f"declare {result} @{name}({', '.join(types)})"
        return run(declaration, "\n".join(code), np.zeros(len(arguments[0]), dtype), *arguments)[0]

    return call


@pytest.fixture
def call_void(run):
    """Every argument is a pointer."""

    def call_void(name, *arrays):
        types = ["ptr addrspace(1)"] * len(arrays)
        passed = ", ".join(f"{kind} %p{n}" for n, kind in enumerate(types))
        return run(
            f"declare void @{name}({', '.join(types)})", f"call void @{name}({passed})", *arrays
        )

    return call_void


def assert_right(actual, expected, *arguments):
    rows = np.flatnonzero(expected.wrong(actual))[:3]
    assert not len(rows), ([a[rows] for a in arguments], actual[rows], expected.values[rows])


def complex_numbers(real):
    parts = np.stack(operands(real, real), axis=1)
    near_axes = np.array([*itertools.product([1e-20, 0.6, 0.8, 1, 1 - 1e-6, 89, 710], repeat=2)])
    return np.concatenate([parts, near_axes.astype(real)])


COMPLEX = ["exp", "log", "log10", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
COMPLEX += ["asin", "acos", "atan", "asinh", "acosh", "atanh"]


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("name", COMPLEX)
def test_complex_functions(call_void, name, real):
    parts = complex_numbers(real)
    z = parts.astype(np.longdouble).view(np.clongdouble).ravel()
    right = getattr(np, "arc" + name[1:] if name[0] == "a" else name)(z)
    out, _ = call_void(f"c{name}{'f' * (real is np.float32)}", np.zeros_like(parts), parts)
    # Beside a NaN, or at an infinity, C leaves some signs open.
    is_open = ~np.isfinite(parts).all(axis=1) & ~np.isfinite(
        parts[:, int("h" in name or name == "exp")]
    )
    is_open |= np.isnan(parts).any(axis=1)
    for actual, part in zip(out.T, [right.real, right.imag], strict=True):
        is_subnormal = (part != 0) & (np.maximum(abs(part), abs(actual)) < np.finfo(real).tiny)
        expected = Expected(np.where(is_open, abs(part), part), real, 16, defined=~is_subnormal)
        assert_right(np.where(is_open, abs(actual), actual), expected, z)


def test_complex_powers_and_projections(call_void):
    z, w = np.random.default_rng(0).normal(size=(2, 50, 2))
    z[:2], w[0], w[1] = 0, (2, 0), 0
    out, _, _ = call_void("cpow", 0 * z, z, w)
    np.testing.assert_allclose(out.view(complex), z.view(complex) ** w.view(complex), rtol=1e-13)
    z = np.array([[1, 2], [np.nan, -np.inf]], np.float32)
    assert str(call_void("cprojf", np.zeros_like(z), z)[0].tolist()) == "[[1.0, 2.0], [inf, -0.0]]"


def test_intrinsics_of_cmath(run):
    x = np.concatenate([edges(np.float32), scattered(np.float32, 50)])
    small = np.resize(np.array([0.5, -0.5, 1.5, 2.5, -7.7], np.float32), len(x))
    y = x[::-1].copy()
    _, _, _, frexp, modf, rounded, extremes = run(
        "",
        """%x = load float, ptr addrspace(1) %p0
           %y = load float, ptr addrspace(1) %p1
           %small = load float, ptr addrspace(1) %p2
           %a = call {float, i32} @llvm.frexp.f32.i32(float %x)
           store {float, i32} %a, ptr addrspace(1) %p3
           %b = call {float, float} @llvm.modf.f32(float %x)
           store {float, float} %b, ptr addrspace(1) %p4
           %c = call i64 @llvm.lround.i64.f32(float %small)
           %d = call i64 @llvm.llrint.i64.f32(float %small)
           %e = insertvalue {i64, i64} poison, i64 %c, 0
           %f = insertvalue {i64, i64} %e, i64 %d, 1
           store {i64, i64} %f, ptr addrspace(1) %p5
           %g = call float @llvm.minimum.f32(float %x, float %y)
           %h = call float @llvm.maximum.f32(float %x, float %y)
           %j = insertvalue {float, float} poison, float %g, 0
           %k = insertvalue {float, float} %j, float %h, 1
           store {float, float} %k, ptr addrspace(1) %p6""",
        *[x, y, small],
        *[np.zeros((len(x), 2), dtype) for dtype in ("f4", "f4", "i8", "f4")],
    )
    np.testing.assert_array_equal(frexp[:, 0], np.frexp(x)[0])
    np.testing.assert_array_equal(frexp.view(np.int32)[:, 1], np.frexp(x)[1])
    np.testing.assert_array_equal(modf.T, np.modf(x))
    away = np.trunc(small + np.copysign(0.5, small))
    np.testing.assert_array_equal(rounded.T, [away, np.rint(small)])
    np.testing.assert_array_equal(extremes.T, [np.minimum(x, y), np.maximum(x, y)])


def test_rand_repeats_for_a_seed_and_starts_as_after_seed_one(run):
    draws = "%{0} = call i32 @rand()\nstore i32 %{0}, ptr addrspace(1) %p{1}\n"
    seeds = np.arange(1000, dtype=np.int32)
    _, unseeded, first, second, again = run(
        "declare i32 @rand()\ndeclare void @srand(i32)",
        "%seed = load i32, ptr addrspace(1) %p0\n"
        + "call void @srand(i32 %seed)\n".join(
            [
                draws.format("a", 1),
                draws.format("b", 2) + draws.format("c", 3),
                draws.format("d", 4),
            ]
        ),
        *[seeds] * 5,
    )
    assert (unseeded == first[1]).all()
    assert (first == again).all()
    assert len({*first, *second}) > 1990
    assert first.min() >= 0
    assert abs(first.mean() / 2**31 - 0.5) < 0.05


def from_bfloat(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


def directed(number, dtype, mode):
    """A fraction as a float of `dtype`, in any mode but "rn"."""
    top = Fraction(float(np.finfo(dtype).max))
    near = dtype(float(min(max(number, -top), top)))
    goes_up = mode == "ru" or (mode == "rz" and number < 0)
    is_short = Fraction(float(near)) < number if goes_up else Fraction(float(near)) > number
    return np.nextafter(near, dtype(np.inf if goes_up else -np.inf)) if is_short else near


@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize(("letter", "real"), [("f", np.float32), ("d", np.float64)])
def test_arithmetic_with_directed_rounding(call, letter, real, mode):
    x, y = (a[np.isfinite(a) & (a != 0)][:500] for a in operands(real, real))
    z = np.where(np.arange(500) % 3, np.roll(x, 7), np.nan_to_num(-x * y))
    suffix = "f" * (letter == "f")
    cases = {
        f"{letter}add": (lambda a, b: a + b, x, y),
        f"{letter}sub": (lambda a, b: a - b, x, y),
        f"{letter}mul": (lambda a, b: a * b, x, y),
        f"{letter}div": (lambda a, b: a / b, x, y),
        f"{letter}rcp": (lambda a: 1 / a, x),
        f"fma{suffix}": (lambda a, b, c: a * b + c, x, y, z),
        # Far more bits than it takes to tell a root from the nearest float.
        f"sqrt{suffix}": (lambda a: Fraction(math.isqrt(int(a * 4**800)), 2**800), abs(x)),
    }
    for name, (function, *arguments) in cases.items():
        numbers = each(function, *(each(Fraction, a.astype(float)) for a in arguments))
        right = Expected(np.array([directed(n, real, mode) for n in numbers], real), any_zero=True)
        assert_right(call(f"__imf_{name}_{mode}", real, *arguments), right, *arguments)


@pytest.mark.parametrize("mode", MODES)
def test_conversions_to_integers(call, mode):
    whole = dict(zip(MODES, [np.rint, np.trunc, np.ceil, np.floor], strict=True))[mode]
    bfloats = np.arange(0, 2**16, 97, dtype=np.uint16)
    for name, dtype, x in [
        ("float2uint", np.uint32, *operands(np.float32)),
        ("double2ll", np.int64, *operands(np.float64)),
        ("half2short", np.int16, *operands(np.float16)),
        ("bfloat162int", np.int32, bfloats),
    ]:
        numbers = np.nan_to_num(whole(from_bfloat(x) if x is bfloats else x).astype(float))
        actual = call(f"__imf_{name}_{mode}", dtype, x)
        np.testing.assert_array_equal(actual, saturate(each(int, numbers), dtype))


@pytest.mark.parametrize("mode", MODES[1:])
def test_conversions_to_floats(call, mode):
    [n] = operands(np.int64)
    right = np.array([directed(Fraction(k), np.float32, mode) for k in exact(n)], np.float32)
    np.testing.assert_array_equal(call(f"__imf_ll2float_{mode}", np.float32, n), right)
    # Rounding twice in one direction is the same as once.
    bits = right.view(np.uint32)
    outward = (bits & 0xFFFF != 0) & {"rz": False, "ru": n > 0, "rd": n < 0}[mode]
    actual = call(f"__imf_ll2bfloat16_{mode}", np.uint16, n)
    np.testing.assert_array_equal(actual, (bits >> 16) + outward)


def test_bfloat(call, call_void):
    x = np.array([1 + 2**-8, 1 + 2**-8 + 2**-40, 1 + 3 * 2**-8, -1e300])
    right = [1, 1 + 2**-7, 1 + 2**-6, -np.inf]
    assert from_bfloat(call("__imf_double2bfloat16", np.uint16, x)).tolist() == right
    floats = np.array([[1, -2.5, 1 + 2**-8], [4, 9, 2.25]], np.float32)
    _, bits = call_void("__devicelib_ConvertFToBF16INTELVec3", floats, np.zeros((2, 3), np.uint16))
    _, back = call_void("__devicelib_ConvertBF16ToFINTELVec3", bits, 0 * floats)
    assert back.tolist() == [[1, -2.5, 1], [4, 9, 2.25]]
    assert from_bfloat(call("__imf_sqrtbf16", np.uint16, bits[1])).tolist() == [2, 3, 1.5]


@pytest.mark.parametrize(("count", "signed"), [(2, np.int16), (4, np.int8)])
def test_fields_of_words(call, count, signed):
    unsigned = np.dtype(signed).str.replace("i", "u")
    a, b = (np.resize(v, 400) for v in operands(signed, signed))
    x, y, u, v = (k.astype(int) for k in (a, b, a.view(unsigned), b.view(unsigned)))
    results = {
        "abs": abs(x),
        "negss": saturate(-x, signed),
        "add": x + y,
        "addss": saturate(x + y, signed),
        "subus": saturate(u - v, unsigned),
        "absdiffs": abs(x - y),
        "avgs": np.sign(x + y) * ((abs(x + y) + 1) // 2),
        "haddu": (u + v) // 2,
        "maxu": np.maximum(u, v),
        "cmpges": -1 * (x >= y),
        "setltu": 1 * (u < v),
    }
    words = [a.view(np.uint32), b.view(np.uint32)]
    for name, right in results.items():
        arguments = words[:1] if name in ("abs", "negss") else words
        actual = call(f"__imf_v{name}{count}", np.uint32, *arguments)
        np.testing.assert_array_equal(actual.view(signed), wrap(right, signed), name)
    sums = abs(u - v).reshape(-1, count).sum(axis=1)
    np.testing.assert_array_equal(call(f"__imf_vsadu{count}", np.uint32, *words), sums)


def test_integer_functions(call):
    x, y, z = operands(np.int32, np.int32, np.int32)
    eight = np.stack([x, y], axis=1).view(np.uint8)
    picked = np.take_along_axis(eight, z[:, None] >> np.array([0, 4, 8, 12]) & 7, axis=1)
    halves = [v.view(np.int16) for v in (x, y, z)]
    results = {
        "byte_perm": ([x, y, z], picked.view(np.int32).ravel()),
        "ffs": ([x], [(k & -k).bit_length() for k in x.tolist()]),
        "popcll": ([x.astype(np.int64)], np.bitwise_count(x.astype(np.uint64))),
        "mulhi": ([x, y], x.astype(np.int64) * y >> 32),
        "vimin3_s32": ([x, y, z], np.min([x, y, z], axis=0)),
        "viaddmax_s16x2_relu": (
            [x, y, z],
            np.maximum(halves[0] + halves[1], halves[2]).clip(0).view(np.int32),
        ),
    }
    for name, (arguments, right) in results.items():
        np.testing.assert_array_equal(call(f"__imf_{name}", np.int32, *arguments), right, name)


def test_plain_maths(call):
    x = np.linspace(-3, 3, 40, dtype=np.float32)
    wide, rows = x.astype(float), np.stack([x, x + 1, x * x], axis=1)
    results = {
        "expf_ha": ([x], np.exp(wide)),
        "saturatef": ([x], wide.clip(0, 1)),
        "rcbrtf": ([x], 1 / np.cbrt(wide)),
        "rnorm3df": (list(rows.T.copy()), 1 / np.linalg.norm(rows.astype(float), axis=1)),
        "normf": ([np.full(40, 3, np.int32), rows], np.linalg.norm(rows.astype(float), axis=1)),
    }
    for name, (arguments, right) in results.items():
        assert_right(
            call(f"__imf_{name}", np.float32, *arguments), Expected(right, np.float32, 8), x
        )
    assert (call("__imf_floorf16", np.float16, x.astype(np.float16)) == np.floor(x)).all()


def inverse_erfc(y):
    start = math.sqrt(max(-math.log(y), 0.01))
    return mpmath.findroot(lambda z: mpmath.log(mpmath.erfc(z) / y), start)


WIDE = np.concatenate([np.geomspace(1e-9, 600, 30), np.linspace(2, 30, 15)])
SPECIAL = {
    "erfinv": (mpmath.erfinv, [1e-200, -0.001, 0.3, 0.5, -0.9, 1 - 2**-53]),
    "erfcinv": (inverse_erfc, [1e-300, 1e-20, 0.01, 0.5, 0.99, 1.5]),
    "erfcx": (lambda x: mpmath.exp(x * x) * mpmath.erfc(x), [-26, -1, *WIDE]),
    "cdfnorm": (mpmath.ncdf, [-37, -10, -1, 0, 3]),
    "cdfnorminv": (lambda p: -mpmath.sqrt(2) * inverse_erfc(2 * p), [1e-100, 0.1, 0.7]),
    "i0": (lambda x: mpmath.besseli(0, x), [-3, *WIDE]),
    "i1": (lambda x: mpmath.besseli(1, x), [-3, *WIDE]),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_special_functions(call, name):
    function, x = SPECIAL[name]
    with mpmath.workdps(40):
        right = [float(function(mpmath.mpf(float(each)))) for each in x]
    np.testing.assert_allclose(call(f"__imf_{name}", float, np.array(x, float)), right, rtol=4e-15)


@pytest.mark.parametrize("kind", "jy")
def test_bessel_functions(call, kind):
    function = getattr(mpmath, f"bessel{kind}")
    for order in (0, 1, 7, 20):
        if order < 2:
            actual = call(f"__imf_{kind}{order}", float, WIDE)
        else:
            actual = call(f"__imf_{kind}n", float, np.full(len(WIDE), order, np.int32), WIDE)
        right = np.array([float(function(order, x)) for x in WIDE])
        np.testing.assert_array_less(
            abs(actual - right), 1e-14 * abs(right) + 2e-15 * (order < WIDE)
        )
