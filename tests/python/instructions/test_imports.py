"""Functions that compilers leave undefined, and features that are refused by name."""

import numpy as np
import pytest

import specfold as sf

from .kernels import spirv_module
from .values import Expected


def imports(signatures):
    """Declares each function, given as {symbol: "%result %parameter..."}, under its own name."""
    parts = {"decorations": "", "declarations": "", "functions": ""}
    types = {signature: f"%type{n}" for n, signature in enumerate(signatures.values())}
    for signature, name in types.items():
        parts["declarations"] += f"{name} = OpTypeFunction {signature}\n"
    for symbol, signature in signatures.items():
        result, *parameters = signature.split()
        parts["decorations"] += f'OpDecorate %{symbol} LinkageAttributes "{symbol}" Import\n'
        parts["functions"] += f"%{symbol} = OpFunction {result} None {types[signature]}\n"
        for n, parameter in enumerate(parameters):
            parts["functions"] += f"%{symbol}_{n} = OpFunctionParameter {parameter}\n"
        parts["functions"] += "OpFunctionEnd\n"
    return parts


@pytest.fixture
def own_device(device):
    if device.backend == "opencl":
        pytest.skip("what a module leaves undefined is the driver's to supply")


def test_c_library(own_device, check_assembly):
    a = np.linspace(-9, 9, 73, dtype=np.float32)
    n = np.arange(-36, 37, dtype=np.int32)
    check_assembly(
        {"a": a, "d": a.astype(float), "n": n},
        {
            "OpFunctionCall %f32 %__devicelib_expf %a": Expected(
                np.exp(a.astype(float)), np.float32, 3
            ),
            "OpFunctionCall %f64 %__devicelib_atan2 %d %d": Expected(
                np.arctan2(a, a, dtype=float), ulps=6
            ),
            """%z = OpInBoundsPtrAccessChain %f32_global %p0 %c0;
               OpFunctionCall %f32 %cabsf %z""": Expected(
                np.full_like(a, np.hypot(*a[:2])), ulps=4
            ),
            "OpFunctionCall %f32 %fdimf %a %a": 0 * abs(a),
            "OpFunctionCall %f32 %scalbnf %a %n": np.ldexp(a, n),
            "OpFunctionCall %i64 %lround %d": np.trunc(a + np.copysign(0.5, a)).astype(np.int64),
            "OpFunctionCall %i32 %__devicelib_abs %n": abs(n),
            """%size = OpUConvert %i64 %c4;
               %nothing = OpFunctionCall %void %__itt_offload_wi_start_wrapper;
               %order = OpFunctionCall %i32 %memcmp %at2 %p2 %size;
               %same = OpIEqual %bool %order %c0; OpSelect %i32 %same %c1 %c0""": (
                n == n[0]
            ).astype(np.int32),
            """%end = OpFunctionCall %i32_global %memset %at11 %c7 %size;
               OpLoad %i32 %end""": np.full_like(n, 0x07070707),
        },
        **imports(
            {
                "__devicelib_expf": "%f32 %f32",
                "__devicelib_atan2": "%f64 %f64 %f64",
                "cabsf": "%f32 %f32_global",
                "fdimf": "%f32 %f32 %f32",
                "scalbnf": "%f32 %f32 %i32",
                "lround": "%i64 %f64",
                "__devicelib_abs": "%i32 %i32",
                "__itt_offload_wi_start_wrapper": "%void",
                "memcmp": "%i32 %i32_global %i32_global %i64",
                "memset": "%i32_global %i32_global %i32 %i64",
            }
        ),
    )


def test_what_llvms_back_end_leaves_of_opencl_c(own_device, check_assembly):
    a = np.array([-1, 5, 2**31 - 1, -(2**31)], np.int32)
    check_assembly(
        {"a": a},
        {
            "OpFunctionCall %f64 %_Z14convert_doublej %a": a.view(np.uint32).astype(float),
            "OpFunctionCall %f64 %_Z18convert_double_rtzi %a": a.astype(float),
            "%old = OpFunctionCall %i32 %_Z10atomic_maxPU3AS1Vii %at3 %a; OpLoad %i32 %at3": a.clip(
                0
            ),
            """%was = OpFunctionCall %i32 %_Z10atomic_decPU3AS1Vi %at4;
               OpLoad %i32 %at4""": np.full_like(a, -1),
        },
        **imports(
            {
                "_Z14convert_doublej": "%f64 %i32",
                "_Z18convert_double_rtzi": "%f64 %i32",
                "_Z10atomic_maxPU3AS1Vii": "%i32 %i32_global %i32",
                "_Z10atomic_decPU3AS1Vi": "%i32 %i32_global",
            }
        ),
    )


def test_fences_and_newer_functions_that_llvms_back_end_leaves(own_device, check_assembly):
    a = np.array([-1, 5, 127, -128], np.int8).repeat(8)
    n = a.astype(np.int32)
    smallest = "_Z25atomic_fetch_min_explicitPU3AS1VU7_Atomicii12memory_order"
    largest = "_Z25atomic_fetch_max_explicitPU3AS1VU7_Atomicjj12memory_order"
    parts = imports(
        {
            smallest: "%i32 %i32_global %i32 %i32",
            largest: "%i32 %i32_global %i32 %i32",
            "_Z9mem_fencej": "%void %i32",
            "_Z17sub_group_barrierj": "%void %i32",
            "_Z26intel_sub_group_reduce_addc": "%i8 %i8",
        }
    )
    parts["decorations"] = "OpExecutionMode %test SubgroupSize 8\n" + parts["decorations"]
    check_assembly(
        {"a": a, "n": n},
        {
            f"""%old = OpFunctionCall %i32 %{smallest} %at2 %n %c0;
                %fence = OpFunctionCall %void %_Z9mem_fencej %c2; OpLoad %i32 %at2""": n.clip(
                max=0
            ),
            f"""%was = OpFunctionCall %i32 %{largest} %at3 %n %c0;
                %met = OpFunctionCall %void %_Z17sub_group_barrierj %c2; OpLoad %i32 %at3""": n,
            "OpFunctionCall %i8 %_Z26intel_sub_group_reduce_addc %a": a * 8,
            """%x = OpConvertSToF %f32 %n; %y = OpConvertSToF %f32 %c5;
               %same = OpIEqual %bool %x %y; OpSelect %i32 %same %c1 %c0""": np.int32(n == 5),
        },
        group=8,
        **parts,
    )


@pytest.mark.parametrize("function", ["__mulsc3", "__divsc3"])
def test_complex_arithmetic(own_device, queue, spvasm, function):
    inf, nan = np.inf, np.nan
    rng = np.random.default_rng(0)
    parts = rng.uniform(1, 2, (40, 4)) * np.logspace(-15, 15, 40)[:, None]
    # C's Annex G: an infinite operand gives an infinity or a zero, even beside a NaN.
    if function == "__mulsc3":
        parts[:3] = [[inf, nan, 2, 3], [2, 3, nan, inf], [nan, 1, 2, 3]]
    else:
        parts[:3] = [[inf, nan, 2, 3], [2, 3, 0, 0], [nan, 1, 2, 3]]
        parts[3:6] = [[3e30, 1e30, 2e30, 5e30], [3e-30, 1e-30, 2e-30, 5e-30], [2, 3, inf, inf]]
    parts = parts.astype(np.float32)
    text = spirv_module(
        """%from = OpInBoundsPtrAccessChain %f32x4_global %p1 %i
           %to = OpInBoundsPtrAccessChain %f32x2_global %p0 %i
           %v = OpLoad %f32x4 %from\n"""
        + "".join(f"%v{n} = OpCompositeExtract %f32 %v {n}\n" for n in range(4))
        + f"%nothing = OpFunctionCall %void %{function} %to %v0 %v1 %v2 %v3",
        parameters=["%f32x2", "%f32x4"],
        **imports({function: "%void %f32x2_global %f32 %f32 %f32 %f32"}),
    )
    out = queue.empty((40, 2), np.float32)
    queue.launch(spvasm(text).build(queue.device)["test"], [out, queue.to_device(parts)], 40)

    result = out.numpy().view(np.complex64).ravel()
    left, right = parts.astype(float).view(complex).T
    expected = (
        left * right if function == "__mulsc3" else np.where(np.isinf(right), 0, left / right)
    )
    assert list(np.isinf(result[:3])) == [True, True, False]
    np.testing.assert_allclose(result[3:], expected[3:], rtol=1e-6)


def test_byte_offsets_in_llvms_constant_expressions(own_device, check_assembly):
    check_assembly(
        {},
        {"%word = OpBitcast %to_word %third; OpLoad %i32 %word": np.array([7], np.int32)},
        declarations="""%array = OpTypeArray %i32 %c3
                        %to_array = OpTypePointer UniformConstant %array
                        %to_word = OpTypePointer UniformConstant %i32
                        %to_byte = OpTypePointer UniformConstant %i8
                        %contents = OpConstantComposite %array %c5 %c6 %c7
                        %table = OpVariable %to_array UniformConstant %contents
                        %third = OpSpecConstantOp %to_byte PtrAccessChain %table %c0 %c8""",
    )


ASSERTING = """
import numpy as np, specfold as sf, sys
queue = sf.Queue(sys.argv[1])
kernel = sf.load(sys.argv[2]).build(queue.device)["test"]
text = queue.to_device(np.frombuffer(b"i < limit\\0", np.int8))
for size in (8, 9):
    try:
        queue.launch(kernel, [text], size)
        queue.wait()
        print(size, "passed")
    except sf.Error as error:
        print(size, "failed:", error)
"""


def test_a_failed_assertion_fails_the_launch(own_device, device, python, tmp_path):
    """In a process of its own, because on CUDA the failure outlasts the queue."""
    path = tmp_path / "assert.spvasm"
    path.write_text(
        spirv_module(
            """%narrow = OpUConvert %i32 %i
               %holds = OpULessThan %bool %narrow %c8
               OpBranchConditional %holds %end %fail
               %fail = OpLabel
               %nothing = OpFunctionCall %void %__assert_fail %p0 %p0 %c7 %p0
               OpUnreachable
               %end = OpLabel""",
            parameters=["%i8"],
            **imports({"__assert_fail": "%void %i8_global %i8_global %i32 %i8_global"}),
        )
    )
    output = python(ASSERTING, device.id, path)
    assert "8 passed" in output
    assert "9 failed" in output
    assert "assert" in output.lower()


MIXED = """
kernel void good(global int* out) { *out = 1; }
kernel void piped(read_only pipe int source, global int* out) { read_pipe(source, out); }
kernel void enqueue(global int* out) { *out = is_valid_event(create_user_event()); }
int missing(int);
kernel void undefined(global int* out) { *out = missing(1); }
"""


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("piped", "(?i)pipe"),
        ("enqueue", "device-side enqueue"),
        ("undefined", "undefined function 'missing'"),
    ],
)
def test_a_refusal_names_the_feature_and_spares_the_other_kernels(opencl, name, feature):
    source = opencl(MIXED, options=["-cl-std=CL2.0"])
    with pytest.raises(sf.UnsupportedError, match=feature):
        source.compile(name)
    assert source.compile("good")
