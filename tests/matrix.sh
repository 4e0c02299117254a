#!/usr/bin/env bash
# The numerical tests on other processors, compilers and library versions. It is too slow for every change.
#
#   bash tests/matrix.sh [aarch64] [no_avx] [mingw] [portable] [eigen5] [thread]
#
# It needs Debian's qemu-user, g++-aarch64-linux-gnu, g++-mingw-w64-x86-64-posix and wine, and for eigen5 a prefix
# in GPSTACK_NEW_LIBRARIES that holds Eigen 5 and Catch2 3 (conda-forge's eigen and catch2 will do).
# shellcheck disable=SC2317  # the cases are called by name
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

flags=(-std=c++20 -O1 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -DGPSTACK_WITH_PORTABLE -Iinclude -Itests)
eigen=(-isystem /usr/include/eigen3)
numerical=(tests/linalg/*.cpp tests/inference/reference.cpp)

# Joins the sources, so that the library is compiled once.
unit_of() {
  printf '#include "%s"\n' "${@/#/$PWD/}" >"$work/unit.cpp"
  echo "$work/unit.cpp"
}

# build COMPILER SOURCES..., with `extra` flags
build() {
  mkdir -p "$work/catch"
  ln -sfn /usr/include/catch2 "$work/catch/catch2"  # a cross compiler must not see the rest of /usr/include
  local all=("${flags[@]}" "${eigen[@]}" -isystem "$work/catch" "${extra[@]}")
  "$1" "${all[@]}" -O0 -c tests/main.cpp -o "$work/main.o"
  "$1" "${all[@]}" "$(unit_of "${@:2}")" "$work/main.o" -o "$work/tests"
}

case_aarch64() {
  extra=(-fopenmp -Wno-psabi)
  build aarch64-linux-gnu-g++ "${numerical[@]}"
  qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/tests"
}

# The very binaries of an ordinary build must run there.
case_no_avx() {
  cmake --preset release
  cmake --build --preset release --target test_linalg test_inference
  qemu-x86_64 -cpu Nehalem build/release/tests/test_linalg
  qemu-x86_64 -cpu Nehalem build/release/tests/test_inference --filenames-as-tags '[#reference]'
}

case_mingw() {
  extra=(-fopenmp -static '-Wa,-mbig-obj')
  build x86_64-w64-mingw32-g++-posix "${numerical[@]}" tests/core/numerals.cpp tests/io/archive_on_disk.cpp
  WINEDEBUG=-all WINEPREFIX=$work/wine wine "$work/tests.exe"
}

# The path that MSVC takes, with the registers of /arch:AVX2. The ordinary tests take it with those of SSE2.
case_portable() {
  extra=(-fopenmp -DGPSTACK_PORTABLE -mavx2 -mfma)
  build g++ "${numerical[@]}"
  "$work/tests"
}

case_eigen5() {
  local prefix=${GPSTACK_NEW_LIBRARIES:?set it to a prefix with Eigen 5 and Catch2 3}
  g++ "${flags[@]}" -fopenmp -isystem "$prefix/include/eigen3" -isystem "$prefix/include" \
    "$(unit_of "${numerical[@]}" tests/io/released_files.cpp)" -L "$prefix/lib" -Wl,-rpath,"$prefix/lib" \
    -lCatch2Main -lCatch2 -o "$work/tests"
  "$work/tests"
}

# It leaves out the tests that use OpenMP's own threads, whose locks ThreadSanitizer cannot see.
case_thread() {
  extra=(-fsanitize=thread -g1 -fopenmp)
  build g++ tests/every_model/threads.cpp
  "$work/tests" '~[openmp]'
}

(($#)) || set -- aarch64 no_avx mingw portable eigen5 thread
for name in "$@"; do
  echo "== $name"
  "case_$name"
done
echo "== passed"
