"""The disk cache, as separate processes see it."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest

import specfold as sf

SOURCE = """
#include "spec.h"
kernel void store(global float* out) { out[get_global_id(0)] = SPEC(float, 0, 1); }
kernel void other(global int* out) { *out = SPEC(int, 1, 1); }
"""

# Each script gets the module's path and a device, and ends by printing its counts.
PRELUDE = """
import json, os, sys
import numpy as np
import specfold as sf

source = sf.load(sys.argv[1])

def run(value, local=8, unread=1, **options):
    queue = sf.Queue(sys.argv[2])
    out = queue.empty(64, np.float32)
    kernel = source.build(queue.device, {0: value, 1: unread}, **options)["store"]
    queue.launch(kernel, [out], 64, local)
    assert out.numpy().tobytes() == np.full(64, value, np.float32).tobytes()

def fork(work):
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def process(python, opencl, tmp_path, cache):
    """process(script) runs in a new process, and gives (disk hits, compilations)."""
    module = tmp_path / "module.spv"
    module.write_bytes(opencl(SOURCE).to_spirv()[0].binary)

    def process(script, device="cpu", **variables):
        script = f"{PRELUDE}\n{script}\nprint(json.dumps(sf.cache_statistics()[1:3]))"
        output = python(script, module, device, **{"SPECFOLD_CACHE": cache} | variables)
        return tuple(json.loads(output))

    return process


def entries(cache):
    return sorted(path for path in cache.glob("entries/*") if len(path.name) == 32)


def test_a_second_process_compiles_nothing(process, cache, device, tmp_path):
    assert process("run(2)", device.id) == (0, 1)
    before = entries(cache)
    assert process("os.chdir('/'); run(2, unread=5)", device.id, TMPDIR=tmp_path) == (1, 0)
    assert entries(cache) == before


def test_whatever_changes_the_code_misses(process):
    assert process("run(0.0)") == (0, 1)
    assert process("run(0.0); run(-0.0); run(0.0, local=16); run(0.0, vector_width=1)") == (1, 3)


def test_devices_do_not_share_entries(process):
    for device in {(d.name, d.driver_version): d for d in sf.devices()}.values():
        assert process("run(2)", device.id) == (0, 1)


def test_another_build_misses(process, tmp_path):
    mapped = {
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    }
    [library] = (Path(path) for path in mapped if "libspecfold" in path)
    copy = Path(shutil.copy(library, tmp_path))
    assert process("run(2)") == (0, 1)
    assert process("run(2)", LD_PRELOAD=copy) == (1, 0)
    with copy.open("r+b") as file:
        build_id_note = b"\x03\0\0\0GNU\0"
        start = file.read(4096).index(build_id_note) + len(build_id_note)
        file.seek(start)
        file.write(b"rebuilt!")
    assert process("run(2)", LD_PRELOAD=copy) == (0, 1)


def test_damaged_entries_are_repaired(process, cache):
    def flip(data, at):
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    damages = [
        lambda data: b"",
        lambda data: data[:20],
        lambda data: data[:-1],
        lambda data: data + b"\0",
        lambda data: flip(data, 8),
        lambda data: flip(data, len(data) // 2),
        lambda data: entries(cache)[-1].read_bytes(),
    ]
    count = len(damages) + 1
    script = f"for value in range({count}): run(value)"
    assert process(script) == (0, count)
    for path, damage in zip(entries(cache), damages, strict=False):
        path.write_bytes(damage(path.read_bytes()))
    entries(cache)[-1].unlink()
    assert process(script) == (0, count)
    assert process(script) == (count, 0)


def test_the_cache_is_private(process, tmp_path):
    process("os.umask(0); run(2)", SPECFOLD_CACHE="", XDG_CACHE_HOME=tmp_path / "xdg")
    created = [tmp_path / "xdg", *(tmp_path / "xdg").rglob("*")]
    assert len(entries(tmp_path / "xdg/specfold")) == 1
    assert {stat.S_IMODE(path.stat().st_mode) for path in created} == {0o700, 0o600}


def test_an_entry_that_others_can_write_is_not_run(process, cache):
    process("run(2)")
    entries(cache)[0].chmod(0o666)
    assert process("run(2)") == (0, 1)


def test_off_writes_nothing(process, tmp_path):
    script = f"os.chdir({str(tmp_path)!r}); run(2)"
    assert process(script, SPECFOLD_CACHE="off", XDG_CACHE_HOME=tmp_path) == (0, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["module.spv"]


def test_the_cap_holds_and_spares_what_is_in_use(process, cache):
    cap = {"SPECFOLD_CACHE_SIZE": "48K"}
    process("run(-1)", **cap)
    for start in range(0, 20, 4):
        assert process(f"for value in (-1, *range({start}, {start + 4})): run(value)", **cap) == (
            1,
            4,
        )
        assert len(entries(cache)) * 4096 <= 48 << 10


@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_costs_only_speed(process, cache, room):
    script = f"""
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
run(2)
"""
    assert process(script) == (0, 1)
    assert [path.name for path in cache.glob("entries/*")] == ["ledger"]


def test_a_read_only_cache_is_still_read(process, cache):
    process("run(2)")
    for path in [cache, *cache.rglob("*")]:
        path.chmod(0o555)
    # Permissions do not bind root. Nor may anyone else pass through its temporary folder.
    script = f"""
os.chdir({str(cache)!r})
if os.geteuid() == 0:
    sf.Queue, os.seteuid(65534)
run(2); run(3)
"""
    assert process(script, SPECFOLD_CACHE=".") == (1, 1)
    assert len(entries(cache)) == 1


def test_a_folder_that_cannot_exist_costs_only_speed(process):
    assert process("run(2)", SPECFOLD_CACHE=Path(os.devnull, "cache")) == (0, 1)


RACE = """
import random, signal, time
rng = random.Random(1)
for first in range(0, 12, 3):
    def work():
        for value in range(first, first + 3):
            run(value)
        sf.cache_statistics()  # Waits for the code behind a draft, which `os._exit` does not.
    def disturb():
        while CLEAR:
            sf.clear_disk_cache()
            time.sleep(0.002)
    racers = [fork(work) for _ in range(16)]
    victims = [*(racers.pop(rng.randrange(len(racers))) for _ in range(5)), fork(disturb)]
    for victim in victims:
        time.sleep(rng.uniform(0, 0.05))
        os.kill(victim, signal.SIGKILL)
        os.waitpid(victim, 0)
    assert [os.waitpid(racer, 0)[1] for racer in racers] == [0] * len(racers)
"""


def test_processes_race_on_a_cold_cache_while_some_are_killed(process):
    process(f"sf.Queue; CLEAR = False\n{RACE}")
    assert process("for value in range(12): run(value)") == (12, 0)


def test_processes_race_while_entries_are_evicted(process):
    process(f"sf.Queue; CLEAR = True\n{RACE}", SPECFOLD_CACHE_SIZE="8K")


def test_showing_and_clearing(process, cache, monkeypatch):
    process("run(1); run(2)")
    (cache / "entries/notes.txt").write_text("not an entry")
    monkeypatch.setenv("SPECFOLD_CACHE", str(cache))
    monkeypatch.setenv("SPECFOLD_CACHE_SIZE", "3M")
    assert sf.disk_cache_info() == (cache, 2, 8192, 3 << 20)
    sf.clear_disk_cache()
    assert [path.name for path in cache.glob("entries/*")] == ["notes.txt"]
    monkeypatch.setenv("SPECFOLD_CACHE_SIZE", "3 MB")
    with pytest.raises(sf.InvalidError, match="SPECFOLD_CACHE_SIZE"):
        sf.disk_cache_info()


def test_fresh_and_cached_code_give_the_same_bytes(python, cache, device):
    script = """
        import hashlib, sys
        import numpy as np
        import specfold as sf

        queue = sf.Queue(sys.argv[2])
        inputs = [queue.to_device(x) for x in np.random.default_rng(0).random((3, 1024), "f") + 1]
        out = queue.zeros(1024, np.float32)
        queue.launch(sf.load(sys.argv[1]).build(queue.device)["options"], [out, *inputs], 1024)
        print(hashlib.sha256(out.numpy()).hexdigest(), sf.cache_statistics().disk_hits)
    """
    module = Path(__file__).parents[2] / "bench/kernels/options.spv"
    off, cold, warm = (
        python(script, module, device.id, SPECFOLD_CACHE=folder).split()
        for folder in ("off", cache, cache)
    )
    assert off == cold == [warm[0], "0"]
    assert warm[1] == "1"


def test_evicted_code_is_freed(process):
    script = """
def code_pages():
    sf.cache_statistics()  # Waits for the code behind a draft.
    lines = [line.split() for line in open("/proc/self/maps")]
    spans = [line[0].split("-") for line in lines if line[1] == "r-xp" and len(line) == 5]
    return sum(int(end, 16) - int(start, 16) for start, end in spans) // 4096

for value in range(300):
    run(value, vector_width=1)
full = code_pages()
for value in range(300, 350):
    run(value, vector_width=1)
assert 0 < code_pages() == full
run(349, vector_width=1)
run(0, vector_width=1)
"""
    assert process(script) == (1, 350)
