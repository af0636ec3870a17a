#!/usr/bin/env bash
# Unpacks Debian's OpenBLAS and GoogleTest for 64-bit Arm in FOLDER/root. The system's own packages
# and apt state are left alone.
#
#   fetch_arm_libraries.sh FOLDER
set -euo pipefail
folder=$1
rm -rf "$folder"
mkdir -p "$folder/lists/partial" "$folder/cache" "$folder/packages"
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$folder/lists"
  -o Dir::Cache="$folder/cache" -o APT::Sandbox::User="$(id -un)")
cd "$folder/packages"
apt-get "${options[@]}" update
apt-get "${options[@]}" download libopenblas0-openmp libopenblas-openmp-dev libgfortran5 libgtest-dev libgmock-dev
for package in *.deb; do dpkg-deb -x "$package" "$folder/root"; done
touch "$folder/complete"
