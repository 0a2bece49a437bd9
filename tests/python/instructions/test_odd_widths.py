"""Optimizers make vectors and integers of widths that no source has."""

import numpy as np
import pytest

from .values import operands


@pytest.fixture(autouse=True)
def own_device(device):
    if device.backend == "opencl":
        pytest.skip("few drivers take such types")


def test_vectors_that_are_recast(check):
    a = np.random.default_rng(0).integers(-(2**62), 2**62, (40, 3))
    words = a.copy().view(np.int32)
    results = {
        "(int)a.x + (int)(a.z >> 32)": words[:, 0] + words[:, 5],
        "convert_int3(a).y ^ convert_int3(a >> 32).z": words[:, 2] ^ words[:, 5],
        "((union { long3 whole; int parts[6]; }){a + a}).parts[3]": (2 * a[:, 1] >> 32).astype(
            "i4"
        ),
        "(short)(a.y >> 16) + (char)a.z": (words[:, 2] >> 16) + a[:, 2].astype(np.int8),
    }
    check({"a": a}, results)


@pytest.mark.parametrize("length", [1, 5, 6, 12, 24])
def test_vectors_of_any_length(check, length):
    a, b = operands(np.int32, np.int32)
    last = length - 1
    results = {
        f"({{ ints v = a; v[{last}] = b; (v * v + v)[{last}]; }})": b * b + b,
        f"({{ ints v = a; v[(uint)b % {length}] = 7; (v > 6 ? v : -v)[0]; }})": np.where(
            b.view(np.uint32) % length == 0, 7, np.where(a > 6, a, -a)
        ),
        f"({{ ints v[3] = {{a, b, a ^ b}}; v[i % 3][{last}]; }})": np.choose(
            np.arange(len(a)) % 3, [a, b, a ^ b]
        ),
    }
    check(
        {"a": a, "b": b}, results, f"typedef int ints __attribute__((ext_vector_type({length})));"
    )


@pytest.mark.parametrize("bits", [3, 24, 33, 48])
def test_integers_of_any_width(check, bits):
    a, b = operands(np.uint64, np.uint64)
    x, y = a % 2**bits, b % 2**bits | 1
    results = {
        "(ulong)((odd)a * (odd)b)": a * b % 2**bits,
        "(ulong)((odd)a / (odd)(b | 1))": x // y,
        f"(ulong)((odd)a >> (int)(b % {bits}))": x >> b % bits,
        "(double)(odd)a": x.astype(float),
        "(ulong)(odd)(double)(odd)a": x,
    }
    check({"a": a, "b": b}, results, f"typedef unsigned _BitInt({bits}) odd;")


def test_a_struct_that_becomes_one_wide_integer(check):
    a, b = operands(np.int32, np.int32)
    preamble = """typedef union { int8 all; struct { int first; char rest[27]; } parts; } Mixed;
                  typedef struct { char bytes[12]; } Twelve;"""
    results = {
        "({ Mixed m = {(int8)(a, b, a, b, a, b, a, b)}; m.parts.rest[16]; })": b.astype(np.int8),
        "({ int3 v = (int3)(a, b, a ^ b); Twelve t; __builtin_memcpy(&t, &v, 12); t.bytes[8]; })": (
            a ^ b
        ).astype(np.int8),
    }
    check({"a": a, "b": b}, results, preamble)
