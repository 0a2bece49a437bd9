"""Turns Khronos's JSON grammar into the tables that grammar.cpp includes.

Usage: generate_grammar.py GRAMMAR_FOLDER OUTPUT
"""

import json
import sys
from pathlib import Path
from typing import Any

# The letters are explained at `Syntax` in grammar.hpp.
LETTERS = {
    "LiteralString": "s",
    "MemoryAccess": "m",
    "PairLiteralIntegerIdRef": "li",
    "PairIdRefLiteralInteger": "il",
    "PairIdRefIdRef": "ii",
}

# What compilers emit and the oldest supported spirv-headers lacks:
# opcode: (name, has a type, has a result, required, optional, repeated).
NEWER = {
    4417: ("OpTypeUntypedPointerKHR", False, True, "l", "", ""),
    4418: ("OpUntypedVariableKHR", True, True, "l", "ii", ""),
    4419: ("OpUntypedAccessChainKHR", True, True, "ii", "", "i"),
    4420: ("OpUntypedInBoundsAccessChainKHR", True, True, "ii", "", "i"),
    4423: ("OpUntypedPtrAccessChainKHR", True, True, "iii", "", "i"),
    4424: ("OpUntypedInBoundsPtrAccessChainKHR", True, True, "iii", "", "i"),
    4427: ("OpFmaKHR", True, True, "iii", "", ""),
    4433: ("OpExtInstWithForwardRefsKHR", True, True, "il", "", "i"),
    4456: ("OpTypeCooperativeMatrixKHR", False, True, "iiiii", "", ""),
    4457: ("OpCooperativeMatrixLoadKHR", True, True, "ii", "im", ""),
    4458: ("OpCooperativeMatrixStoreKHR", False, False, "iii", "im", ""),
    4459: ("OpCooperativeMatrixMulAddKHR", True, True, "iii", "l", ""),
    4460: ("OpCooperativeMatrixLengthKHR", True, True, "i", "", ""),
    6116: ("OpConvertFToBF16INTEL", True, True, "i", "", ""),
    6117: ("OpConvertBF16ToFINTEL", True, True, "i", "", ""),
    6145: ("OpArithmeticFenceEXT", True, True, "i", "", ""),
    6221: ("OpSubgroupBlockPrefetchINTEL", False, False, "ii", "m", ""),
    6242: ("OpBitwiseFunctionINTEL", True, True, "iiii", "", ""),
    6426: ("OpRoundFToTF32INTEL", True, True, "i", "", ""),
}

NEWER_CAPABILITIES = {
    4473: "UntypedPointersKHR",
    5112: "Int4TypeINTEL",
    5116: "BFloat16TypeKHR",
    5117: "BFloat16DotProductKHR",
    5118: "BFloat16CooperativeMatrixKHR",
    6022: "CooperativeMatrixKHR",
    6029: "FloatControls2",
    6030: "FMAKHR",
    6093: "FastCompositeINTEL",
    6112: "TokenTypeINTEL",
    6115: "BFloat16ConversionINTEL",
    6118: "JointMatrixINTEL",
    6134: "HWThreadQueryINTEL",
    6144: "ArithmeticFenceEXT",
    6146: "GlobalVariableDecorationsINTEL",
    6150: "FPGAClusterAttributesV2INTEL",
    6161: "FPGAKernelAttributesv2INTEL",
    6169: "FPMaxErrorINTEL",
    6171: "FPGALatencyControlINTEL",
    6174: "FPGAArgumentInterfacesINTEL",
    6187: "GlobalVariableHostAccessINTEL",
    6189: "GlobalVariableFPGADecorationsINTEL",
    6192: "CooperativeMatrixCheckedInstructionsINTEL",
    6220: "SubgroupBufferPrefetchINTEL",
    6228: "Subgroup2DBlockIOINTEL",
    6229: "Subgroup2DBlockTransformINTEL",
    6230: "Subgroup2DBlockTransposeINTEL",
    6236: "SubgroupMatrixMultiplyAccumulateINTEL",
    6241: "TernaryBitwiseFunctionINTEL",
    6411: "CooperativeMatrixPrefetchINTEL",
    6414: "ComplexFloatMulDivINTEL",
    6425: "TensorFloat32RoundingINTEL",
    6427: "MaskedGatherScatterINTEL",
    6435: "CooperativeMatrixInvocationInstructionsINTEL",
    6441: "CacheControlsINTEL",
    6445: "SubgroupRequirementsINTEL",
    6460: "RegisterLimitsINTEL",
    6528: "BindlessImagesINTEL",
}
NEWER_DECORATIONS = {6170: "FPMaxErrorDecorationINTEL", 6247: "ConditionalINTEL"}
NEWER_MODES = {6023: "MaximallyReconvergesKHR"}
# These are newer too, or add nothing to the core grammar.
OTHER_EXTENSIONS = {
    "KHR": "bfloat16 cooperative_matrix float_controls2 fma maximal_reconvergence "
    "non_semantic_info relaxed_extended_instruction untyped_pointers",
    "EXT": "arithmetic_fence image_raw10_raw12 optnone relaxed_printf_string_address_space",
    "INTEL": "2d_block_io arithmetic_fence bfloat16_conversion bindless_images cache_controls "
    "complex_float_mul_div fast_composite fp_max_error fpga_argument_interfaces "
    "fpga_latency_control global_variable_decorations global_variable_fpga_decorations "
    "global_variable_host_access hw_thread_queries int4 joint_matrix long_composites "
    "masked_gather_scatter maximum_registers optimization_hints subgroup_buffer_prefetch "
    "subgroup_matrix_multiply_accumulate subgroup_requirements tensor_float32_conversion "
    "ternary_bitwise_function token_type",
}

Row = tuple[str, bool, bool, str, str, str]


def row(instruction: dict[str, Any]) -> Row:
    kinds = [operand["kind"] for operand in instruction.get("operands", [])]
    parts = {"": "", "?": "", "*": ""}
    for operand in instruction.get("operands", []):
        kind = operand["kind"]
        if kind in ("IdResultType", "IdResult"):
            continue
        letters = LETTERS.get(kind, "i" if kind.startswith("Id") else "l")
        parts[operand.get("quantifier", "")] += letters
    if "ImageOperands" in kinds or instruction["opname"] in ("OpDecorateId", "OpExecutionModeId"):
        parts["*"] = "i"
    has_type, has_result = "IdResultType" in kinds, "IdResult" in kinds
    return (instruction["opname"], has_type, has_result, parts[""], parts["?"], parts["*"])


def rows(grammar: dict[str, Any]) -> dict[int, Row]:
    # Of an opcode's several names, the first is the current one.
    return {entry["opcode"]: row(entry) for entry in reversed(grammar["instructions"])}


def table(name: str, entries: dict[int, Row]) -> str:
    lines = [f"  {{{json.dumps([code, *entries[code]])[1:-1]}}}," for code in sorted(entries)]
    return "\n".join([f"constexpr Syntax {name}[] = {{", *lines, "};\n"])


def names(name: str, grammar: dict[str, Any], kind: str, newer: dict[int, str]) -> str:
    [values] = (each["enumerants"] for each in grammar["operand_kinds"] if each["kind"] == kind)
    entries = newer | {entry["value"]: entry["enumerant"] for entry in reversed(values)}
    lines = [f'  {{{code}, "{entries[code]}"}},' for code in sorted(entries)]
    return "\n".join([f"constexpr Enumerant {name}[] = {{", *lines, "};\n"])


def extensions(grammar: dict[str, Any]) -> str:
    values = [entry for kind in grammar["operand_kinds"] for entry in kind.get("enumerants", [])]
    known = {name for e in values + grammar["instructions"] for name in e.get("extensions", [])}
    for vendor, others in OTHER_EXTENSIONS.items():
        known |= {f"SPV_{vendor}_{name}" for name in others.split()}
    listed = json.dumps(sorted(known))[1:-1]
    return f"constexpr std::string_view extension_names[] = {{{listed}}};\n"


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    core = json.loads((folder / "spirv.core.grammar.json").read_text("utf-8"))
    opencl = json.loads((folder / "extinst.opencl.std.100.grammar.json").read_text("utf-8"))
    output.write_text(
        table("core", NEWER | rows(core))
        + table("opencl_std", rows(opencl))
        + names("capability_names", core, "Capability", NEWER_CAPABILITIES)
        + names("decoration_names", core, "Decoration", NEWER_DECORATIONS)
        + names("mode_names", core, "ExecutionMode", NEWER_MODES)
        + extensions(core)
    )


if __name__ == "__main__":
    main()
