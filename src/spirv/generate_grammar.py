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


def main() -> None:
    folder, output = map(Path, sys.argv[1:])
    core = json.loads((folder / "spirv.core.grammar.json").read_text("utf-8"))
    opencl = json.loads((folder / "extinst.opencl.std.100.grammar.json").read_text("utf-8"))
    output.write_text(table("core", NEWER | rows(core)) + table("opencl_std", rows(opencl)))


if __name__ == "__main__":
    main()
