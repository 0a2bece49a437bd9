"""`-fapprox-divide-sqrt`, which the OpenCL driver passes unless told to round correctly."""

import numpy as np
import pytest

import specfold as sf

SOURCE = """
kernel void divide(global float* out, global const float* x, global const float* y) {
  const size_t i = get_global_id(0), n = get_global_size(0);
  out[i] = x[i] / y[i];
  out[n + i] = 1 / y[i];
  out[2 * n + i] = x[i] / 3;
  out[3 * n + i] = x[i] / 0x1.8p127f;
  out[4 * n + i] = sqrt(x[i]);
}

kernel void vectors(global float4* v) { v[0] = sqrt(v[1]) / v[2]; }

kernel void narrowed(global float* out, global const float* x, global const float* y) {
  const size_t i = get_global_id(0);
  out[i] = (double)x[i] / (double)y[i];
}
"""
APPROXIMATE = "-fapprox-divide-sqrt"
EXACT = "-cl-fp32-correctly-rounded-divide-sqrt"


def operands():
    """Each pair of special values, and random bits, which take in every exponent."""
    limits = np.finfo(np.float32)
    special = [0, np.inf, np.nan, limits.smallest_subnormal, limits.smallest_normal, limits.max]
    special += [limits.smallest_normal * 0.75, 2.0**126 * 1.5, 0.5, 1, 2, 3]
    special = np.float32(special + [-value for value in special])
    random = np.random.default_rng(0).integers(0, 1 << 32, (2, 100_000), np.uint32)
    pairs = np.reshape(np.meshgrid(special, special), (2, -1))
    return np.concatenate([pairs, random.view(np.float32)], axis=1)


def results(queue, name, options, x, y, rows):
    kernel = sf.load_source(SOURCE, options).build(queue.device)[name]
    out = queue.empty(rows * len(x), np.float32)
    queue.launch(kernel, [out, queue.to_device(x), queue.to_device(y)], len(x))
    return out.numpy().reshape(rows, -1)


def ulps(found, exact):
    """Infinity counts as the float after the largest."""
    found, exact = (np.clip(each, -(2.0**128), 2.0**128) for each in (np.float64(found), exact))
    exponent = np.clip(np.floor(np.log2(np.abs(exact))), -126, 127)
    return np.abs(found - exact) / 2 ** (exponent - 23)


@np.errstate(all="ignore")
def test_results_are_within_the_bounds_of_opencl(queue):
    x, y = operands()
    found = results(queue, "divide", [APPROXIMATE], x, y, 5)
    x, y = np.float64(x), np.float64(y)
    exact = np.array([x / y, 1 / y, x / 3, x / (1.5 * 2.0**127), np.sqrt(x)])
    numbers = ~np.isnan(exact)
    assert np.array_equal(~np.isnan(found), numbers)
    assert np.array_equal(np.signbit(found[numbers]), np.signbit(exact[numbers]))
    assert (np.nanmax(ulps(found, exact), axis=1) <= [2.5, 2.5, 2.5, 2.5, 3]).all()


@np.errstate(all="ignore")
@pytest.mark.parametrize(
    ("name", "options"), [("divide", [APPROXIMATE, EXACT]), ("narrowed", [APPROXIMATE])]
)
def test_what_must_be_correctly_rounded_still_is(queue, name, options):
    if queue.device.backend == "opencl":
        pytest.skip("another driver rounds as it likes")
    x, y = operands()
    assert np.array_equal(results(queue, name, options, x, y, 5)[0], x / y, equal_nan=True)


@pytest.mark.parametrize("name", ["divide", "vectors"])
@pytest.mark.parametrize(
    ("options", "is_exact"), [([], True), ([APPROXIMATE], False), ([EXACT, APPROXIMATE], True)]
)
def test_ptx_corrects_its_estimates_only_if_it_must(name, options, is_exact):
    ptx = sf.load_source(SOURCE, options).compile(name, target="cuda:sm_90")
    assert ("__specfold_divide" in ptx, "__specfold_root" in ptx) == (is_exact, is_exact)
