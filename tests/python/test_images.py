"""Images and samplers, against the specification's formulas in NumPy."""

import itertools
import pickle

import image_oracle as oracle
import numpy as np
import pytest

import specfold as sf

# For each type: its coordinates among x, y, z and w, its spatial dimensions, and a size.
TYPES = {
    "image1d": ("x", 1, (1, 1, 37)),
    "image1d_array": ("xy", 1, (1, 5, 37)),
    "image2d": ("xy", 2, (1, 11, 37)),
    "image2d_array": ("xyzw", 2, (3, 11, 37)),
    "image3d": ("xyzw", 3, (3, 11, 37)),
    "image1d_buffer": ("x", 1, (1, 1, 37)),
}
SAMPLED_TYPES = list(TYPES)[:-1]
FLOATS = ["unorm8", "unorm16", "snorm8", "snorm16", "float16", "float32"]
INTEGERS = ["uint8", "uint16", "uint32", "int8", "int16", "int32"]
FORMATS = [(order, channel) for order in ("r", "rg", "rgba") for channel in FLOATS + INTEGERS]
FORMATS += [("a", "unorm8"), ("ra", "int16"), ("bgra", "unorm8"), ("argb", "snorm8")]
FORMATS += [("abgr", "uint8"), ("intensity", "float16"), ("luminance", "unorm16")]
SAMPLERS = [
    sf.Sampler(addressing, filter, normalized)
    for addressing in ("clamp_to_edge", "clamp", "repeat", "mirrored_repeat")
    for filter in ("nearest", "linear")
    for normalized in (True, False)
    if normalized or "repeat" not in addressing
]

KERNELS = """
#define ID get_global_id(0)
#define KERNELS(suffix, T) \\
  kernel void load_##suffix(global T* out, read_only TYPE in, global const int4* at) { \\
    out[ID] = read_image##suffix(in, at[ID].AXES); \\
  } \\
  kernel void store_##suffix(write_only TYPE out, global const T* in, global const int4* at) { \\
    write_image##suffix(out, at[ID].AXES, in[ID]); \\
  } \\
  SAMPLING(suffix, T)
#ifdef image1d_buffer
#define SAMPLING(suffix, T)
#else
#define SAMPLING(suffix, T) \\
  kernel void sample_##suffix(global T* out, read_only TYPE in, sampler_t how, \\
                              global const float4* at) { \\
    out[ID] = read_image##suffix(in, how, at[ID].AXES); \\
  } \\
  kernel void pick_##suffix(global T* out, read_only TYPE in, sampler_t how, \\
                            global const int4* at) { \\
    out[ID] = read_image##suffix(in, how, at[ID].AXES); \\
  }
#endif
KERNELS(f, float4)
KERNELS(i, int4)
KERNELS(ui, uint4)
"""


@pytest.fixture(autouse=True)
def needs_images(device):
    if not device.abilities.has_images:
        pytest.skip("the device has no images")


def noise(shape, channel_type):
    rng, dtype = np.random.default_rng(0), oracle.dtype_of(channel_type)
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    limits = np.iinfo(dtype)
    pixels = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    pixels.flat[:8] = [limits.min] * 4 + [limits.max] * 4
    return pixels


class Subject:
    """An image of noise, with the kernels for its type."""

    def __init__(self, queue, opencl, type, order, channel_type):
        self.queue, self.format = queue, (order, channel_type)
        axes, self.spatial, size = TYPES[type]
        options = (f"-DTYPE={type}_t", f"-DAXES={axes}", f"-D{type}")
        self.kernels = opencl(KERNELS, options=options).build(queue.device)
        self.pixels = noise((*size, len(oracle.channels_of(order))), channel_type)
        shaped = self.pixels.reshape(self.pixels.shape[3 - min(len(axes), 3) :])
        self.image = queue.to_image(shaped, type, order=order, normalized="norm" in channel_type)
        self.suffix = "f" if channel_type in FLOATS else "ui" if "u" in channel_type else "i"
        self.dtype = np.dtype({"f": "f4", "i": "i4", "ui": "u4"}[self.suffix])
        self.size = np.array([*size[::-1], 1])
        self.places = np.int32([(x, y, z, 0) for z, y, x in np.ndindex(size)])

    def read(self, name, coordinates, *sampler):
        out = self.queue.empty(coordinates.shape, self.dtype)
        arguments = [out, self.image, *sampler, self.queue.to_device(coordinates)]
        self.queue.launch(self.kernels[f"{name}_{self.suffix}"], arguments, len(coordinates))
        return out.numpy()

    def write(self, coordinates, colors):
        arguments = [self.image, *map(self.queue.to_device, (colors, coordinates))]
        self.queue.launch(self.kernels[f"store_{self.suffix}"], arguments, len(coordinates))
        return self.image.numpy().reshape(self.pixels.shape)

    def check_sampling(self, sampler, coordinates):
        expected = oracle.sample(self.pixels, *self.format, self.spatial, sampler, coordinates)
        # A texture unit's weights have eight bits.
        is_coarse = sampler.filter == "linear" and self.queue.device.backend == "cuda"
        np.testing.assert_allclose(
            self.read("sample", coordinates, sampler), expected, 0, 2**-6 if is_coarse else 4e-7
        )

    def scattered(self, sampler):
        coordinates = np.random.default_rng(1).uniform(-1.3, 2.3, (1001, 4))
        coordinates[:200] = np.round(coordinates[:200] * self.size * 2) / 2 / self.size
        is_scaled = (np.arange(4) >= self.spatial) | (not sampler.normalized)
        return np.float32(coordinates * np.where(is_scaled, self.size, 1))


@pytest.fixture
def subject(queue, opencl):
    return lambda *description: Subject(queue, opencl, *description)


@pytest.mark.parametrize(("order", "channel_type"), [*FORMATS, ("sbgra", "unorm8")])
def test_reads_convert_each_format(subject, order, channel_type):
    image = subject("image2d", order, channel_type)
    got = image.read("load", image.places)
    expected = oracle.decode(image.pixels, order, channel_type).reshape(-1, 4)
    np.testing.assert_allclose(got, expected, 1.5 * 2**-23 * ("norm" in channel_type))
    is_whole = expected == np.round(expected)
    np.testing.assert_array_equal(got[is_whole], expected[is_whole])


@pytest.mark.parametrize(("order", "channel_type"), FORMATS)
def test_writes_round_and_saturate(subject, order, channel_type):
    image = subject("image2d", order, channel_type)
    colors = noise(image.places.shape, image.dtype.name)
    if image.suffix == "f":
        colors *= 1.2
        colors[:7].T[:] = [np.nan, np.inf, -np.inf, 1e6, 0.5, 2.5 / 255, 1e-7]
    else:
        colors >>= np.arange(len(colors), dtype=colors.dtype)[:, None] % 32
    expected = oracle.encode(colors, order, channel_type).reshape(image.pixels.shape)
    np.testing.assert_array_equal(image.write(image.places, colors), expected)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
@pytest.mark.parametrize("type", SAMPLED_TYPES)
def test_every_sampler_on_every_type(subject, type, sampler):
    formats = [("rgba", "unorm8"), ("r", "float32"), ("rg", "float16"), ("ra", "snorm16")]
    turn = SAMPLERS.index(sampler) // 2 + SAMPLED_TYPES.index(type)
    image = subject(type, *formats[turn % len(formats)])
    image.check_sampling(sampler, image.scattered(sampler))


@pytest.mark.parametrize("addressing", ["clamp", "clamp_to_edge"])
@pytest.mark.parametrize("type", ["image1d_array", "image3d"])
def test_whole_coordinates_of_any_size(subject, type, addressing):
    image, sampler = subject(type, "rg", "int16"), sf.Sampler(addressing)
    far = [-(2**31), -1, 0, 2, 11, 37, 2**31 - 1]
    coordinates = np.int32([(*place, 0) for place in itertools.product(far, repeat=3)])
    expected = oracle.sample(
        image.pixels, *image.format, image.spatial, sampler, np.float32(coordinates)
    )
    np.testing.assert_array_equal(image.read("pick", coordinates, sampler), expected)


@pytest.mark.parametrize("sampler", [*SAMPLERS[::3], sf.Sampler("none", "linear")], ids=repr)
def test_no_coordinate_reaches_outside_the_image(subject, queue, sampler):
    image = subject("image3d", "r", "float32")
    whole = queue.to_image(np.pad(image.pixels[..., 0], 2, constant_values=1e9), "image3d")
    image.image = whole[2:-2, 2:-2, 2:-2]
    wild = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 0.3]
    coordinates = np.float32([(*place, 0) for place in itertools.product(wild, repeat=3)])
    assert (np.abs(image.read("sample", coordinates, sampler)) <= 1).all()
    if "clamp" in sampler.addressing:
        image.check_sampling(sampler, coordinates[np.abs(coordinates).max(1) < 1e30])


@pytest.mark.parametrize("type", TYPES)
def test_writes_outside_are_dropped(subject, queue, type):
    image = subject(type, "rgba", "uint8")
    inner = image.image.numpy()
    around = [(1, 1)] * (inner.ndim - 1) + [(0, 0)]
    whole = queue.to_image(np.pad(inner, around), type, normalized=False)
    image.image = whole[(slice(1, -1),) * (inner.ndim - 1)]
    steps = [range(-1, n + 1) if d < inner.ndim - 1 else [0] for d, n in enumerate(image.size)]
    places = np.int32(list(itertools.product(*steps)))
    image.write(places, np.uint32(places + 7))
    expected = (image.places + 7).reshape(inner.shape)
    np.testing.assert_array_equal(whole.numpy(), np.pad(expected, around))
    np.testing.assert_array_equal(image.read("load", image.places), image.places + 7)


@pytest.mark.parametrize("order", ["r", "rg", "rgba"])
def test_an_image_of_one_column_is_filtered(subject, order):
    image, sampler = subject("image2d", order, "unorm16"), sf.Sampler("clamp", "linear", True)
    image.image, image.pixels = image.image[:, -1:], image.pixels[:, :, -1:]
    image.check_sampling(sampler, image.scattered(sampler))


def test_one_kernel_takes_any_number_of_formats_and_samplers(subject, queue):
    image = subject("image1d", "r", "float32")
    for channel_type, sampler in itertools.product(FLOATS, SAMPLERS[:3] * 2):
        image.format, image.pixels = ("r", channel_type), noise((1, 1, 37, 1), channel_type)
        image.image = queue.to_image(image.pixels[0, 0], "image1d")
        image.check_sampling(sampler, image.scattered(sampler))


CHOOSING = """
constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
__attribute__((noinline)) float4 fetch(read_only image2d_t from, sampler_t how, int x) {
  return read_imagef(from, how, (float2)(x - 2.5f, 0));
}
kernel void choose(global float4* out, image2d_t a, image2d_t b, sampler_t how) {
  const int x = get_global_id(0);
  out[x] = x % 3 ? fetch(a, border, x) : fetch(b, how, x);
}
"""


@pytest.mark.parametrize("optimize", [0, 2])
def test_images_and_samplers_pass_through_calls(queue, opencl, optimize):
    a, b = noise((1, 9, 4), "unorm8"), noise((1, 20, 2), "float32")
    out, how = queue.empty((32, 4), "f4"), sf.Sampler()
    kernel = opencl(CHOOSING, optimize).build(queue.device)["choose"]
    queue.launch(kernel, [out, queue.to_image(a), queue.to_image(b), how], 32)
    places = np.float32([(x - 2.5, 0, 0) for x in range(32)])
    from_a = oracle.sample(a[None], "rgba", "unorm8", 2, sf.Sampler("clamp"), places)
    from_b = oracle.sample(b[None], "rg", "float32", 2, how, places)
    np.testing.assert_allclose(out, np.where(np.arange(32)[:, None] % 3, from_a, from_b), 2e-7)


SELECTING = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int64
OpCapability ImageBasic
OpCapability Sampled1D
OpCapability LiteralSampler
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "select" %id
OpDecorate %id BuiltIn GlobalInvocationId
%void = OpTypeVoid
%bool = OpTypeBool
%long = OpTypeInt 64 0
%float = OpTypeFloat 32
%long3 = OpTypeVector %long 3
%float4 = OpTypeVector %float 4
%input = OpTypePointer Input %long3
%output = OpTypePointer CrossWorkgroup %float4
%image = OpTypeImage %void 1D 0 0 0 0 Unknown ReadOnly
%sampler = OpTypeSampler
%sampled = OpTypeSampledImage %image
%signature = OpTypeFunction %void %output %image %image %sampler
%zero = OpConstant %float 0
%five = OpConstant %long 5
%ten = OpConstant %long 10
%border = OpConstantSampler %sampler Clamp 0 Nearest
%id = OpVariable %input Input
%main = OpFunction %void None %signature
%out = OpFunctionParameter %output
%a = OpFunctionParameter %image
%b = OpFunctionParameter %image
%how = OpFunctionParameter %sampler
%entry = OpLabel
%ids = OpLoad %long3 %id
%x = OpCompositeExtract %long %ids 0
%early = OpULessThan %bool %x %five
%late = OpUGreaterThan %bool %x %ten
%from = OpSelect %image %early %a %b
%with = OpSelect %sampler %late %border %how
%pair = OpSampledImage %sampled %from %with
%place = OpConvertUToF %float %x
%color = OpImageSampleExplicitLod %float4 %pair %place Lod %zero
%to = OpInBoundsPtrAccessChain %output %out %x
OpStore %to %color
OpReturn
OpFunctionEnd
"""


def test_work_items_choose_their_own_image_and_sampler(queue, spvasm):
    a, b, out = np.uint8([255, 0, 255]), np.arange(8, dtype="f2"), queue.empty((13, 4), "f4")
    images = [queue.to_image(pixels, "image1d") for pixels in (a, b)]
    queue.launch(spvasm(SELECTING).build(queue.device)["select"], [out, *images, sf.Sampler()], 13)
    assert out.numpy()[:, 0].tolist() == [1, 0, 1, 1, 1, 5, 6, 7, 7, 7, 7, 0, 0]


OTHERS = """
global int launches;
kernel void describe(global int* out, read_only image3d_t a, write_only image1d_array_t b) {
  vstore4(get_image_dim(a), 0, out);
  out[4] = get_image_width(b), out[5] = get_image_array_size(b);
  out[6] = get_image_channel_order(a) == CLK_BGRA;
  out[7] = get_image_channel_data_type(b) == CLK_HALF_FLOAT;
  out[8] = ++launches;
}
kernel void reverse(read_write image2d_t both) {
  const int x = get_global_id(0), first = x - get_local_id(0);
  const uint4 other = read_imageui(both, (int2)(2 * first + get_local_size(0) - 1 - x, 0));
  work_group_barrier(CLK_IMAGE_MEM_FENCE);
  write_imageui(both, (int2)(x, 0), other);
}
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void deepen(write_only image2d_depth_t out, read_only image2d_t a, image2d_depth_t b) {
  const int2 at = (int2)(get_global_id(0), 0);
  write_imagef(out, at, read_imageh(a, at).y + read_imagef(b, at));
}
"""


@pytest.fixture
def others(queue, opencl):
    return opencl(OTHERS, options=("-cl-std=CL3.0",)).build(queue.device)


def test_queries_and_variables_that_all_formats_share(queue, others):
    out, layers = queue.empty(9, "i4"), queue.empty_image((6, 5), "f2", "image1d_array")
    for launches, order in enumerate(["bgra", "rgba"], 1):
        volume = queue.empty_image((2, 3, 4, 4), "u1", "image3d", order=order)
        queue.launch(others["describe"], [out, volume, layers], 1)
        assert out.numpy().tolist() == [4, 3, 2, 0, 5, 6, order == "bgra", 1, launches]


def test_a_barrier_orders_a_read_write_image(queue, others):
    row = np.arange(128, dtype="u2")
    image = queue.to_image(row[None], normalized=False)
    queue.launch(others["reverse"], [image], 128, 64)
    np.testing.assert_array_equal(image.numpy()[0], [*row[63::-1], *row[:63:-1]])


def test_halves_and_depths(queue, others):
    a, b = noise((1, 20, 2), "float16"), noise((1, 20), "float32")
    out = queue.empty_image((1, 20), "f4", order="depth")
    queue.launch(others["deepen"], [out, queue.to_image(a), queue.to_image(b, order="depth")], 20)
    np.testing.assert_array_equal(out, a[..., 1] + b)


def test_regions_are_filled_copied_and_mapped(queue):
    expected = noise((6, 13, 10, 4), "unorm8")
    image = queue.to_image(expected, "image3d", order="bgra")
    queue.fill(image[1:6, 2:13, 3:8], (0.2, 2, -1, 0.5))
    expected[1:6, 2:13, 3:8] = [0, 255, 51, 128]
    queue.copy(image[:2, :3, :4], image[4:, 10:, 6:])
    expected[:2, :3, :4] = expected[4:, 10:, 6:]
    queue.copy(image[2:4, 5:, :2], queue.to_device(expected[:2, 5:, 8:]))
    expected[2:4, 5:, :2] = expected[:2, 5:, 8:]
    left, right = queue.map(image[:, :, :4]), queue.map(image[:, :, 4:7], "overwrite")
    with left as old, right as new:
        np.testing.assert_array_equal(old, expected[:, :, :4])
        old += 1
        new[...] = 9
    expected[:, :, :4] += 1
    expected[:, :, 4:7] = 9
    np.testing.assert_array_equal(image, expected)
    np.testing.assert_array_equal(image[3:, 1:2], expected[3:, 1:2])


@pytest.mark.parametrize("channel_type", FLOATS + INTEGERS)
def test_a_fill_converts_as_a_write_does(queue, channel_type):
    color = np.array([0.3, -1e5, 1e5, -0.7] if channel_type in FLOATS else [3, -200, 2**32, 300])
    image = queue.empty_image(
        (2, 3, 4), oracle.dtype_of(channel_type), normalized="norm" in channel_type
    )
    queue.fill(image, color)
    assert (image.numpy() == oracle.encode(color, "rgba", channel_type)).all()


def test_an_image_over_an_array_shares_its_memory(queue):
    array = queue.zeros((3, 5), "f4")
    queue.fill(queue.as_image(array)[1:, 2:4], 7)
    assert array.numpy().tolist() == [[0] * 5] + [[0, 0, 7, 7, 0]] * 2


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "error", "cause"),
    [
        ((4, 4, 3), "u1", {}, sf.InvalidError, "1, 2 or 4 channels"),
        ((4, 4), "f8", {}, sf.InvalidError, "channel type 'float64'"),
        ((4, 0), "u1", {}, sf.InvalidError, "none of them empty"),
        ((1, 40000), "u1", {}, sf.InvalidError, "32768 x 32768 x 1 pixels"),
        ((4, 4), "u1", {"order": "rg"}, sf.InvalidError, "does not have 1 channels"),
        ((4, 4), "u1", {"type": "cube"}, sf.InvalidError, "expected one of image1d"),
        ((4, 4, 4), "f4", {"order": "bgra"}, sf.UnsupportedError, "bgra with the type float32"),
    ],
)
def test_a_bad_image_is_refused(queue, shape, dtype, options, error, cause):
    with pytest.raises(error, match=cause):
        queue.empty_image(shape, dtype, **options)


def test_wrong_arguments_are_refused(subject, queue):
    image = subject("image2d", "srgba", "unorm8")
    colors, places = queue.empty(4, "f4"), queue.zeros(4, "i4")
    for name, arguments, cause in [
        ("load_f", [colors, colors, places], "'in'.*expected a specfold.Image"),
        ("load_f", [colors, queue.empty_image(4, "u1", "image1d"), places], "is an image1d"),
        ("pick_f", [colors, image.image, 0, places], "'how'.*expected a specfold.Sampler"),
        ("store_f", [image.image, colors, places], "cannot write srgba"),
        ("load_f", [colors], "takes 3 arguments"),
    ]:
        with pytest.raises(sf.ArgumentError, match=cause):
            queue.launch(image.kernels[name], arguments, 1)
    with pytest.raises(sf.InvalidError, match="overlap"):
        queue.copy(image.image[:4, :4], image.image[3:7, 3:7])
    with pytest.raises(sf.InvalidError, match="the array holds"):
        queue.copy(image.image, np.zeros((11, 37), "u1"))


def test_reflection_and_pickling():
    source = sf.load_source("kernel void k(read_only image3d_t image, sampler_t how) {}")
    image, sampler = source.kernels["k"].parameters
    assert (image.kind, image.type, image.written) == ("image", "image3d", False)
    assert sampler.kind == "sampler"
    copy = pickle.loads(pickle.dumps(sf.Sampler("repeat", "linear", normalized=True)))
    assert (copy.addressing, copy.filter, copy.normalized) == ("repeat", "linear", True)
