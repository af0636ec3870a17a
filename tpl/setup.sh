# shellcheck shell=bash disable=SC2034,SC2154  # `dev` owns the variables.
# The part of `dev` that finds or installs what a build needs.

say() { printf '==> %s\n' "$*" >&2; }

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs the Debian packages that are missing. Elsewhere, CMake says what it cannot find.
need() {
  command -v apt-get >/dev/null || return 0
  local missing=() package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  quietly as_root apt-get update
  quietly as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# Sets kokkos_dir to the folder of the user's KokkosConfig.cmake, or to nothing.
find_users_kokkos() {
  local probe
  probe=$(mktemp -d)
  kokkos_dir=
  if cmake -S tpl/has_kokkos -B "$probe" -G Ninja >"$probe/log" 2>&1; then
    if ! $cuda || grep -q '^-- Devices:.*CUDA' "$probe/log"; then
      kokkos_dir=$(sed -n 's/^Kokkos_DIR:PATH=//p' "$probe/CMakeCache.txt")
    fi
  elif [[ -n ${Kokkos_ROOT:-}${Kokkos_DIR:-} ]]; then
    cat "$probe/log" >&2
    say "Kokkos_ROOT or Kokkos_DIR is set, but names no usable Kokkos"
    exit 1
  fi
  rm -r "$probe"
}

use_kokkos() {
  find_users_kokkos
  if [[ -z $kokkos_dir ]]; then
    local name=kokkos
    if $cuda; then
      command -v nvcc >/dev/null || { say "There is no nvcc: install the CUDA toolkit"; exit 1; }
      name=kokkos-cuda
      export CXX=$deps/$name/bin/nvcc_wrapper
    fi
    kokkos_dir=$deps/$name/lib/cmake/Kokkos
    if [[ ! -e $deps/$name/complete ]]; then
      say "Found no Kokkos to use, so building Debian's in build/deps/$name: a minute or two, once"
      # shellcheck disable=SC2016  # apt expands it.
      [[ -n $(apt-get indextargets --format '$(CODENAME)') ]] || quietly as_root apt-get update
      quietly tpl/build_kokkos.sh "$deps" "$name"
    fi
  fi
  cmake_options+=(-DKokkos_DIR="$kokkos_dir")
}

# Open MPI, kept to this machine: shared memory between the ranks, and the loopback to start them.
use_mpi() {
  need iproute2 libopenmpi-dev openmpi-bin
  mpi=ON
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_plm=isolated
  export OMPI_MCA_oob_tcp_if_include=lo PMIX_MCA_ptl_tcp_if_include=lo
  export OMPI_MCA_btl_vader_single_copy_mechanism=none  # Containers forbid it.
  export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  # Open MPI 4's launcher listens on every interface regardless, so it gets a network of its own.
  # shellcheck disable=SC2016  # The inner shell expands it.
  launcher=(unshare --net --map-root-user sh -c 'ip link set lo up && exec "$@"' sh)
  if ! "${launcher[@]}" true 2>/dev/null; then
    say "This machine allows no network namespace: mpirun uses only the loopback, but listens on all"
    launcher=()
  fi
}

# The library is built again, on the Kokkos inside Trilinos.
use_trilinos() {
  use_mpi
  need trilinos-all-dev
  use_preset trilinos
}

use_clang() {
  need clang-19 libomp-19-dev
  export CXX=clang++-19
}

use_reference_lapack() {
  need libblas-dev liblapack-dev
  blas_folders=(blas lapack)
}

# Where CMake is to look first. Debian's default may be OpenBLAS's pthread build, which fights OpenMP
# for the cores.
blas_option() {
  local IFS=';' paths=("${blas_folders[@]/#//usr/lib/$(g++ -print-multiarch)/}")
  echo "-DCMAKE_LIBRARY_PATH=${paths[*]}"
}
