"""Whatever a module asks for is honoured, changes no result, or is refused by name."""

import numpy as np
import pytest
from instructions.kernels import spirv_module
from sycl_files import encode_array
from test_initializers import load_ir, result

import specfold as sf

PAIR = "%pair = OpTypeStruct %i8 %i32\n%both = OpConstantNull %pair\n%row = OpTypeArray %i32 %c2"
BODY = """
    %zero = OpCompositeExtract %i32 %both 1
    %junk = OpUndef %row
    %sum = OpIAdd %i32 %zero %c5
    OpStore %p0 %sum {access}"""


@pytest.fixture
def demanding(tmp_path):
    def demanding(decorations="", header="", access=""):
        path = tmp_path / "demanding.spvasm"
        parts = {"header": header, "decorations": decorations, "declarations": PAIR}
        path.write_text(spirv_module(BODY.format(access=access), parameters=["%i32"], **parts))
        return sf.load(path)

    return demanding


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        ({"decorations": "OpExecutionMode %test SubgroupsPerWorkgroup 2"}, "SubgroupsPerWorkgroup"),
        ({"decorations": "OpExecutionMode %test FloatingPointModeALTINTEL 32"}, "ModeALTINTEL"),
        ({"decorations": "OpExecutionMode %test RoundingModeRTZ 32"}, "RoundingModeRTZ"),
        ({"decorations": "OpExecutionMode %test DenormFlushToZero 32"}, "DenormFlushToZero"),
        ({"decorations": "OpExecutionMode %test !9999"}, "execution mode 9999"),
        ({"decorations": "OpDecorate %test FunctionRoundingModeINTEL 32 RTZ"}, "FunctionRounding"),
        ({"decorations": "OpDecorate %test FunctionDenormModeINTEL 32 FlushToZero"}, "Denorm"),
        ({"decorations": "OpDecorate %sum !6170 !0"}, "FPMaxError"),
        ({"decorations": "OpDecorate %sum !9999"}, "decoration 9999"),
        ({"decorations": "OpDecorate %row ArrayStride 16"}, "ArrayStride"),
        ({"decorations": "OpMemberDecorate %pair 1 Offset 8"}, "Offset"),
        ({"decorations": "OpMemberDecorate %pair 1 Volatile"}, "Volatile on a member"),
        ({"header": "OpCapability !9999"}, "capability 9999"),
        ({"header": "OpCapability VulkanMemoryModel"}, "VulkanMemoryModel"),
        ({"header": 'OpExtension "SPV_NEW_meaning"'}, "SPV_NEW_meaning"),
        ({"access": "MakePointerAvailable %c1"}, "MakePointerAvailable"),
        ({"access": "!0x4000"}, "memory operand 0x4000"),
    ],
)
def test_a_demand_of_spirv_is_refused_by_name(demanding, queue, parts, name):
    with pytest.raises(sf.UnsupportedError, match=name):
        result(queue, demanding(**parts).build(queue.device)["test"])


@pytest.mark.parametrize(
    "parts",
    [
        {"decorations": "OpExecutionMode %test LocalSizeHint 8 1 1"},
        {"decorations": "OpExecutionMode %test DenormPreserve 32"},
        {"decorations": "OpExecutionMode %test Finalizer"},
        {"decorations": "OpDecorate %test FunctionRoundingModeINTEL 32 RTE"},
        {"decorations": 'OpDecorate %sum UserSemantic "note"'},
        {"decorations": "OpDecorate %row ArrayStride 4\nOpMemberDecorate %pair 1 Offset 4"},
        {"header": 'OpCapability Pipes\nOpExtension "SPV_INTEL_cache_controls"'},
        {"access": "Aligned|Nontemporal 4"},
    ],
)
def test_what_changes_no_result_is_accepted(demanding, parts):
    assert result(sf.Queue("cpu"), demanding(**parts).build("cpu")["test"]) == [5]


def test_a_volatile_pointer_makes_its_accesses_volatile(spvasm):
    def ptx(decorations):
        body = "%at = OpPtrAccessChain %i32_global %p0 %i\n%v = OpLoad %i32 %at\nOpStore %p1 %v"
        text = spirv_module(body, parameters=["%i32", "%i32"], decorations=decorations)
        return spvasm(text).compile("test", target="cuda:sm_80", emit="llvm")

    assert "volatile" not in ptx("")
    assert "load volatile" in ptx("OpDecorate %p0 Volatile")
    assert "store volatile" not in ptx("OpDecorate %p0 Volatile")


TWO_KERNELS = """
@box = {storage} addrspace(1) global i32 0
define internal spir_func void @store(ptr addrspace(1) %out) {attribute} {{
  %v = load i32, ptr addrspace(1) @box {on_load}
  store i32 %v, ptr addrspace(1) %out
  ret void
}}
define spir_kernel void @picky(ptr addrspace(1) %out) {metadata} {{
  call spir_func void @store(ptr addrspace(1) %out)
  ret void
}}
define spir_kernel void @plain(ptr addrspace(1) %out) {{
  store i32 5, ptr addrspace(1) %out
  ret void
}}
{more}
"""


def two_kernels(folder, **parts):
    empty = dict.fromkeys(["storage", "attribute", "on_load", "metadata", "more"], "")
    return load_ir(folder, TWO_KERNELS.format(**empty | parts))


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        ({"attribute": '"sycl-floating-point-control"="8"'}, "sycl-floating-point-control"),
        ({"attribute": '"sycl-new-meaning"'}, "sycl-new-meaning"),
        ({"metadata": "!new_meaning !{}"}, "new_meaning"),
        ({"storage": "thread_local"}, "thread-local"),
        ({"on_load": ", !spirv.Decorations !{!{i32 39, i32 1}}"}, "FPRoundingMode"),
        ({"more": "!spirv.ExecutionMode = !{!0}\n!0 = !{ptr @picky, i32 4463, i32 32}"}, "RTZ"),
    ],
)
def test_a_demand_of_llvm_ir_is_refused_and_spoils_no_neighbour(tmp_path, queue, parts, name):
    bundle = two_kernels(tmp_path, **parts).build(queue.device)
    with pytest.raises(sf.UnsupportedError, match=name):
        result(queue, bundle["picky"])
    assert result(queue, bundle["plain"]) == [5]


def test_an_execution_mode_in_llvm_ir_is_honoured(tmp_path):
    more = "!spirv.ExecutionMode = !{!0}\n!0 = !{ptr @picky, i32 17, i32 4, i32 2, i32 1}"
    assert two_kernels(tmp_path, more=more).kernels["picky"].required_group_size == (4, 2, 1)


def with_properties(folder, text):
    [module] = two_kernels(folder).to_spirv()
    (folder / "image.spv").write_bytes(module.binary)
    (folder / "image.prop").write_text(text)
    return sf.load(folder / "image.spv").build("cpu")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("[SYCL/virtual functions]\nuses-virtual-functions-set=1|1\n", "virtual functions"),
        ("[SYCL/new meaning]\nkey=1|1\n", "new meaning"),
        ("[SYCL/misc properties]\nisEsimdImage=1|1\n", "isEsimdImage"),
    ],
)
def test_a_property_is_refused_by_name(tmp_path, text, name):
    with pytest.raises(sf.UnsupportedError, match=name):
        result(sf.Queue("cpu"), with_properties(tmp_path, text)["plain"])


@pytest.mark.parametrize("in_image", [False, True])
def test_a_device_global_runs_only_with_image_scope(tmp_path, in_image):
    fields = encode_array(np.uint32([4, in_image]).tobytes())
    bundle = with_properties(tmp_path, f"[SYCL/device globals]\nbox=2|{fields}\n")
    assert result(sf.Queue("cpu"), bundle["plain"]) == [5]
    assert ("device_global" in bundle.log) != in_image


@pytest.mark.parametrize(("members", "runs"), [("%i32", True), ("%i32_global %i32", False)])
def test_a_device_global_is_known_without_its_property_file(tmp_path, members, runs):
    host_access = 6188
    text = spirv_module(
        "%first = OpBitcast %i32_global %box\n%v = OpLoad %i32 %first\nOpStore %p0 %v",
        parameters=["%i32"],
        decorations=f'OpDecorate %box !{host_access} !3 "box"',
        declarations=f"""
            %class = OpTypeStruct {members}
            %pointer = OpTypePointer CrossWorkgroup %class
            %box = OpVariable %pointer CrossWorkgroup""",
    )
    (tmp_path / "bare.spvasm").write_text(text)
    assert ("device_global" in sf.load(tmp_path / "bare.spvasm").build("cpu").log) != runs


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_assembly_has_any_line_ending(tmp_path, end):
    text = spirv_module('; a "comment\nOpStore %p0 %c5 ; another', parameters=["%i32"])
    path = tmp_path / "module.spvasm"
    path.write_bytes(text.replace("\n", end).encode())
    assert result(sf.Queue("cpu"), sf.load(path).build("cpu")["test"]) == [5]
    path.write_bytes(end.join(["; first", "OpCapability Kernel", "OpNonsense"]).encode())
    with pytest.raises(sf.InvalidError, match="line 3"):
        sf.load(path)
