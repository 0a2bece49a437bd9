"""Checked runs find accesses that are out of bounds, misaligned, forbidden or too late."""

import re
import textwrap

import numpy as np
import pytest
from test_ptx import PTXAS, assemble

import specfold as sf


@pytest.fixture
def checked(device):
    """checked(source, arguments, size, ...) runs kernel `k`, and gives its report or None."""
    if device.backend == "opencl":
        pytest.skip("another driver's kernels are not checked")

    def checked(source, arguments, size, group=None, options=(), **build):
        bundle = sf.load_source(textwrap.dedent(source).lstrip("\n"), options)
        return report_of(
            bundle.build(device, checks="bounds", **build)["k"], arguments, size, group
        )

    return checked


def report_of(kernel, arguments, size, group=None):
    for argument in arguments:
        if isinstance(argument, sf.Array):
            argument.queue.wait()
    try:
        sf.Queue(kernel.device).launch(kernel, arguments, size, group).wait()
    except sf.Error as error:
        assert error.code == "kernel"
        return str(error)
    return None


SHIFT = """
kernel void k(global float* out, global const float* in, int by) {
  const int i = get_global_id(0);
  out[i + by] = in[i];
}
"""


def test_a_report_says_who_did_what_where(queue, checked):
    values = np.arange(100, dtype="f4")
    out = queue.zeros(100, "f4")
    assert checked(SHIFT, [out, queue.to_device(values), 1], 100) == (
        "kernel 'k' has 1 fault:\n"
        "source.cl:3: out of bounds: work-item (99) writes 4 bytes at out[100], "
        "but 'out' has 100 elements (400 bytes)\n"
        "      3 | out[i + by] = in[i];"
    )
    assert out.numpy().tolist() == [0, *values[:-1]]


@pytest.mark.parametrize("width", [0, 1])
@pytest.mark.parametrize("by", [0, -3, 40, 1 << 30])
def test_repeats_are_counted_and_the_rest_is_carried_out(queue, checked, by, width):
    out = queue.zeros(64, "f4")
    report = checked(SHIFT, [out, queue.to_device(np.ones(64, "f4")), by], 64, vector_width=width)
    lost = min(abs(by), 64)
    assert out.numpy().sum() == 64 - lost
    assert report is None if by == 0 else report.endswith(f"({lost} times)")


def test_a_leap_into_another_argument_is_not_carried_out(queue, checked):
    source = "kernel void k(global int* a, global int* b, long at) { b[0] = a[at] + 5; a[at] = 9; }"
    a, b = queue.zeros(4, "i4"), queue.to_device(np.arange(4, dtype="i4"))
    report = checked(source, [a, b, (b.address - a.address) // 4 + 2], 1)
    assert "has 2 faults" in report
    assert b.numpy().tolist() == [5, 1, 2, 3]  # The bad read gave zero.


def test_a_view_reaches_its_whole_allocation(queue, checked):
    whole, ones = queue.zeros(16, "f4"), queue.to_device(np.ones(8, "f4"))
    assert checked(SHIFT, [whole[4:8], ones, -4], 8) is None
    report = checked(SHIFT, [whole[4:8], ones, -5], 8)
    assert "at out[-5], but 'out' has 16 elements (64 bytes), from out[-4] on" in report


FAULTS = {
    "local": (
        "local int t[8]; t[i + n] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[i];",
        "work-item (7) writes 4 bytes at t[8], but 't' has 8 elements",
    ),
    "local argument": ("given[i + n] = 1;", "at given[8], but 'given' has 8 elements"),
    "constant": ("out[i] = table[i + n];", "reads 4 bytes at table[8], but 'table' has 8"),
    "private": (
        "int own[8]; for (int j = 0; j < 8 + n; ++j) own[j] = j; out[i] = own[i];",
        "at own[8], but 'own' has 8 elements",
    ),
    "private at a fixed index": ("int own[2] = {i, n}; out[i] = own[2];", "at own[2]"),
    "in a function": ("out[i] = peek(out, 8 * n);", "reads 4 bytes at out[8]"),
    "by a stepping pointer": (
        "for (global int* p = out; p <= out + 7 + n; ++p) if (i == 0) *p = 1;",
        "work-item (0) writes 4 bytes at out[8]",
    ),
    "by a chosen pointer": ("(i == 3 ? other : out)[4 * n] = 1;", "at other[4]"),
    "atomic": ("atomic_inc(out + i + n);", "writes 4 bytes at out[8]"),
    "partly outside": ("out[i] = vload2(0, other + 2 + n).x;", "but 'other' has 4 elements"),
    "struct copy": ("((global Big*)out)[0] = ((global Big*)other)[n - 1];", "reads 32 bytes"),
    "group copy": (
        "event_t e = async_work_group_copy(given, other, 4 + n, 0); wait_group_events(1, &e);",
        "at other[4]",
    ),
    "by a pointer in an array": (
        "global int* both[2] = {out, other}; both[i == 5][4] = n;",
        "work-item (5) writes 4 bytes at other[4]",
    ),
    "by a private pointer in an array": (
        "int a[4] = {0}, b[8] = {0}; int* both[2] = {b, a}; out[i] = both[n][i / 7 * 4];",
        "work-item (7) reads 4 bytes at a[4]",
    ),
    "misaligned": (
        "if (i == 2) *(global int*)((global char*)out + 4 + n) = 1;",
        "misaligned access: work-item (2) writes 4 bytes at byte 1 of out[1], "
        "which is not aligned to 4 bytes",
    ),
    "misaligned vector": ("*(global int4*)(out + n) = 1;", "not aligned to 16 bytes"),
    "null": ("out[i] = *(n ? (global int*)0 : out);", "reads 4 bytes through a null pointer"),
}


def with_body(body):
    return f"""
    typedef struct {{ int cell[8]; }} Big;
    constant int table[8] = {{1, 2, 3}};
    int peek(global int* from, int at) {{ return from[at]; }}
    kernel void k(global int* out, global int* other, local int* given, int n) {{
      const int i = get_global_id(0);
      {body}
    }}"""


@pytest.mark.parametrize("name", FAULTS)
def test_each_kind_of_object_and_access(queue, checked, name):
    body, expected = FAULTS[name]
    arguments = [queue.zeros(8, "i4"), queue.zeros(4, "i4"), sf.Local(32), 1]
    report = checked(with_body(body), arguments, 8, 8, ["-w"])
    assert "has 1 fault:" in report
    assert expected in report


@pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")
def test_nvidias_assembler_takes_checked_kernels():
    for body, _ in FAULTS.values():
        ptx = sf.load_source(with_body(body), ["-w"]).compile(
            "k", target="cuda:sm_90", checks="bounds"
        )
        assert "record_fault" in ptx
        assert assemble(ptx, "sm_90") == ""


def test_a_null_argument(queue, checked):
    report = checked(SHIFT, [None, queue.zeros(1, "f4"), 2], 1)
    assert "null pointer: work-item (0) writes 4 bytes at out[2], but 'out' is null" in report


def test_only_a_write_that_happens_offends_read_only_memory():
    source = "kernel void k(global int* a, int n) { if (a[0] == n) a[1] = 7; }"
    kernel = sf.load_source(source).build("cpu", checks="bounds")["k"]
    array = np.zeros(2, "i4")
    array.flags.writeable = False
    assert report_of(kernel, [array, 1], 1) is None
    assert "at a[1], but 'a' is read-only" in report_of(kernel, [array, 0], 1)
    assert not array.any()


def test_stored_pointers_are_looked_up_and_may_dangle(device, queue, checked):
    source = "kernel void k(global ulong* table, int at) { ((global int*)table[0])[at] = 1; }"
    kernel = sf.load_source(source).build(device, checks="bounds")["k"]
    target = queue.zeros(10, "i4")
    table = queue.to_device(np.array([target.address + 8], "u8"))
    queue.wait()
    assert report_of(kernel, [table, 7], 1) is None
    assert target.numpy()[9] == 1
    assert "at byte 40 of an allocation, but it has 40 bytes" in report_of(kernel, [table, 8], 1)
    del target
    assert "use after free" in report_of(kernel, [table, 0], 1)


def test_a_failed_launch_fails_what_waits_for_it_and_nothing_else(device, queue, checked):
    kernel = sf.load_source(SHIFT).build(device, checks="bounds")["k"]
    out, ones = queue.zeros(4, "f4"), queue.to_device(np.ones(4, "f4"))
    bad = queue.launch(kernel, [out, ones, 4], 4)
    dependent = queue.launch(kernel, [out, ones, 0], 2, after=[bad])
    queue.launch(kernel, [out, ones, 3], 1).wait()
    for waited_for in dependent, queue:
        with pytest.raises(sf.Error, match="out of bounds"):
            waited_for.wait()
    assert out.numpy().tolist() == [0, 0, 0, 1]


def test_lines_survive_headers_linking_and_program_variables(device, queue, checked):
    library = sf.compile_source(
        '#include "poke.h"\nglobal int calls;\nvoid poke(global int* p) { ++calls; set(p); }',
        ["-cl-std=CL2.0", "-g1"],
        include_files={"poke.h": "\nstatic void set(global int* p) {\n  p[3] = 1;\n}"},
    )
    main = sf.compile_source("void poke(global int*); kernel void k(global int* a) { poke(a); }")
    kernel = sf.link([main, library]).build(device, checks="bounds")["k"]
    report = report_of(kernel, [queue.to_device(np.zeros(3, "i4"))], 1)
    assert "poke.h:3: out of bounds" in report
    assert report.endswith("3 | p[3] = 1;")


def test_a_module_without_lines_is_checked_too(device, queue, checked, opencl):
    kernel = opencl(SHIFT).build(device, checks="bounds")["k"]
    report = report_of(kernel, [queue.zeros(4, "f4"), queue.zeros(4, "f4"), 1], 4)
    assert report.splitlines()[1].startswith(
        "out of bounds: work-item (3) writes 4 bytes at out[4]"
    )


def test_the_environment_asks_for_checks_too(monkeypatch):
    plain = sf.load_source(SHIFT).to_spirv()
    arguments = [np.zeros(4, "f4"), np.zeros(4, "f4"), 1]
    monkeypatch.setenv("SPECFOLD_CHECK", "bounds")
    assert "source.cl:4: out of" in report_of(sf.load_source(SHIFT).build("cpu")["k"], arguments, 4)
    monkeypatch.setenv("SPECFOLD_CHECK", "everything")
    with pytest.raises(sf.InvalidError, match="bounds, races, all"):
        sf.load_source(SHIFT)
    monkeypatch.delenv("SPECFOLD_CHECK")
    assert sf.load_source(SHIFT).to_spirv() == plain


def test_a_check_that_the_device_lacks_is_refused(device):
    with pytest.raises(sf.InvalidError, match="checks must be"):
        sf.load_source(SHIFT).build(device, checks="everything")
    if device.backend != "cpu":
        with pytest.raises(sf.UnsupportedError, match="cannot check for races"):
            sf.load_source(SHIFT).build(device, checks="races")


@pytest.mark.parametrize("short", [0, 23, 24, 29])
def test_each_of_many_parameters_has_its_own_bounds(checked, queue, short):
    names = [f"p{number}" for number in range(30)]
    source = f"""kernel void k({", ".join(f"global int* {name}" for name in names)}) {{
      {" ".join(f"{name}[get_global_id(0)] = 1;" for name in names)}
    }}"""
    arrays = [queue.zeros(3 if number == short else 4, "i4") for number in range(30)]
    assert re.findall(r"at (p\d+)\[3\]", checked(source, arrays, 4)) == [names[short]]


def test_images_and_program_variables_beside_a_fault(checked, queue):
    source = """
    global int count = 7;
    kernel void k(global int* out, read_only image2d_t in) {
      out[get_global_id(0)] = read_imagei(in, (int2)(get_global_id(0), 0)).x + atomic_or(&count, 1);
    }"""
    out, image = queue.zeros(3, "i4"), queue.to_image(np.int32([[1, 2, 3, 4]]))
    assert "writes 4 bytes at out[3]" in checked(source, [out, image], 4, options=["-cl-std=CL3.0"])
    assert out.numpy().tolist() == [8, 9, 10]


@pytest.mark.parametrize(("index", "is_inside"), [(-3, False), (-2, True), (61, True), (62, False)])
def test_a_gather_at_the_ends_of_an_allocation(checked, queue, index, is_inside):
    source = """kernel void k(global int* out, global const int* in, global const int* at) {
      out[get_global_id(0)] = in[at[get_global_id(0)]];
    }"""
    at = queue.to_device(np.int32([5] * 40 + [index] + [0] * 23))
    report = checked(source, [queue.zeros(64, "i4"), queue.zeros(64, "i4")[2:], at], 64)
    assert (report is None) == is_inside


def test_pixels_on_the_cpu_need_no_alignment():
    source = """kernel void k(global float4* out, read_only image2d_t in) {
      *out = read_imagef(in, (int2)(1, 0));
    }"""
    queue = sf.Queue("cpu")
    image = queue.as_image(queue.to_device(np.arange(9, dtype="f4"))[1:].reshape(1, 2, 4))
    out = queue.zeros(4, "f4")
    kernel = sf.load_source(source).build("cpu", checks="bounds")["k"]
    assert report_of(kernel, [out, image], 1) is None
    assert out.numpy().tolist() == [5, 6, 7, 8]


def test_lines_come_from_non_semantic_debug_information(device, queue, tmp_path):
    if device.backend == "opencl":
        pytest.skip("another driver's kernels are not checked")
    (tmp_path / "k.spvasm").write_text("""
        OpCapability Addresses
        OpCapability Kernel
        OpExtension "SPV_KHR_non_semantic_info"
        %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %name = OpString "kernel.cpp"
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %line = OpConstant %int 12
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        %file = OpExtInst %void %debug DebugSource %name
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %mark = OpExtInst %void %debug DebugLine %file %line %line %line %line
        %far = OpPtrAccessChain %pointer %out %line
        OpStore %far %line
        OpReturn
        OpFunctionEnd""")
    kernel = sf.load(tmp_path / "k.spvasm").build(device, checks="bounds")["k"]
    assert "kernel.cpp:12: out of bounds" in report_of(kernel, [queue.zeros(4, "i4")], 1)


@pytest.mark.parametrize("faulty", [0, 777_777, (1 << 21) - 1])
def test_one_fault_in_a_large_launch(checked, queue, faulty):
    source = """kernel void k(global int* out, global const int* in, int faulty) {
      const int i = get_global_id(0);
      out[i] = in[i == faulty ? -5 : i] + 1;
    }"""
    values = np.arange(1, (1 << 21) + 1, dtype="i4")
    out = queue.empty(len(values), "i4")
    report = checked(source, [out, queue.to_device(values), faulty], len(values), 256)
    assert f"work-item ({faulty}) reads 4 bytes at in[-5]" in report
    assert "times" not in report
    values[faulty] = 0
    np.testing.assert_array_equal(out.numpy(), values + 1)
