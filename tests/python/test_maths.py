"""The maths of OpenCL.std against `long double`, within the bounds of OpenCL's full profile."""

import ctypes
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import specfold as sf

Long = np.longdouble
PI = 4 * np.arctan(Long(1))
TYPES = {"half": np.float16, "float": np.float32, "double": np.float64}


class Inputs(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    n: np.ndarray


def make_inputs(dtype, count=1000):
    """Every pair of special values, and `count` pairs from each of several distributions."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    tiny, largest = float(limits.smallest_normal), float(limits.max)
    special = [0, np.inf, np.nan, limits.smallest_subnormal, tiny * 0.75, tiny, largest]
    special += [largest / 3, largest**0.5, 1 - limits.epsneg, 1 + limits.eps, np.pi, np.pi / 2]
    special += [
        0.25,
        0.5,
        1,
        1.5,
        2,
        2.5,
        3,
        10,
        2**limits.nmant + 1,
        2 ** (limits.nmant - 1) + 0.5,
    ]
    special += [np.log(largest), np.log(largest) + 0.5, np.log(tiny), limits.maxexp]
    special = np.concatenate([np.array(special, dtype), -np.array(special, dtype)])

    def between(low, high):
        return random.uniform(low, high, count)

    def spread(low, high):
        return np.exp2(between(low, high)) * random.choice([-1, 1], count)

    def any_bits():
        return np.frombuffer(random.bytes(count * limits.bits // 8), dtype) * 1

    reach = limits.maxexp + limits.nmant + 4
    near_one, positive = 1 + spread(-limits.nmant, -1), abs(spread(-20, 20))
    pairs = [
        np.meshgrid(special, special),
        (any_bits(), any_bits()),
        (between(-1, 1), between(-1, 1)),
        (between(-10, 10), between(-10, 10)),
        (between(-reach, reach) / 5, between(-3, 3)),
        (between(-reach, reach), between(-30, 30).round()),
        (spread(-30, 40), spread(-30, 40)),
        (spread(-reach, 8 - limits.maxexp), spread(-reach, 8 - limits.maxexp)),
        (spread(limits.maxexp - 8, limits.maxexp), spread(limits.maxexp - 8, limits.maxexp)),
        (spread(0, 26).round() * np.pi / 2, between(0, 7)),
        (spread(0, limits.nmant).round() / 4, spread(0, 6).round() / 2),
        # Powers from the whole range of results, which magnify a logarithm's error.
        (near_one, between(-reach, reach) / np.log2(near_one)),
        (positive, between(-reach, reach) / np.log2(positive)),
    ]
    x, y = (np.concatenate([pair[i].astype(dtype).ravel() for pair in pairs]) for i in (0, 1))
    z = np.where(random.random(len(x)) < 0.5, -x * y, random.permutation(x))
    widest = random.choice([4, 40, 2 * reach, 2**31], len(x))
    n = random.integers(-widest, widest).astype(np.int32)
    # Rare values come to lie among ordinary ones, and the last vector is a partial one.
    order = random.permutation(len(x))[: (len(x) - 1) | 1]
    return Inputs(x[order], y[order], z[order], n[order])


def libm(name):
    class Unconverted(ctypes.c_longdouble):
        """ctypes would round its own type to a Python float."""

    function = ctypes.CDLL("libm.so.6")[name]
    function.restype = Unconverted

    def call(*columns):
        rows = zip(*(column.astype(float).tolist() for column in columns), strict=True)
        results = [bytes(function(*map(ctypes.c_longdouble, row))) for row in rows]
        return np.frombuffer(b"".join(results), Long)

    return call


def sinpi(x):
    whole = np.rint(x)
    value = np.sin((x - whole) * PI) * np.where(whole % 2 == 0, 1, -1)
    return np.where(value == 0, np.copysign(0, x), value)


def cospi(x):
    whole = np.rint(x)
    return np.sin((0.5 - abs(x - whole)) * PI) * np.where(whole % 2 == 0, 1, -1) + 0


def powr(x, y):
    undefined = (x < 0) | np.isnan(y * np.log(abs(x)))
    return np.where(undefined, np.nan, abs(x) ** y)


def rootn(x, n):
    value = np.where(n % 2 == 1, np.copysign(1, x), 1) * abs(x) ** (1 / n.astype(Long))
    return np.where((n == 0) | ((x < 0) & (n % 2 == 0)), np.nan, value)


def fract(x, given):
    value = np.minimum(x - np.floor(x), 1 - Long(np.finfo(given.x.dtype).epsneg))
    return np.where((x == 0) | np.isinf(x), np.copysign(0, x), value)


def quotient_bits(x, y):
    """The signed lowest seven bits of the quotient that `remainder` rounds to."""
    bits = np.rint(np.fmod(abs(x), 128 * abs(y)) / abs(y)) % 128
    return np.nan_to_num(bits * np.copysign(1, x) * np.copysign(1, y)) + 0


def ilogb(x):
    return np.where(x == 0, -(2**31), np.where(np.isfinite(x), np.frexp(x)[1] - 1, 2**31 - 1))


def by_magnitude(x, y, first, otherwise):
    return np.where(first(abs(x), abs(y)), x, np.where(first(abs(y), abs(x)), y, otherwise(x, y)))


class Function(NamedTuple):
    """An expression of x, y, z and n. `exact` takes those that its parameters are named for."""

    call: str
    exact: Callable
    ulps: float = 0
    half_ulps: float | None = None
    domain: Callable | None = None
    smallest_scale: float = 0  # Smaller results may err as much as one of this size.


def unary(name, exact, *bounds, **options):
    return Function(f"{name}(x)", lambda x: exact(x), *bounds, **options)


def binary(name, exact, *bounds, **options):
    return Function(f"{name}(x, y)", lambda x, y: exact(x, y), *bounds, **options)


def not_both_zero(x, y):
    return (x != 0) | (y != 0)


ROUNDED = 0.5
FUNCTIONS = [
    Function("x / y", lambda x, y: x / y, ROUNDED),
    unary("acos", np.arccos, 4, 2),
    unary("acosh", np.arccosh, 4, 2),
    unary("acospi", lambda x: np.arccos(x) / PI, 5, 2),
    unary("asin", np.arcsin, 4, 2),
    unary("asinh", np.arcsinh, 4, 2),
    unary("asinpi", lambda x: np.arcsin(x) / PI, 5, 2),
    unary("atan", np.arctan, 5, 2),
    unary("atanh", np.arctanh, 5, 2),
    unary("atanpi", lambda x: np.arctan(x) / PI, 5, 2),
    binary("atan2", np.arctan2, 6, 2),
    binary("atan2pi", lambda x, y: np.arctan2(x, y) / PI, 6, 2),
    unary("cbrt", np.cbrt, 2),
    unary("ceil", np.ceil),
    binary("copysign", np.copysign, domain=lambda y: ~np.isnan(y)),
    unary("cos", np.cos, 4, 2),
    unary("cosh", np.cosh, 4, 2),
    unary("cospi", cospi, 4, 2),
    unary("degrees", lambda x: x * 180 / PI, 2),
    unary("erf", libm("erfl"), 16, 4),
    unary("erfc", libm("erfcl"), 16, 4),
    unary("exp", np.exp, 3, 2),
    unary("exp2", np.exp2, 3, 2),
    unary("exp10", lambda x: 10**x, 3, 2),
    unary("expm1", np.expm1, 3, 2),
    unary("fabs", np.abs),
    binary("fdim", lambda x, y: np.where(x <= y, 0, x - y), ROUNDED),
    unary("floor", np.floor),
    Function("fma(x, y, z)", lambda x, y, z: libm("fmal")(x, y, z), ROUNDED),
    binary("fmax", np.fmax, domain=not_both_zero),
    binary("fmin", np.fmin, domain=not_both_zero),
    binary("fmod", np.fmod),
    Function("fract(x, &part)", fract, ROUNDED),
    Function("(fract(x, &part), part)", lambda x: np.floor(x)),
    Function("frexp(x, &whole)", lambda x: np.frexp(x)[0]),
    Function("(frexp(x, &whole), whole)", lambda x: np.frexp(x)[1] * np.isfinite(x)),
    binary("hypot", np.hypot, 4, 2),
    unary("ilogb", ilogb),
    Function("ldexp(x, n)", lambda x, n: np.ldexp(x, n), ROUNDED),
    # OpenCL sets no bound for lgamma, whose zeros make a relative one hard to keep.
    unary("lgamma", libm("lgammal"), 16, smallest_scale=4),
    Function("lgamma_r(x, &whole)", lambda x: libm("lgammal")(x), 16, smallest_scale=4),
    Function(
        "(lgamma_r(x, &whole), whole)",
        lambda x: np.where(x > 0, 1, np.sign(sinpi(x))),
        domain=lambda x: (x > 0) | (x % 1 > 0),
    ),
    unary("log", np.log, 3, 2),
    unary("log2", np.log2, 3, 2),
    unary("log10", np.log10, 3, 2),
    unary("log1p", np.log1p, 2),
    unary("logb", libm("logbl")),
    binary("maxmag", lambda x, y: by_magnitude(x, y, np.greater, np.fmax), domain=not_both_zero),
    binary("minmag", lambda x, y: by_magnitude(x, y, np.less, np.fmin), domain=not_both_zero),
    Function("modf(x, &part)", lambda x: np.modf(x)[0]),
    Function("(modf(x, &part), part)", lambda x: np.trunc(x)),
    Function(
        "nextafter(x, y)", lambda x, y, given: np.where(x == y, y, np.nextafter(given.x, given.y))
    ),
    binary("pow", np.power, 16, 4),
    Function("pown(x, n)", lambda x, n: x ** n.astype(Long), 16, 4),
    binary("powr", powr, 16, 4),
    unary("radians", lambda x: x * PI / 180, 2),
    binary("remainder", libm("remainderl")),
    Function("remquo(x, y, &whole)", lambda x, y: libm("remainderl")(x, y)),
    Function("(remquo(x, y, &whole), whole % 128)", quotient_bits),
    unary("rint", np.rint),
    Function("rootn(x, n)", rootn, 16, 4),
    unary("round", libm("roundl")),
    unary("rsqrt", lambda x: 1 / np.sqrt(x), 2, 1),
    unary("sign", lambda x: np.where(x == 0, x, np.nan_to_num(np.sign(x)))),
    unary("sin", np.sin, 4, 2),
    Function("sincos(x, &part)", lambda x: np.sin(x), 4, 2),
    Function("(sincos(x, &part), part)", lambda x: np.cos(x), 4, 2),
    unary("sinh", np.sinh, 4, 2),
    unary("sinpi", sinpi, 4, 2),
    unary("sqrt", np.sqrt, ROUNDED),
    unary("tan", np.tan, 5, 2),
    unary("tanh", np.tanh, 5, 2),
    unary("tanpi", lambda x: sinpi(x) / cospi(x), 6, 2),
    unary("tgamma", libm("tgammal"), 16, 4),
    unary("trunc", np.trunc),
]


def quick_forms():
    """The half_ functions, and the native_ ones held to the same bound on everyday arguments."""
    full = {function.call: function.exact for function in FUNCTIONS}
    full |= {"divide(x, y)": full["x / y"], "recip(x)": lambda x: 1 / x}
    names = ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "recip", "rsqrt", "sin", "sqrt"]

    def normal(x, y):
        return (abs(np.log2(abs(x))) < 16) & (abs(np.log2(abs(y))) < 100)

    def everyday(x, y):
        return (x > 0.01) & (x < 1.5) & (abs(np.log2(abs(y))) < 3)

    for call in [*(f"{name}(x)" for name in names), "tan(x)", "divide(x, y)", "powr(x, y)"]:
        yield Function(f"half_{call}", full[call], 8192, domain=normal, smallest_scale=2**-113)
        yield Function(f"native_{call}", full[call], 8192, domain=everyday, smallest_scale=2**-8)


FUNCTIONS_OF = {"half": FUNCTIONS, "float": [*FUNCTIONS, *quick_forms()], "double": FUNCTIONS}


def evaluate(formula, given):
    values = {"given": given, "n": given.n} | {k: getattr(given, k).astype(Long) for k in "xyz"}
    parameters = formula.__code__.co_varnames[: formula.__code__.co_argcount]
    return formula(*(values[name] for name in parameters))


def errors_in_ulps(got, exact, dtype, smallest_scale=0):
    """Infinite where a NaN, an infinity or a signed zero is not matched exactly."""
    limits = np.finfo(dtype)
    got, exact, overflow = got.astype(Long), exact.astype(Long), Long(2) ** limits.maxexp
    scale = np.clip(abs(exact), max(limits.smallest_normal, Long(smallest_scale)), limits.max)
    ulp = np.ldexp(Long(1), np.frexp(scale)[1] - 1 - limits.nmant)
    errors = abs(np.clip(got, -overflow, overflow) - np.clip(exact, -overflow, overflow)) / ulp
    same = np.where(np.isnan(exact), np.isnan(got), got == exact)
    same &= np.isnan(exact) | (np.signbit(got) == np.signbit(exact))
    special = ~np.isfinite(exact) | np.isnan(got) | ((exact == 0) & (smallest_scale == 0))
    return np.where(same, 0, np.where(special, np.inf, errors))


@functools.cache
def inputs_of(type_name):
    with np.errstate(all="ignore"):
        return make_inputs(TYPES[type_name])


@functools.cache
def exact_values(function, type_name):
    return evaluate(function.exact, inputs_of(type_name))


@pytest.fixture(scope="session")
def results(opencl):
    """results(device, type_name, vector_width) has each function's values, widened to double."""

    @functools.cache
    def results(device, type_name, vector_width=0):
        if not device.has_fp64 or (type_name == "half" and not device.has_fp16):
            pytest.skip(f"{device.id} cannot compute in {type_name} and store doubles")
        functions, given = FUNCTIONS_OF[type_name], inputs_of(type_name)
        lines = [f"out[{row} * size + i] = {f.call};" for row, f in enumerate(functions)]
        source = """
            #pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void each(global double* out, global const T* xs, global const T* ys,
                             global const T* zs, global const int* ns) {
              const size_t i = get_global_id(0), size = get_global_size(0);
              const T x = xs[i], y = ys[i], z = zs[i];
              int n = ns[i], whole;
              T part;
        """ + "\n".join([*lines, "}"])
        bundle = opencl(source, options=(f"-DT={type_name}",))
        queue = sf.Queue(device)
        out = queue.empty((len(functions), len(given.x)), np.float64)
        kernel = bundle.build(device, vector_width=vector_width)["each"]
        queue.launch(kernel, [out, *map(queue.to_device, given)], len(given.x))
        if device.backend == "cpu" and vector_width != 1:
            assert kernel.report.vector_width > 1
        return dict(zip(functions, out.numpy(), strict=True))

    return results


@pytest.mark.parametrize("type_name", TYPES)
def test_errors_stay_within_opencl_bounds(device, results, type_name):
    given, faults = inputs_of(type_name), []
    for function, got in results(device, type_name).items():
        bound = (type_name == "half" and function.half_ulps) or function.ulps
        # An integer is compared as it is.
        dtype = TYPES[type_name] if bound else np.float64
        with np.errstate(all="ignore"):
            exact = exact_values(function, type_name)
            errors = errors_in_ulps(got, exact, dtype, function.smallest_scale)
            if function.domain:
                errors[~evaluate(function.domain, given)] = 0
        at = errors.argmax()
        if errors[at] > bound:
            arguments = ", ".join(f"{k}={v[at].item()!r}" for k, v in given._asdict().items())
            faults.append(
                f"{function.call} is {got[at]}, not {exact[at]!s}, for {arguments}: "
                f"{errors[at]:.3g} ULP, and {(errors > bound).sum()} results are beyond {bound}"
            )
    if faults and device.backend == "opencl":
        calls = "; ".join(fault.partition(" is ")[0] for fault in faults)
        pytest.xfail(f"the driver's own maths is out of bounds: {calls}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("type_name", ["float", "double"])
@pytest.mark.parametrize("vector_width", [1, 2, 32])
def test_results_do_not_depend_on_the_vector_width(device, results, type_name, vector_width):
    if device.backend != "cpu":
        pytest.skip("only the CPU device has a vector width")
    expected = results(device, type_name)
    for function, got in results(device, type_name, vector_width).items():
        np.testing.assert_array_equal(got, expected[function], function.call)


def test_bounded_functions_never_pass_their_bounds(device, results):
    if device.backend == "opencl":
        pytest.skip("OpenCL does not ask this of a driver")
    for type_name in TYPES:
        for function, got in results(device, type_name).items():
            if function.call in ("sin(x)", "cos(x)", "tanh(x)", "erf(x)"):
                assert np.nanmax(abs(got)) == 1, function.call
