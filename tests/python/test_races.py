"""Checked runs on the CPU find races, divergent barriers and unwritten local memory."""

import numpy as np
import pytest
from test_checks import report_of

import specfold as sf

HEAD = """#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
kernel void k(global int* a, global int* b) {
  local int tile[64];
  const int i = get_global_id(0), me = get_local_id(0);
"""


def races(body, size=128, group=64, width=0):
    bundle = sf.load_source(f"{HEAD}{body}\n}}", ["-cl-std=CL2.0", "-w"])
    kernel = bundle.build("cpu", checks="races", vector_width=width)["k"]
    return report_of(kernel, [np.zeros(256, "i4"), np.zeros(256, "i4")], size, group)


def test_a_race_names_both_work_items_and_both_lines():
    report = races("if (me == 2) tile[5] = 1;\nif (me == 40) a[0] = tile[5];", 64)
    assert report == (
        "kernel 'k' has 1 fault:\n"
        "source.cl:7: race: work-item (40) reads 4 bytes at tile[5], and work-item (2) writes "
        "there at source.cl:6, with no barrier between them\n"
        "      6 | if (me == 2) tile[5] = 1;\n"
        "      7 | if (me == 40) a[0] = tile[5];"
    )


def test_work_items_are_named_by_their_global_ids():
    source = """kernel void k(global int* a) {
      if (get_global_id(0) == 13) a[0] = get_global_id(1);
    }"""
    kernel = sf.load_source(source).build("cpu", checks="all")["k"]
    with pytest.raises(sf.Error) as raised:
        sf.Queue("cpu").launch(kernel, [np.zeros(2, "i4")], (8, 2), (4, 1), offset=(6, 3)).wait()
    assert "work-item (13, 3)" in str(raised.value)
    assert "work-item (13, 4)" in str(raised.value)


FAULTY = {
    "read after write": ("tile[me] = i; a[i] = tile[63 - me];", "race"),
    "write after read": ("tile[me] = i; MEET; a[i] = tile[me ^ 1]; tile[me] = 0;", "race"),
    "write after own read": (
        "tile[me] = i; MEET; a[i] = tile[0]; if (me == 63) tile[0] = 1;",
        "race",
    ),
    "lost update": ("a[0] += 1;", "race"),
    "across groups": ("a[i] = i; MEET; b[i] = a[i ^ 64];", "in another work-group"),
    "one vector at each place": ("vstore4((int4)(1, 2, 3, 4), 0, a + i);", "race"),
    "a word and its byte": ("if (i == 0) a[0] = 1; if (i == 1) ((global char*)a)[1] = 1;", "race"),
    "bytes": ("((global char*)a)[i / 2] = i;", "writes 1 byte at"),
    "plain and atomic": ("tile[me] = 0; atomic_inc(tile + (me ^ 1));", "atomically writes"),
    "atomic and plain": ("tile[me] = 0; MEET; atomic_inc(tile); a[i] = tile[0];", "race"),
    "after a counter": ("a[atomic_inc(b) / 2] = i;", "race"),
    "counting on lanes": (
        "volatile local int* t = tile; t[me] = i; MEET; if (me < 8) t[me] += t[me + 1];",
        "race",
    ),
    "beyond a sub-group": (
        "tile[me] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE); a[i] = tile[me ^ 32];",
        "race",
    ),
    "unwritten": (
        "if (i != 70) tile[me] = 1; MEET; a[i] = tile[me];",
        "work-item (70) reads 4 bytes at tile[6], which no work-item has written",
    ),
    "unwritten counter": ("atomic_inc(tile);", "which no work-item has written"),
    "early return": ("if (i == 9) return; MEET; a[i] = 1;", "but work-item (9) does not"),
    "two barriers": ("if (me < 32) MEET;\nelse { a[i] = 1; MEET; }", "waits at another"),
    "uneven loop": ("for (int j = 0; j <= me / 50; ++j) MEET;", "divergent barrier"),
}

SOUND = {
    "exchange": "tile[me] = i; MEET; a[i] = tile[63 - me]; MEET; tile[me] = 0;",
    "in a loop": """tile[me] = i;
        for (int s = 32; s; s /= 2) { MEET; if (me < s) tile[me] += tile[me + s]; }""",
    "global in a group": "a[i] = i; MEET; b[i] = a[i ^ 63];",
    "neighbouring bytes": "((global char*)a)[i] = i;",
    "one value": "a[0] = 7;",
    "one odd vector": "vstore3((short3)(1, 2, 3), 0, (global short*)a);",
    "one struct": "typedef struct { char c[7]; } S; *(global S*)a = *(global S*)b;",
    "atomics": "if (me == 0) tile[0] = 0; MEET; atomic_inc(tile); atomic_add(a, me);",
    "a load under a condition": "if (me == 0) tile[0] = 1; a[i] = me == 0 ? tile[0] : 2;",
    "lock": "while (atomic_cmpxchg(b, 0, 1)); FENCE; a[0] += i; FENCE; atomic_xchg(b, 0);",
    "last group": """a[i] = i; FENCE; MEET;
        if (me == 0) tile[0] = atomic_inc(b) == get_num_groups(0) - 1;
        MEET; if (tile[0]) { b[1 + me] = a[me] + a[me + 64]; if (me == 0) b[0] = 0; }""",
    "within a sub-group": """tile[me] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        a[i] = tile[me - get_sub_group_local_id()];""",
    "collective": "a[i] = work_group_scan_inclusive_add(i);",
    "group copy": """event_t e = async_work_group_copy(tile, b, 64, 0); wait_group_events(1, &e);
        a[i] = tile[63 - me];""",
    "a whole group returns": "if (i >= 64) return; MEET; a[i] = 1;",
}


@pytest.mark.parametrize("width", [0, 1])
@pytest.mark.parametrize("name", FAULTY)
def test_faults_are_found(name, width):
    body, expected = FAULTY[name]
    assert expected in races(body, width=width)


@pytest.mark.parametrize("width", [0, 1])
@pytest.mark.parametrize("name", SOUND)
def test_sound_kernels_pass(name, width):
    assert races(SOUND[name], width=width) is None


def test_two_arguments_may_be_one_array():
    source = """kernel void k(global int* a, global const int* b) {
      a[get_global_id(0)] = b[get_global_id(0) + 1];
    }"""
    kernel = sf.load_source(source).build("cpu", checks="races")["k"]
    array = np.arange(9, dtype="i4")
    assert report_of(kernel, [array, array.copy()], 8) is None
    assert "race" in report_of(kernel, [array, array], 8)


def test_a_race_on_an_image_names_it_and_the_pixel():
    source = """kernel void k(write_only image2d_t out) {
      write_imagef(out, (int2)(3, 0), (float4)get_global_id(0));
    }"""
    kernel = sf.load_source(source).build("cpu", checks="races")["k"]
    image = sf.Queue("cpu").empty_image((1, 4, 4), "f4")
    assert "writes 16 bytes at out[3]" in report_of(kernel, [image], 8)
