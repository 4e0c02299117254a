#!/bin/sh
# Installs what is missing, builds, and runs. All that is not the program's own output goes to standard error.
#
#   sh cmake/quickstart.sh [fit_csv's arguments]    fits a CSV file, or with no file runs a demonstration
#   sh cmake/quickstart.sh test [ctest's arguments] runs the tests
#
# GPSTACK_BUILD chooses the build folder, CXX the compiler and CMAKE_BUILD_PARALLEL_LEVEL the number of jobs.
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
build=${GPSTACK_BUILD:-$root/build/quickstart}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)}

have() { command -v "$1" >/dev/null; }

have_header() (
  IFS=:
  prefixes=${CMAKE_PREFIX_PATH:-}:/usr:/usr/local
  for prefix in $prefixes; do
    [ ! -e "$prefix/include/$1" ] || exit 0
  done
  exit 1
)

install_tools() {
  set --
  [ -n "${CXX:-}" ] || have c++ || have g++ || have clang++ || set -- "$@" g++
  have cmake || set -- "$@" cmake
  have ninja || have make || set -- "$@" ninja-build
  [ $# -eq 0 ] || sh "$root/cmake/install_packages.sh" "$@" || {
    echo "gpstack: could not install $*. Install a C++20 compiler, CMake 3.21 or later and Ninja or Make; then retry."
    exit 1
  }
}

install_libraries() {
  set --
  have_header eigen3/Eigen || set -- "$@" libeigen3-dev
  have_header CLI || set -- "$@" libcli11-dev
  have_header nlohmann/json.hpp || set -- "$@" nlohmann-json3-dev
  have_header unicode/ucsdet.h || set -- "$@" libicu-dev
  [ "$tests" = OFF ] || have_header catch2 || set -- "$@" catch2
  [ $# -eq 0 ] || sh "$root/cmake/install_packages.sh" "$@" ||
    echo "gpstack: could not install $*, so CMake will download what it does not find, except ICU"
}

# The stamp says which checkout the folder was set up for, and whether with the tests. With them serves both commands.
# It also has this script's checksum, since a later version may need more packages.
configure() {
  setup="$root $(cksum <"$root/cmake/quickstart.sh")"
  stamp=$(cat "$build/quickstart.stamp" 2>/dev/null) || stamp=
  case $stamp in
    "$setup ON" | "$setup $tests") return ;;
    "$setup OFF") ;;
    *) rm -f "$build/CMakeCache.txt" ;;
  esac
  install_tools
  install_libraries
  if have ninja; then export CMAKE_GENERATOR="${CMAKE_GENERATOR:-Ninja}"; fi
  cmake -S "$root" -B "$build" -DCMAKE_BUILD_TYPE=Release -DGPSTACK_TESTS="$tests" -DGPSTACK_FIT_CSV=ON
  echo "$setup $tests" >"$build/quickstart.stamp"
}

# Runs in a subshell, with no standard input: the program gets the user's environment and input untouched.
build_target() (
  exec >&2 </dev/null
  configure
  cmake --build "$build" --parallel "$jobs" --target "$1"
)

if [ "${1:-}" = test ]; then
  shift
  tests=ON
  build_target all
  exec ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error "$@"
fi
tests=OFF
build_target fit_csv
exec "$build/examples/fit_csv" "$@"
