"""OpenCL C and SPIR-V assembly as input."""

import os
import shutil
import signal

import numpy as np
import pytest

import specfold as sf

STORE = "kernel void store(global int* out) { *out = VALUE; }\n"
NAMED = {
    "bool": (True, False),
    "char": (-5, 100),
    "uchar": (200, 0),
    "short": (-300, 301),
    "ushort": (60000, 1),
    "int": (0, -7),
    "uint": (4000000000, 5),
    "long": (-(2**40), 2**41),
    "ulong": (2**50, 3),
    "half": (0.5, -2.25),
    "float": (1.5, 1e10),
    "double": (0.1, -1e300),
}


def stored(source, values=None):
    queue = sf.Queue("cpu")
    out = queue.zeros(1, np.int32)
    queue.launch(source.build(queue.device, values or {})["store"], [out], 1)
    return out.numpy()[0]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_named_constants_of_every_type(level):
    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable", "#include <specfold/constant.h>"]
    lines += [f"SPECFOLD_CONSTANT({t}, my_{t}, {str(v[0]).lower()});" for t, v in NAMED.items()]
    lines += [
        "kernel void echo(global double* out) {",
        *(f"*out++ = my_{t}();" for t in NAMED),
        "}",
    ]
    [module] = sf.load_source("\n".join(lines), [level]).split()
    source = sf.load(module.binary)  # The names must be in the SPIR-V itself.
    assert [c.name for c in source.constants] == [f"my_{t}" for t in NAMED]

    queue = sf.Queue("cpu")
    out = queue.zeros(len(NAMED), np.float64)
    for column, values in enumerate([{}, {f"my_{t}": v[1] for t, v in NAMED.items()}]):
        queue.launch(source.build(queue.device, values)["echo"], [out], 1)
        assert out.numpy().tolist() == [v[column] for v in NAMED.values()]


def test_a_named_constant_can_choose_its_id():
    text = "#include <specfold/constant.h>\nSPECFOLD_CONSTANT_WITH_ID(7, int, size, 2 * 3);\n"
    source = sf.load_source(text + STORE, ["-DVALUE=size()", "-Wall", "-Werror"])
    assert [stored(source, values) for values in ({}, {7: 1}, {"size": 2})] == [6, 1, 2]


@pytest.mark.parametrize(
    ("options", "version"),
    [([], 120), (["-cl-std=CL1.2"], 120), (["-cl-std=CL2.0"], 200), (["-cl-std=CL3.0"], 300)],
)
def test_language_versions(options, version):
    assert stored(sf.load_source(STORE, [*options, "-DVALUE=__OPENCL_C_VERSION__"])) == version


@pytest.mark.parametrize(
    "options",
    [
        ["-DVALUE=A+B", "-D", "A=1", "-DB=2"],
        ["-D VALUE=A+B  -DA=1 -cl-mad-enable -D B=2 -w"],
        ["-DVALUE=(5 - 2)", "-cl-opt-disable", "-g"],
        ['-DVALUE=9 -UVALUE -DVALUE=sizeof(" -")'],
    ],
)
def test_options_come_apart_or_together(options):
    assert stored(sf.load_source(STORE, options)) == 3


@pytest.mark.parametrize("option", ["-cl-std=CL9", "-o", "-create-library", "-Wp,-M", "@a", "-D"])
def test_a_bad_option_is_named(option):
    with pytest.raises(sf.InvalidError, match=option):
        sf.load_source(STORE, [option])


def test_include_files():
    files = {"a/first.h": '#include "second.h"', "a/second.h": "#define VALUE 4"}
    assert stored(sf.load_source('#include "a/first.h"\n' + STORE, include_files=files)) == 4
    for name in ("../up.h", "/root.h", "", "folder/"):
        with pytest.raises(sf.InvalidError, match="relative name"):
            sf.load_source(STORE, include_files={name: ""})


def test_the_log_has_the_name_and_the_line(tmp_path):
    path = tmp_path / "my kernel.cl"
    path.write_text("#define VALUE 1\n#warning mind this\n" + STORE)
    for _ in ("compiled", "cached"):
        assert sf.load(path).log.startswith("my kernel.cl:2:2: warning: mind this")
    path.write_text("\n\n" + STORE)
    with pytest.raises(sf.BuildError, match=r"my kernel.cl:3:\d+: error: .*'VALUE'"):
        sf.load(path)


def test_files_as_editors_save_them(tmp_path):
    folder = tmp_path / 'mes "noyaux" -é $HOME'
    (folder / "en têtes").mkdir(parents=True)
    text = '// Größe → 大\n#include "near.h"\n#include <far.h>\n#define VALUE \\\n NEAR + FAR\n'
    files = {"-k.CL": text + STORE, "near.h": "#define NEAR 1\n", "en têtes/far.h": "#define FAR 2"}
    for name, contents in files.items():
        (folder / name).write_text(contents, "utf-8-sig", newline="\r\n")
    assert stored(sf.load(folder / "-k.CL", ["-I", str(folder / "en têtes")])) == 3


def test_a_changed_or_hidden_header_is_never_stale(tmp_path):
    path, library = tmp_path / "k.cl", tmp_path / "library"
    library.mkdir()
    path.write_text('#include "value.h"\n' + STORE)
    for value, folder in enumerate([library, library, tmp_path]):
        (folder / "value.h").write_text(f"#define VALUE {value}")
        assert stored(sf.load(path, [f"-I{library}"])) == value


@pytest.mark.skipif(not shutil.which("clang-22"), reason="clang-22 is not installed")
def test_a_source_is_compiled_once_wherever_it_lies(tmp_path, monkeypatch):
    runs, clang = tmp_path / "runs", tmp_path / "clang"
    clang.write_text(f'#!/bin/sh\necho >> "{runs}"\nexec clang-22 "$@"\n')
    clang.chmod(0o700)
    monkeypatch.setenv("SPECFOLD_CLANG", str(clang))
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "value.h").write_text("#define VALUE 8")
        (tmp_path / name / "k.cl").write_text('#include "value.h"\n' + STORE)
        assert stored(sf.load(tmp_path / name / "k.cl")) == 8
    assert len(runs.read_text()) == (2 if os.environ["SPECFOLD_CACHE"] == "off" else 1)


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("SPECFOLD_CLANG", "no-such-clang")
    with pytest.raises(sf.UnsupportedError, match="no-such-clang"):
        sf.load_source(STORE)


def test_a_host_may_ignore_its_children():
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert stored(sf.load_source(STORE, ["-DVALUE=77"])) == 77
        with pytest.raises(sf.BuildError, match="VALUE"):
            sf.load_source(STORE)
    finally:
        signal.signal(signal.SIGCHLD, previous)
