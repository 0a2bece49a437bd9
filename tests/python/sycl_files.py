"""Runs post-link, and decodes its files without specfold's own parsers."""

import os
import string
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import specfold as sf

FIXTURES = Path(__file__).parents[1] / "fixtures" / "sycl"
PACKAGE = Path(sf.__file__).parent
DROP_IN = PACKAGE / "libexec"
PADDING = 0xFFFFFFFF
DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


def run_post_link(*arguments, **options):
    command = [PACKAGE / "bin" / "specfold", "post-link", *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


def post_link(source, folder, *flags):
    """Gives the path of the table."""
    table = folder / "out.table"
    done = run_post_link("-properties", "-symbols", *flags, "-o", table, source)
    assert done.returncode == 0, done.stderr
    return table


def decode_array(digits):
    stream = sum(DIGITS.index(digit) << 6 * i for i, digit in enumerate(digits))
    return (stream >> 64).to_bytes((stream % 2**64 + 7) // 8, "little")


def encode_array(payload):
    stream = int.from_bytes(payload, "little") << 64 | len(payload) * 8
    return "".join(DIGITS[stream >> at & 63] for at in range(0, 64 + len(payload) * 8, 6))


def read_properties(path):
    sets = {}
    for line in path.read_text().splitlines():
        if line.startswith("["):
            current = sets[line[1:-1].removeprefix("SYCL/")] = {}
        else:
            key, value = line.split("=", 1)
            current[key] = int(value[2:]) if value[0] == "1" else decode_array(value[2:])
    return sets


class Image(NamedTuple):
    symbols: list
    sets: dict
    code: Path

    @property
    def descriptors(self):
        arrays = self.sets.get("specialization constants", {})
        return {name: list(struct.iter_unpack("<3I", array)) for name, array in arrays.items()}


def read_table(table):
    header, *rows = table.read_text().splitlines()
    assert header == "[Code|Properties|Symbols]"
    paths = [[table.parent / os.path.basename(cell) for cell in row.split("|")] for row in rows]
    return [
        Image(symbols.read_text().split(), read_properties(properties), code)
        for code, properties, symbols in paths
    ]


class Module:
    """Builds SYCL device IR in which kernels copy constants to their first parameter."""

    def __init__(self):
        self.lines = ['target triple = "spir64-unknown-unknown"']
        self.types = {}
        self.reads = 0

    def add(self, text):
        self.lines.append(text)
        return self

    def constant(self, name, type, default, default_type=None):
        stored = default_type or ("i8" if type == "i1" else type)
        scalar = type[0] not in "{<[%"
        symbol = (
            "_Z37__sycl_getScalar2020SpecConstantValue"
            if scalar
            else "_Z40__sycl_getComposite2020SpecConstantValue"
        )
        result, out = (type, "") if scalar else ("void", f"ptr sret({type}), ")
        self.types[name] = (type, f"{result} @{symbol}I{name}E", scalar)
        return self.add(
            f'@{name}.name = private addrspace(4) constant [{len(name) + 1} x i8] c"{name}\\00"\n'
            f"@{name} = internal addrspace(1) constant {{ {stored} }} {{ {stored} {default} }}\n"
            f"declare {self.types[name][1]}({out}ptr addrspace(4), ptr addrspace(4), "
            "ptr addrspace(4))"
        )

    def operands(self, name, buffer="null"):
        return (
            f"ptr addrspace(4) @{name}.name, ptr addrspace(4) addrspacecast "
            f"(ptr addrspace(1) @{name} to ptr addrspace(4)), ptr addrspace(4) {buffer}"
        )

    def echo(self, name, offset=0, buffer="null"):
        """Instructions that store a constant `offset` bytes into `%out`."""
        type, callee, scalar = self.types[name]
        self.reads += 1
        value, operands = f"%v{self.reads}", self.operands(name, buffer)
        if not scalar:
            read = (
                f"{value}.slot = alloca {type}\n"
                f"call {callee}(ptr sret({type}) {value}.slot, {operands})\n"
                f"{value} = load {type}, ptr {value}.slot"
            )
        elif type == "i1":
            read = f"{value}.bit = call {callee}({operands})\n{value} = zext i1 {value}.bit to i8"
            type = "i8"
        else:
            read = f"{value} = call {callee}({operands})"
        return (
            f"{read}\n{value}.at = getelementptr i8, ptr addrspace(1) %out, i64 {offset}\n"
            f"store {type} {value}, ptr addrspace(1) {value}.at, align 1\n"
        )

    def kernel(self, name, body="", parameters="", attributes='"sycl-module-id"="a.cpp"'):
        return self.add(
            f"define spir_kernel void @{name}(ptr addrspace(1) %out{parameters}) {attributes} {{\n"
            f"{body}\nret void\n}}"
        )

    def save(self, folder):
        path = folder / "module.ll"
        path.write_text("\n".join(self.lines) + "\n")
        return path
