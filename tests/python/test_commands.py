"""User events, host tasks, callbacks, mapping and boxes from Python, and how a script ends."""

import signal
import subprocess
import sys
import textwrap
import threading
import time

import numpy as np
import pytest

import specfold as sf


def test_a_failure_reaches_dependants_only(queue):
    skipped, unrelated, user = queue.zeros(4, "i4"), queue.zeros(4, "i4"), sf.UserEvent()
    held, beside = queue.fill(skipped, 1, after=user), queue.fill(unrelated, 2)
    assert held.status == "queued"
    user.fail("no input")
    with pytest.raises(sf.Error, match="no input"):
        queue.wait()
    assert (held.status, beside.status) == ("failed", "complete")
    assert (skipped.numpy().tolist(), unrelated.numpy().tolist()) == ([0] * 4, [2] * 4)


def test_host_tasks_and_callbacks_run_python(queue):
    data, seen, called = queue.zeros(4, "i4", kind="host"), [], threading.Event()
    on_host = np.asarray(data)
    queue.fill(data, 3)
    task = queue.host_task(lambda: seen.append(on_host.sum()))
    task.when_ended(lambda event: (seen.append(event.status), called.set()))
    assert called.wait(60)
    assert seen == [12, "complete"]


def test_a_start_is_announced_while_the_command_runs(queue):
    seen, called = [], threading.Event()
    task = queue.host_task(lambda: called.wait(60))
    task.when_started(lambda event: (seen.append(event.status), called.set()))
    task.wait()
    assert seen == ["running"]


@pytest.mark.parametrize("read", [sf.Queue.wait, lambda q: np.asarray(q.empty(1, kind="host"))])
def test_a_host_tasks_exception_is_never_lost(queue, read):
    queue.host_task(lambda: 1 / 0)
    with pytest.raises(sf.Error, match="ZeroDivisionError"):
        read(queue)


def test_a_host_task_cannot_wait_for_its_own_queue(queue):
    queue.host_task(queue.zeros(1).numpy)
    with pytest.raises(sf.Error, match="cannot wait for its own queue"):
        queue.wait()


def test_out_of_order(device):
    queue, user = sf.Queue(device, out_of_order=True), sf.UserEvent()
    first, second = queue.zeros(4, "i4"), queue.zeros(4, "i4")
    held = queue.fill(first, 1, after=user)
    assert queue.fill(second, 2).wait(60)
    assert queue.out_of_order and not held.is_complete and not queue.marker().wait(0.01)
    user.complete()
    assert first.numpy().tolist() == [1] * 4


@pytest.mark.parametrize("kind", ["device", "host"])
def test_mapping(queue, kind):
    expected = np.arange(12, dtype=np.float32).reshape(3, 4)
    data = queue.to_device(expected, kind)
    with queue.map(data[1]) as row:
        row *= 2
    with queue.map(data[2], "overwrite") as row:
        row[:] = 7
    expected[1], expected[2] = 2 * expected[1], 7
    mapping = queue.map(data, "read")
    assert np.array_equal(mapping.numpy(), expected)
    assert not mapping.numpy().flags.writeable
    mapping.unmap()
    with pytest.raises(sf.InvalidError, match="has been unmapped"):
        mapping.numpy()


@pytest.mark.parametrize("route", ["on the device", "to it", "from it"])
def test_boxes_agree_with_numpy(queue, route):
    random = np.random.default_rng(5)
    for _ in range(60):
        shape = random.integers(0, 6, random.integers(1, 4))
        margins = random.integers(0, 2, (4, len(shape))) * random.integers(1, 4)
        to, start = margins[:2]
        source = random.integers(1, 999, shape + start + margins[2], np.int16)
        expected = np.zeros(shape + to + margins[3], np.int16)
        target = expected.copy() if route == "from it" else queue.to_device(expected)
        origin = source if route == "to it" else queue.to_device(source)
        queue.copy_box(target, origin, shape, to=to, start=start)
        expected[tuple(map(slice, to, to + shape))] = source[
            tuple(map(slice, start, start + shape))
        ]
        assert np.array_equal(np.asarray(target), expected)
    with pytest.raises(sf.InvalidError, match="not within"):
        queue.copy_box(queue.zeros((2, 2)), queue.zeros((2, 2)), (2, 2), to=(0, 1))


def test_a_script_ends_after_its_host_code_and_despite_unset_events(python):
    script = """
        import time, specfold as sf
        queue, user = sf.Queue("cpu"), sf.UserEvent()
        queue.host_task(lambda: time.sleep(0.1)).when_ended(lambda event: print(event.status))
        queue.host_task(lambda: print("never"), after=user)
    """
    assert python(script) == "complete\n"


BLOCKING = {
    "asarray": "launch(queue); np.asarray(flag)",
    "memoryview": "launch(queue); memoryview(flag)",
    "dlpack": "launch(queue); np.from_dlpack(flag)",
    "mapping": "launch(queue); queue.map(flag).numpy()",
    "user event": "user = sf.UserEvent(); queue.barrier(user); queue.wait()",
    "host task at exit": "launch(queue); queue.host_task(print)",
    "launches": "while True: launch(queue)",
    "destructor": "launch(sf.Queue('cpu')); time.sleep(0); print('went on')",
    "handled": "def f():\n own = sf.Queue('cpu'); launch(own); own.wait()\n"
    "try: f()\nexcept KeyboardInterrupt: pass",
}


@pytest.mark.parametrize("call", BLOCKING)
def test_ctrl_c_ends_whatever_blocks(opencl, tmp_path, call):
    module = tmp_path / "module.spv"
    source = opencl("kernel void endless(volatile global int* flag) { while (!*flag) {} }")
    module.write_bytes(source.to_spirv()[0].binary)
    script = textwrap.dedent("""
        import signal, sys, time, numpy as np, specfold as sf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        queue = sf.Queue("cpu")
        flag, kernel = queue.zeros(1, "i4"), sf.load(sys.argv[1]).build("cpu")["endless"]
        launch = lambda on: on.launch(kernel, [flag], 1)
        queue.prepare(kernel, [flag], 1)
        print(flush=True)
    """)
    command = [sys.executable, "-c", script + BLOCKING[call], module]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.2)
            child.send_signal(signal.SIGINT)
            printed, errors = child.communicate(timeout=30)
        finally:
            child.kill()
    assert b"went on" not in printed
    assert (b"KeyboardInterrupt" in errors) == (call != "handled")
