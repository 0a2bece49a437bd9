#!/usr/bin/env bash
# usage: check_python.sh PYTHON REQUIREMENT
# Installs specfold in a new virtual environment outside the checkout, and uses it as a user would.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$1" -m venv "$folder/venv"
cd "$folder"
venv/bin/pip install -q --disable-pip-version-check "$2"
cp "$root/examples/quickstart.py" "$root/bench/kernels/triad.spv" .

bare() { env -i HOME="$folder" PATH="$folder/venv/bin" "$@"; }

# The path holds nothing but the environment, so there is no compiler to find.
bare python quickstart.py | grep -F '[ 0.  1.  8. 27. 64.]'
bare specfold devices | grep cpu

# PyOpenCL's wheel brings its own loader, which finds the driver by either way.
venv/bin/pip install -q --disable-pip-version-check pyopencl
bare specfold exec -- python "$root/examples/pyopencl_mandelbrot.py" | grep -F 'Platform: specfold'
platforms() { bare python -c 'import pyopencl as cl; print(cl.get_platforms())' 2>&1 || true; }
bare specfold driver install | grep -F pyopencl/.libs/specfold.icd
[[ $(platforms) == *"Platform 'specfold'"* ]]
bare specfold driver uninstall | grep -F Removed

bare python - <<'PYTHON'
from pathlib import Path

import numpy as np

import specfold as sf

queue, out, x = sf.Queue("cpu"), np.zeros(64, np.float32), np.ones(64, np.float32)
queue.launch(sf.load("triad.spv").build("cpu", {0: 2})["triad"], [out, x, x], 64).wait()
assert (out == 3).all()

package = Path(sf.__file__).parent
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert "libLLVM" not in Path("/proc/self/maps").read_text()
PYTHON

# A kernel that calls a maths function needs libdevice on NVIDIA's GPUs, and the extra brings it.
venv/bin/pip install -q --disable-pip-version-check 'specfold[cuda]'
bare python - <<'PYTHON'
from pathlib import Path

import specfold as sf

assert list(Path(sf.__file__).parents[1].glob("nvidia/*/nvvm/libdevice/libdevice.10.bc"))
source = sf.load_source("kernel void k(global double* p) { *p = tgamma(*p); }")
assert ".entry" in source.compile("k", target="cuda:sm_90")
PYTHON
