"""Queues and events: order, dependencies, times, the GIL and Ctrl-C."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import specfold as sf

SOURCE = """
kernel void advance(global uint* data, uint k) {
  data[get_global_id(0)] = 3 * data[get_global_id(0)] + k;
}
kernel void spin(global uint* out, ulong rounds) {
  uint state = 1;
  for (ulong k = 0; k < rounds; ++k) state = state * state + k;
  out[1] = state;
  out[0] = 1;
}
kernel void await(volatile global int* flag) { while (*flag == 0) {} }
"""
SLOW = 30_000_000


@pytest.fixture(scope="module")
def kernels(opencl, device):
    return opencl(SOURCE).build(device)


@pytest.fixture
def held(opencl):
    """A CPU queue, the event of a kernel that runs until it is let go, and how to let it go."""
    queue, flag = sf.Queue("cpu"), np.zeros(1, np.int32)
    event = queue.launch(opencl(SOURCE).build("cpu")["await"], [flag], (1,))
    yield queue, event, lambda: flag.fill(1)
    flag.fill(1)


@pytest.mark.parametrize("size", [1, 100_000])
def test_commands_run_in_order(queue, kernels, size):
    a, b, expected = queue.zeros(size, np.uint32), queue.empty(size, np.uint32), 0
    for k in range(200):
        if k == 50:
            queue.fill(a, expected := 9)
        queue.launch(kernels["advance"], [a, k], size)
        expected = (3 * expected + k) % 2**32
        if k % 7 == 0:
            queue.copy(b, a)
            a, b = b, a
    assert (a.numpy() == expected).all()


@pytest.mark.parametrize("command", ["launch", "fill", "copy", "barrier"])
def test_a_command_waits_for_another_queues_event(queue, kernels, command):
    other, data, copied = (
        sf.Queue(queue.device),
        queue.zeros(2, np.uint32),
        queue.zeros(2, np.uint32),
    )
    queue.launch(kernels["advance"], [copied, 0], 1).wait()  # Compiles it.
    slow = other.launch(kernels["spin"], [data, SLOW], 1)
    if command == "launch":
        queue.launch(kernels["advance"], [data, 1], 1, after=[slow])
    elif command == "fill":
        queue.fill(data, 4, after=slow)
    elif command == "copy":
        queue.copy(copied, data, after=(sf.Event(), slow))
    else:
        queue.barrier([slow])
    queue.wait()
    assert slow.is_complete
    assert (data.numpy()[0], copied.numpy()[0]) == {"copy": (1, 1), "barrier": (1, 0)}.get(
        command, (4, 0)
    )


def test_a_command_waits_for_an_event_of_the_cpu(queue, held):
    _, event, let_go = held
    data = queue.zeros(1, np.int32)
    threading.Timer(0.05, let_go).start()
    queue.fill(data, 1, after=event).wait()
    assert event.is_complete


def test_profiling_times_are_ordered(device, kernels):
    queue = sf.Queue(device, profiling=True)
    data = queue.zeros(2, np.uint32)
    slow = queue.launch(kernels["spin"], [data, SLOW], 1)
    quick = queue.fill(data, 0)
    assert slow.times.submitted <= slow.times.started < slow.times.ended <= quick.times.ended
    assert slow.times.seconds > 1e-3  # No device does SLOW dependent steps in a millisecond.


def test_times_need_profiling(queue):
    with pytest.raises(sf.Error, match="profiling") as refusal:
        _ = queue.barrier().times
    assert refusal.value.code == "profiling"


def test_an_event_outlives_its_queue(device, kernels):
    data = sf.Queue(device).empty(2, np.uint32)
    assert sf.Queue(device).launch(kernels["spin"], [data, SLOW // 10], 1).wait()
    assert data.numpy()[0] == 1


def test_a_launch_does_not_block_and_a_wait_can_time_out(held):
    queue, event, let_go = held
    assert not event.is_complete
    assert not event.wait(timeout=0.01) and not queue.wait(timeout=0) and not queue.wait(0.06)
    let_go()
    assert queue.wait() and event.is_complete


def test_a_wait_releases_the_gil(held):
    queue, _, let_go = held
    threading.Timer(0.05, let_go).start()
    assert queue.wait(timeout=60)


def test_a_compilation_releases_the_gil(queue, opencl):
    body = "".join(f"x = sin(x) * {k} + out[{k}];" for k in range(30))
    source = opencl(f"""#include "spec.h"
        kernel void long_one(global float* out) {{ float x = SPEC(float, 0, 1); {body} *out = x; }}
    """)
    kernel = source.build(queue.device, {0: time.time() % 1000})["long_one"]
    out, turns, done = queue.zeros(30, np.float32), [], threading.Event()

    def count_turns():
        while not done.wait(0.0005):
            turns.append(None)

    interval, thread = sys.getswitchinterval(), threading.Thread(target=count_turns)
    sys.setswitchinterval(100)  # Only a release of the GIL lets the other thread run.
    try:
        thread.start()
        before = len(turns)
        queue.launch(kernel, [out], 1)
        assert len(turns) > before
    finally:
        done.set()
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("wait", ["queue.wait()", "event.wait()", "flag.numpy()"])
def test_ctrl_c_interrupts_a_wait_and_the_script_ends(opencl, wait):
    script = f"""if True:
        import signal, sys, specfold as sf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        queue = sf.Queue("cpu")
        flag = queue.zeros(1, "i4")
        event = queue.launch(sf.load(sys.stdin.buffer.read()).build("cpu")["await"], [flag], 1)
        print(flush=True)
        {wait}
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdin.write(opencl(SOURCE).to_spirv()[0].binary)
            child.stdin.close()
            child.stdout.readline()
            time.sleep(0.1)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=30) == -signal.SIGINT
            assert b"KeyboardInterrupt" in child.stderr.read()
        finally:
            child.kill()


def test_threads_share_a_queue(queue, kernels):
    arrays = [queue.zeros(64, np.uint32) for _ in range(4)]

    def work(k):
        for _ in range(100):
            queue.launch(kernels["advance"], [arrays[k], k], 64)

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [a.numpy()[-1] for a in arrays] == [k * (3**100 - 1) // 2 % 2**32 for k in range(4)]
