#!/usr/bin/env bash
# Packs a build with its tests and benchmarks, for a machine that has a GPU but no LLVM.
set -euo pipefail

(($# == 2)) || { echo "usage: $0 BUILD ARCHIVE" >&2 && exit 2; }
build=$(realpath "$1") archive=$(realpath -m "$2")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pack=$scratch/specfold

mkdir -p "$pack"/build/{bin,lib,python/specfold}
git ls-files -z -- . ':!src' | xargs -0 cp --parents -t "$pack"
cp -r python/specfold/* "$build"/python/specfold/_core*.so "$pack/build/python/specfold"
ln -s ../../bin "$pack/build/python/specfold/bin"
cp -P "$build"/lib/*specfold*.so* "$pack/build/lib"
cp "$build"/bin/{specfold,api_test,opencl_test,bench_opencl_calls} "$pack/build/bin"
cp -r "$build/libexec" "$pack/build"
ln -s ../../libexec/specfold "$pack/build/python/specfold/libexec"

# The C and C++ runtimes must be the machine's own.
ldd "$build"/lib/libspecfold.so "$build"/bin/{specfold,api_test,opencl_test} |
  awk '$2 == "=>" && $1 !~ /^lib(c|m|gcc_s|stdc\+\+|specfold)\.so/ { print $3 }' | sort -u |
  xargs cp -t "$pack/build/lib"
find "$pack"/build/{bin,lib} -type f -exec strip {} +
# The libraries inherit this search path.
# shellcheck disable=SC2016 # The loader expands it.
find "$pack"/build/{bin,libexec} "$pack"/build/python/specfold/_core*.so -type f \
  -exec patchelf --force-rpath --set-rpath '$ORIGIN/../lib:$ORIGIN/../../lib' {} +
tar -C "$scratch" -caf "$archive" specfold
du -h "$archive"
