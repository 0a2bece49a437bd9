"""Kernels written for a GPU's registers and local memory, on the CPU, against NumPy."""

import numpy as np
import pytest

import specfold as sf

WIDTHS = [4, 8, 16]
SIGNATURE = "kernel void k(global int* out, global const int* in, int n)"
IDS = "const int i = get_global_id(0), l = get_local_id(0);"
DATA = np.random.default_rng(0).integers(-99, 100, 1 << 14, dtype=np.int32)


@pytest.fixture
def run(opencl, monkeypatch, tmp_path):
    """Gives the output of a body, and its IR just before it was vectorized."""
    monkeypatch.setenv("SPECFOLD_DUMP", str(tmp_path))
    queue = sf.Queue("cpu")

    def run(body, width, n=0, items=64, group=32, outputs=1):
        bundle = opencl(f"{SIGNATURE} {{ {IDS} {body} }}")
        kernel = bundle.build(queue.device, vector_width=width)["k"]
        out = np.zeros((items, outputs), np.int32)
        queue.launch(kernel, [out, DATA, n], items, group).wait()
        return out.squeeze(), next(tmp_path.glob("*-lanes.ll")).read_text()

    return run


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("scalar", ["short", "int", "long"])
def test_local_records_are_laid_out_by_fields(run, scalar, width):
    """They are read whole, across two records, and by a field that is only known at run time."""
    out, code = run(
        f"""
        local {scalar}4 tile[64];
        local {scalar}* flat = (local {scalar}*)tile;
        for (int k = l; k < 64; k += 32) tile[k] = convert_{scalar}4(vload4(k, in));
        barrier(CLK_LOCAL_MEM_FENCE);
        int sum = flat[in[i] & 255] + flat[7];
        for (int k = 0; k < n; ++k) {{
          const {scalar}4 whole = tile[l + k], across = vload4(l, flat + k);
          sum += whole.x + 2 * whole.y - whole.z * whole.w + across.x * across.w + flat[4 * l + k];
        }}
        out[i] = sum;""",
        width,
        n=7,
    )
    lanes, k = 4 * (np.arange(64) % 32)[:, None], np.arange(7)
    x, y, z, w = (DATA[lanes + 4 * k + field] for field in range(4))
    terms = x + 2 * y - z * w + DATA[lanes + k] * (DATA[lanes + k + 3] + 1)
    np.testing.assert_array_equal(out, DATA[DATA[:64] & 255] + DATA[7] + terms.sum(1))
    assert not [line for line in code.splitlines() if "load <" in line and "addrspace(3)" in line]


def test_a_local_array_that_is_seen_as_bytes_keeps_its_layout(run):
    out, _ = run(
        """
        local int4 tile[32];
        tile[l] = vload4(l, in);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = ((local char*)tile)[5 * l + n] + tile[31 - l].y;""",
        8,
    )
    lanes = np.arange(64) % 32
    np.testing.assert_array_equal(out, DATA.view(np.int8)[5 * lanes] + DATA[4 * (31 - lanes) + 1])


@pytest.mark.parametrize("width", [8, 16])
@pytest.mark.parametrize("rounds", ["n", "n + i % 3"])
def test_a_large_register_tile_is_split(run, rounds, width):
    out, code = run(
        f"""
        int sums[8][9] = {{0}};
        for (int k = 0; k < {rounds}; ++k) {{
          #pragma unroll
          for (int y = 0; y < 8; ++y)
            #pragma unroll
            for (int x = 0; x < 9; ++x) sums[y][x] += in[k + y] * in[64 * (k + x) + i];
        }}
        for (int y = 0; y < 8; ++y)
          for (int x = 0; x < 9; ++x) out[72 * i + 9 * y + x] = sums[y][x];""",
        width,
        n=5,
        outputs=72,
    )
    i, y, x, k = np.ogrid[:64, :8, :9, :7]
    products = DATA[k + y] * DATA[64 * (k + x) + i] * (k < 5 + i % 3 * (rounds != "n"))
    np.testing.assert_array_equal(out, products.sum(3).reshape(64, 72))
    assert code.count("\ntile") > 1


def test_sums_that_feed_each_other_stay_together(run):
    out, _ = run(
        """
        int16 a = vload16(i, in), b = a + 1, c = a + 2;
        for (int k = 0; k < n; ++k) a += b * k, b ^= a, c = c.s123456789abcdef0 + 1;
        vstore16(a + b + c, i, out);""",
        16,
        n=6,
        outputs=16,
    )
    a = DATA[:1024].reshape(64, 16)
    b, c = a + 1, a + 2
    for k in range(6):
        a = a + b * k
        b, c = b ^ a, np.roll(c, -1, 1) + 1
    np.testing.assert_array_equal(out, a + b + c)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("scalar", ["char", "int", "long"])
def test_idle_lanes_leave_local_memory_alone(run, scalar, width):
    """Their elements lie before an array, after it, and in the next one."""
    out, _ = run(
        f"""
        local {scalar} first[27], second[32];
        second[l] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l >= n && l < n + 27) first[l - n] = l;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = second[l];
        if (l >= 1 && l < 30) out[i] += first[max(l - 1, n - 3) % 27] + second[min(l + n, 31)];""",
        width,
        n=3,
    )
    i = np.arange(64)
    lanes = i % 32
    more = (lanes - 1) % 27 + 3 + DATA[i - lanes + np.minimum(lanes + 3, 31)]
    np.testing.assert_array_equal(out, DATA[:64] + more * ((lanes >= 1) & (lanes < 30)))


def test_an_increment_may_be_other_than_one(run):
    i = np.arange(64)
    for increment in [1, 0, 2, 5]:
        out, _ = run("if (i % 7 != 0) out[i] = in[i * n];", 8, n=increment)
        np.testing.assert_array_equal(out, DATA[i * increment] * (i % 7 != 0))


def test_a_sum_in_a_buffer_stays_in_a_register_beside_local_memory(run):
    out, code = run(
        """
        local int tile[32];
        tile[l] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < n; ++k) out[i] += tile[k] * in[k];""",
        8,
        n=32,
    )
    np.testing.assert_array_equal(out, np.repeat(DATA[:64].reshape(2, 32) @ DATA[:32], 32))
    loops = [block for block in code.split("\n\n") if "!llvm.loop" in block]
    assert loops
    assert not any("store" in loop for loop in loops)


@pytest.mark.parametrize("group", [8, 32])
def test_a_buffer_is_read_again_after_a_barrier(run, group):
    """With one vector in a group, the barriers are dropped."""
    out, _ = run(
        """
        out[i] = in[i];
        for (int k = 0; k < n; ++k) {
          barrier(CLK_GLOBAL_MEM_FENCE);
          const int other = out[i ^ 5];
          barrier(CLK_GLOBAL_MEM_FENCE);
          out[i] = 2 * other + l;
        }""",
        8,
        n=3,
        group=group,
    )
    i, expected = np.arange(64), DATA[:64]
    for _ in range(3):
        expected = 2 * expected[i ^ 5] + i % group
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("scalar", ["int", "long"])
def test_vectors_as_wide_as_a_register_stay_whole(opencl, scalar):
    queue = sf.Queue("cpu")
    kernel = opencl(
        f"""kernel void k(global {scalar}16* out, global const {scalar}16* in, int n) {{
          const int i = get_global_id(0);
          {scalar}16 total = 0;
          for (int k = 0; k < n; ++k) total += in[i * n + k] ^ in[i * n + k + 1];
          out[i] = total > 50 ? total / in[i] : total.sfedcba9876543210;
        }}"""
    ).build(queue.device)["k"]
    data = (DATA | 1).astype(np.int32 if scalar == "int" else np.int64).reshape(-1, 16)
    out = np.zeros_like(data[:64])
    queue.launch(kernel, [out, data, 3], 64, 32).wait()
    total = (data[:192] ^ data[1:193]).reshape(64, 3, 16).sum(1)
    np.testing.assert_array_equal(
        out, np.where(total > 50, np.trunc(total / data[:64]), total[:, ::-1])
    )
    assert "own vectors" in kernel.report.fallback_reason


@pytest.mark.parametrize("width", WIDTHS)
def test_an_unrolled_tile_is_finished_a_few_sums_at_a_time(run, width):
    steps = "".join(
        f"sums[{j}] += in[i + 64 * (k + {step})] * tile[{(j + step) % 32}];"
        for step in range(4)
        for j in range(40)
    )
    out, _ = run(
        f"""
        local int tile[32];
        int sums[40] = {{0}};
        for (int k = 0; k < n; k += 4) {{
          tile[l] = in[32 * k + l];
          barrier(CLK_LOCAL_MEM_FENCE);
          {steps}
          barrier(CLK_LOCAL_MEM_FENCE);
        }}
        for (int j = 0; j < 40; ++j) out[40 * i + j] = sums[j];""",
        width,
        n=12,
        outputs=40,
    )
    i, j, k = np.ogrid[:64, :40, :12]
    expected = DATA[i + 64 * k] * DATA[32 * (k - k % 4) + (j + k % 4) % 32]
    np.testing.assert_array_equal(out, expected.sum(2))


@pytest.mark.parametrize("width", WIDTHS)
def test_values_that_trade_places_between_barriers_stay_apart(run, width):
    """`older` is what `old` was, so the two are live at once, and so are both sides of `sum`."""
    body = """
        int older = in[i], old = in[i + 64], sum = 0, before = 0;
        for (int k = 0; k < n; ++k) {
          barrier(CLK_LOCAL_MEM_FENCE);
          const int next = older + old * (in[k] % 5);
          before = sum;
          sum += next;
          barrier(CLK_LOCAL_MEM_FENCE);
          sum ^= before;
          older = old;
          old = next;
        }
        out[i] = older - 3 * old + 5 * sum + before;"""
    older, old, total, before = DATA[:64], DATA[64:128], 0, 0
    for n in range(6):
        out, _ = run(body, width, n=n)
        np.testing.assert_array_equal(out, older - 3 * old + 5 * total + before)
        older, old, before = old, older + old * np.fmod(DATA[n], 5), total
        total = (total + old) ^ before


@pytest.mark.parametrize("spread", [1, 13])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_leaping_loop_may_end_anywhere_in_its_pace(run, spread, columns):
    terms = " + ".join(f"in[i + 256 * k + {1000 * column}]" for column in range(columns))
    body = f"""
        int sum = 0;
        for (int k = 0; k < n + i % {spread}; ++k) sum += k * ({terms});
        out[i] = sum;"""
    i, k, column = np.ogrid[:64, :40, :columns]
    for n in range(18):
        out, code = run(body, 8, n=n, group=64)
        expected = k * DATA[i + 256 * k + 1000 * column] * (k < n + i % spread)
        np.testing.assert_array_equal(out, expected.sum((1, 2)))
    assert "specfold.pacing" in code


def test_a_row_is_walked_eight_whole_elements_at_a_time(run):
    out, code = run(
        "int sum = 0; for (int k = 0; k < n; ++k) sum += in[i * n + k] * in[k]; out[i] = sum;",
        8,
        n=29,
    )
    np.testing.assert_array_equal(out, DATA[: 64 * 29].reshape(64, 29) @ DATA[:29])
    assert "load <8 x i32>" in code
