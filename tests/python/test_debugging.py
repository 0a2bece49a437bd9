"""`specfold exec --check`, `--profile` and `--trace`; lines for gdb, perf and NVIDIA's tools."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_exec import PROGRAM
from test_ptx import PTXAS, assemble

import specfold as sf

SOURCE = """typedef struct { float weight; uint tag; } Pair;
float twice(float x) {
  return 2 * x;
}
kernel void scale(global float* out, int by) {
  local float tile[4];
  const size_t i = get_global_id(0);
  Pair pair = {0.5f * i, 4000000000U};
  tile[i % 4] = twice(pair.weight);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 2; ++k) pair.tag += k;
  for (int k = 7; k < 8; ++k)
    out[i * by] = tile[3 - i % 4] + k;
}
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scale.cl").write_text(SOURCE)


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def scale(by=1, options="-w"):
    range_ = ["--global", "8", "--local", "4", "-d", "cpu"]
    return [PROGRAM, "run", "scale.cl", f"--options={options}", *range_, "o.npy=float32:8", str(by)]


def python(script):
    return [sys.executable, "-c", f"import numpy as np, specfold as sf\n{script}"]


def test_check_fails_a_command_that_ignores_its_errors():
    script = """
kernel = sf.load("scale.cl").build("cpu")["scale"]
for _ in range(3):
    try: sf.Queue("cpu").launch(kernel, [np.zeros(7, "f4"), 1], 8, 4).wait()
    except sf.Error: pass"""
    said = run(PROGRAM, "exec", "--check", "--", *python(script), status=1)
    assert said.count("scale.cl:13: out of bounds: work-item (7) writes 4 bytes at out[7]") == 1
    assert "(3 times in 3 launches)" in said
    assert "fault" not in run(PROGRAM, "exec", "--check=bounds", *scale())


def test_check_keeps_the_commands_status():
    run(PROGRAM, "exec", "--check", "sh", "-c", "exit 7", status=7)
    run(PROGRAM, "exec", "--check", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    run(PROGRAM, "exec", "--check", "no-such-command", status=127)
    assert "bounds, races or all" in run(PROGRAM, "exec", "--check=most", "true", status=2)


def test_an_opencl_program_is_held_to_its_sub_buffers_and_flags():
    pytest.importorskip("pyopencl")
    script = """
import pyopencl as cl
context = cl.Context(dev_type=cl.device_type.CPU)
queue, kernel = cl.CommandQueue(context), cl.Program(context, open("scale.cl").read()).build().scale
part = cl.Buffer(context, cl.mem_flags.READ_WRITE, 64).get_sub_region(0, 28)
for buffer in part, cl.Buffer(context, cl.mem_flags.READ_ONLY, 64):
    try: kernel(queue, (8,), (4,), buffer, np.int32(1)).wait()
    except cl.Error: print("the event failed")"""
    said = run(PROGRAM, "exec", "--check", *python(script), status=1)
    assert said.count("the event failed") == 2
    assert "but 'out' has 7 elements (28 bytes)" in said
    assert "but 'out' is read-only" in said


SLOW = """#include <specfold/constant.h>
SPECFOLD_CONSTANT(int, step, 3);
kernel void pick(global int* out, global const int* in) {
  const int i = get_global_id(0);
  out[i] = in[in[i] * step()];
}
kernel void lock(global int* word) {
  while (atomic_cmpxchg(word, 0, 1));
  atomic_xchg(word, 0);
}
"""


def test_the_profile_has_a_row_for_each_kernel_and_the_lines_that_slow_it(device):
    if device.backend == "opencl":
        pytest.skip("another driver tells nothing of its code")
    Path("slow.cl").write_text(SLOW)
    script = f"""
queue = sf.Queue("{device.id}")
bundle = sf.load("slow.cl").build(queue.device, {{"step": 5}})
arrays = [queue.zeros(256, "i4"), queue.to_device(np.zeros(256, "i4"))]
for _ in range(3): queue.launch(bundle["pick"], arrays, 256, 64)
queue.launch(bundle["lock"], arrays[1:], 32, 32)
queue.wait()"""
    said = run(PROGRAM, "exec", "--profile", *python(script))
    time = r"[\d.]+ ms"
    row = rf"^pick +{device.id} +3 +{time} +[\d.]+% +{time} +\d+ (lanes|registers) +step=5"
    assert re.search(row, said, re.M), said
    assert sum(map(float, re.findall(r"([\d.]+)%", said))) == pytest.approx(100, abs=0.3)
    if device.backend == "cpu":
        assert "slow.cl:5: gathers" in said
        assert "slow.cl:8: keeps the kernel one lane wide" in said


def test_the_trace_is_json_whatever_the_names():
    name = 'a"\\\t\n\x1b<b>'
    [module] = sf.load_source("kernel void abcdefghi(global int* a) { *a = 1; }").to_spirv()
    Path("odd.spv").write_bytes(module.binary.replace(b"abcdefghi", name.encode()))
    script = """
queue, bundle = sf.Queue("cpu"), sf.load("odd.spv")
array = queue.zeros(1, "i4")
queue.launch(bundle.build("cpu")[next(iter(bundle.kernels))], [array], 1)
queue.copy(queue.empty(1, "i4"), array).wait()"""
    assert "\x1b" not in run(PROGRAM, "exec", "--profile", "--trace", "t.json", *python(script))
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    spans = {event["cat"]: event for event in events if event["ph"] == "X"}
    assert spans["launch"]["name"] == name
    assert spans["copy"]["args"] == {"bytes": 4}
    assert spans["compile"]["ts"] < spans["launch"]["ts"] <= spans["copy"]["ts"]


def gdb(command, *steps):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    steps = ["set breakpoint pending on", "set debuginfod enabled off", *steps]
    options = [word for step in steps for word in ("-ex", step)]
    return run("gdb", "-nx", "-batch", "-q", *options, "--args", *command)


def test_gdb_stops_steps_and_prints():
    said = gdb(
        scale(options="-g"),
        *["break scale.cl:9 if global_id[0] == 6", "run", "set scheduler-locking on"],
        *["print i", "print pair", "print local_id", "step", "print x", "backtrace 2", "delete"],
        *["tbreak 13 if i == 6", "continue", "print k", "print tile", "print pair.tag", "print by"],
    )
    assert re.findall(r"^\$\d+ = (.*)", said, re.M) == [
        *["6", "{weight = 3, tag = 4000000000}", "{2, 0, 0}", "3"],
        *["7", "{4, 5, 6, 7}", "4000000001", "1"],
    ], said
    assert "tile[i % 4] = twice(pair.weight);" in said
    assert re.search(
        r"#0 +twice \(x=3\) at .*scale.cl:3\n#1 .*scale \(.*by=1\) at .*scale.cl:9", said
    )


@pytest.mark.parametrize("options", ["-g", "-g1"])
def test_gdb_shows_where_a_kernel_crashed(options):
    said = gdb(scale(by=1 << 30, options=options), "run", "backtrace 1")
    assert re.search(r"SIG(SEGV|BUS)(.|\n)*#0 .*scale \(.*\) at .*scale.cl:13", said), said


def test_a_kernel_for_the_debugger_gives_the_same_results(queue):
    out = queue.zeros(8, "f4")
    queue.launch(sf.load("scale.cl", ["-g"]).build(queue.device)["scale"], [out, 1], 8, 4)
    assert out.numpy().tolist() == (np.arange(8).reshape(2, 4)[:, ::-1].ravel() + 7).tolist()


def test_perf_names_a_kernels_lines():
    record = ["perf", "record", "-e", "cpu-clock:u", "-o", "perf.data"]
    if (
        not shutil.which("perf")
        or subprocess.run([*record, "true"], capture_output=True).returncode
    ):
        pytest.skip("perf is not installed, or may not sample here")
    Path("spin.cl").write_text("""kernel void spin(global float* a) {
      float x = *a;
      for (int i = 0; i < 30000000; ++i)
        x = sqrt(x + 2);
      *a = x;
    }""")
    spin = [PROGRAM, "run", "spin.cl", "-d", "cpu", "--global", "1", "o.npy=float32:1"]
    run(*record, PROGRAM, "exec", "-g1", *spin)
    said = run("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol")
    assert re.search(r"% .* spin spin.cl:[34]", said), said


@pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")
@pytest.mark.parametrize("option", ["-g", "-g1"])
def test_ptx_has_lines_only_when_asked(option):
    path = Path("scale.cl").rename('sc"alé.cl')
    assert ".loc" not in sf.load(path).compile("scale", target="cuda:sm_90").replace(".local", "")
    ptx = sf.load(path, [option]).compile("scale", target="cuda:sm_90")
    assert re.search(r'\.file\s+1 ".*sc_al__\.cl"', ptx)
    assert {"3", "10", "13"} <= set(re.findall(r"\.loc\s+1 (\d+)", ptx))
    assert "debug" not in re.search(r"\.target.*", ptx)[0]
    assert assemble(ptx, "sm_90", "-lineinfo") == ""


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="spirv-val is not installed")
@pytest.mark.parametrize("option", ["-g", "-g1"])
def test_spirv_with_lines_is_valid(option):
    bundle = sf.load("scale.cl", [option])
    for module in *bundle.to_spirv(), *bundle.split(), *sf.link([bundle]).to_spirv():
        assert "OpLine" in sf.disassemble(module.binary)
        Path("lines.spv").write_bytes(module.binary)
        run("spirv-val", "lines.spv")
