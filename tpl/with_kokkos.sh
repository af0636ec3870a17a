#!/usr/bin/env bash
# Runs a command against a newer Kokkos than Debian 12 has, taken from Debian unstable's packages.
#
#   with_kokkos.sh 4.5    COMMAND...   Kokkos and Kokkos Kernels 4.5, with Serial alone, on g++ 14
#   with_kokkos.sh 5      COMMAND...   Kokkos 5, with OpenMP and no Kokkos Kernels, on g++ 14
#   with_kokkos.sh 5-cuda COMMAND...   Kokkos 5's headers under this machine's nvcc, only to compile
#
# The command runs in the current folder, where CMake then finds that Kokkos. The first two run in a
# Debian 13 tree, which needs root, and which sees only the current folder. The trees are kept in
# /var/cache/rangeholder. The exit status is 75 if the packages cannot be had.
set -euo pipefail

version=${1:-}
[[ $version =~ ^(4\.5|5|5-cuda)$ && $# -gt 1 ]] || { sed -n '2,10s/^# \?//p' "$0" >&2; exit 2; }
shift
cache=/var/cache/rangeholder
root=$cache/kokkos-$version
# shellcheck disable=SC2016  # apt expands it.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
mkdir -p "$cache"

unavailable() { echo "Kokkos $version: $1; see $cache/log" >&2; exit 75; }

# unpack DIR PACKAGE...: unpacks packages of Debian unstable; the system's apt state is untouched.
unpack() {
  local into=$1 apt=$cache/apt; shift
  local options=(-o Dir::Etc::SourceList="$apt/sid.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt/cache" -o APT::Sandbox::User=root)
  rm -rf "$apt/debs"
  mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial" "$apt/debs" "$into"
  echo "deb $mirror sid main" >"$apt/sid.list"
  (cd "$apt/debs" && apt-get "${options[@]}" update && apt-get "${options[@]}" download "$@") \
    >>"$cache/log" 2>&1 || unavailable "could not download $*"
  for deb in "$apt"/debs/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -xC "$into"; done
}

debian13_tree() {
  command -v mmdebstrap >/dev/null || { apt-get update && apt-get install -y mmdebstrap; } \
    >>"$cache/log" 2>&1 || unavailable "could not install mmdebstrap"
  local packages=g++,cmake,ninja-build,libgtest-dev,libgmock-dev,libopenblas-openmp-dev,libcli11-dev
  packages+=,libarchive-dev,libcsv-dev,libfast-float-dev,nlohmann-json3-dev,zlib1g-dev
  mmdebstrap --variant=apt --include="$packages" trixie "$root" "$mirror" >>"$cache/log" 2>&1 ||
    unavailable "could not make a Debian 13 tree"
}

prepare() {
  [[ $version == 5-cuda ]] || debian13_tree
  case $version in
    4.5) unpack "$root" trilinos-dev libtrilinos-kokkos{,-kernels}-{dev,16.1} ;;
    5)
      unpack "$root" libkokkos-dev libkokkos5.2
      # Debian's CMake files name two empty archives that its package leaves out.
      for name in algorithms simd; do ar rc "$root/usr/lib/$(g++ -print-multiarch)/libkokkos$name.a"; done
      ;;
    5-cuda)
      unpack "$root" libkokkos-dev kokkos
      enable_cuda
      ;;
  esac
}

# Debian builds no Kokkos for CUDA, so this turns CUDA on in the headers, and links to no library.
enable_cuda() {
  local include=$root/usr/include/kokkos config=$root/usr/lib/cmake/Kokkos
  rm -r "$root/usr/lib"
  mkdir -p "$config"
  sed -i -E 's,/\* #undef (KOKKOS_ENABLE_CUDA|KOKKOS_ARCH_HOPPER(90)?) \*/,#define \1,' \
    "$include/KokkosCore_config.h"
  sed -i -E 's,/\* #undef (DESUL_ATOMICS_ENABLE_CUDA) \*/,#define \1,' "$include/desul/atomics/Config.hpp"
  sed -i '/_OPENMP.hpp/{p;s/OPENMP/CUDA/}' "$include"/KokkosCore_Config_{Fwd,Declare}Backend.hpp
  sed -i '/^#define/a #include <setup/Kokkos_Setup_Cuda.hpp>' "$include/KokkosCore_Config_SetupBackend.hpp"
  sed -i 's/^default_arch=.*/default_arch="sm_90"/' "$root/usr/bin/nvcc_wrapper"
  cat >"$config/KokkosConfig.cmake" <<EOF
set(Kokkos_VERSION 5.2.2)
set(Kokkos_DEVICES CUDA OPENMP)
set(Kokkos_ENABLE_CUDA ON)
set(Kokkos_ENABLE_OPENMP ON)
if(NOT TARGET Kokkos::kokkos)
  add_library(Kokkos::kokkos INTERFACE IMPORTED)
  set_target_properties(Kokkos::kokkos PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "$include"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_OPTIONS "-fopenmp;-extended-lambda;-arch=sm_90"
    INTERFACE_LINK_OPTIONS "-fopenmp;LINKER:--unresolved-symbols=ignore-all")
endif()
EOF
}

(
  flock 9
  [[ -e $root.ready ]] || { rm -rf "$root"; prepare; touch "$root.ready"; }
) 9>"$cache/lock"

if [[ $version == 5-cuda ]]; then
  Kokkos_ROOT=$root/usr CXX=$root/usr/bin/nvcc_wrapper exec "$@"
fi
# The mounts live in a private namespace and end with the command.
# shellcheck disable=SC2016  # The inner shell expands them.
exec unshare --mount bash -c '
  set -e
  root=$1; shift
  for folder in /proc /dev "$PWD"; do
    mkdir -p "$root$folder"
    mount --rbind "$folder" "$root$folder"
  done
  exec chroot "$root" env -C "$PWD" -u RANGEHOLDER_TEST_DATA LC_ALL=C.UTF-8 Kokkos_ROOT=/usr "$@"' - "$root" "$@"
