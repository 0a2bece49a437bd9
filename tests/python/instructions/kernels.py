"""Writes kernels that work out many expressions at once, one work-item for each row of input."""

import numpy as np

from .values import C_NAMES

PRAGMAS = "".join(
    f"#pragma OPENCL EXTENSION cl_khr_{name} : enable\n"
    for name in ("fp16", "fp64", "int64_base_atomics", "int64_extended_atomics")
)


def c_type(dtype, shape):
    return C_NAMES[dtype] + "".join(map(str, shape[1:]))


def opencl_kernel(inputs, results, preamble, variables):
    """`i` is the row, and the input `a` comes from the array `a_data`."""
    types = {name: c_type(array.dtype, array.shape) for name, array in inputs.items()}
    parameters = [f"global {types[name]}* {name}_data" for name in inputs]
    body = [f"{types[name]} {name} = {name}_data[i];" for name in inputs]
    for index, (expression, expected) in enumerate(results.items()):
        parameters.append(f"global {c_type(expected.dtype, expected.values.shape)}* out{index}")
        body.append(f"out{index}[i] = {expression};")
    lines = "\n  ".join([variables, "size_t i = get_global_id(0);", *body])
    return f"{PRAGMAS}{preamble}\nkernel void test({', '.join(parameters)}) {{\n  {lines}\n}}\n"


def spirv_type(dtype, shape):
    """As in %i32 or %f32x4."""
    kind = "f" if dtype.kind == "f" else "i"
    return f"%{kind}{dtype.itemsize * 8}" + "".join(f"x{length}" for length in shape[1:])


def spirv_module(
    body, *, parameters=(), version="1.2", header="", decorations="", declarations="", functions=""
):
    """A kernel `test` whose global pointers %p0, %p1... point to `parameters`. %i is its ID."""
    scalars = {"%i8": "Int 8 0", "%i16": "Int 16 0", "%i32": "Int 32 0", "%i64": "Int 64 0"}
    scalars |= {"%f32": "Float 32", "%f64": "Float 64", "%bool": "Bool"}
    types = [f"{name} = OpType{definition}" for name, definition in scalars.items()]
    types += [f"{name}x{n} = OpTypeVector {name} {n}" for name in scalars for n in (2, 3, 4)]
    types += [
        f"{name}_global = OpTypePointer CrossWorkgroup {name}" for name in sorted({*parameters})
    ]
    return "\n".join(
        [
            f"; Version: {version}",
            *(f"OpCapability {name}" for name in ("Addresses", "Kernel", "Linkage")),
            *(f"OpCapability {name}" for name in ("Int8", "Int16", "Int64", "Float64")),
            header,
            '%std = OpExtInstImport "OpenCL.std"',
            "OpMemoryModel Physical64 OpenCL",
            'OpEntryPoint Kernel %test "test" %global_id',
            decorations,
            "OpDecorate %global_id BuiltIn GlobalInvocationId",
            "%void = OpTypeVoid",
            *types,
            *(f"%c{number} = OpConstant %i32 {number}" for number in range(9)),
            "%id_pointer = OpTypePointer Input %i64x3",
            "%global_id = OpVariable %id_pointer Input",
            "%signature = OpTypeFunction %void " + " ".join(f"{p}_global" for p in parameters),
            declarations,
            functions,
            "%test = OpFunction %void None %signature",
            *(f"%p{n} = OpFunctionParameter {name}_global" for n, name in enumerate(parameters)),
            "%start = OpLabel",
            "%ids = OpLoad %i64x3 %global_id",
            "%i = OpCompositeExtract %i64 %ids 0",
            body,
            "OpReturn",
            "OpFunctionEnd\n",
        ]
    )


def spirv_kernel(inputs, results, **parts):
    """A result is instructions parted by ';', of which the last has its result ID left out."""
    types = [spirv_type(array.dtype, array.shape) for array in inputs.values()]
    types += [spirv_type(expected.dtype, expected.values.shape) for expected in results.values()]
    body = [
        f"%at{n} = OpInBoundsPtrAccessChain {name}_global %p{n} %i" for n, name in enumerate(types)
    ]
    body += [f"%{name} = OpLoad {types[n]} %at{n}" for n, name in enumerate(inputs)]
    for n, code in enumerate(results, len(inputs)):
        # The assembler would take raw words for operands of the instruction before them.
        *steps, last = code.replace("!", "OpNoLine !").split(";")
        body += [
            *steps,
            last.replace("%result", f"%r{n}") if "%result" in last else f"%r{n} = {last}",
        ]
        body.append(f"OpStore %at{n} %r{n}")
    return spirv_module("\n".join(body), parameters=types, **parts)


def padded(array):
    """Three components take the room of four."""
    return np.pad(array, [(0, 0), (0, 1)]) if array.shape[1:] == (3,) else array
