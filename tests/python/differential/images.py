"""Reads and writes of images, with coordinates and contents that leave no room for rounding."""

import functools
import math
from dataclasses import dataclass

import numpy as np

import specfold as sf

from . import markup
from .expressions import Expressions
from .launch import MAX_ITEMS
from .memory import DTYPES, Buffer

# A channel's type gives its integers in memory, and the suffix of OpenCL C's functions.
CHANNELS = {"uint8": ("uchar", "ui"), "uint16": ("ushort", "ui"), "uint32": ("uint", "ui")}
CHANNELS |= {"int8": ("char", "i"), "int16": ("short", "i"), "int32": ("int", "i")}
CHANNELS |= {"unorm8": ("uchar", "f"), "unorm16": ("ushort", "f"), "snorm8": ("char", "f")}
CHANNELS |= {"float32": ("uint", "f")}
DIMENSIONS = {"image1d": 1, "image1d_array": 2, "image2d": 2, "image2d_array": 3, "image3d": 3}
SCALARS = {"f": "float", "i": "int", "ui": "uint"}
FENCE = "atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);"


@dataclass(frozen=True)
class Picture(Buffer):
    type: str = "image2d"
    order: str = "rgba"
    channel: str = "unorm8"
    size: tuple[int, ...] = ()
    access: str = "read_only"

    @property
    def suffix(self) -> str:
        return CHANNELS[self.channel][1]

    @property
    def scale(self) -> int:
        """What makes a whole number of any value that a read gives."""
        if "norm" in self.channel:
            return int(np.iinfo(DTYPES[self.element]).max)
        return 64 if self.channel == "float32" else 1

    @property
    def parameter(self) -> str:
        return markup.either(f"{self.access} {self.type}_t ", "void* ") + self.name

    @property
    def in_c(self) -> str:
        size = ", ".join(map(str, [*self.size, 1, 1][:3]))
        spatial = len(self.size) - self.type.endswith("array")
        form = f'"{self.order}", channel_{self.channel}'
        return f"(Picture){{{self.name}, {{{size}}}, {spatial}, {form}}}"

    def draw(self, bits: np.random.BitGenerator) -> np.ndarray:
        data = super().draw(bits)
        return np.float32(data % 200).view(data.dtype) if self.channel == "float32" else data

    def argument(self, queue: sf.Queue, array: sf.Array | np.ndarray) -> sf.Image:
        pixels = array[self.within_allocation(self.used)].reshape(*self.size[::-1], -1)
        pixels = pixels.view("f4") if self.channel == "float32" else pixels
        # A copy lies where a GPU's texture units can read it.
        make = queue.to_image if self.check == "input" else queue.as_image
        return make(pixels, self.type, order=self.order, normalized="norm" in self.channel)


def vector_of(scalar: str, parts: list[str]) -> str:
    if len(parts) == 1:
        return f"({scalar})({parts[0]})"
    parts = [*parts, "0"] if len(parts) == 3 else parts
    return f"({scalar}{len(parts)})({', '.join(parts)})"


class Images(Expressions):
    @functools.cached_property
    def pictures(self) -> list[Picture]:
        """Two to read, and one with a pixel for each work-item."""
        extents = [[1, 3, 16, 37, 64, 256, 600], [1, 2, 5, 8], [1, 3, 4]]
        read = [self.picture(f"picture{i}", "read_only", extents) for i in range(2)]
        access = self.choose("write_only", "read_write")
        return [*read, self.picture("canvas", access, [[8, 37, 128], [2, 5], []])]

    def pictures_among(self, words: set[str]) -> list[Picture]:
        return [p for p in self.pictures if p.name in words] if self.uses("images") else []

    def picture(self, name: str, access: str, extents: list[list[int]]) -> Picture:
        type = self.choose("image2d", "image2d", *DIMENSIONS)
        channel = self.choose("unorm8", *["float32"] * 4, *CHANNELS)
        element = CHANNELS[channel][0]
        order = self.choose("r", "a", "rg", "ra", "rgba", "rgba", "char" in element and "bgra")
        size = [self.choose(*options, 1) for options in extents[: DIMENSIONS[type]]]
        if access != "read_only":
            size[-1] = -(-MAX_ITEMS // math.prod(size[:-1]))
        used, check = range(math.prod(size) * len(order)), "input" if "picture" in name else "exact"
        shape = {"type": type, "order": order, "channel": channel, "size": tuple(size)}
        return Picture(name, element, used, check=check, access=access, **shape)

    def use_image(self) -> str:
        return self.choose(self.read_picture, self.read_picture, self.write_canvas)

    def absorb(self, picture: Picture, opencl: str, c: str) -> str:
        """Reads a pixel, and mixes all four components into a variable."""
        pixel = markup.either(
            f"const {SCALARS[picture.suffix]}4 pixel = read_image{picture.suffix}({opencl});",
            f"const Color pixel = oracle_read({picture.in_c}, {c});",
        )
        form = (
            f"floor(pixel.{{}} * {picture.scale} + 0.5f)" if picture.suffix == "f" else "pixel.{}"
        )
        terms = (f"{2 * i + 1} * (long){form.format(axis)}" for i, axis in enumerate("xyzw"))
        return f"{pixel}\n{self.choose(*self.variables)} ^= {' + '.join(terms)};"

    def read_picture(self) -> str:
        picture = self.random.choice(self.pictures[:2])
        spatial = len(picture.size) - picture.type.endswith("array")
        is_exact = all(extent & (extent - 1) == 0 for extent in picture.size[:spatial])
        has_floats = self.chance(0.7)
        normalized = has_floats and is_exact and self.chance(0.7)
        linear = has_floats and picture.channel == "float32" and self.chance(0.7)
        modes = ["CLAMP_TO_EDGE", "CLAMP", *["REPEAT", "MIRRORED_REPEAT"] * normalized]
        sampler = f"CLK_ADDRESS_{self.choose(*modes)}"
        sampler += f" | CLK_NORMALIZED_COORDS_{'TRUE' if normalized else 'FALSE'}"
        sampler += f" | CLK_FILTER_{'LINEAR' if linear else 'NEAREST'}"

        places, parts = [], []
        for d, extent in enumerate(picture.size):
            index = self.index(d > 0 and self.chance(0.5)).text
            places.append(f"at{d} = {index}{f' % {4 * extent + 9}' * self.chance(0.3 + d / 4)}")
            part = self.choose(f"at{d} * 0.25f", f"at{d} + 0.5f", f"(float)at{d}")
            part = f"({part}) * {1 / extent}f" if normalized and d < spatial else part
            parts.append(part if has_floats else f"at{d}")
        coordinates = vector_of("float" if has_floats else "int", parts)
        read = self.absorb(
            picture,
            f"{picture.name}, {sampler}, {coordinates}",
            f"{sampler}, (double[3]){{{', '.join(parts)}}}",
        )
        return f"{{\nconst int {', '.join(places)};\n{read}\n}}"

    def write_canvas(self) -> str:
        canvas = self.pictures[2]
        steps = [math.prod(canvas.size[:d]) for d in range(len(canvas.size))]
        parts = [f"me / {step} % {n}" for step, n in zip(steps, canvas.size, strict=True)]
        place, place_in_c = vector_of("int", parts), f"(double[3]){{{', '.join(parts)}}}"
        scalar = SCALARS[canvas.suffix]
        color = [f"({scalar})(paint >> {shift})" for shift in (0, 9, 17, 25)]
        if scalar == "float":
            color = [f"(float)((paint >> {3 * i}) % 300) / {canvas.scale}.0f" for i in range(4)]
        text = f"const int paint = {self.value('int')};\n" + markup.either(
            f"write_image{canvas.suffix}(canvas, {place}, {vector_of(scalar, color)});",
            f"oracle_write({canvas.in_c}, {place_in_c}, (double[4]){{{', '.join(color)}}});",
        )
        if canvas.access == "read_write":
            old = self.absorb(canvas, f"canvas, {place}", f"CLK_ADDRESS_CLAMP, {place_in_c}")
            text = f"{old}\n{text}\n{FENCE}"
        return f"{{\n{text}\n}}"
