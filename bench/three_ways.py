"""Times kernels whose settings come as arguments, as specialization constants and as literals.

`folded` is the kernel that takes arguments, built with `fold=`. The forms' launches are shuffled,
and each figure is the median of the device's own times for the command.
"""

import argparse
import statistics

import numpy as np
from markdown import milliseconds, print_table
from workloads import KERNELS, Workload, f32

import specfold as sf

FORMS = ["arguments", "folded", "constants", "literals"]
SETTINGS = [2, 3, 4]  # Their positions among the parameters.

# The constants here equal the literals in three_ways.cl, or the references would not match.


def stencil(rng, scale):
    width, height, radius, falloff = 2048, 1024 * scale, 2, 0.0625
    image = rng.random((height + 2 * radius, width + 2 * radius), f32)

    def reference():
        return sum(
            (1 - falloff * ((i - radius) ** 2 + (j - radius) ** 2))
            * image[j : j + height, i : i + width]
            for j, i in np.ndindex(2 * radius + 1, 2 * radius + 1)
        )

    constants, arrays = {0: radius, 1: falloff, 2: 0}, [np.zeros((height, width), f32), image]
    return Workload("stencil", constants, arrays, (width, height), (64, 4), reference)


def permute(rng, scale):
    images = rng.random((128 * scale, 60, 100, 3), f32)
    constants, arrays = dict(enumerate(images.shape[1:], 3)), [np.zeros_like(images), images]
    return Workload(
        "permute", constants, arrays, (images.size,), (256,), lambda: images.transpose(0, 3, 1, 2)
    )


def series(rng, scale):
    x = rng.random((1 << 21) * scale, f32)
    constants, arrays = {6: 16, 7: 1.5, 8: 2.0}, [np.zeros_like(x), x]
    return Workload("series", constants, arrays, x.shape, (256,), lambda: 2 * np.exp(1.5 * x))


def measure(queue, source, work, runs):
    """Seconds for each form, or None where its result was wrong."""
    bundle = source.build(queue.device, work.constants)
    folded = source.build(queue.device, fold=SETTINGS)[f"{work.name}_arguments"]
    kernels = [folded if form == "folded" else bundle[f"{work.name}_{form}"] for form in FORMS]
    out, data = map(queue.to_device, work.arguments)
    arguments = [out, data, *work.constants.values()]

    def launch(kernel):
        return queue.launch(kernel, arguments, work.global_size, work.local_size)

    def is_right(kernel):
        queue.fill(out, 0)
        launch(kernel)
        return work.error(out.numpy()) <= work.tolerance

    right = list(map(is_right, kernels))
    # A fixed order would favour the forms that follow a short run, which find the caches warmer.
    order = np.random.default_rng().permutation(runs * len(FORMS)) % len(FORMS)
    events = np.array([launch(kernels[form]) for form in order])
    times = [[event.times.seconds for event in events[order == form]] for form in range(len(FORMS))]
    return [statistics.median(t) if ok else None for t, ok in zip(times, right, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu")
    parser.add_argument("--scale", type=int, default=1, help="16 fills a GPU")
    parser.add_argument("--runs", type=int, default=301)
    options = parser.parse_args()

    queue = sf.Queue(options.device, profiling=True)
    source = sf.load(KERNELS / "three_ways.spv")
    rows = []
    for make in (stencil, permute, series):
        work = make(np.random.default_rng(), options.scale)
        *_, constants, literals = times = measure(queue, source, work, options.runs)
        ratio = f"{constants / literals:.3f}" if constants and literals else ""
        rows.append([work.name, *map(milliseconds, times), ratio])
    print_table([f"{queue.device.id}, ms", *FORMS, "constants / literals"], rows)


if __name__ == "__main__":
    main()
