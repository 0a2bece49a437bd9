#!/usr/bin/env bash
# usage: sysroot.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 packages, and all that they need, in FOLDER/root. Nothing is installed.
set -euo pipefail
folder=$1
shift
[[ -e $folder/packages && $(<"$folder/packages") == "$*" ]] && exit

mkdir -p "$folder"/apt/{lists,archives}/partial "$folder/root"
touch "$folder/apt/status"
apt=(
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::Cache="$folder/apt" -o Dir::State::Lists="$folder/apt/lists"
  -o Dir::State::status="$folder/apt/status"
)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "$@"
for archive in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$archive" "$folder/root"; done
rm -r "$folder/apt"

# An absolute link would lead out to this machine's own files.
find "$folder/root" -type l -lname '/*' -print0 | while read -rd '' link; do
  ln -sfnr "$folder/root$(readlink "$link")" "$link"
done
echo "$*" >"$folder/packages"
