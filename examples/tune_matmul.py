"""Tunes a register-tiled matrix product over 144 candidates, and runs the winner."""

import argparse
from pathlib import Path

import numpy as np

import specfold as sf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("device", nargs="?", help="cpu, cuda, opencl:0, ...; the best by default")
parser.add_argument(
    "--size", type=int, default=512, help="the side; a multiple of 512 allows all 144"
)
parser.add_argument("--trials", type=int, help="try only this many candidates")
parser.add_argument("--results", help="a JSON file to save to and resume from")
parser.add_argument("--plot", help="an image file to draw")
parser.add_argument(
    "--module",
    default=Path(__file__).with_name("matmul.cl"),
    help="the kernel, as OpenCL C or SPIR-V",
)
options = parser.parse_args()

n = options.size
a, b = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
expected = a.astype(np.float64) @ b
source = sf.load(options.module)
queue = sf.Queue(options.device)

result = sf.tune(
    source,
    "matmul",
    [np.zeros_like(a), a, b, n],
    space={"rows": [1, 2, 4, 8], "columns": [1, 2, 4, 8], "x": [16, 32, 64], "y": [1, 4, 16]},
    global_size=(f"{n} // columns", f"{n} // rows"),
    local_size=("x", "y"),
    restrictions=[f"{n} % (x * columns) == 0", f"{n} % (y * rows) == 0"],
    baseline={"x": 16, "y": 16},
    reference={0: expected},
    device=queue.device,
    trials=options.trials,
    results=options.results,
)
print(result.table())
if options.plot:
    result.plot(options.plot)

best = result.best
kernel = source.build(queue.device, best.constants)["matmul"]
c = queue.empty((n, n), np.float32)
queue.launch(
    kernel, [c, queue.to_device(a), queue.to_device(b), n], best.global_size, best.local_size
)
np.testing.assert_allclose(c.numpy(), expected, atol=1e-4 * n**0.5)
print(f"{best}: {2 * n**3 / best.seconds / 1e9:.0f} GFLOP/s")
