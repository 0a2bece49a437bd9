import numpy as np
import pytest

from .values import FLOATS, INTEGERS, Expected

ROWS = 37


def numbers(dtype, length, seed=0):
    return np.random.default_rng(seed).integers(-100, 100, (ROWS, length)).astype(dtype)


def test_swizzles_and_components(check):
    a, b, wide = numbers(np.float32, 4), numbers(np.float32, 3, 1), numbers(np.int16, 16)
    k = np.arange(ROWS, dtype=np.int32) % 4
    check(
        {"a": a, "b": b, "wide": wide, "k": k},
        {
            "a.wzyx": a[:, ::-1],
            "a.xxy + b": a[:, [0, 0, 1]] + b,
            "(float8)(b, a, 2.0f)": np.c_[b, a, np.full(ROWS, 2, np.float32)],
            "wide.odd - wide.hi": wide[:, 1::2] - wide[:, 8:],
            "({ float4 v = a; v.zx = b.xy; v; })": np.c_[b[:, 1], a[:, 1], b[:, 0], a[:, 3]],
            "a[k]": a[np.arange(ROWS), k],
            "({ float4 v = a; v[k] = 7; v; })": np.where(np.arange(4) == k[:, None], 7, a),
            "a.xyz < b ? a.xyz : b": np.minimum(a[:, :3], b),
            "any(wide.lo.lo)": (wide[:, :4] < 0).any(axis=1).astype(np.int32),
            "all(wide.s01)": (wide[:, :2] < 0).all(axis=1).astype(np.int32),
            "any(wide.s0)": (wide[:, 0] < 0).astype(np.int32),
            "select(a.xyz, b, b > 0)": np.where(b > 0, b, a[:, :3]),
            "bitselect(a.xyz, b, (float3)-0.0f)": np.copysign(a[:, :3], b),
        },
    )


def test_shuffles_use_only_the_low_bits_of_their_mask(check):
    a, b, mask = numbers(np.float32, 4), numbers(np.float32, 4, 1), numbers(np.uint32, 8, 2)
    small, picks = numbers(np.int8, 16), numbers(np.uint8, 2, 3)
    check(
        {"a": a, "b": b, "mask": mask, "small": small, "picks": picks},
        {
            "shuffle(a, mask)": np.take_along_axis(a, mask % 4, 1),
            "shuffle2(a, b, mask)": np.take_along_axis(np.c_[a, b], mask % 8, 1),
            "shuffle2(small, -small, picks)": np.take_along_axis(
                np.c_[small, -small], picks % 32, 1
            ),
            "shuffle(a, (uint2)(3, 0))": a[:, [3, 0]],
        },
    )


@pytest.mark.parametrize("name", ["char", "float", "long"])
def test_loads_and_stores_need_only_a_scalar_alignment(queue, build, name):
    lengths = (2, 3, 4, 8, 16)
    copies = "".join(
        f"vstore{n}(vload{n}(i, in + 1), i, out + {row * 256 + 1});"
        for row, n in enumerate(lengths)
    )
    bundle = build(
        f"""kernel void copy(global {name}* out, constant {name}* in) {{
              size_t i = get_global_id(0);
              prefetch(out, 4);
              {copies}
            }}"""
    )
    data = np.arange(1, 257).astype((INTEGERS | FLOATS)[name])
    out = queue.zeros((len(lengths), 256), data.dtype)
    queue.launch(bundle["copy"], [out, queue.to_device(data)], 13)
    places = np.arange(256)
    expected = [np.where((places >= 1) & (places <= 13 * n), data, 0) for n in lengths]
    np.testing.assert_array_equal(out.numpy(), expected)


def test_loads_of_halves(check):
    h = (numbers(np.float32, 8) / 7).astype(np.float16)
    flat = h.astype(np.float32).ravel()
    halves = "(global half*)h_data"
    check(
        {"h": h.view(np.uint16)},
        {
            f"vload_half(i, {halves})": flat[:ROWS],
            f"vload_half3(i, {halves} + 1)": flat[1:][: 3 * ROWS].reshape(-1, 3),
            f"vloada_half3(i, {halves})": flat[: 4 * ROWS].reshape(-1, 4)[:, :3],
            f"vloada_half8(i, {halves})": flat.reshape(-1, 8),
        },
    )


def test_composites_as_values(check_assembly):
    a, b = numbers(np.int32, 2), numbers(np.int32, 3, 1)
    check_assembly(
        {"a": a, "b": b},
        {
            "OpVectorShuffle %i32x4 %a %b 4 0 2 1": np.c_[a, b][:, [4, 0, 2, 1]],
            "OpVectorShuffle %i32x2 %a %a 0xFFFFFFFF 2": Expected(
                a[:, ::-1], defined=np.array([False, True])
            ),
            "OpCompositeConstruct %i32x3 %c7 %a": np.insert(a, 0, 7, axis=1),
            """%list = OpCompositeConstruct %array %a %a;
               %whole = OpCompositeConstruct %record %b %list;
               %changed = OpCompositeInsert %record %c5 %whole 1 1 0;
               OpCompositeExtract %i32x2 %changed 1 1""": np.insert(a[:, 1:], 0, 5, axis=1),
            "OpCompositeExtract %i32 %changed 1 0 0": a[:, 0],
            "OpCompositeExtract %i32 %changed 0 2": b[:, 2],
        },
        declarations="%array = OpTypeArray %i32x2 %c2\n%record = OpTypeStruct %i32x3 %array",
    )
