"""Code for other processors than the one that runs the tests."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import specfold as sf

REVERSE = """
kernel void reverse(global long* out, global const uchar* in) {
  out[get_global_id(0)] = in[99 - get_global_id(0)] & 1;
}"""


@pytest.mark.parametrize(
    ("processor", "used", "absent"),
    [
        ("x86-64", "xmm", "ymm"),
        ("nehalem", "xmm", "\tv"),
        ("sandybridge", "xmm", "zmm"),
        ("znver3", "ymm", "zmm"),
        ("znver4", "zmm", "vpermb"),
        ("cortex-a72", ".2d", "\tptrue"),
        ("neoverse-v2", ".2d", "\tptrue"),
    ],
)
def test_the_widest_registers_are_used(opencl, processor, used, absent):
    code = opencl(REVERSE).compile("reverse", target=f"cpu:{processor}", local_size=64)
    assert used in code
    assert absent not in code


@pytest.mark.parametrize("name", ["abacus", "i486"])
def test_an_unknown_processor_is_named(opencl, name):
    with pytest.raises(sf.InvalidError, match=f"processor named '{name}'"):
        opencl(REVERSE).compile("reverse", target=f"cpu:{name}")


@pytest.mark.parametrize(
    ("processor", "fuses", "converts_halves"),
    [("nehalem", 0, 0), ("sandybridge", 0, 0), ("ivybridge", 0, 1), ("haswell", 1, 1)],
)
def test_only_what_the_processor_has_is_used(opencl, processor, fuses, converts_halves):
    source = opencl("""kernel void k(global float* p, global half* h) {
                         size_t i = get_global_id(0);
                         p[i] = fma(tan(p[i]), p[i], vload_half(i, h)); }""")
    code = source.compile("k", target=f"cpu:{processor}", local_size=64)
    assert ("vfmadd" in code) == ("avx2" in code) == fuses
    assert ("vcvtph2ps" in code) == converts_halves


def ordering_instructions(opencl, statements, processor):
    text = f"kernel void k(global atomic_int* a, global int* p) {{ {statements}; }}"
    source = opencl(text, options=("-cl-std=CL3.0",))
    code = source.compile("k", target=f"cpu:{processor}", local_size=1)
    pattern = r"^\t(ldar|ldapr|stlr|lda?xr|stl?xr|(?:cas|swp|ldadd)a?l?|dmb\t\w+)\b"
    return " ".join(dict.fromkeys(re.findall(pattern, code, re.M))).replace("\t", " ")


def fenced(fence):
    return f"*p += 1; {fence}; p[100] += 1"


def fence(order, scope):
    arguments = f"CLK_GLOBAL_MEM_FENCE, memory_order_{order}, memory_scope_{scope}"
    return fenced(f"atomic_work_item_fence({arguments})")


# As in Arm's "C/C++ Atomics Application Binary Interface", without and with ARMv8.1's atomics.
ARM_ORDERS = [
    ("*p = atomic_load_explicit(a, memory_order_relaxed)", "", ""),
    ("*p = atomic_load_explicit(a, memory_order_acquire)", "ldar", "ldapr"),
    ("*p = atomic_load(a)", "ldar", "ldar"),
    ("atomic_store_explicit(a, *p, memory_order_release)", "stlr", "stlr"),
    ("atomic_store(a, *p)", "stlr", "stlr"),
    ("*p = atomic_fetch_add_explicit(a, 1, memory_order_relaxed)", "ldxr stxr", "ldadd"),
    ("*p = atomic_fetch_add_explicit(a, 1, memory_order_acquire)", "ldaxr stxr", "ldadda"),
    ("*p = atomic_fetch_add_explicit(a, 1, memory_order_release)", "ldxr stlxr", "ldaddl"),
    ("*p = atomic_fetch_add(a, 1)", "ldaxr stlxr", "ldaddal"),
    ("*p = atomic_exchange(a, 1)", "ldaxr stlxr", "swpal"),
    ("atomic_compare_exchange_strong(a, p, 1)", "ldaxr stlxr", "casal"),
    ("p[1] = atomic_inc(p)", "ldxr stxr", "ldadd"),
    (fence("seq_cst", "device"), "dmb ish", "dmb ish"),
    (fence("acquire", "device"), "dmb ishld", "dmb ishld"),
    (fence("release", "all_svm_devices"), "dmb ish", "dmb ish"),
    (fence("seq_cst", "sub_group"), "", ""),
    # OpenCL 1.2's programs publish data to other groups with these.
    (fenced("mem_fence(CLK_GLOBAL_MEM_FENCE)"), "dmb ish", "dmb ish"),
    (fenced("write_mem_fence(CLK_GLOBAL_MEM_FENCE)"), "dmb ish", "dmb ish"),
    (fenced("read_mem_fence(CLK_GLOBAL_MEM_FENCE)"), "dmb ishld", "dmb ishld"),
    (fenced("work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)"), "dmb ish", "dmb ish"),
    (fenced("barrier(CLK_GLOBAL_MEM_FENCE)"), "", ""),
]


@pytest.mark.parametrize(("statements", "plain", "with_lse"), ARM_ORDERS)
def test_atomics_and_fences_keep_their_order_on_arm(opencl, statements, plain, with_lse):
    """An emulator on x86 would hide a missing barrier."""
    assert ordering_instructions(opencl, statements, "cortex-a72") == plain
    assert ordering_instructions(opencl, statements, "neoverse-n1") == with_lse


def innermost_loops(assembly):
    lines = assembly.splitlines()
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    jumps = [(labels.get(line.split()[-1], at), at) for at, line in enumerate(lines) if line]
    # Of several jumps back to one place, the last closes the loop.
    loops = {start: end for start, end in jumps if start < end}.items()
    return [
        lines[start:end]
        for start, end in loops
        if not any(start < inner_start and inner_end < end for inner_start, inner_end in loops)
    ]


def share_of_neon(lines):
    return np.mean([bool(re.search(r"\b(v\d+\.(16b|8h|4s|2d)|q\d+)", line)) for line in lines])


def test_the_benchmarks_loops_use_vector_instructions_on_arm(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "bench"), *sys.path])
    import compare

    shares = {}
    for name, make in compare.MAKERS.items():
        work = make(np.random.default_rng(0), 1)
        code = sf.load(work.spirv()).compile(
            name, work.constants, target="cpu:neoverse-n1", local_size=work.local_size
        )
        shares[name] = max(map(share_of_neon, innermost_loops(code)))
    # NEON has no gathers and no atomics, and these two do little else.
    assert {name for name, share in shares.items() if share < 0.25} <= {"histogram", "spmv"}


@pytest.mark.parametrize("processor", ["znver4", "sapphirerapids"])
def test_a_shuffle_of_64_bytes_compiles(python, opencl, tmp_path, processor):
    """In a process of its own, since the fault is an endless loop."""
    path = tmp_path / "reverse.spv"
    path.write_bytes(opencl(REVERSE).to_spirv()[0].binary)
    script = """
        import sys, specfold as sf
        source = sf.load(sys.argv[1])
        print(source.compile("reverse", target=sys.argv[2], local_size=8, vector_width=64))
    """
    assert "zmm" in python(script, path, f"cpu:{processor}")
