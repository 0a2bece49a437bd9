"""Times four kernels on RGBA pictures of 8 bits a channel, from OpenCL C.

    specfold exec --also -- python images.py opencl:specfold opencl:Intel opencl:Portable
    specfold exec --also -- python images.py opencl:specfold:gpu opencl:NVIDIA --scale 4 --batch 20

Runtimes are named as for compare.py, and take turns in one process. A ratio above 1 means that the
first is faster than the best of the others. The exit status is 1 if a result of the first is wrong.
"""

import argparse
import itertools
import math
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from markdown import milliseconds, print_table
from runtimes import open_runtime, seconds
from workloads import KERNELS, f32, i32

CHECKED_ROWS = slice(None, None, 67)
WARM_UP_SECONDS = 1  # For clocks to rise, and for a driver to find its fastest code.
TOLERANCE = 2  # Of 255. A GPU's filter has coarse weights.


@dataclass
class ImageWorkload:
    """An array of three or more axes is an image. Each pass writes its first argument."""

    name: str
    passes: list[list[np.ndarray | np.generic]]
    reference: Callable[[np.ndarray, np.ndarray], np.ndarray]  # Of the pixels' x and y.

    @property
    def output(self) -> np.ndarray:
        return self.passes[-1][0]

    def source(self) -> str:
        return (KERNELS / "images.cl").read_text()

    def macros(self) -> list[str]:
        return []

    def is_right(self, output: np.ndarray) -> bool:
        height, width, _ = output.shape
        expected = self.reference(*np.meshgrid(np.arange(width), np.arange(height)[CHECKED_ROWS]))
        return np.abs(output[CHECKED_ROWS] - expected).max() <= TOLERANCE


def photograph(scale):
    """Smooth colors with some grain."""
    y, x = np.ogrid[: 1080 * scale, : 1920 * scale]
    waves = [
        (np.sin(x / (90 + 40 * c), dtype=f32), np.cos(y / (70 + 30 * c), dtype=f32))
        for c in range(4)
    ]
    smooth = np.stack([(120 + 60 * u + 60 * v).astype(np.uint8) for u, v in waves], -1)
    return smooth + np.random.default_rng(0).integers(0, 12, smooth.shape, np.uint8)


def filtered(pixels, coordinates, has_border=False):
    """Linearly, at coordinates in pixels. The first is x."""
    total = 0
    for corner in itertools.product((0, 1), repeat=len(coordinates)):
        weight, indices = 1, []
        for u, upper, size in zip(coordinates, corner, pixels.shape[-2::-1], strict=True):
            index = np.floor(u - 0.5).astype(int) + upper
            weight = weight * (1 - np.abs(u - 0.5 - index))
            weight *= ((index >= 0) & (index < size)) | (not has_border)
            indices.insert(0, index.clip(0, size - 1))
        total = total + weight[..., None] * pixels[tuple(indices)]
    return total


def resize(picture):
    out = np.zeros((picture.shape[0] * 4 // 3, picture.shape[1] * 4 // 3, 4), np.uint8)
    return ImageWorkload(
        "resize",
        [[out, picture]],
        lambda x, y: filtered(picture, [0.75 * (x + 0.5), 0.75 * (y + 0.5)]),
    )


def blur(picture, radius=4):
    steps = np.arange(-radius, radius + 1)
    weights = np.exp(-(steps**2) / 8).astype(f32)
    weights /= weights.sum()
    between, out = np.zeros_like(picture), np.zeros_like(picture)

    def reference(x, y):
        height, width, _ = picture.shape
        return sum(
            u * v * picture[(y + j).clip(0, height - 1), (x + i).clip(0, width - 1)]
            for (i, u), (j, v) in itertools.product(zip(steps, weights, strict=True), repeat=2)
        )

    rows = [between, picture, weights, i32(radius), i32(1), i32(0)]
    columns = [out, between, weights, i32(radius), i32(0), i32(1)]
    return ImageWorkload("blur", [rows, columns], reference)


def rotation(picture):
    cosine, sine = f32(math.cos(0.5)), f32(math.sin(0.5))
    middle_y, middle_x = (extent / 2 for extent in picture.shape[:2])

    def reference(x, y):
        x, y = x + 0.5 - middle_x, y + 0.5 - middle_y
        place = [cosine * x - sine * y + middle_x, sine * x + cosine * y + middle_y]
        return filtered(picture, place, has_border=True)

    return ImageWorkload("rotation", [[np.zeros_like(picture), picture, cosine, sine]], reference)


def lookup(picture, side=33):
    b, g, r = np.meshgrid(*[np.linspace(0, 1, side, dtype=f32)] * 3, indexing="ij")
    table = np.stack([r**2, (g + b) / 2, np.sin(b + r / 2), np.ones_like(r)], -1)

    def reference(x, y):
        return 255 * filtered(table, [picture[y, x, c] / 255 * (side - 1) + 0.5 for c in range(3)])

    return ImageWorkload("lookup", [[np.zeros_like(picture), picture, table]], reference)


MAKERS = [resize, blur, rotation, lookup]


def checked_run(runtime, work, batch):
    """What queues `batch` runs of the workload, or None if its result is wrong."""
    arrays = {id(a): a for arguments in work.passes for a in arguments if isinstance(a, np.ndarray)}
    held = {
        key: runtime.upload_image(a) if a.ndim > 2 else runtime.upload(a)
        for key, a in arrays.items()
    }
    launches = [
        runtime.launcher(
            runtime.build_source(work),
            arguments[0].shape[1::-1],
            None,
            [held.get(id(a), a) for a in arguments],
        )
        for arguments in work.passes
    ]

    def run():
        for launch in launches * batch:
            launch()

    run()
    return (
        run if work.is_right(runtime.download_image(held[id(work.output)], work.output)) else None
    )


def measure(runtimes, work, batch, rounds):
    runs = [checked_run(runtime, work, batch) for runtime in runtimes]
    for runtime, run in zip(runtimes, runs, strict=True):
        spent = 0
        while run and spent < WARM_UP_SECONDS:
            spent += seconds(runtime, run)
    turns = [
        [run and seconds(runtime, run) / batch for runtime, run in zip(runtimes, runs, strict=True)]
        for _ in range(rounds)
    ]
    return [times[0] and statistics.median(times) for times in zip(*turns, strict=True)]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runtimes", nargs="+")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the sides of 1920 x 1080")
    parser.add_argument("--batch", type=int, default=1, help="runs that are queued before a wait")
    parser.add_argument("--rounds", type=int, default=9, help="each figure is their median")
    options = parser.parse_args()

    runtimes, picture = list(map(open_runtime, options.runtimes)), photograph(options.scale)
    rows = []
    for make in MAKERS:
        own, *others = measure(runtimes, make(picture), options.batch, options.rounds)
        best = min(filter(None, others), default=None)
        ratio = f"{best / own:.2f}" if own and best else ""
        rows.append([make.__name__, *map(milliseconds, [own, *others]), ratio])
    print_table(["images, ms", *options.runtimes, "ratio"], rows)
    sys.exit(any(row[1] == milliseconds(None) for row in rows))


if __name__ == "__main__":
    main()
