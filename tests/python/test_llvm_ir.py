"""LLVM instructions that SPIR-V lacks or spells differently, from `.ll` to their results."""

import itertools
import shutil
import subprocess

import numpy as np
import pytest
from sycl_files import FIXTURES, Module, post_link

import specfold as sf

WORDS = [
    0,
    1,
    2,
    31,
    33,
    0x12345678,
    0x7F800000,
    0x7FC00000,
    0x7FFFFFFF,
    2**31,
    0xFF800000,
    2**32 - 1,
]
PAIRS = list(itertools.product(WORDS, WORDS))


def signed(x):
    return x - (x >> 31 << 32)


def overflow(name):
    return f"""%p = call {{ i32, i1 }} @llvm.{name}.with.overflow.i32(i32 %x, i32 %y)
               %bit = extractvalue {{ i32, i1 }} %p, 1
               %r = zext i1 %bit to i32"""


def fits(x):
    return -(2**31) <= x < 2**31


BOOLS = "%a = trunc i32 %x to i1\n%b = trunc i32 %y to i1\n"
VECTOR = """%one = insertelement <4 x i32> <i32 7, i32 poison, i32 poison, i32 9>, i32 %x, i32 1
            %v = insertelement <4 x i32> %one, i32 %y, i32 2\n"""

# Each computes %r from %x and %y.
CASES = {
    "fshl": (
        "%r = call i32 @llvm.fshl.i32(i32 %x, i32 5, i32 %y)",
        lambda x, y: (x << 32 | 5) << y % 32 >> 32,
    ),
    "fshr": (
        "%r = call i32 @llvm.fshr.i32(i32 5, i32 %x, i32 %y)",
        lambda x, y: (5 << 32 | x) >> y % 32,
    ),
    "bswap": (
        "%r = call i32 @llvm.bswap.i32(i32 %x)",
        lambda x, _: int.from_bytes(x.to_bytes(4, "big"), "little"),
    ),
    "bitreverse": (
        "%r = call i32 @llvm.bitreverse.i32(i32 %x)",
        lambda x, _: int(f"{x:032b}"[::-1], 2),
    ),
    "ctlz": ("%r = call i32 @llvm.ctlz.i32(i32 %x, i1 false)", lambda x, _: 32 - x.bit_length()),
    "usub_sat": ("%r = call i32 @llvm.usub.sat.i32(i32 %x, i32 %y)", lambda x, y: max(x - y, 0)),
    "scmp": (
        "%r = call i32 @llvm.scmp.i32.i32(i32 %x, i32 %y)",
        lambda x, y: (signed(x) > signed(y)) - (signed(x) < signed(y)),
    ),
    "uadd": (overflow("uadd"), lambda x, y: x + y >= 2**32),
    "usub": (overflow("usub"), lambda x, y: x < y),
    "umul": (overflow("umul"), lambda x, y: x * y >= 2**32),
    "sadd": (overflow("sadd"), lambda x, y: not fits(signed(x) + signed(y))),
    "ssub": (overflow("ssub"), lambda x, y: not fits(signed(x) - signed(y))),
    "smul": (overflow("smul"), lambda x, y: not fits(signed(x) * signed(y))),
    "nan_negative_infinity_or_subnormal": (
        """%f = bitcast i32 %x to float
           %bit = call i1 @llvm.is.fpclass.f32(float %f, i32 135)
           %r = zext i1 %bit to i32""",
        lambda x, _: x & 0x7FFFFFFF > 0x7F800000 or x == 0xFF800000 or 0 < x < 2**23,
    ),
    "bool_sum": (BOOLS + "%s = add i1 %a, %b\n%r = sext i1 %s to i32", lambda x, y: -((x + y) % 2)),
    "bool_order": (
        BOOLS + "%s = icmp slt i1 %a, %b\n%r = zext i1 %s to i32",
        lambda x, y: x % 2 > y % 2,
    ),
    "reduce": (
        VECTOR + "%r = call i32 @llvm.vector.reduce.umax.v4i32(<4 x i32> %v)",
        lambda x, y: max(x, y, 9),
    ),
    "mask": (
        VECTOR
        + """%m = icmp ugt <4 x i32> %v, splat (i32 8)
             %bits = bitcast <4 x i1> %m to i4
             %r = zext i4 %bits to i32""",
        lambda x, y: 2 * (x > 8) + 4 * (y > 8) + 8,
    ),
    "odd_width": (
        "%a = trunc i32 %x to i3\n%s = add i3 %a, 3\n%r = sext i3 %s to i32",
        lambda x, _: (x + 7) % 8 - 4,
    ),
    "overlapping_move": (
        """%slot = alloca i64
           %wide = zext i32 %x to i64
           store i64 %wide, ptr %slot
           %next = getelementptr i8, ptr %slot, i64 1
           call void @llvm.memmove.p0.p0.i64(ptr %next, ptr %slot, i64 4, i1 false)
           call void @llvm.memset.p0.i64(ptr %slot, i8 7, i64 1, i1 false)
           %r = load i32, ptr %slot""",
        lambda x, _: x << 8 | 7,
    ),
    "table_of_pointers": (
        """%i = and i32 %x, 1
           %at = getelementptr [2 x ptr addrspace(1)], ptr addrspace(1) @pointers, i32 0, i32 %i
           %p = load ptr addrspace(1), ptr addrspace(1) %at
           %r = load i32, ptr addrspace(1) %p""",
        lambda x, _: [10, 20][x % 2],
    ),
    "atomics": (
        """store i32 %x, ptr addrspace(1) %to
           cmpxchg ptr addrspace(1) %to, i32 %y, i32 3 seq_cst monotonic
           atomicrmw umax ptr addrspace(1) %to, i32 2 monotonic
           %r = load atomic i32, ptr addrspace(1) %to acquire, align 4""",
        lambda x, y: 3 if x == y else max(x, 2),
    ),
}


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    module = Module().add(
        """@__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>
        @numbers = internal addrspace(1) constant [2 x i32] [i32 10, i32 20]
        @pointers = internal addrspace(1) constant [2 x ptr addrspace(1)] [
          ptr addrspace(1) @numbers,
          ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @numbers, i32 1)]"""
    )
    for name, (text, _) in CASES.items():
        body = f"""%item = load i64, ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId
            %to = getelementptr [2 x i32], ptr addrspace(1) %out, i64 %item
            %second = getelementptr i32, ptr addrspace(1) %to, i64 1
            %x = load i32, ptr addrspace(1) %to
            %y = load i32, ptr addrspace(1) %second
            {text}
            store i32 %r, ptr addrspace(1) %to"""
        module.kernel(name, body)
    return sf.load(module.save(tmp_path_factory.mktemp("ir")))


@pytest.mark.parametrize("name", CASES)
def test_results(queue, module, name):
    data = queue.to_device(np.uint32(PAIRS))
    queue.launch(module.build(queue.device)[name], [data], len(PAIRS))
    assert data.numpy()[:, 0].tolist() == [CASES[name][1](x, y) % 2**32 for x, y in PAIRS]


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="spirv-val is not on the path")
@pytest.mark.parametrize("mode", ["native", "emulation"])
@pytest.mark.parametrize("stem", ["linked", "constants_O0", "features"])
def test_khronos_validator_accepts_our_spirv(stem, mode, tmp_path):
    post_link(FIXTURES / f"{stem}.bc", tmp_path, f"-spec-const={mode}", "-spirv")
    done = subprocess.run(["spirv-val", tmp_path / "out_0.spv"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
