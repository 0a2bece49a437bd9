#!/usr/bin/env bash
# usage: run.sh BUILD_FOLDER PYTHON CASES EMULATOR...
# Runs the C++ and C tests, the tests of maths and CASES generated kernels on the emulated processor
# that $QEMU_CPU names. PYTHON comes from python.sh.
set -euo pipefail
build=$1 python=$2 cases=$3
shift 3
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
export SPECFOLD_TEST_DEVICES=cpu SPECFOLD_BACKENDS=cpu SPECFOLD_CACHE=off PYTHONPATH=$build/python

status=0
"$@" "$build/bin/specfold" devices || status=1
# qemu can neither start threads after a fork, nor follow a test that runs its own program again.
for name in unit api capi opencl; do
  "$@" "$build/bin/${name}_test" --gtest_brief=1 --gtest_filter='-*Fork*:*TheLogNames*' || status=1
done
"$python" -m pytest -q --numprocesses auto tests/python/test_{maths,rounding}.py || status=1
(cd tests/python && "$python" -m differential run --count "$cases" --patience 300) || status=1
exit $status
