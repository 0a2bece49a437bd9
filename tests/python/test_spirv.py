"""Reflection, splitting and freezing of SPIR-V, and the limits on it."""

import math
import operator
import struct
from pathlib import Path

import numpy as np
import pytest

import specfold as sf

ROOT = Path(__file__).parents[2]
HEADER = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int8
OpCapability Int64
OpCapability Float64
OpMemoryModel Physical64 OpenCL
"""
TYPES = """
%void = OpTypeVoid
%bool = OpTypeBool
%i8 = OpTypeInt 8 0
%i32 = OpTypeInt 32 0
%i64 = OpTypeInt 64 0
%f32 = OpTypeFloat 32
%f64 = OpTypeFloat 64
%v2 = OpTypeVector %i32 2
%b2 = OpTypeVector %bool 2
%pair = OpTypeStruct %i8 %v2
%to_i64 = OpTypePointer CrossWorkgroup %i64
%signature = OpTypeFunction %void %to_i64
%zero = OpConstant %i32 0
%one = OpConstant %i32 1
"""


def module_text(declarations, body="", decorations=""):
    return f"""{HEADER} OpEntryPoint Kernel %main "main" {decorations} {TYPES} {declarations}
        %main = OpFunction %void None %signature
        %out = OpFunctionParameter %to_i64
        %entry = OpLabel {body}
        OpReturn
        OpFunctionEnd"""


def evaluator(spvasm, operand_type, expressions):
    """Each expression leaves an i64 in %r, from the constants %a and %b; %t and %u are spare."""
    lines = [f"%a = OpSpecConstant {operand_type} 1", f"%b = OpSpecConstant {operand_type} 1"]
    body = ""
    for n, expression in enumerate(expressions):
        for step in expression.split(";"):
            for name in ("%r ", "%t ", "%u "):
                step = (step + " ").replace(name, f"{name.strip()}{n} ")
            lines.append(step if "Op" in step else step.replace("=", "= OpSpecConstantOp"))
        lines.append(f"%at{n} = OpConstant %i64 {n}")
        body += f"\n%p{n} = OpPtrAccessChain %to_i64 %out %at{n}\nOpStore %p{n} %r{n}"
    decorations = "OpDecorate %a SpecId 0 OpDecorate %b SpecId 1"
    source = spvasm(module_text("\n".join(lines), body, decorations))

    def evaluate(a, b):
        [frozen] = source.specialize({0: a, 1: b})
        assert "OpSpecConstant" not in sf.disassemble(frozen.binary)
        queue = sf.Queue("cpu")
        out = queue.zeros(len(expressions), np.int64)
        queue.launch(sf.load(frozen.binary).build(queue.device)["main"], [out], 1)
        return dict(zip(expressions, out.numpy().tolist(), strict=True))

    return evaluate


def unsigned(function):
    return lambda a, b: function(a % 2**32, b % 2**32)


def test_integer_expressions(spvasm):
    arithmetic = {
        "IAdd": operator.add,
        "ISub": operator.sub,
        "IMul": operator.mul,
        "SDiv": lambda a, b: math.trunc(a / b),
        "SRem": lambda a, b: int(math.fmod(a, b)),
        "SMod": operator.mod,
        "UDiv": unsigned(operator.floordiv),
        "UMod": unsigned(operator.mod),
        "BitwiseAnd": operator.and_,
        "BitwiseOr": operator.or_,
        "BitwiseXor": operator.xor,
    }
    comparisons = {"IEqual": operator.eq, "INotEqual": operator.ne}
    orders = {"LessThan": operator.lt, "LessThanEqual": operator.le}
    orders |= {"GreaterThan": operator.gt, "GreaterThanEqual": operator.ge}
    for name, test in orders.items():
        comparisons |= {f"S{name}": test, f"U{name}": unsigned(test)}
    of_bool = "%u = %i32 Select %t %one %zero; %r = %i64 UConvert %u"
    cases = {f"%t = %i32 {name} %a %b": function for name, function in arithmetic.items()} | {
        "%t = %i32 SNegate %a": lambda a, b: -a,
        "%t = %i32 Not %a": lambda a, b: ~a,
        "%t = %i32 ShiftLeftLogical %a %one": lambda a, b: a << 1,
        "%t = %i32 ShiftRightLogical %a %one": unsigned(lambda a, b: a >> 1),
        "%t = %i32 ShiftRightArithmetic %a %one": lambda a, b: a >> 1,
        "%u = %i8 UConvert %a; %t = %i32 SConvert %u": lambda a, b: (a + 128) % 256 - 128,
    }
    cases = {f"{text}; %r = %i64 UConvert %t": function for text, function in cases.items()}
    cases |= {f"%t = %bool {name} %a %b; {of_bool}": test for name, test in comparisons.items()}
    evaluate = evaluator(spvasm, "%i32", list(cases))
    for a, b in [(7, 2), (-7, 2), (7, -2), (-7, -7), (2**31 - 1, 200), (-(2**31), 3)]:
        assert evaluate(a, b) == {text: function(a, b) % 2**32 for text, function in cases.items()}


def test_float_expressions(spvasm):
    operations = {"FAdd": np.add, "FSub": np.subtract, "FMul": np.multiply, "FDiv": np.divide}
    operations |= {"FRem": np.fmod, "FMod": np.mod}
    cases = {f"%t = %f32 {name} %a %b": function for name, function in operations.items()} | {
        "%t = %f32 FNegate %a": lambda a, b: -a,
        "%u = %i32 ConvertFToS %a; %t = %f32 ConvertSToF %u": lambda a, b: int(a),
        "%u = %i64 ConvertFToU %b; %t = %f32 ConvertUToF %u": lambda a, b: int(b),
    }
    suffix = "; %u2 = %f64 FConvert %t; %r = %i64 Bitcast %u2"
    texts = [text + suffix.replace("%u2", f"%wide{n}") for n, text in enumerate(cases)]
    evaluate = evaluator(spvasm, "%f32", texts)
    for a, b in np.float32([(0.1, 3), (-7.5, 2.25), (1e-40, 1e10), (16777216, 1)]):
        expected = np.float64([function(a, b) for function in cases.values()]).view(np.int64)
        assert list(evaluate(a, b).values()) == expected.tolist()


def test_composite_expressions(spvasm):
    def vector(x, y):
        return x + (y << 32)

    both = "%t = OpSpecConstantComposite %v2 %a %b; "
    cases = {
        both + "%u = %v2 IMul %t %t; %r = %i64 Bitcast %u": vector(9, 25),
        both + "%u = %v2 VectorShuffle %t %t 3 0; %r = %i64 Bitcast %u": vector(5, 3),
        both + "%u = %v2 CompositeInsert %one %t 0; %r = %i64 Bitcast %u": vector(1, 5),
        both + "%u = %i32 CompositeExtract %t 1; %r = %i64 UConvert %u": 5,
        both + "%k = OpConstantComposite %v2 %one %one; %s = %v2 ShiftLeftLogical %k %t;"
        "%m = OpSpecConstantComposite %v2 %b %b; %c = %b2 IEqual %t %m;"
        "%u = %v2 Select %c %s %t; %r = %i64 Bitcast %u": vector(3, 32),
        "%null = OpConstantNull %pair; %t = %pair CompositeInsert %b %null 1 1;"
        "%u = %v2 CompositeExtract %t 1; %r = %i64 Bitcast %u": vector(0, 5),
    }
    assert evaluator(spvasm, "%i32", list(cases))(3, 5) == cases


@pytest.mark.parametrize("minor", range(7))
@pytest.mark.parametrize("order", "<>")
def test_every_version_in_either_byte_order(minor, order):
    words = np.fromfile(ROOT / "bench/kernels/triad.spv", "<u4")
    words[1] = 0x10000 + (minor << 8)
    [module] = sf.load(words.astype(f"{order}u4").tobytes()).split()
    assert module.binary[4:8] == bytes([0, minor, 1, 0])
    assert len(sf.load(module.binary).kernels["triad"].parameters) == 3


def test_a_kernels_part_does_not_depend_on_its_neighbours(opencl):
    kernel = "kernel void mine(global float* p, int n) { p[n] = sqrt(p[0]) + 2; }"
    other = "kernel void other(int n, global double* d, global float* f) { d[n] = 2 + f[1]; }"
    [alone], [_, beside] = opencl(kernel).split(), opencl(other + kernel).split()
    assert alone.binary == beside.binary
    assert "Float64" not in sf.disassemble(beside.binary)


def test_composites_are_recovered_from_a_bare_module():
    path = ROOT / "tests/fixtures/sycl/expected/constants.source.native/out_0.spv"
    source = sf.load(path.read_bytes())
    assert list(source.kernels) == ["Scalars", "Nested", "Aligned", "Plain"]
    default = struct.pack("i4xb7xd3f?3x", 2, 1, 0.5, 1, 2, 3, True)
    assert source.get_specialization_constant("Config", as_bytes=True) == default
    queue = sf.Queue("cpu")
    out = queue.zeros(8, np.float64)
    leaves = [9, 8, 7.5, 6, 5, 4, 0]
    queue.launch(source.build(queue.device, {"Config": leaves})["Nested"], [out], 1)
    assert out.numpy().tolist() == [*leaves, 3]


def chain(first, step, count):
    return first + "".join(step.format(n=n, m=n + 1) + "\n" for n in range(count))


@pytest.mark.parametrize(
    ("declarations", "body", "message"),
    [
        (chain("%t0 = OpTypeStruct %i8\n", "%t{m} = OpTypeStruct %t{n}", 300), "", "nested"),
        (
            chain("%t0 = OpTypeStruct %i8\n", "%t{m} = OpTypeStruct %t{n} %t{n}", 60)
            + "%p = OpTypePointer Function %t60",
            "%v = OpVariable %p Function",
            "limit",
        ),
        (
            "%n = OpConstant %i64 4000000000 %t = OpTypeArray %i64 %n "
            "%p = OpTypePointer Function %t",
            "%v = OpVariable %p Function",
            "limit",
        ),
        (
            "%n = OpConstant %i64 4000000000 %t = OpTypeArray %i64 %n "
            "%p = OpTypePointer CrossWorkgroup %t %v = OpVariable %p CrossWorkgroup",
            "%q = OpBitcast %to_i64 %v OpStore %q %n",
            "limit",
        ),
        (
            chain(
                "%none = OpTypeFunction %void %g0 = OpFunction %void None %none %l0 = OpLabel "
                "OpReturn OpFunctionEnd\n",
                "%g{m} = OpFunction %void None %none %l{m} = OpLabel %x{m} = OpFunctionCall %void "
                "%g{n} %y{m} = OpFunctionCall %void %g{n} OpReturn OpFunctionEnd",
                60,
            ),
            "%c = OpFunctionCall %void %g60",
            "limit",
        ),
    ],
    ids=["nesting", "doubling types", "private memory", "variables", "doubling calls"],
)
def test_a_module_past_a_limit_is_refused(spvasm, declarations, body, message):
    with pytest.raises(sf.Error, match=message) as refusal:
        spvasm(module_text(declarations, body)).compile("main")
    assert refusal.value.code != "internal"


def test_kernels_cannot_multiply_a_large_signature(spvasm):
    entries = "".join(f'OpEntryPoint Kernel %wide "k{n}"\n' for n in range(2000))
    declarations = """
        %n = OpConstant %i32 60000
        %bytes = OpTypeArray %i8 %n
        %takes_bytes = OpTypeFunction %void %bytes
        %wide = OpFunction %void None %takes_bytes
        %value = OpFunctionParameter %bytes
        %start = OpLabel OpReturn OpFunctionEnd"""
    with pytest.raises(sf.InvalidError, match="limit"):
        spvasm(module_text(declarations, decorations=entries))


def test_the_id_bound_is_limited():
    words = np.fromfile(ROOT / "bench/kernels/triad.spv", "<u4")
    words[3] = 2**32 - 1
    with pytest.raises(sf.InvalidError, match="ID bound"):
        sf.load(words.tobytes())
