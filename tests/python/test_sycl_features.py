"""A wide SYCL program: its device code on our devices, and all of it through `icpx -B`."""

import shutil
import subprocess

import numpy as np
import pytest
from instructions.drivers import driver_of
from sycl_files import DROP_IN, FIXTURES

import specfold as sf

N = np.arange(64)
GROUPS = N.reshape(4, 16)


def shapes(members=(1, 2, 3, 4, 5, 6, 7, 2, 3, 1, 2, 3, 4), table=(8, 9, *[0] * 18)):
    return N + np.concatenate([members, np.resize(table, 51)])


def maths():
    fraction, exponent = np.frexp(N)
    squares = N**2 + 1 + (N / 2) ** 2 + 4
    return np.exp(N / 64) + squares + fraction + exponent + N.clip(3, 9) + np.rint(N / 2)


def bits(n):
    return [
        n.bit_count() + [2, 3, 5, 7, 11][n % 5],
        n + (n >= 32),
        ((n << 32 | n) >> n % 32 & 0xFFFFFFFF) >> 16,
        n % 40 in (3, 7),
    ][n % 4]


EXPECTED = {
    "Shapes": shapes(),
    "Tiles": GROUPS[:, ::-1],
    "Maths": maths(),
    "Bits": [bits(n) for n in range(64)],
    "Collectives": GROUPS.cumsum(1) - GROUPS + GROUPS[:, 2:3] + (GROUPS == 20).any(1)[:, None],
    "Atomics": GROUPS.sum(1).repeat(16),
    "Copies": np.roll(GROUPS, -1, 1),
    "Asserts": N + 1,
}


def run(queue, kernel):
    out = queue.zeros(64, np.float32)
    queue.launch(kernel, [out, queue.to_device(N.astype(np.float32))], 64, 16)
    return out.numpy()


@pytest.fixture(scope="module", params=["features.bc", "features_O0.bc"])
def features(request):
    return sf.load(FIXTURES / request.param)


@pytest.mark.parametrize("name", EXPECTED)
def test_kernels_match_numpy(queue, features, name, request):
    if driver_of(queue.device) == "PoCL":
        if name in ("Maths", "Asserts"):
            pytest.skip("PoCL lacks the C functions that DPC++ leaves as imports")
        if name == "Copies" and "O0" in request.node.name:
            pytest.skip("PoCL crashes on an event in a struct, in DPC++'s own SPIR-V too")
    result = run(queue, features.build(queue.device)[name])
    np.testing.assert_allclose(result, np.ravel(EXPECTED[name]), rtol=1e-6)


def test_packed_aligned_derived_and_vector_constants(queue, features):
    members, table = range(20, 33), range(100, 120)
    values = {"packed": members[:3], "spaced": members[3:6], "derived": members[6:9]}
    values |= {"lanes": members[9:], "tuning::table": table}
    result = run(queue, features.build(queue.device, values)["Shapes"])
    assert result.tolist() == shapes(members, table).tolist()


def command(*words, folder):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    if not shutil.which("icpx"):
        pytest.skip("icpx is not on the path")
    folder = tmp_path_factory.mktemp("icpx")
    for source, *flags in ("drop_in.cpp", "-O2"), ("features.cpp", "-O1", "-g"):
        command(
            "icpx", "-fsycl", "-fp-model=precise", *flags, "-c", FIXTURES / source, folder=folder
        )
    return folder


@pytest.mark.parametrize("split", ["per_kernel", "per_source", "off"])
def test_drop_in_for_icpx(objects, split):
    flags = ["-fsycl", f"-fsycl-device-code-split={split}", "-B", DROP_IN, "-v"]
    log = command("icpx", *flags, "drop_in.o", "features.o", "-o", split, folder=objects).stderr
    assert str(DROP_IN / "sycl-post-link") in log

    output = command(objects / split, folder=objects).stdout
    defaults, values, total, *results = (
        [float(word) for word in line.split()] for line in output.splitlines()
    )
    assert defaults == [3, 1, 2, 1, 0.5, 1, 2, 1, 4, 5]
    assert values == [-9, 0, 7, -3, 2.5, 4, 5, 0, -1, 1 << 20]
    assert total == [5 * N.sum()]
    for result, expected in zip(results, EXPECTED.values(), strict=True):
        np.testing.assert_allclose(result, np.ravel(expected), rtol=1e-6)
