"""A sample of the differential tester's cases. Every device must agree with the kernels as C."""

import contextlib
from dataclasses import replace

import pytest
from differential import inexact, markup, oracle
from differential.cases import BATCH, OPTIONS, generate, optimization_level, source_of
from differential.tester import Tester

BATCHES = [2, 3]  # The second is compiled at -O0.


@pytest.fixture(scope="module")
def compiler():
    return oracle.Compiler()


@pytest.fixture
def check(device, opencl, compiler):
    def check(cases, level=2, patience=30, variants=False):
        [module] = opencl(source_of(cases), level, OPTIONS).to_spirv()
        with contextlib.closing(
            Tester([device.id], compiler, patience, variants=variants)
        ) as tester:
            return tester.check(cases, module.binary)

    return check


def with_statement(case, opencl, c):
    """The case with a last statement that the device and the oracle read differently."""
    body = case.marked.removesuffix("}\n")
    return replace(case, marked=f"{body}{markup.either(opencl, c)}\n}}\n")


@pytest.mark.parametrize("batch", BATCHES)
def test_generated_kernels_agree(device, check, batch):
    seeds = range(batch * BATCH, (batch + 1) * BATCH)
    level = optimization_level(seeds[0])
    if level == 0 and device.driver_version.startswith("Portable Computing Language"):
        pytest.skip("PoCL miscompiles unoptimized barriers that only some groups reach")
    tally = check([generate(seed) for seed in seeds], level)
    faults = tally.details()
    assert not faults, "\n".join([*faults, "See: python -m differential reduce CASE"])
    assert device.backend != "cpu" or tally.counts["vectorized"] >= 0.7 * BATCH


def test_large_cases_reach_the_code_for_large_launches(device, check):
    if device.backend == "opencl":
        pytest.skip("a driver has its own code generator")
    cases = [case for case in map(generate, range(4 * BATCH, 7 * BATCH)) if case.launch.is_large]
    tally = check(cases)
    assert not tally.details()
    for path in ["streamed", "prefetched"] if device.backend == "cpu" else ["coarsened"]:
        assert tally.counts[path] > 0


def test_each_variant_of_generated_kernels_agrees(device, check):
    if device.backend == "opencl":
        pytest.skip("a driver's code has no variants")
    assert not check([generate(seed) for seed in range(1, BATCH, 6)], variants=True).details()


@pytest.mark.parametrize("seed", [*range(5), 86])  # The last stores a square root of a NaN.
def test_each_variant_of_inexact_kernels_has_the_same_bits(device, seed):
    if device.backend == "opencl":
        pytest.skip("a driver's code has no variants")
    fault, variants = inexact.check(device.id, seed)
    assert fault is None
    assert variants > 0


def test_checked_runs_find_no_fault_in_generated_kernels(device, compiler, monkeypatch):
    if device.backend == "opencl":
        pytest.skip("another driver's kernels are not checked")
    monkeypatch.setenv("SPECFOLD_CHECK", "all")
    cases = [case for case in map(generate, range(0, BATCH, 2)) if not case.launch.is_large]
    with contextlib.closing(Tester([device.id], compiler, 60)) as tester:
        assert not tester.check(cases).details()


def test_a_wrong_value_and_a_hang_are_findings_and_the_run_goes_on(device, check):
    if device.backend != "cpu":
        pytest.skip("a kernel that never ends would hold up the device's other tests")
    wrong = with_statement(generate(1), "result[me] += 1;", "")
    endless = with_statement(generate(2), "for (volatile int going = 1; going;);", "")
    tally = check([wrong, endless, generate(3)], patience=1.5)
    assert [seed for seed, _, _ in tally.findings] == [1, 2]
    assert tally.findings[0][2].startswith("result[")
    assert tally.findings[1][2] == "hung"
    assert tally.counts["general"] == 3
