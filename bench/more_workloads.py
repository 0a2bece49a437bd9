"""Six kernels of other shapes, which show whether gains on the first ten carry over."""

import numpy as np
from workloads import Workload, f32, i32, u32


def stencil3d(rng: np.random.Generator, scale: int) -> Workload:
    nx, ny, nz, rate = 256, 256, 128 * scale, f32(0.125)
    box = rng.random((nz, ny, nx), f32)

    def reference() -> np.ndarray:
        around = sum(np.roll(box, shift, axis) for axis in range(3) for shift in (-1, 1))
        inside = (slice(1, -1),) * 3
        result = box.copy()
        result[inside] += rate * (around[inside] - 6 * box[inside])
        return result

    constants = {0: i32(nx), 1: i32(ny), 2: i32(nz), 3: rate}
    arguments = [np.zeros_like(box), box]
    return Workload("stencil3d", constants, arguments, (nx, ny, nz), (64, 2, 2), reference)


def fft(rng: np.random.Generator, scale: int) -> Workload:
    n, span = (1 << 22) * scale, 256
    data = rng.random(2 * n, f32)

    def reference() -> np.ndarray:
        even, odd = data.view(np.complex64).reshape(2, -1, span)
        turned = odd * np.exp(-1j * np.pi * np.arange(span) / span).astype(np.complex64)
        return np.stack([even + turned, even - turned], axis=1).view(f32)

    return Workload(
        "fft", {0: i32(span)}, [np.zeros_like(data), data], (n // 2,), (256,), reference
    )


def bitonic(rng: np.random.Generator, scale: int) -> Workload:
    n, block, distance = (1 << 23) * scale, 1024, 4
    keys = rng.integers(0, 1 << 32, n, u32)

    def reference() -> np.ndarray:
        # The axes: pairs of blocks, up or down, runs in a block, left or right, keys in a run.
        left, right = np.moveaxis(keys.reshape(-1, 2, block // distance // 2, 2, distance), 3, 0)
        result = np.stack([np.minimum(left, right), np.maximum(left, right)], axis=3)
        result[:, 1] = result[:, 1, :, ::-1]
        return result

    constants = {0: i32(block), 1: i32(distance)}
    return Workload("bitonic", constants, [keys.copy()], (n // 2,), (256,), reference, 0)


def hash(rng: np.random.Generator, scale: int) -> Workload:
    n, words, seed, buckets = (1 << 21) * scale, 4, 12345, 1_000_003
    keys = rng.integers(0, 1 << 32, (n, words), u32)

    def rotate(value: np.ndarray, bits: int) -> np.ndarray:
        return value << bits | value >> 32 - bits

    def reference() -> np.ndarray:
        h = np.full(n, seed, u32)
        for word in keys.T:
            h = rotate(h ^ rotate(word * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64
        h ^= 4 * words
        h = (h ^ h >> 16) * 0x85EBCA6B
        h = (h ^ h >> 13) * 0xC2B2AE35
        return (h ^ h >> 16) % buckets

    constants = dict(enumerate(map(i32, (words, seed, buckets))))
    return Workload("hash", constants, [np.zeros(n, u32), keys], (n,), (256,), reference, 0)


def particles(rng: np.random.Generator, scale: int) -> Workload:
    n, count, step = (1 << 20) * scale, 8, f32(0.25)
    position, velocity = rng.random((2, n, 4), f32)
    attractors = rng.random((count, 4), f32)

    def reference() -> np.ndarray:
        v = velocity.copy()
        for attractor in attractors:
            towards = attractor - position
            v += towards * (step / (np.einsum("ij,ij->i", towards, towards) + 0.1))[:, None]
        return position + v * step

    arguments = [np.zeros_like(position), position, velocity, attractors]
    return Workload("particles", {0: i32(count), 1: step}, arguments, (n,), (256,), reference)


def sobel(rng: np.random.Generator, scale: int) -> Workload:
    width, height, threshold = 4096, 2048 * scale, 40
    image = rng.integers(0, 256, (height + 2, width + 2), np.uint8)

    def reference() -> np.ndarray:
        wide = image.astype(np.int16)
        across, down = wide[:, 2:] - wide[:, :-2], wide[2:] - wide[:-2]
        across = across[:-2] + 2 * across[1:-1] + across[2:]
        down = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
        strength = (abs(across) + abs(down)) // 2
        return np.where(strength < threshold, 0, np.minimum(strength, 255))

    arguments = [np.zeros((height, width), np.uint8), image, i32(width)]
    return Workload("sobel", {0: i32(threshold)}, arguments, (width, height), (64, 4), reference, 0)


MAKERS = [stencil3d, fft, bitonic, hash, particles, sobel]
MEMORY_BOUND = [stencil3d, fft, bitonic, hash, particles]
