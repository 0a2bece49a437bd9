"""PyTorch and CuPy arrays on an NVIDIA GPU: same address, owners kept, streams respected."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from test_interop import SOURCE

import specfold as sf

N = 256
DELAY = 10_000_000  # Tens of milliseconds: work that is not waited for has not finished.


def torch_library():
    torch = pytest.importorskip("torch")
    return SimpleNamespace(
        full=lambda value: torch.full((N,), float(value), device="cuda"),
        address=torch.Tensor.data_ptr,
        new_stream=torch.cuda.Stream,
        using=torch.cuda.stream,
        stall=lambda: torch.cuda._sleep(10 * DELAY),
        from_dlpack=torch.from_dlpack,
        from_interface=lambda array: torch.as_tensor(array, device="cuda"),
    )


def cupy_library():
    cupy = pytest.importorskip("cupy")
    code = (
        'extern "C" __global__ void stall() { for (int k = 0; k < 50; ++k) __nanosleep(1000000); }'
    )
    stall = cupy.RawKernel(code, "stall")
    return SimpleNamespace(
        full=lambda value: cupy.full(N, value, cupy.float32),
        address=lambda array: array.data.ptr,
        new_stream=lambda: cupy.cuda.Stream(non_blocking=True),
        using=lambda stream: stream,
        stall=lambda: stall((1,), (1,), ()),
        from_dlpack=cupy.from_dlpack,
        from_interface=cupy.asarray,
    )


class OnlyInterface:
    def __init__(self, inner):
        self.inner, self.__cuda_array_interface__ = inner, inner.__cuda_array_interface__


@pytest.fixture
def scale(opencl):
    """scale(queue, out, x) queues out = 3 * x, and returns the addresses that the kernel saw."""
    source = opencl(SOURCE)
    if not any(device.backend == "cuda" for device in sf.devices()):
        pytest.skip("there is no NVIDIA GPU")
    kernel, setup = source.build("cuda", {0: 3})["scale"], sf.Queue("cuda")
    addresses = setup.empty(3, np.uint64)

    def scale(queue, out, x, delay=0):
        queue.launch(kernel, [out, x, addresses, delay], N)
        return addresses[:2]

    scale(setup, setup.empty(N, np.float32), setup.empty(N, np.float32))  # Compiles it.
    setup.wait()
    return scale


@pytest.fixture(params=[torch_library, cupy_library], ids=["torch", "cupy"])
def library(request, scale):
    library = request.param()
    library.stall()
    x = library.full(0)
    x += 1  # The first use of an operation waits for the whole device, which would hide a race.
    (x + 1).tolist()
    return library


def test_a_queue_on_the_librarys_stream(library, scale):
    stream = library.new_stream()
    queue = sf.Queue(stream=stream)
    with library.using(stream):
        out, x = library.full(0), library.full(1)
        library.stall()
        x += 1
        addresses = scale(queue, out, x, DELAY)
        assert (out + 1).tolist() == [7] * N
    assert addresses.numpy().tolist() == [library.address(out), library.address(x)]


def test_the_producers_pending_work_comes_first(library, scale):
    queue = sf.Queue("cuda")
    out = queue.zeros(N, np.float32)
    with library.using(library.new_stream()):
        x = library.full(1)
        library.stall()
        x += 1
        scale(queue, out, x)
    assert (out.numpy() == 6).all()


def test_the_stream_of_a_cuda_array_interface_comes_first(scale):
    cupy, queue = cupy_library(), sf.Queue("cuda")
    out = queue.zeros(N, np.float32)
    with cupy.new_stream():
        x = cupy.full(1)
        cupy.stall()
        x += 1
        scale(queue, out, OnlyInterface(x))
    assert (out.numpy() == 6).all()


@pytest.mark.parametrize("protocol", ["from_dlpack", "from_interface"])
def test_an_export_follows_our_pending_work_and_keeps_the_memory(library, scale, protocol):
    queue = sf.Queue("cuda")
    ours = queue.zeros(N, np.float32)
    address = ours.address
    with library.using(library.new_stream()):
        scale(queue, ours, queue.to_device(np.ones(N, np.float32)), DELAY)
        theirs = getattr(library, protocol)(
            OnlyInterface(ours) if "interface" in protocol else ours
        )
        assert (library.address(theirs), (theirs + 1).tolist()) == (address, [4] * N)
        del ours
        gc.collect()
        queue.zeros(N, np.float32).numpy()
        assert theirs.tolist() == [3] * N


def test_a_temporary_is_not_reused_while_the_kernel_needs_it(library, scale):
    queue = sf.Queue("cuda")
    out = queue.zeros(N, np.float32)
    scale(queue, out, library.full(2), DELAY)
    others = [library.full(-1) for _ in range(4)]
    assert (out.numpy() == 6).all() and others[0].tolist() == [-1] * N


def test_refusals_name_the_parameter(library, scale, opencl):
    queue, x = sf.Queue("cuda"), library.full(1)
    for wrong, cause in [
        (x[::2], "contiguous"),
        (OnlyInterface(x[::2]), "contiguous"),
        (np.ones(N, np.float32), "cannot reach"),
    ]:
        with pytest.raises(sf.ArgumentError, match=f"'in'.*{cause}"):
            scale(queue, x, wrong)
    with pytest.raises(sf.ArgumentError, match=r"'out'.*cannot reach"):
        sf.Queue("cpu").launch(opencl(SOURCE).build("cpu")["scale"], [x, None, None, 0], N)
