"""Measures how loading a module, and the first launch of one kernel, grow with its neighbours."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from markdown import milliseconds, print_table

import specfold as sf

KERNEL = """
%k{n} = OpFunction %void None %signature
%out{n} = OpFunctionParameter %pointer
%entry{n} = OpLabel
%ids{n} = OpLoad %long3 %global_id
%i{n} = OpCompositeExtract %long %ids{n} 0
%at{n} = OpInBoundsPtrAccessChain %pointer %out{n} %i{n}
%x{n} = OpLoad %float %at{n}
%y{n} = OpFunctionCall %float %square %x{n}
%z{n} = OpFAdd %float %y{n} %c{n}
OpStore %at{n} %z{n}
OpReturn
OpFunctionEnd"""

MODULE = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int64
OpMemoryModel Physical64 OpenCL
{entry_points}
OpDecorate %global_id BuiltIn GlobalInvocationId
{decorations}
%void = OpTypeVoid
%long = OpTypeInt 64 0
%long3 = OpTypeVector %long 3
%float = OpTypeFloat 32
%pointer = OpTypePointer CrossWorkgroup %float
%input = OpTypePointer Input %long3
%global_id = OpVariable %input Input
%signature = OpTypeFunction %void %pointer
%unary = OpTypeFunction %float %float
{constants}
%square = OpFunction %float None %unary
%x = OpFunctionParameter %float
%entry = OpLabel
%y = OpFMul %float %x %x
OpReturnValue %y
OpFunctionEnd
{kernels}"""


def make_module(count):
    """Each kernel has a constant of its own, and all call one function."""

    def each(text):
        return "\n".join(text.format(n=n) for n in range(count))

    text = MODULE.format(
        entry_points=each('OpEntryPoint Kernel %k{n} "k{n}" %global_id'),
        decorations=each("OpDecorate %c{n} SpecId {n}"),
        constants=each("%c{n} = OpSpecConstant %float 0"),
        kernels=each(KERNEL),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "module.spvasm")
        path.write_text(text)
        return sf.load(path).to_spirv()[0].binary


def measure(queue, module, index, value):
    """Seconds to load, and from there to the first result."""
    data = queue.to_device(np.full(1024, 2, np.float32))
    start = time.perf_counter()
    source = sf.load(module)
    loaded = time.perf_counter()
    queue.launch(source.build(queue.device, {index: value})[f"k{index}"], [data], 1024).wait()
    done = time.perf_counter()
    assert (data.numpy() == 4 + value).all()
    return loaded - start, done - loaded


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    os.environ["SPECFOLD_CACHE"] = "off"
    queue = sf.Queue(options.device)
    modules = {count: make_module(count) for count in (1, 100, 1000, 10000)}
    times = {count: [] for count in modules}
    for turn in range(options.rounds):
        for count, module in modules.items():
            # A new value each time keeps the in-memory cache from answering.
            times[count].append(measure(queue, module, count // 2, turn * 100000 + count))

    rows = []
    alone = statistics.median(launch for _, launch in times[1])
    for count, samples in times.items():
        load, launch = map(statistics.median, zip(*samples, strict=True))
        figures = [milliseconds(load), f"{1e6 * load / count:.1f}", milliseconds(launch)]
        rows.append([f"{count:,}", *figures, f"{launch / alone:.2f}"])
    print_table(["kernels", "load, ms", "µs per kernel", "first result, ms", "against 1"], rows)


if __name__ == "__main__":
    main()
