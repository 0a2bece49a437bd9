"""Program-scope variables belong to an executable bundle."""

import numpy as np
import pytest

import specfold as sf

SOURCE = """
#include "spec.h"
typedef struct { char tag; long total; } Record;
global int counter = 40;
global float table[4] = {1, 2, 3, 4};
global Record record = {7, 1L << 40};
global int history[256];
global float* global cursor = &table[2];
global const int fixed[2] = {5, 6};

__attribute__((noinline)) int next(void) { return ++counter; }

kernel void count(global long* out) { *out = next() + SPEC(int, 0, 0); }
kernel void peek(global long* out) {
  out[0] = counter;
  out[1] = *cursor;
  out[2] = record.tag + record.total;
  out[3] = history[255] + fixed[counter & 1];
}
kernel void change(float value) {
  table[1] = value;
  --cursor;
  record.total += 2;
}
kernel void mark(void) { history[get_global_id(0)] += get_global_id(0); }
kernel void own(global long* out) {
  static global short calls;
  *out = ++calls;
}
"""


@pytest.fixture(params=[0, 2], ids=["O0", "O2"])
def source(request, opencl):
    return opencl(SOURCE, request.param, ["-cl-std=CL2.0"])


def result(queue, kernel):
    out = queue.zeros(4, np.int64)
    queue.launch(kernel, [out], 1)
    return out.numpy().tolist()


def test_variables_start_with_their_initial_values(source, queue):
    assert result(queue, source.build(queue.device)["peek"]) == [40, 3, 7 + 2**40, 5]


def test_values_last_across_launches_kernels_and_queues(source, queue):
    bundle = source.build(queue.device)
    assert [result(queue, bundle["count"])[0] for _ in range(3)] == [41, 42, 43]
    assert [result(queue, bundle["own"])[0] for _ in range(2)] == [1, 2]
    queue.launch(bundle["change"], [9.0], 1)
    for group in (None, 4, 64):  # Each is compiled anew.
        queue.launch(bundle["mark"], [], 256, group)
    queue.wait()
    assert result(sf.Queue(queue.device), bundle["peek"]) == [43, 9, 9 + 2**40, 3 * 255 + 6]


def test_each_build_has_its_own(source, queue):
    first, second, third = (source.build(queue.device, {0: v})["count"] for v in (0, 0, 100))
    order = [first, first, second, third, first]
    assert [result(queue, kernel)[0] for kernel in order] == [41, 42, 41, 141, 43]


def test_a_constant_can_size_and_initialize_a_variable(spvasm, queue):
    source = spvasm("""
        OpCapability Addresses
        OpCapability Kernel
        OpCapability Int64
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "gap"
        OpDecorate %n SpecId 0
        %void = OpTypeVoid
        %long = OpTypeInt 64 0
        %zero = OpConstant %long 0
        %one = OpConstant %long 1
        %n = OpSpecConstant %long 2
        %last = OpSpecConstantOp %long ISub %n %one
        %array = OpTypeArray %long %n
        %to_array = OpTypePointer CrossWorkgroup %array
        %to_long = OpTypePointer CrossWorkgroup %long
        %before = OpVariable %to_array CrossWorkgroup
        %after = OpVariable %to_long CrossWorkgroup %n
        %end = OpSpecConstantOp %to_long InBoundsPtrAccessChain %before %zero %last
        %signature = OpTypeFunction %void %to_long
        %main = OpFunction %void None %signature
        %out = OpFunctionParameter %to_long
        %entry = OpLabel
        OpStore %end %one
        %value = OpLoad %long %after
        OpStore %out %value
        OpReturn
        OpFunctionEnd""")
    for length in (2, 3, 1000):
        assert result(queue, source.build(queue.device, {0: length})["gap"])[0] == length
