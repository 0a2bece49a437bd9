"""One small kernel for each kind of fault that the differential tester has found."""

import numpy as np
import pytest

SIZE = 64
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
        queue.launch(kernel, [rows, u], SIZE, 32)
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
