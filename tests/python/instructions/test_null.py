"""A null pointer stays null in every address space, and nothing else is null."""

import numpy as np
import pytest

import specfold as sf

# Pointers pass through `kept`, where no optimizer can follow them. `zero` is 0.
CHECKS = [
    "!KEPT(generic, KEPT(local, zero ? first : 0))",
    "!KEPT(generic, KEPT(private, zero ? own : 0))",
    "!KEPT(generic, KEPT(global, zero ? out : 0))",
    "!KEPT(local, (local int*)KEPT(generic, 0))",
    "!KEPT(private, (private int*)KEPT(generic, 0))",
    "!KEPT(global, (global int*)KEPT(generic, 0))",
    "!KEPT(generic, to_local(KEPT(generic, out)))",
    "!KEPT(generic, to_global(KEPT(generic, first)))",
    "!KEPT(generic, to_private(KEPT(generic, 0)))",
    "!(ulong)(generic int*)(zero ? argument : (local int*)0)",
    "KEPT(generic, KEPT(local, 0)) == KEPT(generic, KEPT(global, 0))",
    "KEPT(local, first) && KEPT(local, second) && KEPT(local, argument)",
    "KEPT(generic, KEPT(local, first)) == first",
    "KEPT(local, (local int*)KEPT(generic, argument)) == argument",
    "read_or(zero ? first : (local int*)0, 7) == 7",
    "read_or(zero ? (local int*)0 : first, 7) == 1",
    "read_or(zero ? (int*)second : (int*)0, 7) == 7 && !KEPT(generic, last)",
    "read_or(zero ? (int*)own : (int*)0, 7) == 7 && !KEPT(generic, last)",
]
SOURCE = """
#define KEPT(space, pointer) ({ const ulong bits = (ulong)(space int*)(pointer); \\
                                *kept = bits; (space int*)*kept; })
#define read_or(pointer, other) ({ last = (pointer); last ? last[zero] : other; })
kernel void nulls(global int* out, volatile global ulong* kept, local int* argument, int zero) {
  local int first[4], second[4];
  int own[4], *last;
  first[zero] = second[zero] = own[zero] = argument[zero] = 1;
  %s
}"""


@pytest.mark.parametrize("optimize", [0, 2])
def test_null_pointers(opencl, queue, optimize):
    if queue.device.backend == "opencl":
        pytest.skip("another driver's null need not be zero")
    body = "\n".join(f"out[{n}] = {check};" for n, check in enumerate(CHECKS))
    kernel = opencl(SOURCE % body, optimize, ["-cl-std=CL2.0"]).build(queue.device)["nulls"]
    out = queue.zeros(len(CHECKS), np.int32)
    queue.launch(kernel, [out, queue.zeros(1, np.uint64), sf.Local(16), 0], 1, 1)
    assert [check for check, holds in zip(CHECKS, out.numpy(), strict=True) if holds != 1] == []
