"""What users stored with a release opens in this one."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sycl_files import FIXTURES

import specfold as sf
from specfold.tuned.identity import Fingerprints, Identity
from specfold.tuning.problem import device_kind

STORED = FIXTURES.parent / "stored" / "4ad8695"


@pytest.fixture(params=["bundle", "pickle"])
def stored(request):
    def stored(name):
        saved = (STORED / f"{name}.{request.param}").read_bytes()
        if request.param == "pickle":
            return pickle.loads(saved)
        return sf.InputBundle(sf._core.deserialize(saved))

    return stored


def echo(queue, kernel, count, dtype=np.float64):
    out = queue.zeros(count, dtype)
    queue.launch(kernel, [out], 1)
    return out.numpy().tolist()


@pytest.mark.parametrize("name", ["source", "joined"])
def test_a_bundle_of_opencl_c_keeps_its_code_names_and_values(queue, stored, name):
    source = stored(name)
    assert source.get_specialization_constant("step") == 4
    assert [p.name for p in source.kernels["scale"].parameters] == ["out", "in", "by"]
    data, out = np.arange(64, dtype=np.float32) * 3, queue.zeros(64, np.int32)
    queue.launch(source.build(queue.device)["scale"], [out, queue.to_device(data), (5, 100)], 64)
    expected = (data * 0.5).astype(np.int32) % np.resize([2, 3, 5, 7], 64) + 20 + 100
    np.testing.assert_array_equal(out.numpy(), expected)


@pytest.mark.parametrize("name", ["sycl", "joined"])
def test_a_sycl_bundle_keeps_its_composite(queue, stored, name):
    bundle = stored(name).build(queue.device)
    assert echo(queue, bundle["Nested"], 8) == [7, -3, 2.5, 4, 5, 6, 0, 3]


def test_an_emulated_bundle_stays_emulated(queue, stored):
    source = stored("emulated")
    assert not source.native_specialization_constant
    assert echo(queue, source.build(queue.device)["Scalars"], 4) == [-9, 1, -7, 0.25]


def test_a_refused_kernel_spoils_no_other(queue, stored):
    bundle = stored("joined").build(queue.device)
    assert echo(queue, bundle["plain"], 1, np.int32) == [5]
    with pytest.raises(sf.Error, match="picture"):
        queue.launch(bundle["picture"], [0, queue.zeros(1, np.int32)], 1)


def as_tuned_here(name, folder):
    """A copy of a results file that names this machine's processor, and its searches."""
    document = json.loads((STORED / name).read_text())
    for search in document["searches"]:
        search["device"] = device_kind(sf.Device("cpu"))
    path = folder / name
    path.write_text(json.dumps(document))
    return path, document


def winner(search):
    return min(search["trials"], key=lambda t: (not t["final"], np.median(t["times"] or np.inf)))


@pytest.mark.parametrize(
    ("results", "code"),
    [
        ("tuned_source.json", STORED / "kernels.cl"),
        ("tuned_spirv.json", STORED / "kernels.spv"),
        ("tuned_sycl.json", FIXTURES / "constants.bc"),
    ],
    ids=lambda value: Path(value).name,
)
def test_a_build_finds_the_stored_winner(tmp_path, results, code):
    path, document = as_tuned_here(results, tmp_path)
    [(name, value)] = winner(document["searches"][0])["constants"]
    source = sf.load(code)
    assert source.get_specialization_constant(name) != value
    assert source.build("cpu", tuned=path).get_specialization_constant(name) == value


@pytest.mark.parametrize("kernel", ["sums", "scale", "reduce", "shade"])
def test_each_kernel_of_a_source_is_still_the_one_that_was_tuned(tmp_path, kernel):
    path, document = as_tuned_here("tuned_source.json", tmp_path)
    document["searches"] = [s for s in document["searches"] if s["kernel"] == kernel]
    path.write_text(json.dumps(document))
    assert kernel in sf.load_source((STORED / "kernels.cl").read_text()).build("cpu", tuned=path)


def test_a_changed_kernel_does_not_take_the_stored_winner(tmp_path):
    path, document = as_tuned_here("tuned_source.json", tmp_path)
    path.write_text(json.dumps(document | {"searches": document["searches"][:1]}))
    changed = (STORED / "kernels.cl").read_text().replace("out[i] = total;", "out[i] = -total;")
    with pytest.raises(sf.InvalidError, match="tuned again"):
        sf.load_source(changed).build("cpu", tuned=path)


def test_a_search_outlasts_a_change_of_compiler_but_not_of_source(tmp_path):
    path, document = as_tuned_here("tuned_source.json", tmp_path)
    text, search = (STORED / "kernels.cl").read_text(), document["searches"][0]
    [(name, value)] = winner(search)["constants"]
    search["code"] = "what another version made"
    search["source"] = Identity(Fingerprints(sf.load_source(text)), search["kernel"]).source
    path.write_text(json.dumps(document | {"searches": [search]}))
    built = sf.load(STORED / "kernels.cl").build("cpu", tuned=path)
    assert built.get_specialization_constant(name) == value
    for changed in (sf.load_source(text + "void more() {}"), sf.load_source(text, ["-DOTHER"])):
        with pytest.raises(sf.InvalidError, match="tuned again"):
            changed.build("cpu", tuned=path)
