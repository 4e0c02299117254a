#!/usr/bin/env bash
# Builds and runs a user's program, outside the checkout, by every way of getting gpstack (or by the ways named).
# vcpkg is the one in VCPKG_ROOT, or else conda-forge's, installed by micromamba.
# shellcheck disable=SC2317  # the ways are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -R "$root/tests/packaging/consumer" .
warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-2}

# consume BUILD_FOLDER CMAKE_ARGUMENTS...
consume() {
  cmake -S consumer -B "$1" -DCMAKE_CXX_FLAGS="${warnings[*]}" "${@:2}"
  cmake --build "$1"
  "$1/consumer"
  ctest --test-dir "$1" --show-only | grep -x 'Total Tests: 0'
  # The heavy code is compiled apart if, and only if, the project asks for it.
  if [[ $* == *gpstack::compiled* ]]; then
    [[ -n $(find "$1" -name 'libgpstack_compiled.*') ]]
  else
    [[ -z $(find "$1" -name 'libgpstack_compiled.*') ]]
  fi
}

# compile_by_hand PROGRAM FLAGS...
compile_by_hand() {
  local eigen
  eigen=$(pkg-config --cflags-only-I eigen3 | xargs)
  "${CXX:-c++}" -std=c++20 "${warnings[@]}" "${@:2}" -I "$root/include" -isystem "${eigen#-I}" consumer/*.cpp -o "$1"
  "./$1"
}

configure_gpstack() { cmake -S "$root" -B gpstack-build -DGPSTACK_TESTS=OFF -DGPSTACK_EXAMPLES=OFF; }

# Skips the way that called it, if there is no vcpkg to be had.
find_vcpkg() {
  export VCPKG_DISABLE_METRICS=1 VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_BINARY_SOURCES=clear
  export X_VCPKG_ASSET_SOURCES=x-block-origin VCPKG_DOWNLOADS=$work/downloads
  export VCPKG_OVERLAY_PORTS=$root/cmake/vcpkg:$root/tests/packaging/offline_ports
  export VCPKG_ROOT=${VCPKG_ROOT:-$work/vcpkg/share/vcpkg}
  mkdir -p "$VCPKG_DOWNLOADS"
  [[ ! -x $VCPKG_ROOT/vcpkg ]] || return 0
  command -v micromamba || { echo "set VCPKG_ROOT, or install micromamba"; exit 77; }
  VCPKG_ROOT=$work/vcpkg/share/vcpkg
  micromamba create -q -y -p "$work/vcpkg" -c conda-forge --no-deps vcpkg=2023.04.15 vcpkg-tool=2023.03.14
  ln -sf ../../bin/vcpkg "$VCPKG_ROOT/vcpkg"
}

way_include() { compile_by_hand serial; }

way_include_openmp() { compile_by_hand threaded -fopenmp; }

way_moved_install() {
  configure_gpstack
  cmake --install gpstack-build --prefix "$work/installed"
  mv installed "moved install"
  if grep -rF -e "$root/" -e "$work/" "moved install"; then exit 1; fi
  consume moved -DFROM="$work/moved install" -DCMAKE_PREFIX_PATH="$work/moved install"
}

# With the examples on and nothing built, the headers still install, whether or not there is an ICU for fit_csv.
way_unbuilt_install() {
  for hidden in OFF ON; do
    cmake -S "$root" -B "unbuilt-$hidden" -DGPSTACK_TESTS=OFF -DCMAKE_DISABLE_FIND_PACKAGE_ICU=$hidden
    cmake --install "unbuilt-$hidden" --prefix "$work/headers-$hidden"
    [[ -f headers-$hidden/include/gpstack/gpstack.hpp && ! -e headers-$hidden/bin/fit_csv ]]
  done
}

way_cpack_compiled() {
  configure_gpstack
  cpack --config gpstack-build/CPackConfig.cmake -B archive
  tar -xzf archive/gpstack-0.1.0.tar.gz
  consume unpacked -DFROM="$work/gpstack-0.1.0" -DCMAKE_PREFIX_PATH="$work/gpstack-0.1.0" -DLINK=gpstack::compiled
}

way_add_subdirectory() { consume subdirectory -DWAY=add_subdirectory -DFROM="$root"; }

way_fetch_content() {
  git init -q repository
  cp -R "$root"/{CMakeLists.txt,LICENSE,benchmarks,cmake,examples,include,tests} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit -q -m "The working tree"
  git -C repository tag v0.1.0
  consume fetched -DWAY=FetchContent -DFROM="file://$work/repository"
}

way_vcpkg_classic() {
  find_vcpkg
  "$VCPKG_ROOT/vcpkg" install gpstack --no-downloads --x-install-root="$work/classic-root" \
    --x-buildtrees-root="$work/buildtrees" --x-packages-root="$work/packages" | tee classic.txt
  grep -F 'link gpstack::compiled instead' classic.txt
  consume classic -DFROM="$work/classic-root" -DVCPKG_INSTALLED_DIR="$work/classic-root" -DVCPKG_MANIFEST_MODE=OFF \
    -DCMAKE_TOOLCHAIN_FILE="$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake"
}

way_vcpkg_manifest() {
  find_vcpkg
  consume manifest -DFROM="$work/manifest/vcpkg_installed" \
    -DVCPKG_INSTALL_OPTIONS="--no-downloads;--x-buildtrees-root=$work/buildtrees;--x-packages-root=$work/packages" \
    -DCMAKE_TOOLCHAIN_FILE="$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake"
}

(($#)) || set -- include include_openmp moved_install unbuilt_install cpack_compiled add_subdirectory \
  fetch_content vcpkg_classic vcpkg_manifest
failed=0
set +e  # not `way || ...`, which would switch off -e inside the way too
for way in "$@"; do
  start=$SECONDS
  (set -e; "way_$way") >log.txt 2>&1
  case $? in
    0) echo "packaging: $way passed in $((SECONDS - start)) s" ;;
    77) echo "packaging: $way skipped: $(tail -n 1 log.txt)" ;;
    *) cat log.txt; echo "packaging: $way FAILED"; failed=1 ;;
  esac
done
exit "$failed"
