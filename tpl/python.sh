# shellcheck shell=bash disable=SC2034,SC2154  # `dev` owns the variables.
# The part of `dev` that builds and tests the Python package.

python_home=$deps/python
python=$python_home/bin/python

# Installs the packages of one group of tpl/python_packages.txt, into an environment of our own.
use_python() {
  need python3-dev python3-venv
  [[ -x $python ]] || python3 -m venv "$python_home"
  local group wanted
  for group; do
    read -ra wanted < <(sed -n "s/^$group: //p" tpl/python_packages.txt)
    [[ $(cat "$python_home/$group" 2>/dev/null) != "${wanted[*]}" ]] || continue
    say "Installing ${wanted[*]}"
    quietly "$python" -m pip install --no-compile "${wanted[@]}"
    echo "${wanted[*]}" >"$python_home/$group"
  done
}

# Makes the next `configure` add the module, and puts the package on Python's path.
with_python_module() {
  use_python build "$@"
  python_options=(-DRANGEHOLDER_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python")
  export PYTHONPATH
  PYTHONPATH=$(realpath -m "$build_dir/python")
}

test_python() {
  with_python_module test
  configure
  compile --target rangeholder_python rangeholder_command first_steps  # The manual runs the last two.
  "$python" -m pytest -q "$@"
}

lint_python() {
  use_python lint test
  local folders=(example/python perf_tests src/python)
  "$python" -m ruff check -q "${folders[@]}" unit_tests/python
  "$python" -m ruff format -q --check "${folders[@]}" unit_tests/python
  quietly "$python" -m mypy "${folders[@]}"
}

# auditwheel copies BLAS and OpenMP into the wheel, under names of their own. Kokkos is linked in.
wheel() {
  need g++ cmake ninja-build libopenblas-openmp-dev patchelf
  use_python build wheel
  use_kokkos
  local work=build/wheel blas
  blas=$(blas_option)
  rm -rf "$work/plain" build/wheels
  say "Building the wheel in $work"
  quietly "$python" -m pip wheel . --no-deps --no-build-isolation -w "$work/plain" -C build-dir="$work/cmake" \
    -C cmake.define.Kokkos_DIR="$kokkos_dir" -C cmake.define."${blas#-D}"
  quietly "$python" -m auditwheel repair "$work"/plain/*.whl -w build/wheels
  # The licences of what it carries go with it.
  quietly "$python" -m wheel unpack build/wheels/*.whl -d "$work/plain"
  local contents licenses package
  contents=$(echo "$work"/plain/rangeholder-*/)
  licenses=$(echo "$contents"*.dist-info)/licenses
  for package in libopenblas0-openmp libgfortran5 libgomp1; do
    cp -L "/usr/share/doc/$package/copyright" "$licenses/$package"
  done
  find "${kokkos_dir%/lib*}" -maxdepth 1 -name LICENSE.kokkos -exec cp {} "$licenses" \;
  cp "$python_home"/lib/*/site-packages/nanobind-*.dist-info/licenses/LICENSE "$licenses/nanobind"
  quietly "$python" -m wheel pack "$contents" -d build/wheels
  ls build/wheels/*.whl
}

# Installs the wheel, and then the last commit from its git URL, each outside the checkout.
test_wheel() {
  need git
  wheel
  local work url="git+file://$PWD" source
  work=$(mktemp -d)
  for source in "$(realpath build/wheels/*.whl)" "$url"; do
    python3 -m venv --clear "$work/venv"
    if [[ $source == "$url" ]]; then
      say "Without a Kokkos, pip must say what to do"
      CMAKE_ARGS=-DCMAKE_DISABLE_FIND_PACKAGE_Kokkos=ON "$work/venv/bin/pip" install "$url" >"$work/log" 2>&1 || true
      grep -q 'rangeholder needs Kokkos' "$work/log"
    fi
    say "Installing $source"
    Kokkos_ROOT=$kokkos_dir quietly "$work/venv/bin/pip" install "$source"
    cp example/python/first_steps.py "$work"
    (cd "$work" && env -u PYTHONPATH venv/bin/python first_steps.py)
  done
  rm -r "$work"
}
