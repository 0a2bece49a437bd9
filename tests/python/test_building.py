"""What a program tells before any launch: its log, its parameters and its kernels' limits."""

import pickle

import numpy as np
import pytest
from test_initializers import result

import specfold as sf

MIXED = """
#warning careful
int missing(int);
extern constant int absent;
kernel void good(global int* p) { *p = 5; }
kernel void calls(global int* p) { *p = missing(1); }
kernel void reads(global int* p) { *p = absent; }
int print(constant char*);
kernel void looks(global int* p) { *p = print("?"); }
"""


def test_a_checked_build_names_each_fault(device):
    with pytest.raises(sf.BuildError) as caught:
        sf.load_source(MIXED).build(device, check=True)
    for cause in ("careful", "'calls'.*'missing'", "'reads'.*'absent'", "'looks'"):
        caught.match(cause)
    assert "'good'" not in str(caught.value)


def test_an_unchecked_build_has_the_log_and_runs_what_it_can(queue):
    bundle = sf.load_source(MIXED).build(queue.device)
    assert bundle.log.count("error: ") == 3
    assert result(queue, bundle["good"]) == [5]


def test_a_check_keeps_warnings_and_makes_no_machine_code(device):
    source = sf.load_source("#warning careful\nkernel void k(global int* p) { *p = 918273; }")
    before = sf.cache_statistics()
    bundle = source.build(device, check=True)
    assert "careful" in bundle.log and "error" not in bundle.log
    assert device.backend == "opencl" or sf.cache_statistics() == before


def test_a_check_goes_by_the_constants():
    source = sf.load_source("""
        #include <specfold/constant.h>
        SPECFOLD_CONSTANT(bool, fancy, false);
        int missing(void);
        kernel void k(global int* p) { if (fancy()) *p = missing(); }""")
    assert source.build("cpu", check=True).log == ""
    assert "missing" in source.build("cpu", {"fancy": True}).log


def test_an_export_that_is_lost_is_a_warning():
    library = sf.load_source('void f(void) { __asm__("nop"); } int g(void) { return 1; }')
    assert "warning: 'f' is not exported: inline assembly" in library.build("cpu", check=True).log


DECLARED = """
typedef struct { int a; } Thing;
typedef float real;
kernel void k(global const uint* restrict in, local volatile real* tile, constant Thing* things,
              Thing thing, const float4 point, unsigned char small) {}
kernel void pictures(read_only image2d_t from, write_only image3d_t to, sampler_t how) {}
"""


@pytest.mark.parametrize(
    "carry",
    [
        lambda source: source,
        lambda source: pickle.loads(pickle.dumps(source)),
        lambda source: sf.load(source.to_spirv()[0].binary),
        lambda source: sf.link([source]),
    ],
    ids=["loaded", "pickled", "spirv", "linked"],
)
def test_parameters_are_as_they_were_declared(carry):
    kernels = carry(sf.load_source(DECLARED, ["-cl-std=CL2.0"])).kernels
    assert [(p.name, *p[5:]) for kernel in kernels.values() for p in kernel.parameters] == [
        ("in", "uint*", "global", "none", ("const", "restrict")),
        ("tile", "real*", "local", "none", ("volatile",)),
        ("things", "Thing*", "constant", "none", ("const",)),
        ("thing", "Thing", "private", "none", ()),
        ("point", "float4", "private", "none", ()),
        ("small", "uchar", "private", "none", ()),
        ("from", "image2d_t", "global", "read_only", ()),
        ("to", "image3d_t", "global", "write_only", ()),
        ("how", "sampler_t", "private", "none", ()),
    ]


LIMITED = """
kernel void mirror(global int* out, local char* a, local char* b) {
  local int tile[1000];
  local char flag;
  int own[50], i = get_local_id(0);
  for (int j = 0; j < 50; ++j) own[j] = j * i;
  if (i == 0) { a[0] = b[0] = flag = 1; tile[out[0]] = 4; }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = own[i % 50] + tile[0] + a[0] + b[0] + flag;
}
__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed(void) {}
__attribute__((reqd_work_group_size(1024, 1024, 1))) kernel void vast(void) {}
kernel void greedy(global int* p) { local int all[1 << 23]; all[*p] = 1; *p = all[p[1]]; }
"""


def test_a_launch_at_the_limits_runs_and_changes_none(opencl, queue):
    source, device = opencl(LIMITED), queue.device
    kernel = source.build(device)["mirror"]
    limits = kernel.limits
    assert limits.local_memory_bytes >= 4001
    assert limits.private_memory_bytes >= 200 or device.backend == "opencl"
    assert limits.required_group_size is None

    size = min(limits.max_group_size, device.max_group_extents[0])
    rest = device.local_memory_bytes - limits.local_memory_bytes
    out, i = queue.zeros(size, np.int32), np.arange(size)
    queue.launch(kernel, [out, sf.Local(1), sf.Local(rest - 1)], size, size)
    np.testing.assert_array_equal(out.numpy(), i % 50 * i + 7)
    assert kernel.limits == source.build(device)["mirror"].limits == limits


def test_requirements_are_limits(opencl, device):
    bundle = opencl(LIMITED).build(device)
    limits = bundle["fixed"].limits
    assert (limits.max_group_size, limits.required_group_size) == (8, (4, 2, 1))
    if device.backend != "opencl":
        assert "requires the local size (1024, 1024, 1)" in bundle.log
        assert f"{4 << 23} bytes of local memory" in bundle.log
