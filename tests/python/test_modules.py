"""Loading modules: what is refused, and that one kernel's trouble or cost stays its own."""

import numpy as np
import pytest

import specfold as sf

HEADER = """
OpCapability Addresses
OpCapability Kernel
OpCapability DeviceEnqueue
OpMemoryModel Physical64 OpenCL
"""
TYPES = """
%void = OpTypeVoid
%int = OpTypeInt 32 0
%event = OpTypeDeviceEvent
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer
"""
SHADER = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main"
OpExecutionMode %main OriginUpperLeft
%void = OpTypeVoid
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%entry = OpLabel
OpReturn
OpFunctionEnd
"""


def storing(numbers, extra=None):
    """A module whose kernel `kN` stores N, after the instruction `extra[N]` if there is one."""
    entries = (f'OpEntryPoint Kernel %k{n} "k{n}"\n' for n in numbers)
    constants = (f"%c{n} = OpConstant %int {n}\n" for n in numbers)
    functions = (
        f"""%k{n} = OpFunction %void None %signature
        %out{n} = OpFunctionParameter %pointer
        %entry{n} = OpLabel
        {(extra or {}).get(n, "")}
        OpStore %out{n} %c{n}
        OpReturn
        OpFunctionEnd
        """
        for n in numbers
    )
    return "".join([HEADER, *entries, TYPES, *constants, *functions])


def stored(queue, source, name):
    out = queue.zeros(1, np.int32)
    queue.launch(source.build(queue.device)[name], [out], 1)
    return out.numpy()[0]


@pytest.fixture
def binary(spvasm):
    return spvasm(storing([1, 2])).to_spirv()[0].binary


def test_only_the_kernel_launched_is_compiled(queue, spvasm):
    before = sf.cache_statistics()
    source = spvasm(storing(range(50_000, 51_000)))
    assert len(source.kernels) == 1000
    assert stored(queue, source, "k50777") == 50777
    assert stored(queue, spvasm(storing([50777])), "k50777") == 50777  # The same code.
    after = sf.cache_statistics()
    assert after.misses + after.disk_hits == before.misses + before.disk_hits + 1


def test_an_unsupported_kernel_fails_by_name_and_spares_its_neighbour(queue, spvasm):
    source = spvasm(storing([1, 2], {2: "%made = OpCreateUserEvent %event"}))
    if queue.device.backend != "opencl":  # A driver may have device-side events.
        with pytest.raises(
            sf.UnsupportedError, match=rf"'k2'.*{queue.device.id}.*(UserEvent|DeviceEvent)"
        ):
            stored(queue, source, "k2")
    assert stored(queue, source, "k1") == 1


def test_bytes_and_files_of_either_byte_order(queue, binary, tmp_path):
    swapped = np.frombuffer(binary, np.uint32).byteswap().tobytes()
    path = tmp_path / "it's a $module.spv"
    path.write_bytes(binary)
    for source in (binary, bytearray(swapped), memoryview(binary), path, str(path)):
        assert stored(queue, sf.load(source), "k2") == 2


def test_a_truncated_module_is_refused(binary):
    for size in [0, 3, 4, 19, len(binary) - 8, len(binary) - 4, len(binary) - 1]:
        with pytest.raises(sf.Error) as refusal:
            sf.load(binary[:size])
        assert refusal.value.code in ("invalid", "build")


def test_other_inputs_are_refused_with_the_cause(spvasm, tmp_path):
    for action, cause in [
        (lambda: spvasm(SHADER), "(?i)shader"),
        (lambda: sf.load(b"neither of the two formats at all"), "SPIR-V"),
        (lambda: sf.load(tmp_path / "absent.spv"), "absent.spv"),
        (lambda: sf.load("module.cl", "-O2"), "list of strings"),
    ]:
        with pytest.raises(sf.Error, match=cause):
            action()


def test_unknown_names_list_the_candidates(binary):
    source = sf.load(binary)
    for find in (source.kernels.__getitem__, source.build("cpu").__getitem__):
        with pytest.raises(KeyError, match=r"k3.*k1, k2"):
            find("k3")
    with pytest.raises(sf.InvalidError, match="radius"):
        source.build("cpu", {"radius": 1})
    with pytest.raises(sf.Error, match=r"tpu.*cpu"):
        sf.Queue("tpu")


def test_a_kernel_runs_only_on_the_device_that_it_was_built_for(queue, binary):
    if queue.device.backend == "cpu":
        pytest.skip("it takes a second device")
    with pytest.raises(sf.InvalidError, match="built for cpu"):
        queue.launch(sf.load(binary).build("cpu")["k1"], [None], 1)


def test_joined_bundles(queue, spvasm):
    sources = [spvasm(storing([n])) for n in (1, 2)]
    assert [stored(queue, sf.join(sources), name) for name in ("k1", "k2")] == [1, 2]
    assert list(sf.join(source.build(queue.device) for source in sources)) == ["k1", "k2"]
    with pytest.raises(sf.InvalidError, match="cannot be joined"):
        sf.join([sources[0], sources[1].build(queue.device)])
