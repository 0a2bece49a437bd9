"""The `specfold` command."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import specfold as sf

PROGRAM = Path(sf.__file__).parent / "bin" / "specfold"
ROOT = Path(__file__).parents[2]
SYCL = ROOT / "tests/fixtures/sycl/expected"
SOURCE = """
#include <specfold/constant.h>
SPECFOLD_CONSTANT(float, gain, 0.1f);
SPECFOLD_CONSTANT_WITH_ID(3, int, shift, -2);
typedef struct { char tag; float weight; } Record;

kernel void scale(global float* out, global const float* in, float bias) {
  size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  out[i] = in[i] * gain() + bias;
}
kernel void add(global int* data, int2 more, Record record, local int* spare, global int* none) {
  *spare = more.x * more.y + record.tag + record.weight + (none == 0);
  data[get_global_id(0)] += *spare + shift();
}
"""


@pytest.fixture
def specfold(tmp_path, opencl, monkeypatch):
    """Runs the command beside k.cl and k.spv; gives stdout, or stderr on failure."""
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SOURCE)
    Path("k.spv").write_bytes(opencl(SOURCE).to_spirv()[0].binary)

    def specfold(line, *more, status=0):
        done = subprocess.run([PROGRAM, *line.split(), *more], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert status == 0 or done.stdout == ""
        return done.stderr if status else done.stdout

    return specfold


def validate(path):
    if not shutil.which("spirv-val"):
        pytest.skip("spirv-val is not installed")
    subprocess.run(["spirv-val", path], check=True)


def test_devices(specfold):
    sf.devices()  # Its children must find the same drivers afterwards.
    listed, text = json.loads(specfold("devices --json")), specfold("devices")
    assert [device["id"] for device in listed["devices"]] == [d.id for d in sf.devices()]
    for missing in listed["unavailable"]:
        assert missing["reason"] in text
    assert sf.Device("cpu").name in text


def test_inspect(specfold):
    text = specfold("inspect k.spv --set 3=0x10")
    assert "kernel scale\n  0: global f32* out (written)\n  1: global f32* in\n" in text
    assert "constant gain (ID 1000): f32 = 0.1\n  read by scale\n" in text
    assert "constant shift (ID 3): i32 = -2, set to 16\n  read by add\n" in text
    report = json.loads(specfold("inspect k.spv --json --set gain=-inf"))
    assert [p["kind"] for p in report["kernels"][1]["parameters"]][1:3] == ["vector", "struct"]
    assert {c["name"]: c["value"] for c in report["constants"]} == {"shift": -2, "gain": "-inf"}


def test_run(specfold, device):
    data = np.arange(35, dtype=">f4").reshape(5, 7)
    np.save("my input.npy", data)
    line = f"run k.spv -k scale --global 7,5 --set gain=2 -d {device.id} --json out.npy=float32:5x7"
    assert json.loads(specfold(line, "my input.npy", "-0.5"))["outputs"] == ["out.npy"]
    np.testing.assert_array_equal(np.load("out.npy"), np.float32(data * 2 - 0.5), strict=True)


def test_run_takes_every_kind_of_argument(specfold):
    np.save("data.npy", np.int32([1, 2, 3]))
    np.save("record.npy", np.array((5, 6), np.dtype([("tag", "i1"), ("weight", "f4")], align=True)))
    for record in ("5,6.0", "record.npy"):
        line = f"data.npy=data.npy -3,4 {record} local:4 null --global 2 --local 1 --offset 1"
        specfold(f"run k.spv -d cpu --kernel add {line} --set shift=10")
    assert np.load("data.npy").tolist() == [1, 22, 23]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "Usage"),
        ("frobnicate", 2, "frobnicate"),
        ("inspect", 2, "file is required"),
        ("inspect missing.spv", 1, "missing.spv"),
        ("inspect f32.npy", 1, "f32.npy: not a SPIR-V module"),
        ("inspect k.spv --set gain", 2, "NAME=VALUE"),
        ("inspect k.spv --set gain=much", 2, "'much'"),
        ("inspect k.spv --set gian=1", 1, "'gain'"),
        ("inspect k.spv --set shift=4294967296", 1, "does not fit"),
        ("inspect k.spv --set shift=1.5", 1, "expected i32"),
        ("run k.spv --global 4", 2, "scale\n  add"),
        ("run k.spv -k scale --global 4 f32.npy", 1, "takes 3 arguments, not 1"),
        ("run k.spv -k scale --global 1,024", 2, "thousands"),
        ("run k.spv -k scale --global -4", 2, "whole numbers"),
        ("run k.spv -k scale --global 4 --local 3 old.npy=f32.npy f32.npy 0", 1, "divi"),
        ("run k.spv -k scale --global 4 old.npy=float64:4 f32.npy 0", 1, "holds f64"),
        ("run k.spv -k scale --global 4 old.npy=real:4 f32.npy 0", 1, "'real'"),
        ("run k.spv -k scale --global 4 old.npy=f32.npy fortran.npy 0", 1, "Fortran"),
        ("run k.spv -k scale --global 4 old.npy=f32.npy short.npy 0", 1, "15 follow"),
        ("run k.spv -k scale --global 4 old.npy=f32.npy text.npy 0", 1, "other than numbers"),
        ("run k.spv -k scale --global 4 old.npy=f32.npy 1 0", 1, "argument 1 ('in')"),
        ("run k.spv -k scale --global 4 old.npy=f32.npy old.npy=f32.npy 0", 2, "already"),
        ("specialize k.spv -o no/such/k.spv", 1, "no/such/k.spv"),
        ("compile k.spv", 2, "--emit"),
        ("compile k.spv -k scale --emit ptx", 2, "--target"),
        ("compile k.spv -k scale --emit asm --target z80", 1, "'z80'"),
        ("cache burn", 2, "burn"),
    ],
)
def test_mistakes(specfold, line, status, message):
    np.save("f32.npy", np.zeros(4, np.float32))
    np.save("fortran.npy", np.zeros((2, 2), np.float32, order="F"))
    np.save("text.npy", np.array(["a"]))
    Path("short.npy").write_bytes(Path("f32.npy").read_bytes()[:-1])
    Path("old.npy").write_text("kept")
    assert message in specfold(line, status=status)
    assert Path("old.npy").read_text() == "kept"


def test_specialize(specfold):
    specfold("specialize k.spv --set gain=3 -o frozen.spvasm")
    np.save("in.npy", np.float32([1, 2]))
    specfold("run frozen.spvasm -d cpu -k scale --global 2 out.npy=in.npy in.npy 1")
    assert np.load("out.npy").tolist() == [4, 7]
    specfold("specialize k.spv --set gain=3 -o frozen.spv")
    assert len(sf.load("frozen.spv").constants) == 0
    validate("frozen.spv")


def test_split(specfold):
    assert specfold("split k.spv --set shift=5 -o parts").split() == [
        "parts/scale.spv",
        "parts/add.spv",
    ]
    assert [c.name for c in sf.load("parts/scale.spv").constants] == ["gain"]
    assert sf.load("parts/add.spv").get_specialization_constant("shift") == 5
    for path in Path("parts").iterdir():
        validate(path)


@pytest.mark.parametrize(
    "path", [ROOT / "bench/kernels/reduce.spv", *sorted(SYCL.glob("[cg]*.source.native/*.spv"))]
)
def test_outputs_for_other_compilers_modules_are_valid(specfold, path):
    shutil.copy(path, "in.spv")
    files = json.loads(specfold("split in.spv -o parts --json"))["files"]
    assert len(files) == len(sf.load("in.spv").kernels)
    for file in files:
        specfold("specialize -o frozen.spv", file["path"])
        validate(file["path"])
        validate("frozen.spv")


def test_a_kernels_name_stays_text(specfold):
    text = specfold("compile k.spv --emit spvasm")
    text = text.replace('"scale"', '"../a\x1b"').replace('"add"', '"..:a!"')
    Path("odd.spvasm").write_text(text, "utf-8-sig", newline="\r\n")
    assert "kernel ../a\\x1b\n" in specfold("inspect odd.spvasm")
    specfold("split odd.spvasm -o parts")
    assert sorted(path.name for path in Path("parts").iterdir()) == ["___a_.spv", "___a__1.spv"]


def test_compile_opencl_c(specfold):
    Path("my headers").mkdir()
    Path("my headers/name.h").write_text("#define scale NAME")
    Path("k.cl").write_text('#include "name.h"\n' + SOURCE)
    specfold("compile k.cl -o out.spv -DNAME=renamed --options=-cl-std=CL3.0 -I", "my headers")
    assert list(sf.load("out.spv").kernels) == ["renamed", "add"]
    assert "k.cl:1:10: fatal error" in specfold("compile k.cl -o out.spv", status=1)
    validate("out.spv")


def test_compile_to_text(specfold):
    assert "3.000000e+00" in specfold("compile k.spv -k scale --set gain=3 --emit llvm --local 64")
    specfold("compile k.spv -k scale -o out.s")
    assert "specfold_entry:" in Path("out.s").read_text()
    specfold("compile k.spv -k scale --target cuda:sm_90 --set gain=3 --emit ptx -o out.ptx")
    assert ".target sm_90" in Path("out.ptx").read_text()
    assert "0f40400000" in Path("out.ptx").read_text()


def test_cache(specfold, tmp_path, monkeypatch):
    monkeypatch.setenv("SPECFOLD_CACHE", str(tmp_path / "cache"))
    specfold("run k.spv -d cpu -k scale --global 1 a.npy=float32:1 b.npy=float32:1 0")
    assert json.loads(specfold("cache --json"))["entries"] == 1
    assert "entries  0" in specfold("cache clear")
    monkeypatch.setenv("SPECFOLD_CACHE", "off")
    assert "off" in specfold("cache show")
