"""Compiles kernels of many shapes at one size and at ten times that, and prints the times.

    python compile_growth.py cpu
    python compile_growth.py cuda loads barriers

A time is the processor's, from the loaded source to prepared code, with the disk cache off.
The exit status is 1 if a larger kernel takes over 15 times as long.
"""

import argparse
import os
import sys
import time

import numpy as np

import specfold as sf

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
KERNEL = """
float pick(float v, global const float* a) { return v > a[0] ? v * a[1] : v + a[2]; }
float twice(float v, global const float* a) { return pick(pick(v, a), a + 7); }

kernel void k(global float* o, global const float* a, int m) {
  local float tile[64];
  float own[256];
  const int i = get_global_id(0);
  uint u = i;
  float v = a[i], w = a[i + 1];
  BODY
  o[i] = v + w + u;
}
"""
# How many lines the smaller kernel has, and the line, in which J is its number.
SHAPES = {
    "arithmetic": (300, "v = v * w + J; w = w * v - 1;"),
    "loads": (200, "v = v * w + a[i + 3 * J];"),
    "stores": (100, "v = v * w + a[i + 3 * J]; o[i + m * J] = v;"),
    "gathers": (30, "v = v * w + a[(int)v & (J + 1)];"),
    "private": (50, "own[(m + J) & 255] = v; v = v * w + own[(m * J) & 255];"),
    "branches": (40, "if (v > J) { v = v * w + a[i + J]; o[i + 64] = v; }"),
    "returns": (30, "v = v * w + a[i + J]; if (v == J) return;"),
    "switch": (40, "case J: v = v * J + a[i + J] * w; o[i + J] = v; break;"),
    "loops": (20, "for (int k = 0; k < m; ++k) v = v * w + a[k * 64 + i + J];"),
    "guarded_loops": (10, "if (v > J) for (int k = 0; k < m; ++k) v = v * w + a[k * m + i + J];"),
    "barriers": (20, f"tile[i] = v; {BARRIER} v += tile[(i + J) & 63]; {BARRIER}"),
    "guarded_barriers": (10, f"if (a[J] > 0) {{ tile[i] = v; {BARRIER} v += tile[63 - i]; }}"),
    "atomics": (20, "u += atomic_add((global int*)o + (u & 63), J);"),
    "maths": (30, "v = sin(v) + pow(w, v + J);"),
    "calls": (30, "v = twice(v, a + i + J);"),
}


def seconds_to_compile(queue, line, count):
    body = "\n".join(line.replace("J", str(number)) for number in range(count))
    if line.startswith("case"):
        body = f"switch ((int)w) {{ {body} }}"
    bundle = sf.load_source(KERNEL.replace("BODY", body))
    arguments = [queue.empty(8192, np.float32), queue.empty(8192, np.float32), 3]
    start = time.process_time()
    queue.prepare(bundle.build(queue.device)["k"], arguments, 64, 64)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device")
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    options = parser.parse_args()
    os.environ["SPECFOLD_CACHE"] = "off"
    queue = sf.Queue(options.device)
    seconds_to_compile(queue, "", 0)
    worst = 0
    for name in options.shapes or SHAPES:
        count, line = SHAPES[name]
        small, large = (seconds_to_compile(queue, line, lines) for lines in (count, 10 * count))
        print(f"{name:17}{count:5} lines{small:7.3f} s{large:7.3f} s{large / small:6.1f} times")
        worst = max(worst, large / small)
    return worst > 15


if __name__ == "__main__":
    sys.exit(main())
