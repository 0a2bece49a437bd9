"""Images by the OpenCL specification's formulas. Pixels are (depth, height, width, channels)."""

import itertools

import numpy as np

DTYPES = {"unorm8": "u1", "unorm16": "u2", "snorm8": "i1", "snorm16": "i2"}
# The components that each channel is read as. The first of them is what is written to it.
SPECIAL_ORDERS = {"intensity": ["rgba"], "luminance": ["rgb"], "depth": ["r"]}
SPECIAL_ORDERS |= {"srgba": list("rgba"), "sbgra": list("bgra")}


def dtype_of(channel_type):
    return np.dtype(DTYPES.get(channel_type, channel_type))


def channels_of(order):
    return [["rgba".index(c) for c in channel] for channel in SPECIAL_ORDERS.get(order, order)]


def decode(pixels, order, channel_type):
    """Red, green, blue and alpha, as doubles."""
    values = pixels.astype(np.float64)
    if channel_type in DTYPES:
        values = np.maximum(values / np.iinfo(pixels.dtype).max, -1)
    colors = np.zeros((*pixels.shape[:-1], 4))
    colors[..., 3] = 1
    for channel, components in enumerate(channels_of(order)):
        colors[..., components] = values[..., [channel]]
    if order.startswith("s"):
        c = colors[..., :3]
        c[...] = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
    return colors


def encode(colors, order, channel_type):
    dtype, values = dtype_of(channel_type), colors[..., [c[0] for c in channels_of(order)]]
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    limits = np.iinfo(dtype)
    if channel_type in DTYPES:
        values = np.rint(np.nan_to_num(np.float32(values)).clip(-1, 1) * np.float32(limits.max))
    return np.float64(values).clip(limits.min, limits.max).astype(dtype)


def taps(s, size, sampler):
    """The indices and weights along one dimension, from floats of 32 bits."""
    if sampler.addressing == "repeat":
        s = s - np.floor(s)
    if sampler.addressing == "mirrored_repeat":
        s = np.abs(s - 2 * np.rint(s / 2))
    u = s * np.float32(size) if sampler.normalized else s
    is_linear = sampler.filter == "linear"
    u = np.float64(u - np.float32(0.5) if is_linear else u).clip(-1e6, 1e6)
    first, fraction = np.floor(u).astype(int), u - np.floor(u)
    for index, weight in (
        [(first, 1 - fraction), (first + 1, fraction)] if is_linear else [(first, 1)]
    ):
        if sampler.addressing == "repeat":
            index = index % size
        yield index.clip(*((-1, size) if sampler.addressing == "clamp" else (0, size - 1))), weight


def sample(pixels, order, channel_type, spatial, sampler, coordinates):
    """`coordinates` has rows of x, y and z. An array's layer follows the `spatial` ones."""
    bordered = decode(np.pad(pixels, [(1, 1)] * 3 + [(0, 0)]), order, channel_type)
    axes = [
        list(taps(s, size, sampler))
        if d < spatial
        else [(np.rint(s).clip(0, size - 1).astype(int), 1)]
        for d, (s, size) in enumerate(zip(coordinates.T[:3], pixels.shape[2::-1], strict=True))
    ]
    return sum(
        np.asarray(a * b * c)[..., None] * bordered[z + 1, y + 1, x + 1]
        for (x, a), (y, b), (z, c) in itertools.product(*axes)
    )
