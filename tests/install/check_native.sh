#!/usr/bin/env bash
# usage: check_native.sh BUILD_FOLDER
# Installs, moves the tree, and builds and runs outside projects against it on every device.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export SPECFOLD_CACHE=$work/cache

cmake --install "$1" --prefix "$work/first" --component native >/dev/null
mv "$work/first" "$work/prefix"

[[ $("$work/prefix/bin/specfold" driver path) == "$(realpath "$work/prefix")"/* ]]
"$work/prefix/bin/specfold" exec -- clinfo --list | grep -F 'Platform #0: specfold'

for page in c dpctl; do
  # shellcheck disable=SC2016
  sed -n '/^```c$/,/^```$/{//!p}' "$here/../../docs/$page.md" >"$work/$page.c"
done
for project in c cpp; do
  cmake -S "$here/$project" -B "$work/$project" -G Ninja --log-level=WARNING --no-warn-unused-cli \
    -DCMAKE_PREFIX_PATH="$work/prefix" -DEXAMPLES="$work"
  cmake --build "$work/$project"
done

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name specfold.pc)")
export PKG_CONFIG_PATH
for pair in c:specfold dpctl:specfold_dpctl; do
  read -ra flags < <(pkg-config --cflags --libs "${pair#*:}")
  cc "$work/${pair%:*}.c" "${flags[@]}" -Wl,-rpath,"$PKG_CONFIG_PATH/.." -o "$work/pc-${pair%:*}"
done

devices=${SPECFOLD_TEST_DEVICES:-$("$work/prefix/bin/specfold" devices --json |
  python3 -c 'import json, sys; print(*(device["id"] for device in json.load(sys.stdin)["devices"]))')}
for device in ${devices//,/ }; do
  for program in c/c c/dpctl cpp/cpp pc-c pc-dpctl; do
    output=$(SPECFOLD_DEVICE=$device "$work/$program")
    echo "$program on $device: $output"
    [[ $output == "30 40 30 40" ]]
  done
done
