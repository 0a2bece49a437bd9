import numpy as np
import pytest

from .values import FLOATS, INTEGERS, Expected, each, edges, exact, in_vectors, operands, saturate

ROUNDINGS = {"": np.trunc, "_rte": np.rint, "_rtz": np.trunc, "_rtp": np.ceil, "_rtn": np.floor}


def rounded(values, dtype, mode):
    """Python compares its integers and floats exactly, whatever their sizes."""
    nearest = values.astype(dtype)
    above, below = exact(nearest) > exact(values), exact(nearest) < exact(values)
    up = below & {"_rtp": True, "_rtz": values < 0}.get(mode, False)
    down = above & {"_rtn": True, "_rtz": values > 0}.get(mode, False)
    neighbours = [np.nextafter(nearest, dtype(end)) for end in (np.inf, -np.inf)]
    return np.select([up, down], neighbours, nearest)


def floats_of(device):
    return {name: dtype for name, dtype in FLOATS.items() if name != "half" or device.has_fp16}


def near_every_limit(dtype):
    """The usual operands, and the numbers about the ends of each integer type."""
    ends = [
        sign * 2**bits + step
        for bits in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64)
        for sign in (1, -1)
        for step in (-2, -1, 0, 1)
    ]
    if np.issubdtype(dtype, np.integer):
        return np.concatenate([*operands(dtype), saturate(ends, dtype)])
    ends = np.array(ends, float)
    return np.concatenate([*operands(dtype), ends.astype(dtype), (ends + 0.5).astype(dtype)])


@pytest.mark.parametrize("source", ["char", "ushort", "int", "uint", "long", "ulong"])
def test_from_integers(check, device, source):
    a = near_every_limit(INTEGERS[source])
    results = {}
    for name, dtype in INTEGERS.items():
        results[f"convert_{name}(a)"] = a.astype(dtype)
        results[f"convert_{name}_sat(a)"] = saturate(exact(a), dtype)
    for name, dtype in floats_of(device).items():
        results |= {f"convert_{name}{mode}(a)": rounded(a, dtype, mode) for mode in ROUNDINGS}
    check({"a": a}, results)


@pytest.mark.parametrize(
    ("source", "length"), [("half", 1), ("float", 1), ("float", 2), ("double", 1)]
)
def test_from_floats(check, device, source, length):
    a = near_every_limit(FLOATS[source])
    # Just past a tie between halves, which a detour through a float would lose.
    a = np.append(a, np.array([1 + 2**-11 + 2**-40, 65519.99, 2**-25 + 2**-60], a.dtype))
    a, suffix = (in_vectors(a, length), length) if length > 1 else (a, "")
    results = {}
    for mode, function in ROUNDINGS.items():
        whole = each(int, np.nan_to_num(function(a.astype(float))))
        for name in ("char", "ushort", "int", "uint", "long", "ulong"):
            clipped = saturate(whole, INTEGERS[name])
            results[f"convert_{name}{suffix}_sat{mode}(a)"] = clipped
            if name in ("int", "ulong"):
                fits = (exact(clipped) == whole) & ~np.isnan(a)
                results[f"convert_{name}{suffix}{mode}(a)"] = Expected(clipped, defined=fits)
        for name, dtype in floats_of(device).items():
            if name != source:
                results[f"convert_{name}{suffix}{mode}(a)"] = rounded(a, dtype, mode)
    check({"a": a}, results)


@pytest.mark.parametrize("source", ["float", "double"])
def test_stores_of_halves_round_as_asked(check, source):
    a = near_every_limit(FLOATS[source])
    results = {}
    for mode in ROUNDINGS:
        expected = rounded(a, np.float16, mode).astype(np.float32)
        for store, load, value in [
            ("vstore_half", "vload_half(1, h)", "a"),
            ("vstore_half2", "vload_half(3, h)", f"({source}2)(0, a)"),
            ("vstorea_half3", "vload_half(6, h)", f"({source}3)(0, 0, a)"),
        ]:
            steps = f"ulong room[2]; half* h = (half*)room; {store}{mode}({value}, 1, h); {load};"
            results[f"({{ {steps} }})"] = expected
    check({"a": a}, results)


def test_reinterpretation(check):
    a = in_vectors(operands(np.uint32)[0], 4)
    check(
        {"a": a},
        {
            "as_uchar16(a)": a.view(np.uint8),
            "as_long2(a)": a.view(np.int64),
            "as_ulong(a.zw)": a.view(np.uint64)[:, 1],
            "as_short2(a.y)": a.view(np.int16)[:, 2:4],
            "as_float4(a)": a.view(np.float32),
            "as_uint3(a)": a[:, :3],
            "(ulong)&a_data[i] - (ulong)a_data": np.arange(len(a), dtype=np.uint64) * 16,
            "*(global uint*)((ulong)&a_data[i] + 4)": a[:, 1],
        },
    )


def test_shorter_floats(check_assembly):
    ties = np.array([1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1 + 3 * 2**-11], np.float32)
    a = np.concatenate([edges(np.float32), ties, *operands(np.float32)])

    def with_bits(kept):
        unit = np.ldexp(1.0, np.maximum(np.frexp(a)[1], -125) - kept)
        return (np.rint(a / unit) * unit).astype(np.float32)

    half = a.astype(np.float16)
    check_assembly(
        {"a": a},
        {
            "OpQuantizeToF16 %f32 %a": Expected(
                np.where(abs(half) < 2**-14, 0, half), np.float32, any_zero=True
            ),
            # OpConvertFToBF16INTEL, OpConvertBF16ToFINTEL and OpRoundFToTF32INTEL.
            "!0x000417E4 %i16 %short %a; !0x000417E5 %f32 %result %short": with_bits(8),
            "!0x0004191A %f32 %result %a": with_bits(11),
        },
    )
