"""A sample of the differential tester's cases. Every device must agree with one-lane CPU code."""

import functools

import pytest
from differential.compare import (
    BATCH,
    ONE_LANE,
    Way,
    difference,
    optimization_level,
    vectorized_ways,
)
from differential.kernels import generate, source_of

BATCHES = 12
DRIVER_BATCHES = 3  # OpenCL drivers take ten times as long to compile.


@functools.cache
def cases_of(batch):
    return [generate(seed) for seed in range(batch * BATCH, (batch + 1) * BATCH)]


@pytest.mark.parametrize("batch", range(BATCHES))
def test_generated_kernels_agree(device, opencl, batch):
    if device.backend == "opencl" and batch % (BATCHES // DRIVER_BATCHES + 1):
        pytest.skip("a driver takes only some of the cases")
    cases = cases_of(batch)
    bundle = opencl(source_of(cases), optimization_level(batch * BATCH), ("-w",))
    faults, vectorized = [], 0
    for launch in (case.launch for case in cases):
        expected, _ = ONE_LANE.run(bundle, launch)
        for way in vectorized_ways(launch.seed) if device.backend == "cpu" else [Way(device.id)]:
            got, width = way.run(bundle, launch)
            vectorized += way == Way("cpu") and width > 1
            if fault := difference(got, expected):
                faults.append(f"case {launch.seed} on {way}: {fault}")
    assert not faults, "\n".join([*faults, "See: python -m differential reduce CASE"])
    assert device.backend != "cpu" or vectorized >= 0.7 * BATCH
