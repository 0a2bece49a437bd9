#!/usr/bin/env bash
# Runs in an unpacked `./dev pack`: check.sh [suite] [sanitizer] [bench], or check.sh -- COMMAND...
# It needs NumPy, mpmath, pytest, pytest-xdist and Hypothesis; the benchmarks need CuPy too.
set -uo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
export PATH=$PWD/build/bin:$PATH PYTHONPATH=$PWD/build/python PYTHONUNBUFFERED=1
export LD_LIBRARY_PATH=$PWD/build/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export SPECFOLD_TEST_DEVICES=${SPECFOLD_TEST_DEVICES:-cuda}
[[ ${1:-} != -- ]] || exec "${@:2}"

status=0
run() {
  printf '==> %s\n' "$*"
  "$@" || status=1
}

check_suite() {
  run api_test --gtest_brief=1
  run build/bin/opencl_test --gtest_brief=1
  # Most tests launch once, and so see either a draft or the first code.
  for variants in on off; do
    run env SPECFOLD_VARIANTS=$variants python3 -m pytest -q -n auto --maxprocesses 12 \
      --dist worksteal --ignore tests/python/test_ptx.py
  done
}

check_sanitizer() {
  local sanitize=(compute-sanitizer --error-exitcode 1) tool
  # These leave out the tests that fault or exhaust memory on purpose.
  run "${sanitize[@]}" python3 -m pytest -q -k 'cuda and not gibibytes and not billion' \
    tests/python/test_{arguments,atomics,barriers,coarsening,constants,divergence}.py \
    tests/python/test_{fills,ranges,sycl,sycl_features}.py tests/python/instructions
  for tool in racecheck synccheck; do
    run "${sanitize[@]}" --tool "$tool" python3 -m pytest -q -k 'cuda and not random' \
      tests/python/test_{barriers,coarsening,sycl_features}.py
  done
}

check_bench() {
  run python3 bench/compare.py specfold:cuda nvrtc --scale 8 --rounds 3
  run python3 bench/from_source.py specfold:cuda nvrtc
  run python3 bench/launch.py specfold:cuda nvrtc
  run python3 bench/three_ways.py cuda --scale 16
}

(($#)) || set -- suite sanitizer bench
for part; do
  case $part in
    suite) check_suite ;;
    sanitizer) check_sanitizer ;;
    bench) check_bench ;;
    *) echo "unknown part '$part'" >&2 && exit 2 ;;
  esac
done
exit $status
