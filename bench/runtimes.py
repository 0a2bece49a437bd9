"""specfold and its peers behind one interface, and how a command on any of them is timed."""

import ctypes
import statistics
import time

import numpy as np
import workloads


class OpenCL:
    def __init__(self, name):
        import pyopencl as cl

        self.cl = cl
        name, _, kind = name.partition(":")
        platform = next((p for p in cl.get_platforms() if name in p.name), None)
        if platform is None:
            raise LookupError(f"no OpenCL platform has '{name}' in its name")
        # Only specfold's platform has both kinds of device.
        devices = sorted(platform.get_devices(), key=lambda d: bool(d.type & cl.device_type.GPU))
        self.context = cl.Context([devices[-1 if kind == "gpu" else 0]])
        self.queue = cl.CommandQueue(self.context)
        self.wait = self.queue.finish
        self.loader = ctypes.CDLL(cl._cl.__file__)  # Finds whichever loader PyOpenCL links.

    def build(self, work):
        program = self.cl._cl._create_program_with_il(self.context, work.spirv())
        for spec_id, value in work.constants.items():
            status = self.loader.clSetProgramSpecializationConstant(
                ctypes.c_void_p(program.int_ptr),
                spec_id,
                ctypes.c_size_t(value.nbytes),
                value.tobytes(),
            )
            assert status == 0, status
        program.build(b"")
        return self.cl.Kernel(program, work.name)

    def build_source(self, work):
        program = self.cl._cl._Program(self.context, work.source())  # Past PyOpenCL's cache.
        program.build(" ".join(work.macros()).encode())
        return self.cl.Kernel(program, work.name)

    def upload_image(self, pixels):
        cl = self.cl
        channel = cl.channel_type.UNORM_INT8 if pixels.dtype == np.uint8 else cl.channel_type.FLOAT
        form = cl.ImageFormat(cl.channel_order.RGBA, channel)
        size = pixels.shape[-2::-1]
        return cl.create_image(self.context, cl.mem_flags.COPY_HOST_PTR, form, size, hostbuf=pixels)

    def download_image(self, image, like):
        out = np.empty_like(like)
        self.cl.enqueue_copy(self.queue, out, image, origin=(0, 0), region=image.shape)
        return out

    def upload(self, array):
        return self.cl.Buffer(self.context, self.cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def download(self, memory, like):
        out = np.empty_like(like)
        self.cl.enqueue_copy(self.queue, out, memory)
        return out

    def launcher(self, kernel, global_size, local_size, arguments):
        kernel.set_args(*arguments)

        def launch(keeping=arguments):  # A kernel does not keep its buffers.
            self.cl.enqueue_nd_range_kernel(self.queue, kernel, global_size, local_size)

        return launch

    def fill(self, memory, pattern, size):
        self.cl.enqueue_fill_buffer(self.queue, memory, pattern, 0, size)

    def copy(self, to, source):
        self.cl.enqueue_copy(self.queue, to, source)


class Nvrtc:
    def __init__(self, name):
        import cupy

        self.cupy = cupy
        self.upload = cupy.asarray
        self.wait = cupy.cuda.get_current_stream().synchronize

    def build(self, work):
        cuda = self.cupy.cuda
        source = '#include "as_cuda.h"\n' + (work.folder / f"{work.name}.cl").read_text()
        macros = [f"-DSPEC_{spec_id}={value}" for spec_id, value in work.constants.items()]
        program = cuda.nvrtc.createProgram(source, "kernel.cu", [], [])
        target = f"-arch=sm_{cuda.Device().compute_capability}"
        cuda.nvrtc.compileProgram(program, [target, f"-I{workloads.KERNELS}", *macros])
        module = cuda.function.Module()
        module.load(cuda.nvrtc.getCUBIN(program))
        return module.get_function(work.name)

    build_source = build

    def download(self, memory, like):
        return memory.get()

    def launcher(self, kernel, global_size, local_size, arguments):
        grid = tuple(total // group for total, group in zip(global_size, local_size, strict=True))
        arguments = tuple(arguments)
        return lambda: kernel(grid, local_size, arguments)

    def fill(self, memory, pattern, size):
        dtype = "c16" if pattern.size == 16 else f"u{pattern.size}"
        memory.view(dtype).fill(pattern.view(dtype)[0])

    def copy(self, to, source):
        to.data.copy_from_device_async(source.data, source.nbytes)


class Specfold:
    def __init__(self, name):
        import specfold

        self.specfold = specfold
        self.queue = specfold.Queue(name)
        self.wait = self.queue.wait
        self.upload = self.queue.to_device

    def build(self, work):
        return self.specfold.load(work.spirv()).build(self.queue.device, work.constants)[work.name]

    def build_source(self, work):
        source = self.specfold.load_source(work.source(), work.macros())
        return source.build(self.queue.device)[work.name]

    def upload_image(self, pixels):
        return self.queue.to_image(pixels, f"image{pixels.ndim - 1}d")

    def download(self, memory, like):
        return memory.numpy()

    download_image = download

    def launcher(self, kernel, global_size, local_size, arguments):
        return lambda: self.queue.launch(kernel, arguments, global_size, local_size)

    def fill(self, memory, pattern, size):
        self.queue.fill(memory, pattern.tobytes())

    def copy(self, to, source):
        self.queue.copy(to, source)


def open_runtime(selector):
    """`selector` is "specfold:DEVICE", "opencl:PART OF A PLATFORM'S NAME[:gpu]" or "nvrtc"."""
    kind, _, name = selector.partition(":")
    return {"opencl": OpenCL, "nvrtc": Nvrtc, "specfold": Specfold}[kind](name)


def seconds(runtime, action):
    start = time.perf_counter()
    action()
    runtime.wait()
    return time.perf_counter() - start


def median_seconds(runtime, action, runs):
    return statistics.median(seconds(runtime, action) for _ in range(runs))
