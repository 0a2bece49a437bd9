import numpy as np
import pytest

from .drivers import judge, skip_if_lacking
from .kernels import PRAGMAS, opencl_kernel, padded, spirv_kernel
from .values import Expected


@pytest.fixture(autouse=True)
def quiet_numpy():
    """Overflows and NaNs are what these tests are about."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(autouse=True)
def known_driver_faults(request):
    if "device" in request.fixturenames:
        skip_if_lacking(request.getfixturevalue("device"), request.node.name)


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def build(request, device, opencl):
    """build(source, *options) gives an ExecutableBundle of OpenCL C 3.0."""

    def build(source, *options):
        text = source if source.startswith(PRAGMAS) else PRAGMAS + source
        return opencl(text, request.param, ("-cl-std=CL3.0", *options)).build(device)

    return build


def as_expected(results):
    return {
        text: result if isinstance(result, Expected) else Expected(result)
        for text, result in results.items()
    }


def compare(queue, kernel, inputs, results, group):
    outputs = [
        queue.zeros(padded(result.values).shape, result.dtype) for result in results.values()
    ]
    arrays = [queue.to_device(padded(array)) for array in inputs.values()]
    queue.launch(kernel, [*arrays, *outputs], outputs[0].shape[0], group)

    faults = {}
    for (text, result), output in zip(results.items(), outputs, strict=True):
        actual = output.numpy()[tuple(map(slice, result.values.shape))]
        rows = np.nonzero(result.wrong(actual))[0]
        if len(rows):
            row = rows[0]
            given = ", ".join(f"{name}={array[row]}" for name, array in inputs.items())
            faults[text] = (
                f"{text}: {len(rows)} wrong; in row {row}, {given} gave {actual[row]}, "
                f"not {result.values[row]}"
            )
    judge(queue.device, faults)


@pytest.fixture
def check(queue, build):
    """check(inputs, {OpenCL C expression: expected}) runs one work-item for each row."""

    def check(inputs, results, preamble="", variables="", group=None, options=()):
        results = as_expected(results)
        kernel = build(opencl_kernel(inputs, results, preamble, variables), *options)["test"]
        compare(queue, kernel, inputs, results, group)

    return check


@pytest.fixture
def check_assembly(queue, spvasm):
    """As `check`, for what no compiler at hand emits."""

    def check_assembly(inputs, results, group=None, **parts):
        results = as_expected(results)
        kernel = spvasm(spirv_kernel(inputs, results, **parts)).build(queue.device)["test"]
        compare(queue, kernel, inputs, results, group)

    return check_assembly
