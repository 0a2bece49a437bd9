"""Times `sycl-post-link -split=kernel` on generated modules, beside DPC++'s tool.

Usage: post_link.py OURS [DPCPP] [--kernels 100 1000] [--rounds 5]

Each argument is the path of a sycl-post-link program. DPC++'s is in `bin/compiler`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Those that `icpx -fsycl -fsycl-device-code-split=per_kernel` passes.
FLAGS = [
    "-split=kernel",
    "-O2",
    "-device-globals",
    "-properties",
    "-spec-const=native",
    "-symbols",
    "-emit-param-info",
    "-emit-only-kernels-as-entry-points",
    "-emit-exported-symbols",
    "-emit-imported-symbols",
    "-split-esimd",
    "-lower-esimd",
]

SCALAR = "@_Z37__sycl_getScalar2020SpecConstantValueIiET_PKcPKvS4_"
COMPOSITE = "@_Z40__sycl_getComposite2020SpecConstantValueI6ConfigET_PKcPKvS5_"
GENERIC = "ptr addrspace(4)"

HEADER = f"""
target triple = "spir64-unknown-unknown"
%Config = type {{ i32, [3 x float], i8 }}
@__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>
declare spir_func i32 {SCALAR}({GENERIC}, {GENERIC}, {GENERIC})
declare spir_func void {COMPOSITE}(ptr sret(%Config), {GENERIC}, {GENERIC}, {GENERIC})
define linkonce_odr spir_func float @step(float %sum, float %x) {{
  %product = fmul float %sum, %x
  %next = fadd float %product, 1.0
  ret float %next
}}
!0 = !{{i1 false, i1 false, i1 true}}
"""


def constant(name: str, type: str, default: str) -> tuple[str, str]:
    """The constant's variables, and the operands that read it."""
    variables = (
        f'@{name}.id = private addrspace(4) constant [{len(name) + 1} x i8] c"{name}\\00"\n'
        f"@{name} = internal addrspace(1) constant {{ {type} }} {{ {type} {default} }}\n"
    )
    cast = f"addrspacecast (ptr addrspace(1) @{name} to {GENERIC})"
    return variables, f"{GENERIC} @{name}.id, {GENERIC} {cast}, {GENERIC} null"


def kernel(index: int) -> str:
    """A loop with a scalar and a struct constant of its own, which calls a shared function."""
    trips, read_trips = constant(f"trips{index}", "i32", str(index))
    taps = "[float 1.0, float 2.0, float 3.0]"
    config, read_config = constant(
        f"config{index}", "%Config", f"{{ i32 {index}, [3 x float] {taps}, i8 1 }}"
    )
    return f"""{trips}{config}
define weak_odr spir_kernel void @kernel{index}(ptr addrspace(1) %out, ptr addrspace(1) %in)
    "sycl-module-id"="file{index // 10}.cpp" "sycl-optlevel"="2" !sycl_kernel_omit_args !0 {{
entry:
  %config = alloca %Config
  call spir_func void {COMPOSITE}(ptr sret(%Config) %config, {read_config})
  %trips = call spir_func i32 {SCALAR}({read_trips})
  %item = load i64, ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId
  %from = getelementptr float, ptr addrspace(1) %in, i64 %item
  %x = load float, ptr addrspace(1) %from
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi float [%x, %entry], [%more, %loop]
  %which = urem i32 %i, 3
  %at = getelementptr %Config, ptr %config, i32 0, i32 1, i32 %which
  %tap = load float, ptr %at
  %more = call spir_func float @step(float %sum, float %tap)
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %trips
  br i1 %again, label %loop, label %done
done:
  %to = getelementptr float, ptr addrspace(1) %out, i64 %item
  store float %more, ptr addrspace(1) %to
  ret void
}}
"""


def measure(tool: Path, module: Path, kernels: int) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "out.table")
        command = [str(tool), *FLAGS, "-o", str(table), str(module)]
        start = time.perf_counter()
        child = os.posix_spawn(tool, command, os.environ)
        _, status, usage = os.wait4(child, 0)
        seconds = time.perf_counter() - start
        if status != 0 or len(table.read_text().splitlines()) != kernels + 1:
            sys.exit(f"{tool} did not write {kernels} images")
    return seconds, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description="Times post-link on generated modules.")
    parser.add_argument("ours", type=Path)
    parser.add_argument("dpcpp", type=Path, nargs="?")
    parser.add_argument("--kernels", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    tools = [tool for tool in (options.ours, options.dpcpp) if tool]

    columns = ["Kernels", "specfold", *(["DPC++", "DPC++ / specfold"] if options.dpcpp else [])]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for count in options.kernels:
        with tempfile.NamedTemporaryFile(suffix=".bc") as file:
            text = HEADER + "".join(map(kernel, range(count)))
            assemble = [options.ours, "-ir-output-only", "-o", file.name]
            subprocess.run(assemble, input=text, text=True, check=True)
            rounds = [
                [measure(tool, Path(file.name), count) for tool in tools]
                for _ in range(options.rounds)
            ]
        by_tool = list(zip(*rounds, strict=True))
        times = [statistics.median(seconds for seconds, _ in runs) for runs in by_tool]
        peaks = [max(memory for _, memory in runs) for runs in by_tool]
        cells = [f"{t * 1e3:,.0f} ms, {m:.0f} MiB" for t, m in zip(times, peaks, strict=True)]
        ratio = [f"{times[1] / times[0]:.1f}"] if options.dpcpp else []
        print(f"| {' | '.join([f'{count:,}', *cells, *ratio])} |")


if __name__ == "__main__":
    main()
