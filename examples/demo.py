"""Blurs a generated picture, with the radius as a specialization constant, and writes a PNG."""

import argparse
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import specfold as sf

SIDE = 512
Planes = NDArray[np.float32]


def city_lights() -> Planes:
    """Bright points and a skyline against the dusk, as three planes of linear light."""
    rng = np.random.default_rng(7)
    depth = np.linspace(0, 1, SIDE)[:, None].repeat(SIDE, axis=1)
    light = np.stack([0.01 + 0.9 * depth**4, 0.01 + 0.22 * depth**3, 0.06 + 0.1 * depth])
    roofs = rng.uniform(0.4, 0.8, SIDE // 32).repeat(32)
    buildings = depth > roofs
    light[:, buildings] = 0.006
    lamps = buildings & (rng.random(depth.shape) < 0.003)
    stars = (depth < 0.4) & (rng.random(depth.shape) < 0.0006)
    light[:, lamps] = rng.uniform([20, 6, 1], [70, 40, 25], (lamps.sum(), 3)).T
    light[:, stars] = 12
    return light.astype(np.float32)


def timed_launch(queue: sf.Queue, kernel: sf.Kernel, arguments: list[object]) -> float:
    start = time.perf_counter()
    queue.launch(kernel, arguments, (SIDE, SIDE, 3))
    queue.wait()
    return 1e3 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--radius", type=int, nargs="+", default=[2, 5, 9])
    parser.add_argument("--device", help="cpu, cuda, opencl:0, ...; the default is the best one")
    parser.add_argument("--output", type=Path, default=Path("demo.png"))
    options = parser.parse_args()
    if min(options.radius) < 0:
        parser.error("a radius cannot be negative")

    queue = sf.Queue(options.device)
    source = sf.load(Path(__file__).with_name("blur.cl"))
    panels = [city_lights()]
    margin = max(options.radius)
    image = queue.to_device(np.pad(panels[0], [(0, 0), (margin, margin), (margin, margin)], "edge"))
    out = queue.empty((3, SIDE, SIDE), np.float32)
    arguments: list[object] = [out, image, margin]

    print(f"Blurring {SIDE} x {SIDE} pixels on {queue.device.id} ({queue.device.name})")
    print(f"{'radius':>6} {'specialize':>13} {'run':>11} {'lanes':>6}")
    for radius in options.radius:
        compiled = sf.cache_statistics().misses
        kernel = source.build(queue.device, {"radius": radius})["blur"]
        first = timed_launch(queue, kernel, arguments)
        run = min(timed_launch(queue, kernel, arguments) for _ in range(5))
        note = "  (from the cache)" if sf.cache_statistics().misses == compiled else ""
        lanes = kernel.report.vector_width
        print(f"{radius:6} {max(first - run, 0):10.1f} ms {run:8.2f} ms {lanes:6}{note}")
        panels.append(out.numpy())

    pixels = np.concatenate(panels, axis=2).clip(0, 1) ** (1 / 2.2) * 255
    Image.fromarray(pixels.transpose(1, 2, 0).astype(np.uint8)).save(options.output)
    print(f"Wrote {options.output}: the original, then each radius")


if __name__ == "__main__":
    main()
