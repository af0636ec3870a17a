#!/usr/bin/env bash
# Builds the Kokkos and Kokkos Kernels in Debian's trilinos source package.
#
#   build_kokkos.sh FOLDER kokkos         installs it in FOLDER/kokkos, with OpenMP
#   build_kokkos.sh FOLDER kokkos-cuda    likewise, with CUDA for sm_90 too
#   build_kokkos.sh FOLDER kokkos-arm     likewise, cross-compiled for Arm, without Kokkos Kernels
#
# The system's source lists and apt state are left alone.
set -euo pipefail

deps=$1 name=$2
source_dir=$deps/trilinos

fetch() {
  local apt=$deps/apt mirror release
  # shellcheck disable=SC2016  # apt expands these.
  read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
    'Origin: Debian' 'Label: Debian' 'Component: main' | grep -v -- '-[a-z]*$') || {
    echo "No Debian mirror is configured. Install Kokkos and set Kokkos_ROOT." >&2
    exit 1
  }
  rm -rf "$apt" "$source_dir"
  mkdir -p "$apt/lists/partial" "$apt/cache" "$source_dir"
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" \
    >"$apt/sources.list"
  local options=(-qq -o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt/cache" -o APT::Sandbox::User="$(id -un)")
  (cd "$apt" && apt-get "${options[@]}" update &&
    apt-get "${options[@]}" source --download-only trilinos)
  tar -xf "$apt"/trilinos_*.orig.tar.* -C "$source_dir" --strip-components=2 --wildcards \
    --no-wildcards-match-slash '*/packages/kokkos' '*/packages/kokkos-kernels'
  rm -r "$apt"
  touch "$source_dir/complete"
}

# Kokkos 3.4 is older than Hopper and CUDA 13. This copy is for our own checks.
teach_hopper() {
  cd "$1"
  sed -i -e '/^KOKKOS_ARCH_OPTION(AMPERE86/a KOKKOS_ARCH_OPTION(HOPPER90 GPU "NVIDIA Hopper")' \
    -e '/^CHECK_CUDA_ARCH(AMPERE86/a CHECK_CUDA_ARCH(HOPPER90 sm_90)' cmake/kokkos_arch.cmake
  sed -i 's/^default_arch=.*/default_arch="sm_90"/' bin/nvcc_wrapper
  cd core/src/Cuda
  sed -i 's/^#if !(defined(KOKKOS_COMPILER_CLANG)/#if 0 \&\& !(defined(KOKKOS_COMPILER_CLANG)/' \
    Kokkos_Cuda_Half.hpp
  sed -i 's/case 86: return 8;/case 90: &/' Kokkos_Cuda_BlockSize_Deduction.hpp
  if [[ $(nvcc --version) != *"release 1"[12].* ]]; then
    local device='(cudaMemLocation{cudaMemLocationTypeDevice, space.cuda_device()})'
    sed -i "s/\\(cudaMemPrefetchAsync(ptr, bytes,\\).*/\\1 $device, 0,/" Kokkos_CudaSpace.cpp
  fi
}

[[ -e $source_dir/complete ]] || fetch

kokkos=$source_dir/kokkos
compiler=()
options=()
if [[ $name == kokkos-cuda ]]; then
  kokkos=$source_dir/kokkos-cuda
  rm -rf "$kokkos"
  cp -r "$source_dir/kokkos" "$kokkos"
  (teach_hopper "$kokkos")
  compiler=(-DCMAKE_CXX_COMPILER="$kokkos/bin/nvcc_wrapper")
  options=("${compiler[@]}" -DKokkos_ENABLE_CUDA=ON
    -DKokkos_ENABLE_CUDA_LAMBDA=ON -DKokkos_ARCH_HOPPER90=ON)
elif [[ $name == kokkos-arm ]]; then
  options=(--toolchain "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/cmake/aarch64.cmake")
fi

cmake -S "$kokkos" -B "$deps/$name-build" -G Ninja --fresh -Wno-dev "${options[@]}" \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$deps/$name" -DCMAKE_CXX_STANDARD=17 \
  -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON
cmake --build "$deps/$name-build" --target install

cp "$kokkos/LICENSE" "$deps/$name/LICENSE.kokkos"
[[ $name != kokkos-arm ]] || { touch "$deps/$name/complete"; exit; }

cmake -S "$source_dir/kokkos-kernels" -B "$deps/$name-kernels-build" -G Ninja --fresh -Wno-dev \
  "${compiler[@]}" -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$deps/$name" \
  -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DKokkos_ROOT="$deps/$name" -DKokkosKernels_ADD_DEFAULT_ETI=OFF \
  -DKokkosKernels_ENABLE_TPL_CUBLAS=OFF -DKokkosKernels_ENABLE_TPL_CUSPARSE=OFF
cmake --build "$deps/$name-kernels-build" --target install
cp "$source_dir/kokkos-kernels/LICENSE" "$deps/$name/LICENSE.kokkos-kernels"
touch "$deps/$name/complete"
