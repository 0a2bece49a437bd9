"""Work-items that take different paths each get the result that they would get alone."""

import numpy as np
import pytest

import specfold as sf

# Each body sets `r` from `x` = in[i], and has a twin in Python below.
BODIES = {
    "branches": """
        if (x % 2) { r = x % 3 ? x * 2 : -x; if (x > 50) return; }
        else if (x < 20) r = 7;
        else r = in[x];""",
    "cases": """
        switch (x % 7) {
          case 0: r += 1;
          case 1: r += 10; break;
          case 3: return;
          case 5: r = in[i / 2];
          default: r += 100;
        }""",
    "loops": """
        for (int a = 0; a < x % 9; ++a) {
          if (a == x % 4) continue;
          for (int b = a; b < 6; ++b) { if (a * b > x % 17) break; r += a + b; }
          if (r > 40) break;
        }""",
    "last_values": """
        int k = 0, seen = -1;
        while (k < 90 && (seen = in[k]) != x % 30) ++k;
        r = 1000 * k + seen;""",
    "two_exits": """
        for (int a = 0; a < 10; ++a)
          for (int b = 0; b < 10; ++b) {
            if (a * b == x) { r = 10 * a + b; goto found; }
            if (a + b > x % 19) { r = -a; goto done; }
          }
        r = 500;
        found: r += 1000;
        done:;""",
    "guarded_faults": """
        global const int* p = x % 3 ? in + x : 0;
        if (p) r = *p;
        if (x % 4) r += 1000 / (x % 4);
        if (x > 1000) r += in[1L << 40];""",
    "private_array": """
        int bins[8] = {0};
        for (int k = 0; k < x % 13; ++k) bins[in[k + x] % 8] += k;
        r = bins[x % 8] + 100 * bins[i % 8];""",
    "vectors": """
        int4 v = (int4)(x, 1, 2, 3);
        while (v.x % 5) v = v.yzwx + (v.x & 1 ? (int4)(1) : v);
        r = v.x + 3 * v.y + 5 * v.z + 7 * v.w;""",
    "irreducible": """
        int n = x % 11;
        if (x & 16) goto second;
        first: r += 3; if (--n <= 0) goto end;
        second: r *= 2; if (--n > 0) goto first;
        end:;""",
}
SOURCE = "".join(
    f"""kernel void {name}(global int* out, global const int* in) {{
      const int i = get_global_id(0), x = in[i];
      int r = 0;
      {body}
      out[i] = r;
    }}
    """
    for name, body in BODIES.items()
)
UNTOUCHED = -12345
DATA = np.random.default_rng(0).integers(0, 100, 203).tolist()
DATA[64:128] = [42] * 64  # Whole vectors that agree.


def branches(i, x):
    if x % 2:
        return UNTOUCHED if x > 50 else 2 * x if x % 3 else -x
    return 7 if x < 20 else DATA[x]


def cases(i, x):
    return {0: 11, 1: 10, 3: UNTOUCHED, 5: DATA[i // 2] + 100}.get(x % 7, 100)


def loops(i, x):
    r = 0
    for a in range(x % 9):
        if a != x % 4 and r <= 40:
            r += sum(a + b for b in range(a, 6) if a * b <= x % 17)
    return r


def last_values(i, x):
    k = [*DATA[:90], x % 30].index(x % 30)
    return 1000 * k + DATA[min(k, 89)]


def two_exits(i, x):
    for a, b in np.ndindex(10, 10):
        if a * b == x:
            return 1000 + 10 * a + b
        if a + b > x % 19:
            return -a
    return 1500


def guarded_faults(i, x):
    return (DATA[x] if x % 3 else 0) + (1000 // (x % 4) if x % 4 else 0)


def private_array(i, x):
    def total(place):
        return sum(k for k in range(x % 13) if DATA[k + x] % 8 == place)

    return total(x % 8) + 100 * total(i % 8)


def vectors(i, x):
    v = np.array([x, 1, 2, 3], np.int32)
    while v[0] % 5:
        v = np.roll(v, -1) + (1 if v[0] & 1 else v)
    return v @ np.array([1, 3, 5, 7], np.int32)


def irreducible(i, x):
    r, doubles = 0, bool(x & 16)
    for _ in range(max(x % 11, 1)):
        r, doubles = 2 * r if doubles else r + 3, not doubles
    return r


def check(queue, kernel):
    out = queue.to_device(np.full(len(DATA), UNTOUCHED, np.int32))
    queue.launch(kernel, [out, queue.to_device(np.int32(DATA))], len(DATA))
    assert out.numpy().tolist() == [globals()[kernel.name](i, x) for i, x in enumerate(DATA)]


@pytest.mark.parametrize("optimize", [0, 2])
@pytest.mark.parametrize("name", BODIES)
def test_divergent_kernels(queue, opencl, name, optimize):
    check(queue, opencl(SOURCE, optimize).build(queue.device)[name])


@pytest.mark.parametrize("width", [1, 4, 16])
def test_a_chosen_vector_width_is_used_and_changes_no_result(opencl, width):
    queue, bundle = sf.Queue("cpu"), opencl(SOURCE).build("cpu", vector_width=width)
    for name in ("branches", "loops", "private_array"):
        check(queue, bundle[name])
        assert bundle[name].report.vector_width == width


@pytest.mark.parametrize("mode", [0, 1])
def test_one_argument_tested_again_and_again(queue, opencl, mode):
    """Values flow out of the ways, from one test to the next, and past the last."""
    steps = "".join(
        f"""if (mode == 0) {{ last = sum + {k}; }} else {{ last = out[8 * i + {k}]; }}
            out[8 * i + {k}] = sum += last;
            {"early = sum * i;" * (k == 1)}"""
        for k in range(7)
    )
    source = f"""kernel void k(global int* out, int mode) {{
      const int i = get_global_id(0);
      int sum = i, last, early;
      {steps}
      out[8 * i + 7] = early - last;
    }}"""
    data = np.arange(800, dtype=np.int32).reshape(100, 8)
    out = queue.to_device(data)
    queue.launch(opencl(source).build(queue.device, variants="off")["k"], [out, mode], 100)
    total, expected = np.arange(100), np.empty_like(data)
    for k in range(7):
        last = data[:, k] if mode else total + k
        expected[:, k] = total = total + last
    expected[:, 7] = expected[:, 1] * np.arange(100) - last
    np.testing.assert_array_equal(out.numpy(), expected)
