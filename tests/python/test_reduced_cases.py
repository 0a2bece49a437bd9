"""One small kernel for each kind of fault that generated kernels or other tests have found."""

import numpy as np
import pytest

SIZE, GROUP = 64, 8
IDS = np.arange(SIZE)


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def run(request, queue, opencl):
    """run(body, u) gives the rows `a`, `b` and `c` of zeros after `body` has run for each `i`."""

    def run(body, u):
        source = f"""
            kernel void reduced(global int* a, int u) {{
              global int *b = a + {SIZE}, *c = b + {SIZE};
              const int i = get_global_id(0);
              {body}
            }}"""
        rows = queue.zeros((3, SIZE), np.int32)
        kernel = opencl(source, request.param).build(queue.device)["reduced"]
        queue.launch(kernel, [rows, u], SIZE, GROUP)
        return rows.numpy()

    return run


@pytest.mark.parametrize("u", [0, 1])
def test_uniform_branch_into_a_block_that_divergent_paths_share(run, u):
    body = """
        if (u && (a[i] + i) % 3 == 0) a[i] = 1; else b[i] = b[i] * 5 + 2;
        c[i] += 3;
    """
    first = (IDS % 3 == 0) & bool(u)
    np.testing.assert_array_equal(run(body, u), [first, 2 * ~first, np.full(SIZE, 3)])


def test_division_by_the_lane_number_where_it_is_not_zero(run):
    body = """
        const int d = get_local_id(0);
        if (d > 0) a[i] = (b[i] + u) % d;
    """
    d = IDS % GROUP
    np.testing.assert_array_equal(run(body, 1001)[0], 1001 % np.maximum(d, 1))


def test_switch_on_a_value_of_three_bits(run):
    body = """
        switch ((ulong)(i + u) % 7) {
          case 2: a[i] = 1; break;
          case 6: b[i] += 2; break;
          default: c[i] -= i;
        }
    """
    choice = (IDS + 3) % 7
    expected = [choice == 2, 2 * (choice == 6), -IDS * ~np.isin(choice, [2, 6])]
    np.testing.assert_array_equal(run(body, 3), expected)


def test_narrowed_elements_of_wide_vectors(run):
    body = """
        ulong3 three = i;
        uint8 eight = i;
        for (int k = 0; k < u; ++k) three = three.yzx * 1000 + 1, eight = eight * eight.s76543210;
        a[i] = (uint)three.z;
        b[i] = (uchar)eight.s5;
        c[i] = (ushort)(three.y >> 16);
    """
    three = (IDS * 1000 + 1) * 1000 + 1
    np.testing.assert_array_equal(run(body, 2), [three, IDS**4 % 256, three >> 16])


@pytest.mark.parametrize("shift", [16, 20, 32, 56])
def test_a_long_product_of_shorts_keeps_its_sign(queue, opencl, shift):
    source = f"""
        kernel void scale(global short* out, global int* wide, global const short* in, short by) {{
          const int i = get_global_id(0);
          out[i] = (long)in[i] * by >> {shift};
          out[i + {SIZE}] = ((long)in[i] * in[i] >> {shift}) + 1;
          out[i + 2 * {SIZE}] = mul_hi((long)in[i], (long)in[i + 1]);
          wide[i] = (long)in[i] * in[i + 2] >> {shift};
        }}"""
    data = np.random.default_rng(1).integers(-(2**15), 2**15, SIZE + 2, np.int16)
    out, wide = queue.zeros((3, SIZE), np.int16), queue.zeros(SIZE, np.int32)
    kernel = opencl(source).build(queue.device)["scale"]
    queue.launch(kernel, [out, wide, queue.to_device(data), -12345], SIZE, GROUP)
    x, y, z = (data[start:][:SIZE].astype(np.int64) for start in range(3))
    expected = [x * -12345 >> shift, (x * x >> shift) + 1, x * y >> 63]
    np.testing.assert_array_equal(out.numpy(), expected)
    np.testing.assert_array_equal(wide.numpy(), x * z >> shift)


def test_the_least_short_negates_to_itself_and_a_sign_shift_extends(queue, opencl):
    source = opencl("""kernel void k(global long* out, global const short* in, global int* wide) {
        const size_t i = get_global_id(0);
        const short negated = -in[i];
        out[5 * i] = negated;
        out[5 * i + 1] = negated < 0;
        out[5 * i + 2] = (short)abs(in[i]);
        out[5 * i + 3] = sub_sat((short)0, in[i]);
        out[5 * i + 4] = (int)((uint)(wide[i] >> 31) << 31);
    }""")
    values = np.array([-32768, -32767, -1, 0, 1, 32767], np.int16)
    wide, out = values.astype(np.int32), queue.empty((6, 5), np.int64)
    arguments = [out, queue.to_device(values), queue.to_device(wide)]
    queue.launch(source.build(queue.device)["k"], arguments, 6)
    expected = [-values, -values < 0, abs(values), np.minimum(-wide, 32767), wide >> 31 << 31]
    assert np.array_equal(out.numpy().T, expected)


@pytest.mark.parametrize(
    ("real", "whole", "part"),
    [
        ("half", "ushort", "uchar"),
        ("float", "uint", "uchar"),
        ("float", "uint", "ushort"),
        ("double", "ulong", "uchar"),
        ("double", "ulong", "uint"),
    ],
)
def test_storing_the_low_bits_of_a_float(queue, opencl, real, whole, part):
    if real == "half" and not queue.device.has_fp16:
        pytest.skip("the device has no halves")
    source = opencl(f"""
      #pragma OPENCL EXTENSION cl_khr_fp16 : enable
      kernel void k(global {part}* one, global {part}2* two, global const {real}* in) {{
        const int i = get_global_id(0);
        one[i] = as_{whole}(({real})(in[i] + in[i + 1]));
        two[i] = ({part}2)(as_{whole}(({real})(in[i] - in[i + 1])), one[i]);
      }}""")
    dtypes = {"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"}
    values = np.random.default_rng(0).random(SIZE + 1).astype(dtypes[whole].replace("u", "f"))
    one, two = queue.empty(SIZE, dtypes[part]), queue.empty((SIZE, 2), dtypes[part])
    queue.launch(source.build(queue.device)["k"], [one, two, queue.to_device(values)], SIZE)
    results = np.stack([values[:-1] - values[1:], values[:-1] + values[1:]], 1)
    expected = results.view(dtypes[whole]).astype(dtypes[part])
    np.testing.assert_array_equal(two.numpy(), expected)
    np.testing.assert_array_equal(one.numpy(), expected[:, 1])


@pytest.mark.parametrize(("scalar", "dtype"), [("uchar", "u1"), ("char", "i1"), ("ushort", "u2")])
def test_many_small_integers_become_floats(queue, opencl, scalar, dtype):
    source = opencl(f"""kernel void k(global float4* out, global const {scalar}4* in) {{
      const int i = get_global_id(0);
      const uint word = ((global const uint*)in)[i];
      out[2 * i] = convert_float4(in[i]);
      const float4 bytes = (float4)(word & 255, (uchar)(word >> 8), word >> 16 & 255, word >> 24);
      out[2 * i + 1] = bytes * (float4)(0.3f, 1.0f / 255, -0.7f, 1e35f);
    }}""")
    values = np.arange(1 << 16).astype(dtype).reshape(-1, 4)
    out = queue.empty((len(values), 2, 4), np.float32)
    queue.launch(source.build(queue.device)["k"], [out, queue.to_device(values)], len(values))
    scales = np.float32([0.3, 1 / 255, -0.7, 1e35])
    expected = np.stack([values, values.view("u1").reshape(-1, 4)[: len(values)] * scales], 1)
    np.testing.assert_array_equal(out.numpy().view("u4"), expected.astype("f4").view("u4"))
