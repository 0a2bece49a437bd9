"""The tuner, with parameters that are macros of OpenCL C."""

import json

import numpy as np
import pytest

import specfold as sf
from specfold import tuning

N = 64
SOURCE = """
#include <specfold/constant.h>
SPECFOLD_CONSTANT(int, bias, 0);
SPECFOLD_CONSTANT(int, sign, 1);
#ifndef EACH
#define EACH 2  // Elements for each work-item.
#endif
#if EACH == 8
#error too many
#endif
kernel void scale(global int* out) {
  const int x = get_global_id(0);
  for (int k = 0; k < EACH; ++k) out[EACH * x + k] = sign() * (FACTOR) * (EACH * x + k) + bias();
}
"""


@pytest.fixture(autouse=True)
def own_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)


def load(text=SOURCE):
    source = sf.load_source(text, ["-D FACTOR=1"])
    source.set_specialization_constant("bias", 5)
    return source


def tune(source, space, **settings):
    settings |= {"reference": {"out": 3 * np.arange(N) + 5}, "device": "cpu", "repeats": 1}
    return sf.tune(source, "scale", [np.zeros(N, np.int32)], space, f"{N} // EACH", **settings)


def test_macros_are_tuned_beside_constants_and_built_from_the_file(tmp_path):
    results = tmp_path / "results.json"
    space = {"EACH": [4, 8], "FACTOR": [-3], "sign": [-1, 1], "x": [4]}
    result = tune(load(), space, local_size="x", results=results)
    outcomes = {tuple(trial.parameters.values())[:3]: trial.status for trial in result.trials}
    assert outcomes == {
        (2, 1, 1): "wrong",  # The source's own values are the baseline.
        (4, -3, -1): "ok",
        (4, -3, 1): "wrong",
        (8, -3, -1): "failed",
        (8, -3, 1): "failed",
    }
    assert result.best.macros == {"EACH": 4, "FACTOR": -3}
    assert json.loads(results.read_text())["version"] == 1
    assert tuning.load(results)[0].best.macros == result.best.macros

    out = np.zeros(N, np.int32)
    kernel = load().build("cpu", tuned=results)["scale"]
    sf.Queue("cpu").launch(kernel, [out], result.best.global_size).wait()
    np.testing.assert_array_equal(out, 3 * np.arange(N) + 5)
    # With its own macros, this source is the same code.
    with pytest.raises(sf.InvalidError, match="must be tuned again"):
        load(SOURCE.replace("EACH == 8", "EACH == 4")).build("cpu", tuned=results)


def test_a_macro_may_be_text_or_a_formula_and_its_source_a_file(tmp_path):
    (path := tmp_path / "scale.cl").write_text(SOURCE)
    source = sf.load(path, ["-DFACTOR=1"])
    source.set_specialization_constant("bias", 5)
    macros = {"FACTOR": lambda p: f"{p['part']} -EACH"}
    result = tune(source, {"EACH": [1, 2], "part": [4]}, macros=macros)
    assert result.best.macros == {"FACTOR": "4 -EACH", "EACH": 1}


def test_what_cannot_be_a_macro_is_refused():
    with pytest.raises(sf.UnknownNameError, match=r"'FACTR'.*nor is it a macro"):
        tune(load(), {"EACH": [1], "FACTR": [3]})
    binary = sf.load(load().to_spirv()[0].binary)
    with pytest.raises(sf.InvalidError, match="macros need a bundle"):
        tune(binary, {"EACH": [1]}, macros={"FACTOR": 3})
    result = tune(load(), {"EACH": [2], "FACTOR": ['3" -O0 "']})
    assert "without quotes" in result.trials[0].reason
