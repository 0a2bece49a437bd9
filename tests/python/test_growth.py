"""The CPU's code grows with a kernel and no faster, in blocks that the back end takes quickly."""

import numpy as np
import pytest

import specfold as sf

ITEMS = 64
I = np.arange(ITEMS)  # noqa: E741
DATA = np.random.default_rng(0).integers(0, 50, 1 << 15, dtype=np.int32)
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"

# A line of a kernel, and what it does to `v`.
SHAPES = {
    "loads": ("v = v * 3 + in[i + 3 * J];", lambda v, j: v * 3 + DATA[I + 3 * j]),
    "guarded loops": (
        "if (v % 8 > J % 4) for (int k = 0; k < n; ++k) v += in[k * n * 64 + i + J];",
        lambda v, j: v + (v % 8 > j % 4) * sum(DATA[k * 192 + I + j] for k in range(3)),
    ),
    "guarded barriers": (
        f"if (in[J] > 20) {{ tile[i] = v; {BARRIER} v += tile[i ^ 37]; {BARRIER} }}",
        lambda v, j: v + v[I ^ 37] * (DATA[j] > 20),
    ),
    "maths": (
        "v += (int)(9 * sin((float)(v % 4 + J % 3)) + 9.5f);",
        lambda v, j: v + np.floor(9 * np.sin(v % 4 + j % 3) + 9.5),
    ),
}


@pytest.fixture
def code_for(opencl, monkeypatch, tmp_path):
    """Checks the result of that many lines, and gives the last IR."""
    queue = sf.Queue("cpu")

    def code_for(shape, count):
        line, step = SHAPES[shape]
        monkeypatch.setenv("SPECFOLD_DUMP", str(tmp_path / str(count)))
        bundle = opencl(
            "kernel void k(global uint* out, global const int* in, int n) {"
            f"local uint tile[{ITEMS}]; const int i = get_local_id(0); uint v = in[i];"
            + "".join(line.replace("J", str(j)) for j in range(count))
            + "out[i] = v; }"
        )
        out = np.zeros(ITEMS, np.uint32)
        kernel = bundle.build(queue.device, vector_width=8)["k"]
        queue.launch(kernel, [out, DATA, 3], ITEMS, ITEMS).wait()
        expected = DATA[:ITEMS].astype(np.int64)
        for j in range(count):
            expected = step(expected, j).astype(np.int64) % (1 << 32)
        np.testing.assert_array_equal(out, expected)
        return next((tmp_path / str(count)).glob("*-entry.ll")).read_text()

    return code_for


@pytest.mark.parametrize("shape", SHAPES)
def test_four_times_the_kernel_is_at_most_five_times_the_code(code_for, shape):
    assert code_for(shape, 40).count("\n") <= 5 * code_for(shape, 10).count("\n")


def test_no_block_is_long(code_for):
    assert max(block.count("\n") for block in code_for("loads", 400).split("\n\n")) < 300


def test_many_calls_share_one_copy_of_a_maths_function(code_for):
    assert code_for("maths", 20).count("\ndefine ") == 2
