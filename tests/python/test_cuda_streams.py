"""CUDA's rules on streams and captured graphs, with CuPy as the other library."""

import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import specfold as sf

SOURCE = """
kernel void add(global int* data, int amount) { data[get_global_id(0)] += amount; }
kernel void hold(volatile global int* flag) { while (*flag == 0) {} }
"""


@pytest.fixture
def cupy(device):
    if device.backend != "cuda":
        pytest.skip("this is not an NVIDIA GPU")
    return pytest.importorskip("cupy")


@pytest.fixture
def kernels(opencl, cupy, queue):
    bundle, one = opencl(SOURCE).build(queue.device), queue.to_device(np.ones(1, np.int32))
    queue.launch(bundle["add"], [one, 0], 1)
    queue.launch(bundle["hold"], [one], 1).wait()
    return bundle


@pytest.fixture
def stream(cupy):
    return cupy.cuda.Stream(non_blocking=True)


@pytest.fixture
def capture(cupy, stream):
    """`with capture() as graphs` leaves the graph in that list."""

    @contextlib.contextmanager
    def capture():
        graphs = []
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            yield graphs
        finally:
            graphs.append(stream.end_capture())

    return capture


@pytest.fixture
def held(kernels):
    @contextlib.contextmanager
    def held(queue):
        flag = queue.zeros(1, np.int32, kind="host")
        on_host = np.asarray(flag)
        try:
            yield queue.launch(kernels["hold"], [flag], 1)
        finally:
            on_host[0] = 1

    return held


def test_a_long_capture_that_compiles_and_allocates(opencl, queue, stream, capture):
    ours = sf.Queue(stream=stream, profiling=True)
    data, beside = ours.zeros(1 << 24, np.int32), queue.zeros(1, np.int32)
    with capture() as graphs:
        add = opencl(SOURCE).build(queue.device)["add"]
        for _ in range(1500):
            ours.launch(add, [data, 1], 1)
            queue.launch(add, [beside, 1], 1)
        assert beside.numpy()[0] == 1500
        queue.empty(54_321, np.uint8)
    for _ in range(2):
        graphs[0].launch(stream)
    assert data[:1].numpy()[0] == 3000


def test_a_graph_keeps_what_its_commands_use(opencl, device, stream, capture):
    ours = sf.Queue(stream=stream)
    out = ours.zeros(3000, np.uint8)
    with capture() as graphs:
        temporary = ours.empty(3000, np.uint8)
        ours.fill(temporary, b"\1\2\3")
        ours.launch(opencl(SOURCE).build(device)["add"], [temporary.view(np.int32), 0], 750)
        ours.copy(out, temporary)
    del temporary
    ours.wait()
    gc.collect()
    other = ours.empty(3000, np.uint8)
    ours.fill(other, b"\7\10\11")
    graphs[0].launch(stream)
    assert out.numpy().tobytes() == b"\1\2\3" * 1000
    assert other.numpy().tobytes() == b"\7\10\11" * 1000


def test_events_from_before_a_capture(queue, kernels, stream, capture, held):
    ours = sf.Queue(stream=stream)
    data = ours.zeros(1, np.int32)
    kept = ours.launch(kernels["add"], [data, 1], 1)
    with held(queue) as outside:
        with capture() as graphs:
            ours.launch(kernels["add"], [data, 1], 1, after=[kept, outside])
        graphs[0].launch(stream)
        assert not ours.wait(0.02)
    assert kept.wait(60)
    assert data.numpy()[0] == 2


def test_a_capture_forks_to_another_queue_and_joins(queue, kernels, stream, capture):
    ours = sf.Queue(stream=stream)
    data = ours.zeros(1, np.int32)
    with capture() as graphs:
        event = ours.launch(kernels["add"], [data, 1], 1)
        ours.barrier(queue.launch(kernels["add"], [data, 10], 1, after=event))
    for _ in range(2):
        graphs[0].launch(stream)
    assert data.numpy()[0] == 22


def test_waiting_within_a_capture_is_refused_and_spoils_nothing(kernels, stream, capture):
    ours, user = sf.Queue(stream=stream), sf.UserEvent()
    data = ours.zeros(1, np.int32)
    with capture() as graphs:
        event = ours.launch(kernels["add"], [data, 1], 1)
        assert not event.is_complete
        for wait in (event.wait, ours.wait, lambda: ours.barrier(user)):
            with pytest.raises(sf.InvalidError, match="captured"):
                wait()
        sf.Queue(stream=stream).launch(kernels["add"], [data, 1], 1)
    graphs[0].launch(stream)
    assert data.numpy()[0] == 2


@pytest.mark.usefixtures("cupy")
@pytest.mark.parametrize("block", ["queue.launch(hold, [flag], 1)", "shared.barrier(user)"])
def test_a_kernel_that_has_run_once_launches_while_the_device_is_held(python, block):
    script = f"""
        import sys
        import numpy as np
        import specfold as sf

        queue, shared, user = sf.Queue("cuda"), sf.Queue("cuda"), sf.UserEvent()
        assert shared.native_handle
        bundle = sf.load_source(sys.argv[1]).build(queue.device)
        add, hold = bundle["add"], bundle["hold"]
        data, flag = queue.zeros(1, np.int32), queue.zeros(1, np.int32, kind="host")
        on_host = np.asarray(flag)
        queue.prepare(hold, [flag], 1)

        queue.launch(add, [data, 1], 1)
        {block}
        queue.launch(add, [data, 2], 1)
        on_host[0] = 1
        user.complete()
        assert data.numpy()[0] == 3
    """
    python(script, SOURCE, SPECFOLD_CACHE="off", SPECFOLD_VARIANTS="on")


def test_a_shared_stream_keeps_its_order_behind_host_work(cupy, kernels, stream):
    ours, user, go = sf.Queue(stream=stream), sf.UserEvent(), threading.Event()
    data = ours.zeros(1, np.int32)
    with stream:
        theirs = cupy.from_dlpack(data)
        theirs *= 3  # Loads its code, which waits for the device.
        ours.launch(kernels["add"], [data, 1], 1, after=user)
        ours.host_task(go.wait)
        theirs *= 3
        user.complete()
        assert not stream.done
        go.set()
        assert theirs.get()[0] == 3


def test_a_stream_has_every_command_once_its_handle_is_taken(cupy, queue, kernels):
    data, user = queue.zeros(1, np.int32, kind="host"), sf.UserEvent()
    on_host = np.asarray(data)
    queue.barrier(user)
    for _ in range(100):
        queue.launch(kernels["add"], [data, 1], 1)
    handle = queue.native_handle
    assert cupy.cuda.runtime.streamQuery(handle) != 0
    user.complete()
    cupy.cuda.runtime.streamSynchronize(handle)
    assert on_host[0] == 100


def test_the_per_thread_stream_stays_in_order_across_threads(kernels, held):
    ours = sf.Queue("cuda", stream=2)
    data = ours.zeros(1, np.int32)
    with ThreadPoolExecutor(1) as thread:
        with held(ours):
            event = thread.submit(ours.launch, kernels["add"], [data, 1], 1).result()
            assert not event.wait(0.02)
            assert not thread.submit(ours.wait, 0.02).result()
        assert thread.submit(data.numpy).result()[0] == 1


def test_an_export_orders_streams_and_does_not_wait(cupy, queue, stream, held):
    data, result = queue.zeros(4, np.int32), cupy.zeros(4, cupy.int32)
    with held(queue), stream:
        queue.fill(data, 5)
        result.data.copy_from_device_async(cupy.from_dlpack(data).data, 16, stream)
        assert not stream.done
    stream.synchronize()
    assert result.tolist() == [5] * 4


def test_exported_memory_is_not_reused_under_its_consumer(cupy, queue, stream, held):
    data, result = queue.to_device(np.ones(999, np.int32)), cupy.zeros(999, cupy.int32)
    consumer = sf.Queue(stream=stream)
    with held(consumer), stream:
        result.data.copy_from_device_async(cupy.from_dlpack(data).data, data.nbytes, stream)
        del data
        queue.fill(queue.empty(999, np.int32), 9).wait()
    stream.synchronize()
    assert set(result.tolist()) == {1}
