# shellcheck shell=bash disable=SC2034
# What the stages share. They run at the top of the checkout.
shopt -s nullglob globstar

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs CTEST_PARALLEL_LEVEL=$jobs CMAKE_GENERATOR=Ninja

# Sets `flags` to what any file of the project needs to be parsed.
find_flags() {
  flags=(-std=c++20 -fopenmp -DOMPI_SKIP_MPICXX -DGPSTACK_WITH_PORTABLE -I "$PWD/include" -I "$PWD/tests" -I "$PWD/examples" -I "$PWD/benchmarks")
  for flag in $(pkg-config --cflags-only-I eigen3 ompi-c); do flags+=(-isystem "${flag#-I}"); done
}

# run_preset NAME CMAKE_ARGUMENTS...
run_preset() {
  cmake --preset "$@"
  cmake --build --preset "$1"
  ctest --preset "$1"
}

# Installs what checks and builds the Python files, and sets `python_tools` to the folder of its programs.
install_python_tools() {
  python_tools=$PWD/build/ci/python/bin
  [[ -x $python_tools/pip ]] || python3 -m venv "${python_tools%/bin}"
  "$python_tools/pip" install --quiet --disable-pip-version-check mypy==1.13.0 nanobind==3.1.0 numpy==2.2.6 ruff==0.8.4
}
