"""Specialization constants: every type, every way to set one, and what is compiled when."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import specfold as sf

SOURCE = """
#include "spec.h"

kernel void integers(global long* out) {
  out[0] = SPEC(bool, 0, true);
  out[1] = SPEC(char, 1, -2);
  out[2] = SPEC(short, 2, 300);
  out[3] = SPEC(int, 3, -70000);
  out[4] = SPEC(long, 4, 1L << 40);
  out[5] = SPEC(bool, 5, false);
}
kernel void single(global float* out) { *out = SPEC(float, 6, 1.5f); }
kernel void twice(global double* out) { *out = SPEC(double, 7, -0.25); }
kernel void reads_x(global int* out) { *out = SPEC(int, 10, 1) + 1000; }
kernel void reads_y(global int* out) { *out = SPEC(int, 11, 2) + 2000; }
kernel void reads_none(global int* out) { *out = 3000; }
kernel void shared_id(global int* out) {
  out[0] = SPEC(int, 12, 5);
  out[1] = SPEC(int, 12, 6);
}
kernel void loop(global float* out, global const float* in) {
  float sum = 0;
  for (int k = 0; k < SPEC(int, 13, 1); ++k) sum += in[get_global_id(0) + k];
  out[get_global_id(0)] = SPEC(bool, 14, false) ? sum * 12345 : sum;
}
kernel void scale(global int* out, int factor, int count) {
  int sum = 0;
  for (int k = 0; k < count; ++k) sum += factor * get_global_id(0);
  out[get_global_id(0)] = sum;
}
"""
DEFAULTS = [1, -2, 300, -70000, 1 << 40, 0]

PREAMBLE = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int64
OpCapability Int8
OpMemoryModel Physical64 OpenCL
"""

# out[0] and out[1] are the last elements of a private array of N ints and a local one of 2N+1.
ARRAYS = f"""{PREAMBLE}
OpEntryPoint Kernel %main "arrays"
OpName %n "length"
OpDecorate %n SpecId 0
%void = OpTypeVoid
%int = OpTypeInt 32 0
%0 = OpConstant %int 0
%1 = OpConstant %int 1
%2 = OpConstant %int 2
%n = OpSpecConstant %int 4
%last = OpSpecConstantOp %int ISub %n %1
%doubled = OpSpecConstantOp %int IMul %n %2
%longer = OpSpecConstantOp %int IAdd %doubled %1
%private_array = OpTypeArray %int %n
%local_array = OpTypeArray %int %longer
%private_array_ptr = OpTypePointer Function %private_array
%local_array_ptr = OpTypePointer Workgroup %local_array
%private_ptr = OpTypePointer Function %int
%local_ptr = OpTypePointer Workgroup %int
%global_ptr = OpTypePointer CrossWorkgroup %int
%shared = OpVariable %local_array_ptr Workgroup
%signature = OpTypeFunction %void %global_ptr
%main = OpFunction %void None %signature
%out = OpFunctionParameter %global_ptr
%entry = OpLabel
%own = OpVariable %private_array_ptr Function
%own_last = OpInBoundsAccessChain %private_ptr %own %last
%shared_last = OpInBoundsAccessChain %local_ptr %shared %doubled
OpStore %own_last %n Volatile
OpStore %shared_last %longer Volatile
%a = OpLoad %int %own_last Volatile
%b = OpLoad %int %shared_last Volatile
%second = OpInBoundsPtrAccessChain %global_ptr %out %1
OpStore %out %a
OpStore %second %b
OpReturn
OpFunctionEnd
"""

# Copies the constant `config`, a {{i8, i64, float2}}, to `out`.
COMPOSITE = f"""{PREAMBLE}
OpEntryPoint Kernel %main "composite"
OpName %config "config"
OpDecorate %tag SpecId 20
OpDecorate %count SpecId 21
OpDecorate %x SpecId 22
OpDecorate %y SpecId 23
%void = OpTypeVoid
%char = OpTypeInt 8 0
%long = OpTypeInt 64 0
%float = OpTypeFloat 32
%float2 = OpTypeVector %float 2
%Config = OpTypeStruct %char %long %float2
%tag = OpSpecConstant %char 7
%count = OpSpecConstant %long 8
%x = OpSpecConstant %float 0.5
%y = OpSpecConstant %float 0.25
%point = OpSpecConstantComposite %float2 %x %y
%config = OpSpecConstantComposite %Config %tag %count %point
%pointer = OpTypePointer CrossWorkgroup %Config
%signature = OpTypeFunction %void %pointer
%main = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%entry = OpLabel
OpStore %out %config
OpReturn
OpFunctionEnd
"""
CONFIG = np.dtype([("tag", "i1"), ("count", "i8"), ("x", "f4"), ("y", "f4")], align=True)

# Values that no earlier test has compiled.
fresh = itertools.count(100_000)


@pytest.fixture
def source(opencl):
    return opencl(SOURCE)


def run(queue, source, name, values=None, count=1, dtype=np.int32):
    out = queue.zeros(count, dtype)
    queue.launch(source.build(queue.device, values)[name], [out], (1,))
    return out.numpy().tolist()


def compilations():
    """Code taken from the disk counts too, so that the suite also passes with a warm cache."""
    statistics = sf.cache_statistics()
    return statistics.misses + statistics.disk_hits


def test_reflection_lists_types_defaults_and_readers(source):
    listed = [(source.constants[i].type, source.constants[i].default) for i in range(8)]
    types = ["bool", "i8", "i16", "i32", "i64", "bool", "f32", "f64"]
    assert listed == list(zip(types, [*DEFAULTS, 1.5, -0.25], strict=True))
    assert source.constants[10].kernels == ("reads_x",)
    assert 10 in source.constants and 99 not in source.constants


def test_constants_left_unset_keep_their_defaults(queue, source):
    assert run(queue, source, "integers", {}, 6, np.int64) == DEFAULTS
    expected = [1, -2, 9, -70000, 1 << 40, 1]
    assert run(queue, source, "integers", {2: 9, 5: True}, 6, np.int64) == expected


@pytest.mark.parametrize(
    "values",
    [
        [False, -128, -(2**15), -(2**31), -(2**63), True],
        [True, 127, 2**15 - 1, 2**31 - 1, 2**63 - 1, False],
        [np.False_, np.int64(1), np.uint8(2), np.int8(-3), np.uint32(2**32 - 1), np.True_],
    ],
)
def test_every_integer_type(queue, source, values):
    assert run(queue, source, "integers", dict(enumerate(values)), 6, np.int64) == values


def test_unsigned_values_keep_their_bits(queue, source):
    values = {1: 255, 2: 2**16 - 1, 3: 2**32 - 1, 4: 2**64 - 1}
    assert run(queue, source, "integers", values, 6, np.int64)[1:5] == [-1] * 4


@pytest.mark.parametrize("value", [0.1, 0.0, -0.0, 3, float("inf"), np.float16(0.3)], ids=repr)
def test_floats_round_to_the_declared_type(queue, source, value):
    cases = [("single", 6, np.float32), ("twice", 7, np.float64)]
    for name, spec_id, dtype in cases[: 1 + queue.device.has_fp64]:
        [result] = run(queue, source, name, {spec_id: value}, dtype=dtype)
        assert dtype(result).tobytes() == dtype(value).tobytes()


@pytest.mark.parametrize(
    ("spec_id", "value"),
    [
        (0, 2),
        (1, 256),
        (1, -129),
        (3, 2**32),
        (4, 2**64),
        (3, 1.0),
        (3, "1"),
        (3, None),
        (6, 1e39),
        (3, b"\0\0"),
        (3, [1, 2]),
    ],
)
def test_a_value_that_does_not_fit_is_refused_and_changes_nothing(source, spec_id, value):
    before = source.get_specialization_constant(spec_id)
    with pytest.raises(sf.InvalidError, match=f"ID {spec_id}"):
        source.set_specialization_constant(spec_id, value)
    assert source.get_specialization_constant(spec_id) == before


def test_setting_again_replaces_the_value_and_compiles_each_once(queue, source):
    a, b, before = next(fresh), next(fresh), compilations()
    outs = [queue.zeros(1, np.int32) for _ in range(3)]
    for out, value in zip(outs, (a, b, a), strict=True):
        source.set_specialization_constant(10, value)
        queue.launch(source.build(queue.device)["reads_x"], [out], (1,))
    assert [out.numpy()[0] - 1000 for out in outs] == [a, b, a]
    assert compilations() - before == 2


def test_changing_a_constant_rebuilds_only_its_readers(queue, source):
    def run_all(x):
        return [run(queue, source, f"reads_{n}", {10: x})[0] for n in ("x", "y", "none")]

    run_all(next(fresh))
    x, before = next(fresh), compilations()
    assert run_all(x) == [x + 1000, 2002, 3000]
    assert compilations() - before == 1


def test_each_split_module_lists_only_its_own_constants(source):
    ids = {m.kernels[0]: [c.id for c in sf.load(m.binary).constants] for m in source.split()}
    assert (ids["reads_x"], ids["reads_y"], ids["reads_none"]) == ([10], [11], [])


def test_constants_that_share_an_id(queue, source):
    assert run(queue, source, "shared_id", {}, 2) == [5, 6]
    assert run(queue, source, "shared_id", {12: 5}, 2) == [5, 5]


def test_a_build_freezes_the_values_and_leaves_the_source_alone(queue, source):
    bundle = source.build(queue.device, {10: 7})
    assert source.get_specialization_constant(10) == 1
    copy.copy(source).set_specialization_constant(10, 9)
    assert source.get_specialization_constant(10) == 1
    source.set_specialization_constant(10, 8)
    out = queue.zeros(1, np.int32)
    queue.launch(bundle["reads_x"], [out], (1,))
    assert (out.numpy()[0], bundle.get_specialization_constant(10)) == (1007, 7)


@pytest.mark.parametrize("count", [0, 1, 7, 100])
def test_a_constant_as_a_trip_count(queue, source, count):
    data, out = np.arange(200, dtype=np.float32), queue.empty(100, np.float32)
    kernel = source.build(queue.device, {13: count})["loop"]
    queue.launch(kernel, [out, queue.to_device(data)], (100,))
    assert out.numpy().tolist() == [data[i : i + count].sum() for i in range(100)]


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90"])
def test_a_dead_branch_leaves_no_code(source, target):
    taken, dead = (source.compile("loop", {14: on}, target=target, emit="llvm") for on in (1, 0))
    assert "1.234500e+04" in taken and "1.234500e+04" not in dead


def test_folded_arguments_follow_each_launch(queue, source):
    kernel, out = source.build(queue.device, fold=[1, 2])["scale"], queue.empty(64, np.int32)
    for factor, count in [(3, 2), (-1, 5), (3, 2), (3, 0)]:
        queue.launch(kernel, [out, factor, count], (64,))
        assert (out.numpy() == factor * count * np.arange(64)).all()


@pytest.mark.parametrize("length", [1, 7, 256])
def test_arrays_sized_by_a_constant(queue, spvasm, length):
    assert run(queue, spvasm(ARRAYS), "arrays", {"length": length}, 2) == [length, 2 * length + 1]


@pytest.mark.parametrize("length", [0, -1, 2**30 - 1])
def test_impossible_array_lengths_are_refused(queue, spvasm, length):
    with pytest.raises(sf.Error, match="arrays") as refusal:
        run(queue, spvasm(ARRAYS), "arrays", {"length": length}, 2)
    assert refusal.value.code != "internal"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, (7, 8, 0.5, 0.25)),
        ({"config": (-1, 2**40, 3, 4.5)}, (-1, 2**40, 3, 4.5)),
        ({"config": (1, 2, (3, 4))}, (1, 2, 3, 4)),
        ({"config": np.array((1, 2, 3, 4), CONFIG)}, (1, 2, 3, 4)),
        ({"config": np.array((4, 3, 2, 1), CONFIG).tobytes()}, (4, 3, 2, 1)),
        ({22: 9}, (7, 8, 9, 0.25)),
    ],
)
def test_a_composite_is_set_whole_or_by_leaf(queue, spvasm, values, expected):
    assert run(queue, spvasm(COMPOSITE), "composite", values, dtype=CONFIG) == [expected]


@pytest.mark.parametrize("value", [(1, 2, 3), (1, 2, 3, 4, 5), bytes(20), 1, (1, 2.5, 3, 4)])
def test_a_composite_of_the_wrong_shape_is_refused(spvasm, value):
    with pytest.raises(sf.InvalidError, match="config"):
        spvasm(COMPOSITE).set_specialization_constant("config", value)


def test_a_pickle_keeps_code_names_and_what_is_set(queue, source, spvasm):
    joined = sf.join([source, spvasm(COMPOSITE)])
    joined.set_specialization_constant(10, 77)
    joined.set_specialization_constant(21, -5)
    back = pickle.loads(pickle.dumps(joined))
    assert (dict(back.kernels), list(back.constants)) == (
        dict(joined.kernels),
        list(joined.constants),
    )
    assert run(queue, back, "reads_x") == [1077]
    assert run(queue, back, "shared_id", {}, 2) == [5, 6]
    assert run(queue, back, "composite", dtype=CONFIG) == [(7, -5, 0.5, 0.25)]


def test_a_damaged_pickle_is_refused(source):
    saved = bytearray(pickle.dumps(source))
    saved[len(saved) // 2] ^= 1
    with pytest.raises(sf.InvalidError, match="damaged"):
        pickle.loads(saved)
    with pytest.raises(sf.InvalidError, match="version"):
        pickle.loads(pickle.dumps(source).replace(b"specfold bundle 1", b"specfold bundle 0"))
